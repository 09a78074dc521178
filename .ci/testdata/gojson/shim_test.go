// Package json stands in for encoding/json around Go's own decoder tests, and
// sends what they decode to arenajson. See .ci/jsontests.
package json

import (
	"bytes"
	std "encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

// routes counts the documents without errors, by who decoded them.
var routes = map[string]int{}

func TestMain(m *testing.M) {
	status := m.Run()
	fmt.Printf("%s: of the documents without errors, %d were decoded directly, %d with a value delegated, and %d by a replay\n",
		runtime.Version(), routes["direct"], routes["delegated"], routes["replayed"])
	// A replay passes these tests whatever arenajson does, so it must be rare.
	if flag.Lookup("test.run").Value.String() == "" && (routes["direct"] < 270 || routes["replayed"] > 1) {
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

// A Decoder has encoding/json split the stream, since arenajson takes whole documents.
type Decoder struct {
	*std.Decoder
	options arenajson.Options
	seen    bytes.Buffer
}

func NewDecoder(r io.Reader) *Decoder {
	d := new(Decoder)
	d.Decoder = std.NewDecoder(io.TeeReader(r, &d.seen))
	return d
}

func (d *Decoder) UseNumber()             { d.options.UseNumber = true }
func (d *Decoder) DisallowUnknownFields() { d.options.DisallowUnknownFields = true }

func (d *Decoder) Decode(v any) error {
	start := d.InputOffset()
	if err := d.Decoder.Decode(new(RawMessage)); err != nil {
		return convert(err)
	}
	return decode(d.options, d.seen.Bytes()[start:d.InputOffset()], v)
}
