package arenagrpc

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/runtime/protoiface"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

// speaksProto reports whether the call asks for the protobuf codec. Any other
// codec must be given the request itself.
func speaksProto(ctx context.Context) bool {
	types := metadata.ValueFromIncomingContext(ctx, "content-type")
	return len(types) > 0 && (types[0] == "application/grpc" || strings.EqualFold(types[0], "application/grpc+proto"))
}

// A lender gives a carrier its arena, once the message has arrived.
type lender interface{ lend() *arena.Arena }

// receive fills v, by way of a carrier if it can. recv is gRPC's function that
// reads the next message and gives it to the codec.
func receive(recv func(any) error, v any, l lender) (overLimit bool, err error) {
	m, ok := v.(proto.Message)
	if _, carried := v.(*carrier); !ok || carried {
		return false, recv(v)
	}
	c := &carrier{view{Message: m.ProtoReflect(), lender: l}}
	err = recv(c)
	if err == nil && !c.view.seen {
		err = status.Error(codes.Internal, "arenagrpc: the server's codec does not decode with package proto")
	}
	return c.view.overLimit, err
}

// A carrier stands for a request while the codec decodes it.
type carrier struct{ view view }

// ProtoReflect gives the view for decoding, and afterwards the request's own.
func (c *carrier) ProtoReflect() protoreflect.Message {
	if c.view.decoded {
		return c.view.Message
	}
	c.view.seen = true
	return &c.view
}

// String is what gRPC's tracing and most loggers print.
func (c *carrier) String() string {
	if s, ok := c.view.Interface().(interface{ String() string }); ok {
		return s.String()
	}
	return string(c.view.Descriptor().FullName())
}

// A view is a request as package proto sees it, with one change: its Unmarshal
// method is arenapb's.
type view struct {
	protoreflect.Message
	lender lender

	seen      bool // the codec asked for this view
	decoded   bool
	overLimit bool
}

func (*view) ProtoMethods() *protoiface.Methods { return &viewMethods }

var viewMethods = protoiface.Methods{Flags: protoiface.SupportUnmarshalDiscardUnknown, Unmarshal: unmarshal}

func unmarshal(in protoiface.UnmarshalInput) (protoiface.UnmarshalOutput, error) {
	v := in.Message.(*view)
	m := v.Interface()
	err := arenapb.Options{Proto: proto.UnmarshalOptions{
		AllowPartial:   in.Flags&protoiface.UnmarshalCheckRequired == 0,
		DiscardUnknown: in.Flags&protoiface.UnmarshalDiscardUnknown != 0,
		Resolver:       in.Resolver,
		RecursionLimit: in.Depth,
	}}.Unmarshal(v.lender.lend(), in.Buf, m)
	v.decoded = true
	if errors.Is(err, quarry.ErrLimit) {
		// gRPC answers any error of a codec with Internal, and at once. So the
		// codec succeeds, and the caller of receive gives the status.
		proto.Reset(m)
		v.overLimit, err = true, nil
	}
	// The flag tells package proto that required fields have been checked.
	return protoiface.UnmarshalOutput{Flags: protoiface.UnmarshalInitialized}, err
}

// exhausted is the status of a call that has reached its arena's limit.
func (m *method) exhausted() error {
	return status.Errorf(codes.ResourceExhausted, "arenagrpc: the request needs more than the limit of %d bytes", m.pool.Options.Limit)
}
