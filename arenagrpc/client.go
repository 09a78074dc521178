package arenagrpc

import (
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

// CallOption has a client's reply decoded by package arenapb: in a, or on the heap
// if a is nil. On a stream it applies to each message. It takes the place of any
// other codec for the call, and what is sent does not change.
//
// The goroutine that receives the reply uses a, so only CallOption(nil) is fit for
// [grpc.WithDefaultCallOptions]. A reply that does not fit a's Limit gets the status
// Internal, as any error of a codec does, with the limit in its text.
func CallOption(a *arena.Arena) grpc.CallOption { return grpc.ForceCodecV2(clientCodec{a}) }

type clientCodec struct{ arena *arena.Arena }

// Name is empty, since gRPC would add any other to the call's content type.
func (clientCodec) Name() string { return "" }

func (clientCodec) Marshal(v any) (mem.BufferSlice, error) {
	if registered := encoding.GetCodecV2(protocodec.Name); registered != nil {
		return registered.Marshal(v)
	}
	b, err := encoding.GetCodec(protocodec.Name).Marshal(v) // the program's own, of the older kind
	return mem.BufferSlice{mem.SliceBuffer(b)}, err
}

func (c clientCodec) Unmarshal(data mem.BufferSlice, v any) error {
	if older, ok := v.(protoadapt.MessageV1); ok {
		v = protoadapt.MessageV2Of(older)
	}
	m, ok := v.(proto.Message)
	if !ok {
		return fmt.Errorf("arenagrpc: the reply is a %T, and not a protobuf message", v)
	}
	buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer buffer.Free()
	return arenapb.Unmarshal(c.arena, buffer.ReadOnlyData(), m)
}
