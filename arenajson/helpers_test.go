package arenajson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/fields"
)

// reference decodes with encoding/json alone.
func reference(o Options, data []byte, v any) error {
	if !o.UseNumber && !o.DisallowUnknownFields || !json.Valid(data) {
		return json.Unmarshal(data, v)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	if o.UseNumber {
		dec.UseNumber()
	}
	if o.DisallowUnknownFields {
		dec.DisallowUnknownFields()
	}
	return dec.Decode(v)
}

// agree decodes doc into got with this package, and into want with
// encoding/json, and fails the test unless the values and errors are the same.
func agree(t testing.TB, o Options, a *arena.Arena, doc string, got, want any) (route, error) {
	t.Helper()
	if fields.OnV2 && (o.UseNumber || o.DisallowUnknownFields) {
		doc = strings.TrimLeft(doc, " \t\r\n") // which v2's Decoder leaves out of its offsets
	}
	wantErr := reference(o, []byte(doc), want)
	input := []byte(doc)
	how, err := UnmarshalTraced(o, a, input[:len(input):len(input)], got)
	if string(input) != doc {
		t.Fatalf("the input %q became %q", doc, input)
	}
	clear(input) // neither the value nor the error may refer to it
	if !reflect.DeepEqual(err, wantErr) {
		t.Fatalf("%s into %T with %+v (%s):\n got error %#v: %[5]v\nwant error %#v: %[6]v", clip(doc), got, o, how, err, wantErr)
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s into %T with %+v (%s, error %v):\n got %s\nwant %s", clip(doc), got, o, how, err, show(got), show(want))
	}
	return how, err
}

// agreeAs is agree for zero destinations of type T.
func agreeAs[T any](t testing.TB, doc string) route {
	t.Helper()
	how, _ := agree(t, Options{}, arena.NewArena(), doc, new(T), new(T))
	return how
}

func clip(s string) string { return strings.Join(strings.Fields(s[:min(len(s), 4000)]), " ") }

func show(v any) string {
	text, _ := json.Marshal(v)
	return clip(fmt.Sprintf("%+v\n   = %s", reflect.ValueOf(v).Elem(), text))
}

// collectOften runs the garbage collector again and again until the test ends.
func collectOften(t testing.TB) {
	stop := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(5 * time.Millisecond):
				runtime.GC()
			}
		}
	})
	t.Cleanup(func() {
		close(stop)
		wg.Wait()
	})
}

var errRefused = errors.New("refused")

// keeper keeps the bytes that it is given, which an Unmarshaler should not do.
type keeper struct{ Raw []byte }

func (k *keeper) UnmarshalJSON(b []byte) error {
	switch string(b) {
	case `"bad"`:
		return errRefused
	case "-1":
		return &json.UnmarshalTypeError{Value: "minus one", Type: reflect.TypeFor[keeper](), Field: "inner"}
	}
	k.Raw = b
	return nil
}

// appender appends what it is given, so it shows how often its method was called.
type appender []string

func (l *appender) UnmarshalJSON(b []byte) error {
	if *l = append(*l, string(b)); string(b) == "true" {
		return errRefused
	}
	return nil
}

// textKeeper is like keeper for UnmarshalText, and is a slice, as net.IP is.
type textKeeper []byte

func (k *textKeeper) UnmarshalText(b []byte) error {
	if string(b) == "bad" {
		return errRefused
	}
	*k = b
	return nil
}

// label can be a map key.
type label struct{ Text string }

func (l *label) UnmarshalText(b []byte) error {
	if string(b) == "bad" {
		return errRefused
	}
	l.Text = "<" + string(b) + ">"
	return nil
}

// both is a scalar with both methods.
type both int

func (b *both) UnmarshalJSON(text []byte) error { *b = both(len(text)); return nil }
func (b *both) UnmarshalText(text []byte) error { *b = -both(len(text)); return nil }

// textByte is a byte with a method, which a slice of it does not have.
type textByte byte

func (b *textByte) UnmarshalText(text []byte) error { *b = textByte(len(text)); return nil }

type tree struct {
	Name string
	Kids []tree
	Next *tree
	Tags map[string]*tree
}
