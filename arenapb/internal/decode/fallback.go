package decode

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/runtime/protoiface"

	"github.com/quarry/quarry/arenapb/internal/layout"
)

// unknown handles the current field, for which t has no step, and returns the
// index after it.
func (d *decoder) unknown(t *table, p unsafe.Pointer, s string) int {
	number, wire, start := d.tag(s)
	f := t.lookup(number)
	if f == nil && t.layout != nil && t.layout.Extensions != 0 && (!byReflection || t.layout.Desc.ExtensionRanges().Has(number)) {
		if end := d.extension(t, p, s, number, wire); end != 0 {
			return end
		}
	}
	if f != nil && f.entries != nil && d.depth+f.entries.refund == 0 {
		panic(errDepth) // protobuf-go checks a map's depth before its wire type
	}
	end := d.fieldEnd(s, d.start, 0)
	if t.layout == nil || d.Proto.DiscardUnknown {
		return end
	}
	// Like protobuf-go, keep the tag in its shortest form.
	tag := d.in[d.start:start]
	if len(tag) != protowire.SizeTag(number) && !byReflection {
		tag = protowire.AppendTag(make([]byte, 0, binary.MaxVarintLen64), number, wire)
	}
	l, n := (*list)(unsafe.Add(p, t.layout.Unknown)), len(tag)+end-start
	to := unsafe.Slice((*byte)(d.grow(l, &unknownStep, n)), n)
	copy(to[copy(to, tag):], d.in[start:end])
	l.len += n
	return end
}

// fallBackField has protobuf-go merge the current field into the message at p,
// and returns the index after it.
func (d *decoder) fallBackField(t *table, p unsafe.Pointer, s string) int {
	end := d.fieldEnd(s, d.start, 0)
	d.fallbacks++
	d.Account.Charge(end - d.start)
	o := d.Proto
	o.Merge, o.AllowPartial, o.RecursionLimit = true, true, d.depth+1
	if err := o.Unmarshal(d.in[d.start:end], t.messageAt(p)); err != nil {
		panic(&failure{err})
	}
	d.incomplete = true
	return end
}

// fallBackWhole has protobuf-go do all the work.
func (d *decoder) fallBackWhole(m proto.Message) error {
	d.fallbacks++
	d.Account.Charge(len(d.in))
	return d.Proto.Unmarshal(d.in, m)
}

// checkRequired returns the error that proto.Unmarshal would for the required
// fields of m, which has been decoded.
func (d *decoder) checkRequired(t *table, m proto.Message) error {
	err := proto.CheckInitialized(m)
	if err == nil || !d.Proto.Merge && d.heap == nil && d.fallbacks == 0 && !t.overlooks() {
		return err
	}
	// proto.Unmarshal overlooks some gaps, such as those in a lazy field or in any
	// case of a oneof but the first. Which ones depends on its version, so ask it.
	// A merge may have gaps from before, which it looks for only if the input did
	// not look complete.
	out, again := d.Proto.UnmarshalState(protoiface.UnmarshalInput{Message: m.ProtoReflect().New(), Buf: d.in})
	if again == nil && (!d.Proto.Merge || out.Flags&protoiface.UnmarshalInitialized != 0) {
		return nil
	}
	return err
}

// hasBlindSpots reports whether t leads to a message in a oneof, a lazy field or a map.
func (t *table) hasBlindSpots() (found bool) {
	t.eachTable(map[*table]bool{}, func(t *table) {
		for _, f := range t.fields {
			lazy, inMap := f.first.op == opLazy || f.first.nextOp == opLazy, t.layout == nil
			found = found || f.desc.Message() != nil && (lazy || inMap || f.desc.ContainingOneof() != nil)
		}
	})
	return found
}

// eachTable calls visit with t and with each table that its fields lead to, unless seen has them.
func (t *table) eachTable(seen map[*table]bool, visit func(*table)) {
	if t == nil || seen[t] {
		return
	}
	seen[t] = true
	visit(t)
	for _, f := range t.fields {
		for s := f.first; s != nil; s = s.next {
			s.table.eachTable(seen, visit)
		}
	}
}

// refuse returns the step for f, whose messages have a Go type that is not understood.
func (f *field) refuse(md protoreflect.MessageDescriptor, t reflect.Type) *step {
	f.refusal = refusal(md, t)
	return &step{op: opFallback}
}

func refusal(md protoreflect.MessageDescriptor, t reflect.Type) string {
	_, err := layout.Of(t)
	return fmt.Sprintf("%s (%v): %v", md.FullName(), t, err)
}

// Fallbacks returns the types within m's that are not understood, each with the reason.
func Fallbacks(m proto.Message) (reasons []string) {
	root := tableOf(reflect.TypeOf(m))
	if root == nil {
		return []string{refusal(m.ProtoReflect().Descriptor(), reflect.TypeOf(m))}
	}
	seen := map[*table]bool{}
	var visit func(*table)
	visit = func(t *table) {
		for _, f := range t.fields {
			if f.refusal != "" {
				reasons = append(reasons, f.refusal)
			}
		}
		if t.layout == nil {
			return
		}
		var extensions []protoreflect.ExtensionType // compiled later, since the range holds the registry's lock
		protoregistry.GlobalTypes.RangeExtensionsByMessage(t.layout.Desc.FullName(), func(xt protoreflect.ExtensionType) bool {
			extensions = append(extensions, xt)
			return true
		})
		for _, xt := range extensions {
			values := extensionTable(xt)
			if values.eachTable(seen, visit); values == nil {
				reasons = append(reasons, fmt.Sprintf("%s (%T): an extension that is not from protoc-gen-go", xt.TypeDescriptor().FullName(), xt))
			}
		}
	}
	root.eachTable(seen, visit)
	slices.Sort(reasons)
	return slices.Compact(reasons)
}
