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
)

// unknown handles the current field, for which t has no step, and returns the
// index after it.
func (d *decoder) unknown(t *table, p unsafe.Pointer, s string) int {
	number, wire, start := d.tag(s)
	f := t.lookup(number)
	if f == nil && t.extensions != 0 && (!byReflection || t.desc.ExtensionRanges().Has(number)) {
		if end := d.extension(t, p, s, number, wire); end != 0 {
			return end
		}
	}
	if f != nil && d.depth+f.refund == 0 && f.desc.IsMap() {
		panic(errDepth) // protobuf-go checks a map's depth before its wire type
	}
	end := d.fieldEnd(s, d.start, 0)
	if t.desc == nil || d.Proto.DiscardUnknown {
		return end
	}
	// Like protobuf-go, keep the tag in its shortest form.
	tag := d.in[d.start:start]
	if len(tag) != protowire.SizeTag(number) && !byReflection {
		tag = protowire.AppendTag(make([]byte, 0, binary.MaxVarintLen64), number, wire)
	}
	l, n := (*list)(unsafe.Add(p, t.unknown)), len(tag)+end-start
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
	if err == nil || !d.Proto.Merge && !d.extended && d.fallbacks == 0 && !t.overlooks() {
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
func (t *table) hasBlindSpots(seen map[*table]bool) bool {
	seen[t] = true
	return slices.ContainsFunc(t.fields, func(f *field) bool {
		lazy, inMap := f.first.op == opLazy || f.first.nextOp == opLazy, t.desc == nil
		return f.table != nil && (lazy || inMap || f.desc.ContainingOneof() != nil || !seen[f.table] && f.table.hasBlindSpots(seen))
	})
}

// Fallbacks returns the types within m's that are not understood, each with the reason.
func Fallbacks(m proto.Message) (reasons []string) {
	seen := map[*table]bool{}
	var visit func(*table, protoreflect.MessageDescriptor) // the descriptor is nil for an extension's scratch
	visit = func(t *table, md protoreflect.MessageDescriptor) {
		if t == nil || seen[t] {
			return
		}
		if seen[t] = true; t.typ == nil {
			reasons = append(reasons, fmt.Sprint(md.FullName(), " ", t.refusal))
		}
		for _, f := range t.fields {
			visit(f.table, f.desc.Message())
		}
		if t.desc == nil {
			return
		}
		// They are compiled afterwards, since the range holds the registry's lock.
		for _, xt := range slices.Collect(func(yield func(protoreflect.ExtensionType) bool) {
			protoregistry.GlobalTypes.RangeExtensionsByMessage(md.FullName(), yield)
		}) {
			if visit(extensionTable(xt), nil); extensionTable(xt) == nil {
				reasons = append(reasons, fmt.Sprintf("%s (%T): an extension that is not from protoc-gen-go", xt.TypeDescriptor().FullName(), xt))
			}
		}
	}
	visit(tableOf(reflect.TypeOf(m)), m.ProtoReflect().Descriptor())
	slices.Sort(reasons)
	return slices.Compact(reasons)
}
