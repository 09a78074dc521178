package main

import (
	"sync"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

type vtMessage interface {
	UnmarshalVT([]byte) error
	ResetVT()
}

// A vtCodec is the stock codec, but for UnmarshalVT. The codec that comes with
// vtprotobuf is slower: gRPC copies each message to the heap for it.
type vtCodec struct{ encoding.CodecV2 }

func newVTCodec() vtCodec { return vtCodec{encoding.GetCodecV2(proto.Name)} }

func (vtCodec) Unmarshal(data mem.BufferSlice, v any) error {
	buf := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer buf.Free()
	return v.(vtMessage).UnmarshalVT(buf.ReadOnlyData())
}

// A vtPool does what the generated FromVTPool and ReturnToVTPool do.
type vtPool struct{ idle sync.Pool }

func (p *vtPool) get() *traces {
	if m, ok := p.idle.Get().(*traces); ok {
		return m
	}
	return new(traces)
}

func (p *vtPool) put(m *traces) {
	any(m).(vtMessage).ResetVT()
	p.idle.Put(m)
}
