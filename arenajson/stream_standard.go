package arenajson

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"strings"

	"github.com/quarry/quarry/arenajson/internal/fields"
)

// A standardStream has a json.Decoder split the rest of a stream, from the first
// thing that is amiss: bad syntax, a failed read, the end, or a call out of order.
// Releases of Go differ in what they report then, and in whether they can go on.
// Values are still stored by this package, within the arena's Limit.
type standardStream struct {
	dec *json.Decoder
	in  streamBuffer // its unread bytes are those that dec has not used up
	fed int          // how many of those dec has in its own buffer

	readErr error // the last error that dec got from the reader

	// What to add to dec's counts of all bytes, and of those in values.
	offset, scanned int64
}

// handOver returns d.std. The first call makes it, and leads its json.Decoder to
// d's gap through a made-up text with the same open arrays and objects.
func (d *Decoder) handOver() *standardStream {
	if d.std != nil {
		return d.std
	}
	var lead []byte
	for _, p := range d.outer {
		lead = append(lead, strings.TrimSuffix(gaps[gaps[p].next].example, "[]")...)
	}
	lead = append(lead, gaps[d.gap].example...)

	s := &standardStream{in: d.in, offset: d.in.offset() - int64(len(lead))}
	s.scanned = d.scanned - int64(bytes.Count(lead, []byte(`"`))) // the keys are the only values in lead
	s.dec = json.NewDecoder(io.MultiReader(bytes.NewReader(lead), s))
	for s.dec.InputOffset() < int64(len(lead)) {
		if _, err := s.dec.Token(); err != nil {
			panic("arenajson: encoding/json refused a valid text: " + err.Error())
		}
	}
	if d.peeked {
		s.dec.More()
	}
	d.std, d.in = s, streamBuffer{}
	return s
}

// Read gives s.dec the bytes of the stream that it has not seen.
func (s *standardStream) Read(p []byte) (int, error) {
	if s.fed == len(s.in.unread()) && !s.in.fill() {
		if s.readErr, s.in.err = s.in.err, nil; s.in.refused != nil {
			s.readErr = s.in.refused
		}
		return 0, s.readErr
	}
	n := copy(p, s.in.unread()[s.fed:])
	s.fed += n
	return n, nil
}

// catchUp moves past the bytes that s.dec has used up, and returns them.
func (s *standardStream) catchUp() []byte {
	left, _ := io.Copy(io.Discard, s.dec.Buffered()) // which copies nothing, and cannot fail
	used := s.in.unread()[:s.fed-int(left)]
	s.in.pos += len(used)
	s.fed = int(left)
	return used
}

// A nil *unwanted is a destination that a json.Decoder refuses, after it has read a value.
type unwanted struct{}

// value returns the text of the next value.
//
//nolint:errorlint // a wrapped error is the reader's, and must stay as it is
func (s *standardStream) value() ([]byte, error) {
	if s.in.refused != nil {
		return nil, s.in.refused
	}
	read := func() error { return s.dec.Decode((*unwanted)(nil)) }
	err := read()
	text := s.catchUp()
	if e, ok := err.(*json.InvalidUnmarshalError); !ok || e.Type != reflect.TypeFor[*unwanted]() {
		return nil, s.relocate(err, read)
	}
	if rest := bytes.TrimLeft(text, " \t\r\n"); fields.OnV2 {
		text = bytes.TrimLeft(rest, ",: \t\r\n")
	} else if rest[0] == ',' || rest[0] == ':' {
		text = rest[1:]
	}
	return text, nil
}

func (s *standardStream) token(useNumber bool) (json.Token, error) {
	if s.in.refused != nil {
		return nil, s.in.refused
	}
	if useNumber {
		s.dec.UseNumber()
	}
	token, err := s.dec.Token()
	s.catchUp()
	return token, s.relocate(err, func() error { _, err := s.dec.Token(); return err })
}

func (s *standardStream) more() bool {
	more := s.in.refused == nil && s.dec.More()
	s.catchUp()
	return more || s.in.refused != nil
}

func (s *standardStream) inputOffset() int64 { return s.offset + s.dec.InputOffset() }

// relocate returns an error of s.dec with the offset that it has in the whole
// stream. The function again repeats the call that failed.
//
//nolint:errorlint // a wrapped error is the reader's, and must stay as it is
func (s *standardStream) relocate(err error, again func() error) error {
	switch e := err.(type) {
	case *json.SyntaxError:
		if err != s.readErr {
			moved := *e
			// For a fault inside a value, v1 counts only the bytes of values. It
			// keeps such an error, and makes any other anew for each call.
			if !fields.OnV2 && again() == err {
				moved.Offset += s.scanned
			} else {
				moved.Offset += s.offset
			}
			return &moved
		}
	case *json.UnmarshalTypeError: // a token that no float64 can hold
		if err != s.readErr && fields.OnV2 {
			e.Offset += s.offset
		}
	}
	return err
}
