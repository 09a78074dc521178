package arenagrpc

import (
	"encoding/json"
	"errors"
	"fmt"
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

// A carrier stands for a request while the codec decodes it. It has the methods that
// codecs look for, and each that decodes leads to decode. To package proto it is the
// request itself, but for its ProtoMethods.
type carrier struct {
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
	c.Message = m.ProtoReflect()
	err := recv(c)
	if err == nil && !c.decoded {
		return status.Error(codes.Internal, "arenagrpc: the server's codec marshals with package proto, but does not decode with it")
	}
	return err
}

// arenaFor returns the arena for the request in b. Even a loan may have none.
func (c *carrier) arenaFor(b []byte) *arena.Arena {
	c.loan.Expect(int64(len(b)))
	return c.loan.Arena()
}

func (c *carrier) decode(b []byte, o proto.UnmarshalOptions) error {
	if c.decoded {
		// gRPC decodes a surplus request into the first, only to refuse it.
		return errors.New("arenagrpc: a second request for a method that takes one")
	}
	c.decoded = true
	m, a := c.Interface(), c.arenaFor(b)
	err := arenapb.Options{Proto: o, OnHeap: !c.selected && !decodekit.Tracks(a)}.Unmarshal(a, b, m)
	if errors.Is(err, quarry.ErrLimit) {
		// gRPC answers any error of a codec with Internal, and at once. So the
		// codec succeeds, and the caller of receive gives the status.
		proto.Reset(m)
		c.overLimit, err = true, nil
	}
	if c.selected && a.Options().Checked {
		// Such a loan ends early, while stats handlers may still hold the carrier.
		c.Message = proto.Clone(m).ProtoReflect()
	}
	return err
}

func (*carrier) ProtoMethods() *protoiface.Methods { return &carrierMethods }

var carrierMethods = protoiface.Methods{
	Flags: protoiface.SupportUnmarshalDiscardUnknown | protoiface.SupportMarshalDeterministic,
	Unmarshal: func(in protoiface.UnmarshalInput) (out protoiface.UnmarshalOutput, err error) {
		required := in.Flags&protoiface.UnmarshalCheckRequired != 0
		if required {
			out.Flags = protoiface.UnmarshalInitialized // or package proto would check again
		}
		return out, in.Message.(*carrier).decode(in.Buf, proto.UnmarshalOptions{
			AllowPartial:   !required,
			DiscardUnknown: in.Flags&protoiface.UnmarshalDiscardUnknown != 0,
			Resolver:       in.Resolver,
			RecursionLimit: in.Depth,
		})
	},
	Marshal: func(in protoiface.MarshalInput) (out protoiface.MarshalOutput, err error) {
		c := in.Message.(*carrier)
		c.marshalled.Store(true)
		o := proto.MarshalOptions{AllowPartial: true, Deterministic: in.Flags&protoiface.MarshalDeterministic != 0}
		out.Buf, err = o.MarshalAppend(in.Buf, c.Interface())
		return out, err
	},
	CheckInitialized: func(in protoiface.CheckInitializedInput) (out protoiface.CheckInitializedOutput, err error) {
		return out, proto.CheckInitialized(in.Message.(*carrier).Interface())
	},
}

func (c *carrier) ProtoReflect() protoreflect.Message { return c }

// Reset, String and ProtoMessage make up the older message interface.
func (c *carrier) Reset()      { proto.Reset(c.Interface()) }
func (*carrier) ProtoMessage() {}

// String is what gRPC's tracing and most loggers print.
func (c *carrier) String() string {
	if s, ok := c.Interface().(fmt.Stringer); ok {
		return s.String()
	}
	return string(c.Descriptor().FullName())
}

// MarshalJSON is what a structured logger prints.
func (c *carrier) MarshalJSON() ([]byte, error) { return json.Marshal(c.Interface()) }

// These are the methods of vtprotobuf and of gogo. Where no arena is needed, a
// request that has the method itself is decoded just as it would have been.

func (c *carrier) Marshal() ([]byte, error) {
	c.marshalled.Store(true)
	return proto.Marshal(c.Interface())
}

func (c *carrier) MarshalVT() ([]byte, error) { return c.Marshal() }

func (c *carrier) Unmarshal(b []byte) error {
	if m, ok := c.Interface().(interface{ Unmarshal([]byte) error }); ok && c.arenaFor(b) == nil {
		c.decoded = true
		return m.Unmarshal(b)
	}
	return c.decode(b, proto.UnmarshalOptions{})
}

func (c *carrier) UnmarshalVT(b []byte) error {
	if m, ok := c.Interface().(interface{ UnmarshalVT([]byte) error }); ok && c.arenaFor(b) == nil {
		c.decoded = true
		return m.UnmarshalVT(b)
	}
	return c.decode(b, proto.UnmarshalOptions{})
}
