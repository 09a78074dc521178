package arenagrpc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/stats"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/runtime/protoiface"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

// A codec is made of two functions.
type codec struct {
	name      string
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}

func (c codec) Name() string                    { return c.name }
func (c codec) Marshal(v any) ([]byte, error)   { return c.marshal(v) }
func (c codec) Unmarshal(b []byte, v any) error { return c.unmarshal(b, v) }

func init() {
	encoding.RegisterCodec(codec{"json", json.Marshal, json.Unmarshal})
	encoding.RegisterCodec(zeroCopy)
}

// zeroCopy sends a payload's own bytes, as the codec of FlatBuffers does.
var zeroCopy = codec{"zerocopy",
	func(v any) ([]byte, error) { return v.(interface{ GetPayload() *pb.Payload }).GetPayload().Body, nil },
	func(b []byte, v any) error {
		switch v := v.(type) {
		case *request:
			v.Payload = payload(string(b))
		case *reply:
			v.Payload = payload(string(b))
		}
		return nil
	}}

// The transport writes a reply's bytes after the call's end, at the client's pace.
func TestReplyOfACodecThatDoesNotCopyArrivesIntact(t *testing.T) {
	s := serve(t, &service{unary: func(ctx context.Context, r *request) (*reply, error) {
		return &reply{Payload: &pb.Payload{Body: arena.SliceOf(arena.FromContext(ctx), r.Payload.Body...)}}, nil
	}})
	for i := range 10 {
		s.wantEcho(t, strings.Repeat(fmt.Sprint(i), limit/2), grpc.CallContentSubtype(zeroCopy.name))
		if latestOutcome.Load() {
			t.Fatal("the arena was put back")
		}
	}
}

func marshal(v any) ([]byte, error) { return proto.Marshal(v.(proto.Message)) }

func TestAServersOwnCodecWorks(t *testing.T) {
	type vtMessage interface {
		MarshalVT() ([]byte, error)
		UnmarshalVT([]byte) error
	}
	for name, c := range map[string]struct {
		codec   codec
		limited bool
	}{
		"older interface": {codec{"proto",
			func(v any) ([]byte, error) { return marshal(protoadapt.MessageV2Of(v.(protoadapt.MessageV1))) },
			func(b []byte, v any) error {
				v.(protoadapt.MessageV1).Reset()
				o := proto.UnmarshalOptions{Merge: true, AllowPartial: true}
				return o.Unmarshal(b, protoadapt.MessageV2Of(v.(protoadapt.MessageV1)))
			}}, true},
		"vtprotobuf": {codec{"proto",
			func(v any) ([]byte, error) {
				if m, ok := v.(vtMessage); ok {
					return m.MarshalVT()
				}
				return marshal(v)
			},
			func(b []byte, v any) error { return v.(vtMessage).UnmarshalVT(b) }}, true},
		"gogo": {codec{"proto", marshal,
			func(b []byte, v any) error { return v.(interface{ Unmarshal([]byte) error }).Unmarshal(b) }}, true},
		"reflection": {codec{"proto",
			func(v any) ([]byte, error) { return protojson.Marshal(v.(proto.Message)) },
			func(b []byte, v any) error { return protojson.Unmarshal(b, v.(proto.Message)) }}, false},
		"encoding/json":  {codec{"proto", json.Marshal, json.Unmarshal}, false},
		"concrete types": {codec{"proto", zeroCopy.marshal, zeroCopy.unmarshal}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var client grpc.CallOption = grpc.EmptyCallOption{}
			if !c.limited {
				client = grpc.ForceCodec(c.codec)
			}
			advice()
			wrap(t, &service{unary: echo}, arenagrpc.Options{}, grpc.ForceServerCodec(c.codec)).wantEcho(t, "defaults", client)

			s := serve(t, &service{unary: echo}, grpc.ForceServerCodec(c.codec))
			s.wantEcho(t, "selected", client)
			reused := latestOutcome.Load()
			_, err := s.call(t, tooLarge(), client)
			if got := advice(); reused != c.limited || (err != nil) != c.limited || (len(got) == 1) == c.limited {
				t.Errorf("reused: %v; over the limit: %v; logged %q", reused, err, got)
			}
		})
	}
}

// A selfDecoding request has the methods of vtprotobuf and of gogo, and notes their use.
type selfDecoding struct {
	protoreflect.Message
	used bool
}

func (m *selfDecoding) ProtoReflect() protoreflect.Message   { return m }
func (m *selfDecoding) Interface() protoreflect.ProtoMessage { return m }
func (*selfDecoding) ProtoMethods() *protoiface.Methods      { return nil }
func (m *selfDecoding) UnmarshalVT(b []byte) error           { return m.Unmarshal(b) }

func (m *selfDecoding) Unmarshal([]byte) error {
	m.used = true
	return nil
}

// Tests under a checked pool must run the same decoder as production does.
func TestARequestDecodesItselfUnlessItHasAnArena(t *testing.T) {
	desc := &grpc.ServiceDesc{ServiceName: pb.TestService_ServiceDesc.ServiceName, Methods: []grpc.MethodDesc{{
		MethodName: "UnaryCall",
		Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			m := &selfDecoding{Message: new(request).ProtoReflect()}
			err := decode(m)
			return &reply{Payload: payload(fmt.Sprint(m.used))}, err
		},
	}}}
	for name, unmarshal := range map[string]func([]byte, any) error{
		"vtprotobuf": func(b []byte, v any) error { return v.(interface{ UnmarshalVT([]byte) error }).UnmarshalVT(b) },
		"gogo":       func(b []byte, v any) error { return v.(interface{ Unmarshal([]byte) error }).Unmarshal(b) },
	} {
		for _, o := range []arena.Options{{}, {Checked: true}, {Limit: limit}} {
			s := start(t, func(s *grpc.Server) {
				arenagrpc.Wrap(s, arenagrpc.Options{Pool: &arena.Pool{Options: o}}).RegisterService(desc, nil)
			}, grpc.ForceServerCodec(codec{"proto", marshal, unmarshal}))
			if used, err := s.call(t, "body"); used != fmt.Sprint(o.Limit == 0) || err != nil {
				t.Errorf("%s, %+v: its method was used: %s; error %v", name, o, used, err)
			}
		}
	}
}

func TestACodecForAnotherContentTypeWorks(t *testing.T) {
	serve(t, &service{unary: echo}).wantEcho(t, "body", grpc.CallContentSubtype("json"))
}

func TestARequestThatTheCodecDidNotDecodeIsRefused(t *testing.T) {
	logger := grpc.StatsHandler(onEvent(func(event stats.RPCStats) {
		if in, ok := event.(*stats.InPayload); ok {
			t.Log(proto.Size(in.Payload.(proto.Message)), "bytes") // looking is not decoding
		}
	}))
	blind := codec{"proto", marshal, func([]byte, any) error { return nil }}
	_, err := serve(t, &service{unary: echo}, grpc.ForceServerCodec(blind), logger).call(t, "must not pass as empty")
	if wantCode(t, err, codes.Internal); !strings.Contains(fmt.Sprint(err), "does not decode with it") {
		t.Errorf("got %v", err)
	}
}

func TestCallOptionDecodesTheReplyInItsArena(t *testing.T) {
	s := serve(t, &service{duplex: echoStream, unary: func(ctx context.Context, r *request) (*reply, error) {
		if got := metadata.ValueFromIncomingContext(ctx, "content-type"); fmt.Sprint(got) != "[application/grpc]" {
			t.Errorf("the content type is %q", got)
		}
		return echo(ctx, r)
	}})
	s.wantEcho(t, "on the heap", arenagrpc.CallOption(nil))

	a := arena.NewArenaWith(arena.Options{Limit: 1000})
	out, err := s.UnaryCall(t.Context(), &request{Payload: payload("body")}, arenagrpc.CallOption(a))
	if receive(t, s.ends); err != nil || string(out.Payload.Body) != "body" || arena.Detach(a, out.Payload) == out.Payload {
		t.Errorf("got %v, %v, or not in the arena", out, err)
	}
	if _, err = s.call(t, strings.Repeat("x", 2000), arenagrpc.CallOption(a)); !strings.Contains(fmt.Sprint(err), "limit") {
		t.Errorf("over the limit: got %v", err)
	}

	used := a.Stats().Used
	wantCode(t, s.converse(t, func(ctx context.Context, _ ...grpc.CallOption) (grpc.BidiStreamingClient[message, answer], error) {
		return s.FullDuplexCall(ctx, arenagrpc.CallOption(a))
	}, "a", "b"), codes.OK)
	if a.Stats().Used == used {
		t.Error("a stream's messages are not in the arena")
	}
}

// gRPC gives such a call to the protobuf codec, so it must not get past the limit.
func TestUnknownContentSubtypeIsDecodedInTheArena(t *testing.T) {
	s := serve(t, &service{unary: echo, duplex: echoStream})
	unknown := grpc.ForceCodec(codec{"unknown",
		func(v any) ([]byte, error) { return proto.Marshal(v.(proto.Message)) },
		func(b []byte, v any) error { return proto.Unmarshal(b, v.(proto.Message)) }})
	s.wantEcho(t, "body", unknown)
	_, err := s.call(t, tooLarge(), unknown)
	wantCode(t, err, codes.ResourceExhausted)
	wantCode(t, s.converse(t, func(ctx context.Context, _ ...grpc.CallOption) (grpc.BidiStreamingClient[message, answer], error) {
		return s.FullDuplexCall(ctx, unknown)
	}, "a", tooLarge()), codes.ResourceExhausted)
}

// CI also runs this with the tag protoreflect, under which package proto ignores a
// message's own methods.
func TestDefaultsWorkWithOrWithoutProtoreflect(t *testing.T) {
	s := wrap(t, &service{unary: echo, duplex: echoStream}, options(), arenagrpc.ServerOption())
	s.wantEcho(t, "body")
	s.wantEcho(t, "body", arenagrpc.CallOption(nil))
	wantCode(t, s.converse(t, s.FullDuplexCall, "a", "b"), codes.OK)
}

func TestASubtypeThatAForcedCodecIgnoresIsWithinTheLimit(t *testing.T) {
	s := serve(t, &service{unary: echo}, grpc.ForceServerCodecV2(encoding.GetCodecV2("proto")))
	_, err := s.call(t, tooLarge(), grpc.CallContentSubtype("json"), arenagrpc.CallOption(nil))
	wantCode(t, err, codes.ResourceExhausted)
}
