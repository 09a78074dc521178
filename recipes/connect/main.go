// Connect serves protobuf with Connect v2 and arenapb. The procedure Count is selected
// for reuse, and Store is not, since it keeps its request.
//
// Connect v1 gives its codec no context. There, call arenapb.Unmarshal with a nil arena.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"net/http"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenapb"
)

// A codec is Connect's own binary one, but for decoding.
type codec struct {
	*connectproto.BinaryCodec
	inArena bool // the request's, and otherwise on the heap
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (c codec) UnmarshalRead(ctx context.Context, src io.Reader, v any) error {
	m, ok := v.(proto.Message)
	if !ok {
		return c.BinaryCodec.UnmarshalRead(ctx, src, v)
	}
	wire := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(wire) // m does not refer to it
	wire.Reset()
	if _, err := wire.ReadFrom(src); err != nil {
		return err
	}
	var a *arena.Arena
	if c.inArena {
		a = arena.FromContext(ctx)
	}
	return arenapb.Unmarshal(a, wire.Bytes(), m)
}

// codecs gives an arena only to a procedure that receives one message. All the messages of
// a client's stream belong to one HTTP request, and so would add up to the limit.
func codecs(spec connect.Spec) []connecthttp.Option {
	one := spec.StreamType == connect.StreamTypeUnary || spec.StreamType == connect.StreamTypeServer
	return []connecthttp.Option{connecthttp.WithCodecs(codec{connectproto.NewBinaryCodec(), one}, connectproto.NewJSONCodec())}
}

// exhausted gives the limit its proper code. Connect calls a codec's error an invalid argument.
func exhausted(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		err := next(ctx, spec, stream)
		if errors.Is(err, quarry.ErrLimit) {
			return connect.NewError(connect.CodeResourceExhausted, "the request is too large")
		}
		return err
	}
}

const limit = 1 << 20

func options() arenahttp.Options {
	return arenahttp.Options{
		Pool:  &arena.Pool{Options: arena.Options{Limit: limit}, CheckOneIn: 1000},
		Reuse: func(r *http.Request) bool { return r.URL.Path == countSpec.Procedure },
	}
}

func newHandler(o arenahttp.Options) http.Handler {
	server := connect.NewServer(exhausted)
	register(server, new(registry))
	mux := http.NewServeMux() // it sets the request's Pattern, by which reports name a procedure
	connecthttp.Mount(mux, server, connecthttp.WithReadMaxBytes(limit), connecthttp.WithConditionalOptions(codecs))
	return arenahttp.Handler(mux, o)
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "`address` to listen on")
	flag.Parse()
	log.Printf("serving on http://%s", *addr)
	server := &http.Server{Addr: *addr, Handler: newHandler(options()), ReadHeaderTimeout: 30 * time.Second}
	log.Fatal(server.ListenAndServe())
}
