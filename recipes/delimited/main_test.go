package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/typepb"
)

// batch returns the sample so many times, and then a message with each of the payloads.
func batch(t *testing.T, times int, payloads ...*anypb.Any) *bytes.Buffer {
	one, err := sample()
	if err != nil {
		t.Fatal(err)
	}
	b := bytes.NewBuffer(bytes.Repeat(one, times))
	for _, payload := range payloads {
		if _, err := protodelim.MarshalTo(b, &typepb.Option{Value: payload}); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func TestKnownUnknownAndAbsentPayloadsAreCounted(t *testing.T) {
	const want = `1 of ""
1 of "example.com/Unknown"
200 of "type.googleapis.com/google.protobuf.Api"
100 of "type.googleapis.com/google.protobuf.StringValue"
methods in all the APIs: 400
`
	var out strings.Builder
	if err := summarize(&out, batch(t, 100, nil, &anypb.Any{TypeUrl: "example.com/Unknown"})); err != nil || out.String() != want {
		t.Errorf("got %v and:\n%s", err, &out)
	}
}

func TestBadMessagesAreNamed(t *testing.T) {
	const api = "type.googleapis.com/google.protobuf.Api"
	good := batch(t, 1).String()
	for input, want := range map[string]string{
		good[:len(good)-1]:        "message 3: unexpected EOF",
		good + "\x05":             "message 4: unexpected EOF",
		good + "\x80":             "message 4: unexpected EOF",
		good + "\xff\xff\xff\x7f": "message 4: its size is 268435455",
		good + "\x01\xff":         "wire-format",
		batch(t, 0, &anypb.Any{TypeUrl: api, Value: []byte{0xff}}).String():                           "wire-format",
		batch(t, 0, &anypb.Any{TypeUrl: api, Value: bytes.Repeat([]byte{0x12, 0}, 300_000)}).String(): "limit",
	} {
		if err := summarize(io.Discard, strings.NewReader(input)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
