package decode

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb/internal/layout"
)

// ready maps a message's pointer type, or an extension's type, to its finished
// *table, which is nil if its layout is not understood.
var ready sync.Map

// A compiler makes tables. Its own may be unfinished while it is locked.
type compiler struct {
	sync.Mutex
	tables  map[reflect.Type]*table
	classes map[classKey]class
	path    []*field // those that are being compiled, from the outermost
}

var shared = compiler{tables: map[reflect.Type]*table{}, classes: map[classKey]class{}}

// The messages of recursive fields have a class of their own. On the heap that has
// no slab, so that the decoder notices each of them.
type classKey struct {
	typ       reflect.Type
	recursive bool
}

// tableOf returns the table for messages of type t, or nil if they need the fallback.
func tableOf(t reflect.Type) *table {
	return compiled(t, func(c *compiler) *table { return c.table(t) })
}

// compiled returns the ready table for key, which it makes with compile if there is none.
func compiled(key any, compile func(*compiler) *table) *table {
	if known, ok := ready.Load(key); ok {
		return known.(*table)
	}
	shared.Lock()
	defer shared.Unlock()
	finished := false
	defer func() {
		if !finished { // protobuf-go panicked at a malformed type
			clear(shared.tables)
			shared.path = nil
		}
	}()
	t := compile(&shared)
	finished = true
	ready.Store(key, t)
	return t
}

// class gives types consecutive slots, so that those of one schema seldom share a slab.
func (c *compiler) class(t reflect.Type, recursive bool) class {
	key := classKey{t, recursive}
	k, ok := c.classes[key]
	if !ok {
		kind := t.Kind()
		if kind == reflect.Struct && t.NumField() == 1 { // a oneof's wrapper
			kind = t.Field(0).Type.Kind()
		}
		k = class{arena.TypeOf(t), uint32(t.Size()), uint8(byteSlot + 1 + len(c.classes)%255), kind > reflect.Float64}
		c.classes[key] = k
	}
	return k
}

func (c *compiler) table(ptr reflect.Type) *table {
	if t, ok := c.tables[ptr]; ok {
		return t
	}
	m, err := layout.Of(ptr)
	if err != nil {
		c.tables[ptr] = nil
		return nil
	}
	// A recursive type finds this table before its fields are filled in, and
	// needs to know even then whether it has required ones.
	t := &table{layout: m, typ: ptr.Elem(), size: ptr.Elem().Size(), required: math.MaxUint64}
	t.overlooks = sync.OnceValue(t.hasBlindSpots)
	c.tables[ptr] = t
	if n := m.Desc.RequiredNumbers().Len(); n < 64 {
		t.required = 1<<n - 1
	}
	c.fill(t, m.Fields)
	return t
}

// fill compiles fields, and indexes them in t.
func (c *compiler) fill(t *table, fields []layout.Field) {
	for tag := range 128 {
		t.steps[tag] = &noStep
		if protowire.Type(tag&7) == protowire.EndGroupType {
			t.ops[tag] = opEndGroup
		}
	}
	t.sparse = map[protowire.Number]*field{}
	required := 0
	for _, l := range fields {
		f := &field{desc: l.Desc, name: l.Name}
		c.path = append(c.path, f)
		first := c.steps(t, f, l)
		c.path = c.path[:len(c.path)-1]
		if first.op == opFallback {
			// protobuf-go creates such a submessage even for a value of the wrong wire type.
			for wire := range f.ops {
				f.ops[wire] = opFallback
			}
		}
		if l.Desc.Cardinality() == protoreflect.Required {
			// No step sets bit 63, so with more fields than bits a message never
			// looks complete, and protobuf-go checks it.
			first = &step{op: opRequired, bit: uint8(min(required, 62)), nextOp: first.op, next: first}
			required++
		}
		first.offset = uint32(l.Offset)
		f.first, t.fields = first, append(t.fields, f)
		for s := first; s != nil; s = s.next {
			s.field = f
		}
		wire := wireType(l.Desc.Kind())
		if l.Desc.IsList() && wire != protowire.StartGroupType {
			f.ops[protowire.BytesType] = opPacked
		}
		f.ops[wire], f.ops[protowire.EndGroupType] = first.op, opEndGroup

		n := int(l.Desc.Number())
		if n < 16 {
			for wire, op := range f.ops {
				t.ops[n<<3|wire], t.steps[n<<3|wire] = op, first
			}
		}
		if n < 128+4*len(fields) {
			t.dense = append(t.dense, make([]*field, max(0, n+1-len(t.dense)))...)
			t.dense[n] = f
		} else {
			t.sparse[l.Desc.Number()] = f
		}
	}
}

// steps returns the chain for f, a field of t.
func (c *compiler) steps(t *table, f *field, l layout.Field) *step {
	if l.Desc.IsMap() {
		return c.mapStep(t, f, l)
	}
	var chain []*step
	if l.Presence != nil {
		s := &step{op: opPresence, word: l.Presence.Offset, bit: l.Presence.Index}
		if l.Desc.Message() != nil {
			s.op = opLazy
		}
		chain = append(chain, s)
	}
	if l.Wrapper != nil {
		chain = append(chain, &step{op: opOneof, class: c.class(l.Wrapper, false), itab: itabOf(l.Oneof, l.Wrapper)})
	}
	typ := l.Type
	if typ.Kind() == reflect.Pointer && (l.Desc.Message() == nil || l.Desc.IsList()) {
		typ = typ.Elem()
		chain = append(chain, &step{op: opPointer, class: c.class(typ, false)})
	}
	if l.Desc.IsList() {
		typ = typ.Elem()
		chain = append(chain, &step{op: opAppend, class: c.class(typ, false)})
	}

	last := &step{class: byteClass}
	if l.Desc.Message() == nil {
		last.op = scalarOp(l.Desc)
	} else {
		if last.table = c.table(typ); last.table == nil {
			return f.refuse(l.Desc.Message(), typ)
		}
		c.markCycle(last.table)
		last.class, last.fresh = c.class(typ.Elem(), f.recursive), l.Desc.IsList()
		last.op = opMessage
		if l.Desc.Kind() == protoreflect.GroupKind || last.table.required != 0 {
			last.op = opCheckedMessage
		}
	}
	chain = append(chain, last)
	for i, s := range chain[1:] {
		chain[i].nextOp, chain[i].next = s.op, s
	}
	return chain[0]
}

// markCycle marks a field as recursive if the current one leads back to t. It
// prefers a case of a oneof, which is the likeliest to be absent, so that speed
// does not depend on which type of the cycle was compiled first.
func (c *compiler) markCycle(t *table) {
	start := slices.IndexFunc(c.path, func(f *field) bool { return f.desc.Parent() == t.layout.Desc })
	if start < 0 {
		return
	}
	for _, f := range c.path[start:] {
		if f.desc.ContainingOneof() != nil || f == c.path[len(c.path)-1] {
			f.recursive = true
			return
		}
	}
}

// mapStep compiles a map's entries as messages with a key and a value.
func (c *compiler) mapStep(parent *table, f *field, l layout.Field) *step {
	key, value := l.Type.Key(), l.Type.Elem()
	if md := l.Desc.MapValue().Message(); md != nil && c.table(value) == nil {
		return f.refuse(md, value)
	}
	s := &step{op: opMap, table: c.scratchTable(
		layout.Field{Desc: l.Desc.MapKey(), Type: key}, layout.Field{Desc: l.Desc.MapValue(), Type: value})}
	if l.Type == reflect.TypeFor[map[string]string]() {
		s.op = opStringMap
	}
	f.entries = newEntries(l.Type, parent.typ, l.Desc.Number())
	return s
}

// scratchTable returns the table of a new struct type with those fields.
func (c *compiler) scratchTable(fields ...layout.Field) *table {
	var members []reflect.StructField
	for i, l := range fields {
		members = append(members, reflect.StructField{Name: "F" + strconv.Itoa(i), Type: l.Type})
	}
	t := &table{typ: reflect.StructOf(members)}
	for i := range fields {
		fields[i].Offset = t.typ.Field(i).Offset
	}
	c.fill(t, fields)
	t.scratch.New = func() any {
		v := reflect.New(t.typ)
		return &scratch{v.UnsafePointer(), v.Elem().Field(0), v.Elem().Field(len(members) - 1)}
	}
	return t
}

func wireType(k protoreflect.Kind) protowire.Type {
	switch k {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	default:
		return protowire.VarintType
	}
}

// scalarOp returns the op that stores one value of fd, which is not a message.
func scalarOp(fd protoreflect.FieldDescriptor) op {
	switch fd.Kind() {
	case protoreflect.BoolKind:
		return opBool
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.EnumKind:
		return opVarint32
	case protoreflect.Int64Kind, protoreflect.Uint64Kind:
		return opVarint64
	case protoreflect.Sint32Kind:
		return opZigzag32
	case protoreflect.Sint64Kind:
		return opZigzag64
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return opFixed32
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return opFixed64
	case protoreflect.StringKind:
		if mustBeUTF8(fd) {
			return opUTF8
		}
		return opString
	default:
		if fd.HasPresence() || fd.IsList() || fd.ContainingMessage().IsMapEntry() {
			return opBytes
		}
		return opBytesOrNil
	}
}

func mustBeUTF8(fd protoreflect.FieldDescriptor) bool {
	if fd.IsExtension() && fd.IsList() && !byReflection { // protobuf-go does not check those
		return false
	}
	if feature, ok := fd.(interface{ EnforceUTF8() bool }); ok && fd.Syntax() == protoreflect.Editions {
		return feature.EnforceUTF8()
	}
	return fd.Syntax() == protoreflect.Proto3
}
