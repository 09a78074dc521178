package decode

import (
	"reflect"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/runtime/protoimpl"

	"github.com/quarry/quarry/arena/decodekit"
)

var extensionCost = decodekit.MapCostOf(reflect.TypeFor[map[int32]extensionField]())

// extension decodes the current field if it is an extension of the message at p,
// and returns the index after it, or else 0. Like protobuf-go, it goes by the
// extensions that the message already has, and then by the resolver.
func (d *decoder) extension(t *table, p unsafe.Pointer, s string, number protowire.Number, wire protowire.Type) int {
	all := (*map[int32]extensionField)(unsafe.Add(p, t.extensions))
	x := (*all)[int32(number)]
	var values *table
	if last := &d.resolved; x.Type != nil && !byReflection {
		values = extensionTable(x.Type)
	} else if last.message == t && last.number == number || d.resolve(t, number) {
		if x.Type == nil {
			x.Type = last.typ
		}
		if last.values != nil && x.Type == last.typ { // or else x.Value may have another Go type
			values = last.values
		}
	} else {
		return 0
	}
	if values == nil || x.Lazy != nil || values.refusal != "" {
		return d.fallBackField(t, p, s)
	}
	f := values.fields[0]
	if f.ops[wire&7] == opUnknown {
		return 0
	}
	end := d.fieldEnd(s, d.start, 0)
	if f.first.op == opAppend {
		if !x.Value.IsValid() {
			x.Value = x.Type.New()
		}
		_, _, last := d.repeats(s)
		end = max(end, last)
		d.extensionValue(values, sliceOf(x.Value.List()), s[:end])
	} else {
		e := values.scratch.Get().(*scratch)
		if f.first.table != nil && x.Value.IsValid() {
			e.value.Set(reflect.ValueOf(x.Type.InterfaceOf(x.Value)))
		}
		d.extensionValue(values, e.p, s[:end])
		x.Value = x.Type.ValueOf(e.boxed())
		values.recycle(e)
	}

	if *all == nil {
		*all = map[int32]extensionField{}
	}
	before := len(*all)
	(*all)[int32(number)] = x
	d.chargeEntry(extensionCost, before, len(*all))
	return end
}

// A resolution is what the resolver knows of one number of one message.
type resolution struct {
	message *table
	number  protowire.Number
	typ     protoreflect.ExtensionType
	values  *table // nil if the fallback must decode it, or report the resolver's error
}

// resolve sets d.resolved, or returns false if there is no such extension.
func (d *decoder) resolve(t *table, number protowire.Number) bool {
	var resolver protoregistry.ExtensionTypeResolver = protoregistry.GlobalTypes
	if d.Proto.Resolver != nil {
		resolver = d.Proto.Resolver
	}
	xt, err := resolver.FindExtensionByNumber(t.desc.FullName(), number)
	if err == protoregistry.NotFound { //nolint:errorlint // protobuf-go fails the call at an error that only wraps it
		return false
	}
	if d.resolved = (resolution{message: t, number: number, typ: xt}); err == nil {
		if values := extensionTable(xt); values != nil && values.fields[0].desc.Number() == number {
			d.resolved.values = values
		}
	}
	return true
}

// extensionValue decodes the rest of s into the value at p, as the one field of t. The value
// goes on the heap, because a [protoreflect.Value] hides its type from arena.Detach.
func (d *decoder) extensionValue(t *table, p unsafe.Pointer, s string) {
	h := d
	if !d.inExtension {
		if d.extensions == nil {
			d.extensions = new(decoder)
		}
		if h = d.extensions; !d.extended {
			h.begin(d.in, &Options{Proto: d.Proto, Account: d.Account, Limited: d.Limited})
			d.extended, h.inExtension = true, true
		}
		// protobuf-go starts each extension with the default recursion limit, so its
		// stack has no bound. Here only the outermost does.
		if h.depth = protowire.DefaultRecursionLimit; byReflection { // which passes the limit on
			h.depth = d.depth
		}
	}
	h.depth++ // the scratch is no message
	if h == d && d.start >= d.recursionEnd {
		h.recurse(t, p, s, d.start) // one extension within another may close a cycle
	} else {
		h.delimited(t, p, s, d.start)
	}
	h.depth--
}

// extensionTable returns the table of a scratch that has xt as its one field, or
// nil if xt needs the fallback.
func extensionTable(xt protoreflect.ExtensionType) *table {
	if _, ok := xt.(*protoimpl.ExtensionInfo); !ok { // others may be made for one request, and must not be cached
		return nil
	}
	return tableOf(xt)
}
