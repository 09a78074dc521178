package decode

import (
	"encoding/binary"
	"reflect"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/runtime/protoiface"
)

// unknown handles the current field, for which t has no step, and returns the
// index after it.
func (d *decoder) unknown(t *table, p unsafe.Pointer, s string) int {
	number, wire, start := d.tag(s)
	f := t.lookup(number)
	if f == nil && t.mayBeExtension(p, number, &d.Proto) {
		return d.fallBackField(t, p, s)
	}
	if f != nil && f.entries != nil && d.depth+f.entries.refund == 0 {
		panic(errDepth) // protobuf-go checks a map's depth before its wire type
	}
	end := d.value(number, wire, s, start)
	if t.layout == nil || d.Proto.DiscardUnknown {
		return end
	}
	// Like protobuf-go, keep the tag in its shortest form.
	to := unsafe.Add(p, t.layout.Unknown)
	if start-d.start == protowire.SizeTag(number) {
		d.appendBytes(to, d.in[d.start:end])
	} else {
		var tag [binary.MaxVarintLen64]byte
		d.appendBytes(to, protowire.AppendTag(tag[:0], number, wire))
		d.appendBytes(to, d.in[start:end])
	}
	return end
}

// mayBeExtension reports whether protobuf-go might take that number for an
// extension of the message at p. It goes by the extensions that the message
// already has, and then by the resolver.
func (t *table) mayBeExtension(p unsafe.Pointer, number protowire.Number, o *proto.UnmarshalOptions) bool {
	if t.layout == nil || t.layout.Extensions == 0 {
		return false
	}
	if reflect.NewAt(t.typ, p).Elem().Field(t.layout.Extensions).Len() > 0 {
		return true
	}
	var resolver protoregistry.ExtensionTypeResolver = protoregistry.GlobalTypes
	if o.Resolver != nil {
		resolver = o.Resolver
	}
	_, err := resolver.FindExtensionByNumber(t.layout.Desc.FullName(), number)
	return err != protoregistry.NotFound //nolint:errorlint // protobuf-go fails the call at an error that only wraps it
}

// fallBackField has protobuf-go merge the current field into the message at p,
// and returns the index after it.
func (d *decoder) fallBackField(t *table, p unsafe.Pointer, s string) int {
	number, wire, start := d.tag(s)
	end := d.value(number, wire, s, start)
	d.fallbacks++
	d.owe(end - d.start)
	o := d.Proto
	o.Merge, o.AllowPartial, o.RecursionLimit = true, true, d.depth+1
	if err := o.Unmarshal(d.in[d.start:end], t.messageAt(p)); err != nil {
		panic(&failure{err})
	}
	d.incomplete = true
	return end
}

// fallBackWhole has protobuf-go do all the work.
func (d *decoder) fallBackWhole(b []byte, m proto.Message) error {
	d.fallbacks++
	d.arena.Charge(len(b))
	return d.Proto.Unmarshal(b, m)
}

// checkRequired returns the error that proto.Unmarshal would for the required
// fields of m, which has been decoded.
func (d *decoder) checkRequired(m proto.Message) error {
	err := proto.CheckInitialized(m)
	if err == nil {
		return nil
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
