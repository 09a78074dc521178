package arenagrpc

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/runtime/protoiface"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

// speaksProto reports whether ctx is of a call of m that gRPC gives to the
// protobuf codec, as it does for a content subtype that it has no codec for. Any
// other codec, and a caller within the process, must be given the request itself.
func (m *method) speaksProto(ctx context.Context) bool {
	call, ok := grpc.ServerTransportStreamFromContext(ctx).(interface {
		Method() string
		ContentSubtype() string
	})
	if !ok || call.Method() != m.name {
		return false
	}
	subtype := call.ContentSubtype()
	return subtype == "" || subtype == "proto" || encoding.GetCodecV2(subtype) == nil && encoding.GetCodec(subtype) == nil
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
	if err == nil && !c.view.decoded && !c.view.reset {
		err = status.Error(codes.Internal, "arenagrpc: the server's codec does not decode with package proto")
	}
	return c.view.overLimit, err
}

// A carrier stands for a request while the codec decodes it.
type carrier struct{ view view }

func (c *carrier) ProtoReflect() protoreflect.Message { return &c.view }

// Reset is the first call of a codec that decodes by reflection, as protojson does.
func (c *carrier) Reset() {
	c.view.reset = true
	proto.Reset(c.view.Interface())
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

	// If the codec has done neither, it has left the request empty.
	decoded, reset bool

	overLimit bool
}

func (*view) ProtoMethods() *protoiface.Methods { return &viewMethods }

var viewMethods = protoiface.Methods{Flags: protoiface.SupportUnmarshalDiscardUnknown, Unmarshal: unmarshal}

func unmarshal(in protoiface.UnmarshalInput) (protoiface.UnmarshalOutput, error) {
	v := in.Message.(*view)
	if v.decoded {
		// gRPC decodes a surplus request into the first, only to refuse it.
		return protoiface.UnmarshalOutput{}, errors.New("arenagrpc: a second request for a method that takes one")
	}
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
	if m.pool.Options.Limit == 0 { // so the handler has an arena of its own
		return errOwnLimit
	}
	return status.Errorf(codes.ResourceExhausted, "arenagrpc: the request needs more than the limit of %d bytes", m.pool.Options.Limit)
}

// errOwnLimit is the status of a call that reached the limit of an arena that
// this package did not lend it.
var errOwnLimit = status.Error(codes.ResourceExhausted, "arenagrpc: the request needs more than an arena's limit")
