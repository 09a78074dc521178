package grpcbench

import (
	"os"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func read(tb testing.TB, name string) []byte {
	tb.Helper()
	wire, err := os.ReadFile(data.Path(tb, "protobuf", name+".binpb"))
	testkit.Check(tb, err)
	return wire
}

// cut returns the first spans of some traces, in about size bytes. The last span
// loses its events, and then it and its resource lose attributes until it fits.
func cut(tb testing.TB, wire []byte, size int) []byte {
	var all, part tracepb.TracesData
	testkit.Check(tb, proto.Unmarshal(wire, &all))
	for _, resource := range all.ResourceSpans {
		r := &tracepb.ResourceSpans{Resource: resource.Resource}
		part.ResourceSpans = append(part.ResourceSpans, r)
		for _, scope := range resource.ScopeSpans {
			s := &tracepb.ScopeSpans{Scope: scope.Scope}
			r.ScopeSpans = append(r.ScopeSpans, s)
			for _, span := range scope.Spans {
				if s.Spans = append(s.Spans, span); proto.Size(&part) < size {
					continue
				}
				span.Events = nil
				for _, attributes := range []*[]*commonpb.KeyValue{&span.Attributes, &r.Resource.Attributes} {
					for len(*attributes) > 0 && proto.Size(&part) > size {
						*attributes = (*attributes)[:len(*attributes)-1]
					}
				}
				wire, err := proto.Marshal(&part)
				testkit.Check(tb, err)
				return wire
			}
		}
	}
	return wire
}

// checksum is what the receiver must make of a message.
func checksum(tb testing.TB, wire []byte) (sum uint64) {
	var m tracepb.TracesData
	testkit.Check(tb, proto.Unmarshal(wire, &m))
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
