package arenagrpc

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/protobuf/types/known/emptypb"
)

// takesCarriers reports whether ctx is of a call of m that gRPC gives to a codec
// that can decode a carrier. Any other codec, and a caller within the process, must be
// given the request itself.
func (m *method) takesCarriers(ctx context.Context, selected bool) bool {
	call, ok := grpc.ServerTransportStreamFromContext(ctx).(interface {
		Method() string
		ContentSubtype() string
	})
	if !ok || call.Method() != m.name {
		return false
	}
	// gRPC gives a subtype that it has no codec for to the protobuf codec.
	probe := &m.protobufCodec
	if s := call.ContentSubtype(); s != "" && s != "proto" && (encoding.GetCodecV2(s) != nil || encoding.GetCodec(s) != nil) {
		other, _ := m.otherCodecs.LoadOrStore(s, new(codecProbe))
		probe = other.(*codecProbe)
	}
	probe.once.Do(func() { probe.run(ctx) })
	if !probe.takesCarriers && m.needsArena(selected) {
		m.advise("requests are not limited, watched or reused, because their codec does not use a message's own methods: " +
			"let it call package proto, and build without the tag protoreflect")
	}
	return probe.takesCarriers
}

// A codecProbe finds out whether one of the server's codecs can take carriers. A
// real request cannot be used for that, since gRPC ends the call if the codec refuses
// it. gRPC offers no other way to a server's Unmarshal, but it does to its Marshal. So
// the probe marshals a carrier, and sees whether one of the carrier's methods did it.
type codecProbe struct {
	once          sync.Once
	takesCarriers bool
}

func (p *codecProbe) run(ctx context.Context) {
	defer func() { _ = recover() }() // a codec may assert a type without checking
	c := &carrier{Message: new(emptypb.Empty).ProtoReflect()}
	err := new(grpc.PreparedMsg).Encode(&stream{ctx: ctx}, c) // it uses only the stream's context
	p.takesCarriers = err == nil && c.marshalled.Load()
}
