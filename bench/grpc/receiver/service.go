package main

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A source makes the messages that requests are decoded into.
type source interface {
	get() *traces
	put(*traces)
}

// fresh makes a new message each time, as generated handlers do.
type fresh struct{}

func (fresh) get() *traces { return new(traces) }
func (fresh) put(*traces)  {}

// service is written out because generated handlers cannot use a pool.
func service(messages source) *grpc.ServiceDesc {
	receive := func(decode func(any) error) (uint64, error) {
		m := messages.get()
		defer messages.put(m)
		if err := decode(m); err != nil {
			return 0, err
		}
		return checksum(m), nil
	}
	unary := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		sum, err := receive(decode)
		return wrapperspb.UInt64(sum), err
	}
	stream := func(_ any, ss grpc.ServerStream) error {
		for total := uint64(0); ; {
			sum, err := receive(ss.RecvMsg)
			if errors.Is(err, io.EOF) {
				return ss.SendMsg(wrapperspb.UInt64(total))
			} else if err != nil {
				return err
			}
			total += sum
		}
	}
	return &grpc.ServiceDesc{
		ServiceName: "bench.Traces",
		Methods:     []grpc.MethodDesc{{MethodName: "Unary", Handler: unary}},
		Streams:     []grpc.StreamDesc{{StreamName: "Stream", Handler: stream, ClientStreams: true}},
	}
}

// checksum adds up the lengths of each span's name, and of its attributes' keys
// and strings.
func checksum(m *traces) (sum uint64) {
	for _, resource := range m.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				sum += uint64(len(span.Name))
				for _, a := range span.Attributes {
					sum += uint64(len(a.Key) + len(a.Value.GetStringValue()))
				}
			}
		}
	}
	return sum
}
