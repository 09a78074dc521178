// Package json stands in for encoding/json around Go's own decoder and stream tests,
// and sends what they decode to arenajson. See .ci/jsontests.
package json

import (
	"bytes"
	std "encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

// routes counts the documents without errors, by who decoded them.
var routes = map[string]int{}

func TestMain(m *testing.M) {
	status := m.Run()
	fmt.Printf("%s: of the documents without errors, %d were decoded directly, and %d with a value delegated\n",
		runtime.Version(), routes["direct"], routes["delegated"])
	// A delegated value passes these tests whatever arenajson does, so it must be rare.
	if flag.Lookup("test.run").Value.String() == "" && routes["direct"] < 270 {
		fmt.Println("FAIL: too few were decoded directly")
		status = 1
	}
	os.Exit(status)
}

func decode(o arenajson.Options, data []byte, v any) error {
	how, err := arenajson.UnmarshalTraced(o, arena.NewArena(), data, v)
	if err == nil {
		routes[string(how)]++
	}
	return convert(err)
}

// A SyntaxError is encoding/json's, with fields that the tests can set.
type SyntaxError struct {
	msg    string
	Offset int64
}

func (e *SyntaxError) Error() string { return e.msg }

func convert(err error) error {
	if e, ok := err.(*std.SyntaxError); ok {
		return &SyntaxError{e.Error(), e.Offset}
	}
	return err
}

type scanner struct{}

func checkValid(data []byte, _ ...*scanner) error {
	return convert(arenajson.Unmarshal(nil, data, new(RawMessage)))
}

func Unmarshal(data []byte, v any) error { return decode(arenajson.Options{}, data, v) }

// A Decoder is arenajson's, with errors that the tests can compare.
type Decoder struct {
	*arenajson.Decoder
	seen bytes.Buffer
}

func NewDecoder(r io.Reader) *Decoder {
	d := new(Decoder)
	d.Decoder = arenajson.NewDecoder(arena.NewArena(), io.TeeReader(r, &d.seen))
	return d
}

func (d *Decoder) Decode(v any) error {
	start := d.InputOffset()
	err := d.Decoder.Decode(v)
	if err == nil { // a Decoder does not tell its route, so decode the value again to count that
		text := bytes.TrimLeft(d.seen.Bytes()[start:d.InputOffset()], ",: \t\r\n")
		_ = decode(arenajson.Options{}, text, reflect.New(reflect.TypeOf(v).Elem()).Interface())
	}
	return convert(err)
}

func (d *Decoder) Token() (Token, error) {
	token, err := d.Decoder.Token()
	return token, convert(err)
}
