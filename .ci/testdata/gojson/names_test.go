package json

import (
	"bytes"
	std "encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"
)

// This file has the other names that Go's tests take from the rest of their package.

type (
	Delim                 = std.Delim
	Token                 = std.Token
	Encoder               = std.Encoder
	InvalidUnmarshalError = std.InvalidUnmarshalError
	InvalidUTF8Error      = std.InvalidUTF8Error
	Marshaler             = std.Marshaler
	MarshalerError        = std.MarshalerError
	Number                = std.Number
	RawMessage            = std.RawMessage
	UnmarshalFieldError   = std.UnmarshalFieldError
	UnmarshalTypeError    = std.UnmarshalTypeError
	Unmarshaler           = std.Unmarshaler
	UnsupportedTypeError  = std.UnsupportedTypeError
	UnsupportedValueError = std.UnsupportedValueError
)

var (
	Marshal          = std.Marshal
	MarshalIndent    = std.MarshalIndent
	NewEncoder       = std.NewEncoder
	errUnexpectedEnd = errors.New("unexpected end of JSON input")
)

// The tests expect 12 in a Ref, and 13 in a RefText, once its method has run.
type (
	Ref     int
	RefText int
)

func (r *Ref) UnmarshalJSON([]byte) error     { *r = 12; return nil }
func (r *RefText) UnmarshalText([]byte) error { *r = 13; return nil }

func diff(t *testing.T, got, want []byte) { t.Errorf("got %.200q, want %.200q", got, want) }

func stripWhitespace(s string) string { return strings.Join(strings.Fields(s), "") }

// jsonBig is a large document in the form that Marshal writes.
var jsonBig []byte

func initBig() {
	jsonBig = []byte("null")
	for i := range 12 {
		jsonBig = bytes.Join([][]byte{[]byte(`{"a":[true,-1.5,"é\n"`), jsonBig, jsonBig, []byte(strconv.Itoa(i) + "]}")}, []byte(","))
	}
}

// The encoder's tests share a file with the stream tests, and expect these to need escaping.
type (
	C     int
	CText int
)

func (C) MarshalJSON() ([]byte, error)     { return []byte(`"<&>"`), nil }
func (CText) MarshalText() ([]byte, error) { return []byte(`"<&>"`), nil }
