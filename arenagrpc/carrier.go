package arenagrpc

import (
	"errors"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/runtime/protoiface"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenapb"
)

// A carrier stands for a request while the codec decodes it. It has the methods
// that codecs look for, and each that decodes leads to view.decode.
type carrier struct{ view view }

// A view is a request as package proto sees it, with one change: its Unmarshal
// method is arenapb's.
type view struct {
	protoreflect.Message
	loan     *arena.Loan // its arena is taken only once the message has arrived
	selected bool

	decoded, overLimit bool
	marshalled         atomic.Bool // for codecProbe; stats handlers may marshal too
}

// receive fills v by way of c, which is used once. recv is gRPC's function that
// reads the next message and gives it to the codec.
func (c *carrier) receive(recv func(any) error, v any) error {
	m, ok := v.(proto.Message)
	if _, carried := v.(*carrier); !ok || carried {
		return recv(v)
	}
	c.view.Message = m.ProtoReflect()
	err := recv(c)
	if err == nil && !c.view.decoded {
		return status.Error(codes.Internal, "arenagrpc: the server's codec marshals with package proto, but does not decode with it")
	}
	return err
}

func (v *view) decode(b []byte, o proto.UnmarshalOptions) error {
	if v.decoded {
		// gRPC decodes a surplus request into the first, only to refuse it.
		return errors.New("arenagrpc: a second request for a method that takes one")
	}
	v.decoded = true
	v.loan.Expect(int64(len(b)))
	m, a := v.Interface(), v.loan.Arena()
	err := arenapb.Options{Proto: o, OnHeap: !v.selected && !decodekit.Tracks(a)}.Unmarshal(a, b, m)
	if errors.Is(err, quarry.ErrLimit) {
		// gRPC answers any error of a codec with Internal, and at once. So the
		// codec succeeds, and the caller of receive gives the status.
		proto.Reset(m)
		v.overLimit, err = true, nil
	}
	if v.selected && a.Options().Checked {
		// Such a loan ends early, while stats handlers may still hold the carrier.
		v.Message = proto.Clone(m).ProtoReflect()
	}
	return err
}

func (*view) ProtoMethods() *protoiface.Methods { return &viewMethods }

var viewMethods = protoiface.Methods{
	Flags: protoiface.SupportUnmarshalDiscardUnknown | protoiface.SupportMarshalDeterministic,
	Unmarshal: func(in protoiface.UnmarshalInput) (out protoiface.UnmarshalOutput, err error) {
		required := in.Flags&protoiface.UnmarshalCheckRequired != 0
		if required {
			out.Flags = protoiface.UnmarshalInitialized // or package proto would check again
		}
		return out, in.Message.(*view).decode(in.Buf, proto.UnmarshalOptions{
			AllowPartial:   !required,
			DiscardUnknown: in.Flags&protoiface.UnmarshalDiscardUnknown != 0,
			Resolver:       in.Resolver,
			RecursionLimit: in.Depth,
		})
	},
	Marshal: func(in protoiface.MarshalInput) (out protoiface.MarshalOutput, err error) {
		v := in.Message.(*view)
		v.marshalled.Store(true)
		o := proto.MarshalOptions{AllowPartial: true, Deterministic: in.Flags&protoiface.MarshalDeterministic != 0}
		out.Buf, err = o.MarshalAppend(in.Buf, v.Interface())
		return out, err
	},
	CheckInitialized: func(in protoiface.CheckInitializedInput) (out protoiface.CheckInitializedOutput, err error) {
		return out, proto.CheckInitialized(in.Message.(*view).Interface())
	},
}

func (c *carrier) ProtoReflect() protoreflect.Message { return &c.view }

// Reset, String and ProtoMessage make up the older message interface.
func (c *carrier) Reset()      { proto.Reset(c.view.Interface()) }
func (*carrier) ProtoMessage() {}

// String is what gRPC's tracing and most loggers print.
func (c *carrier) String() string {
	if s, ok := c.view.Interface().(interface{ String() string }); ok {
		return s.String()
	}
	return string(c.view.Descriptor().FullName())
}

// These are the methods of vtprotobuf and of gogo. Where no arena is needed, a
// request that has the method itself is decoded just as it would have been.

func (c *carrier) Marshal() ([]byte, error) {
	c.view.marshalled.Store(true)
	return proto.Marshal(c.view.Interface())
}

func (c *carrier) MarshalVT() ([]byte, error) { return c.Marshal() }

func (c *carrier) Unmarshal(b []byte) error {
	if m, ok := c.view.Interface().(interface{ Unmarshal([]byte) error }); ok && c.view.loan == nil {
		c.view.decoded = true
		return m.Unmarshal(b)
	}
	return c.view.decode(b, proto.UnmarshalOptions{})
}

func (c *carrier) UnmarshalVT(b []byte) error {
	if m, ok := c.view.Interface().(interface{ UnmarshalVT([]byte) error }); ok && c.view.loan == nil {
		c.view.decoded = true
		return m.UnmarshalVT(b)
	}
	return c.view.decode(b, proto.UnmarshalOptions{})
}
