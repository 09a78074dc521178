package jsondecode

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/bytedance/sonic"
	goccy "github.com/goccy/go-json"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

// A logEntry is a short line of a structured log.
type logEntry struct {
	Time    int64   `json:"ts"`
	Level   string  `json:"level"`
	Message string  `json:"msg"`
	Status  int     `json:"status"`
	Seconds float64 `json:"duration"`
}

func lines() []workload {
	return []workload{
		generated("log-100B", func(s source) logEntry {
			return logEntry{s.time().UnixMilli(), "info", s.text(4), 200 + s.IntN(300), float64(s.IntN(5000)) / 1000}
		}),
		generated("order-300B", func(s source) order { return s.order(1) }),
		generated("account", source.account),
		generated("order-2KB", func(s source) order { return s.order(18) }),
	}
}

// asLines returns the documents of w as one, a line each, over and over for 1 MiB.
func asLines(w workload) workload {
	return workload{w.name, w.typ, func(tb testing.TB) [][]byte {
		text := append(bytes.Join(w.load(tb), []byte("\n")), '\n')
		return [][]byte{bytes.Repeat(text, 1+1<<20/len(text))}
	}}
}

type valueDecoder interface{ Decode(v any) error }

// A streamImpl is an impl that reads a stream. Its unmarshal is not set.
type streamImpl struct {
	impl
	open func(*arena.Arena, io.Reader) valueDecoder
}

func streamImpls() []streamImpl {
	ours := func(a *arena.Arena, r io.Reader) valueDecoder { return arenajson.NewDecoder(a, r) }
	std := func(_ *arena.Arena, r io.Reader) valueDecoder { return json.NewDecoder(r) }
	list := []streamImpl{
		{impl{name: "arenajson", inArena: true}, ours},
		{impl{name: "arenajson-nil"}, ours},
		{impl{name: "encoding-json"}, std},
		{impl{name: "encoding-json-gogc400", gcPercent: 400}, std},
		{impl{name: "goccy"}, func(_ *arena.Arena, r io.Reader) valueDecoder { return goccy.NewDecoder(r) }},
	}
	if sonic.APIKind == sonic.UseSonicJSON {
		list = append(list, streamImpl{impl{name: "sonic"}, func(_ *arena.Arena, r io.Reader) valueDecoder { return sonic.ConfigStd.NewDecoder(r) }})
	}
	return list
}

// readAll decodes each value of input into v, which is zero, and calls use.
func (im streamImpl) readAll(a *arena.Arena, input []byte, v any, use func()) error {
	value := reflect.ValueOf(v).Elem()
	for dec := im.open(a, bytes.NewReader(input)); ; {
		if err := dec.Decode(v); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		use()
		value.SetZero()
		if a != nil {
			a.Reset()
		}
	}
}

// BenchmarkDecodeLines reads 1 MiB of JSON lines with each package's Decoder,
// and resets the arena after each line. The case account has lines of about
// 900 bytes. See the package comment for impl and the metrics.
func BenchmarkDecodeLines(b *testing.B) {
	for _, w := range lines() {
		for _, im := range streamImpls() {
			im.unmarshal = func(a *arena.Arena, input []byte, v any) error { return im.readAll(a, input, v, func() {}) }
			b.Run("case="+w.name+"/impl="+im.name, func(b *testing.B) { measure(b, asLines(w), im.impl) })
		}
	}
}

// BenchmarkDecodeBody reads one small body, with a new Decoder (impl arenajson),
// with UnmarshalRead (impl read), and with a new json.Decoder.
func BenchmarkDecodeBody(b *testing.B) {
	var r bytes.Reader
	body := func(input []byte) io.Reader { r.Reset(input); return &r }
	for _, w := range lines() {
		for _, im := range []impl{
			{name: "arenajson", inArena: true, unmarshal: func(a *arena.Arena, input []byte, v any) error {
				return arenajson.NewDecoder(a, body(input)).Decode(v)
			}},
			{name: "read", inArena: true, unmarshal: func(a *arena.Arena, input []byte, v any) error {
				return arenajson.UnmarshalRead(a, body(input), v)
			}},
			{name: "encoding-json", unmarshal: func(_ *arena.Arena, input []byte, v any) error {
				return json.NewDecoder(body(input)).Decode(v)
			}},
		} {
			b.Run("case="+w.name+"/impl="+im.name, func(b *testing.B) { measure(b, w, im) })
		}
	}
}

// BenchmarkDecodeTokens reads the 1 MiB of BenchmarkDecodeLines token by token.
func BenchmarkDecodeTokens(b *testing.B) {
	drain := func(dec interface{ Token() (json.Token, error) }) error {
		for {
			if _, err := dec.Token(); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	stream := asLines(generated("account", source.account))
	for _, im := range []impl{
		{name: "arenajson", unmarshal: func(a *arena.Arena, input []byte, _ any) error {
			return drain(arenajson.NewDecoder(a, bytes.NewReader(input)))
		}},
		{name: "encoding-json", unmarshal: func(_ *arena.Arena, input []byte, _ any) error {
			return drain(json.NewDecoder(bytes.NewReader(input)))
		}},
	} {
		b.Run("case=account/impl="+im.name, func(b *testing.B) { measure(b, stream, im) })
	}
}

func TestRivalsReadTheSameLines(t *testing.T) {
	for _, w := range lines() {
		docs := w.load(t)
		for _, im := range streamImpls() {
			var written bytes.Buffer
			v, input := reflect.New(w.typ).Interface(), append(bytes.Join(docs, []byte("\n")), '\n')
			err := im.readAll(im.newArena(), input, v, func() {
				if err := json.NewEncoder(&written).Encode(v); err != nil {
					t.Fatal(err)
				}
			})
			if err != nil || !bytes.Equal(written.Bytes(), input) {
				t.Errorf("%s: %s reads other values; error %v", w.name, im.name, err)
			}
		}
	}
}
