// Delimited reads a batch of protobuf messages, each after its size as a varint, as
// package protodelim and Java's writeDelimitedTo write them. It decodes each in a
// reused arena, along with its Any field, and counts the types that those hold.
//
//	delimited [FILE]
//
// The messages are of the type google.protobuf.Option, which has a name and an Any:
// put your own in its place. With no FILE it reads a sample.
package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

const (
	maxSize = 4 << 20  // of a message on the wire
	limit   = 32 << 20 // of its memory once it is decoded, with its payload's
)

// each calls f for each message of r. The message and its payload die when f returns,
// but for their strings. The payload is nil if its type is not linked in.
func each(r io.Reader, f func(m *typepb.Option, payload proto.Message)) error {
	input, a := bufio.NewReader(r), arena.NewArenaWith(arena.Options{Limit: limit})
	var wire []byte // the messages do not refer to it
	for n := 1; ; n++ {
		size, err := binary.ReadUvarint(input)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil && size > maxSize {
			err = fmt.Errorf("its size is %d, and at most %d is allowed", size, maxSize)
		} else if err == nil {
			wire = slices.Grow(wire[:0], int(size))[:size]
			if _, err = io.ReadFull(input, wire); errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
		}
		if err == nil {
			err = decode(a, wire, f)
		}
		if err != nil {
			return fmt.Errorf("message %d: %w", n, err)
		}
		a.Reset()
	}
}

func decode(a *arena.Arena, wire []byte, f func(*typepb.Option, proto.Message)) error {
	m := arena.New[typepb.Option](a)
	if err := arenapb.Unmarshal(a, wire, m); err != nil {
		return err
	}
	payload, err := unpack(a, m.Value)
	if err == nil {
		f(m, payload)
	}
	return err
}

// unpack is Any.UnmarshalNew in an arena. That method itself would decode on the heap.
func unpack(a *arena.Arena, packed *anypb.Any) (proto.Message, error) {
	typ, err := protoregistry.GlobalTypes.FindMessageByURL(packed.GetTypeUrl())
	if errors.Is(err, protoregistry.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m := typ.New().Interface()
	return m, arenapb.Unmarshal(a, packed.Value, m)
}

func summarize(w io.Writer, r io.Reader) error {
	counts, methods := map[string]int{}, 0
	err := each(r, func(m *typepb.Option, payload proto.Message) {
		counts[m.Value.GetTypeUrl()]++ // a string may be kept
		if api, ok := payload.(*apipb.Api); ok {
			methods += len(api.Methods)
		}
	})
	if err != nil {
		return err
	}
	for _, url := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(w, "%d of %q\n", counts[url], url)
	}
	fmt.Fprintln(w, "methods in all the APIs:", methods)
	return nil
}

func sample() ([]byte, error) {
	var batch bytes.Buffer
	api := &apipb.Api{Name: "Shop", Methods: []*apipb.Method{{Name: "Quote"}, {Name: "Order"}}}
	for _, payload := range []proto.Message{api, wrapperspb.String("a note"), api} {
		packed, err := anypb.New(payload)
		if err != nil {
			return nil, err
		}
		if _, err := protodelim.MarshalTo(&batch, &typepb.Option{Name: "event", Value: packed}); err != nil {
			return nil, err
		}
	}
	return batch.Bytes(), nil
}

func open(args []string) (io.Reader, error) {
	switch len(args) {
	case 0:
		batch, err := sample()
		return bytes.NewReader(batch), err
	case 1:
		return os.Open(args[0])
	}
	return nil, errors.New("usage: delimited [FILE]")
}

func main() {
	r, err := open(os.Args[1:])
	if err == nil {
		err = summarize(os.Stdout, r)
	}
	if err != nil {
		log.Fatal(err)
	}
}
