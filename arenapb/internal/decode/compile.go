package decode

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
)

// ready maps a message's pointer type, or an extension's type, to its finished *table.
var ready sync.Map

// compiling admits one compiler at a time, and guards classes.
var compiling sync.Mutex

var classes = map[classKey]class{}

// A compiler makes the tables that one type leads to. Nobody else sees them until all
// are finished, which they never are if protobuf-go panics at a malformed type.
type compiler struct {
	tables map[any]*table // as in ready
	path   []*field       // those that are being compiled, from the outermost
}

// Recursive messages and groups have a class of their own. On the heap that has
// no slab, so that the decoder notices each of them.
type classKey struct {
	typ   reflect.Type
	alone bool
}

// tableOf returns the table for a message's pointer type, or that of a scratch whose
// one field is of an extension's type. The latter is nil if that is not understood.
func tableOf(key any) *table {
	if known, ok := ready.Load(key); ok {
		return known.(*table)
	}
	compiling.Lock()
	defer compiling.Unlock()
	c := compiler{tables: map[any]*table{}}
	if ptr, ok := key.(reflect.Type); ok {
		c.tables[key] = c.table(ptr)
	} else if f, ok := extensionLayout(key.(protoreflect.ExtensionType)); ok {
		c.tables[key] = c.scratchTable(f)
	} else {
		c.tables[key] = nil
	}
	for key, t := range c.tables {
		ready.Store(key, t)
	}
	return c.tables[key]
}

// classOf gives types consecutive slots, so that those of one schema seldom share a slab.
func classOf(t reflect.Type, alone bool) class {
	key := classKey{t, alone}
	if _, ok := classes[key]; !ok {
		classes[key] = newClass(t, firstSlot+len(classes)%(256-firstSlot))
	}
	return classes[key]
}

func newClass(t reflect.Type, slot int) class {
	kind, size := t.Kind(), int(t.Size())
	if kind == reflect.Struct && t.NumField() == 1 { // a oneof's wrapper
		kind = t.Field(0).Type.Kind()
	}
	pointers, n := kind > reflect.Float64, decodekit.BlockSize/size
	if pointers {
		n = min(maxHeapSlab/size, maxHeapValues)
	}
	return class{&types{arena.TypeOf(t), arena.TypeOf(reflect.ArrayOf(n, t))}, uint32(size), uint16(n * size), uint8(slot), pointers}
}

func (c *compiler) table(ptr reflect.Type) *table {
	if known, ok := ready.Load(ptr); ok {
		return known.(*table)
	}
	if t, ok := c.tables[ptr]; ok {
		return t
	}
	t, err := layoutOf(ptr)
	if err != nil {
		c.tables[ptr] = &table{refusal: fmt.Sprintf("(%v): %v", ptr, err)}
		return c.tables[ptr]
	}
	// A recursive type finds this table before its steps are filled in, and
	// needs to know even then whether it has required fields.
	c.tables[ptr], t.required = t, 1<<t.desc.RequiredNumbers().Len()-1
	t.overlooks = sync.OnceValue(func() bool { return t.hasBlindSpots(map[*table]bool{}) })
	c.fill(t)
	return t
}

// fill compiles the fields of t, and indexes them.
func (c *compiler) fill(t *table) {
	for tag := range 128 {
		t.steps[tag] = &noStep
		if protowire.Type(tag&7) == protowire.EndGroupType {
			t.ops[tag] = opEndGroup
		}
	}
	t.sparse = map[protowire.Number]*field{}
	required := 0
	for _, f := range t.fields {
		c.path = append(c.path, f)
		first := c.steps(t, f)
		c.path = c.path[:len(c.path)-1]
		if first.op == opFallback {
			// protobuf-go creates such a submessage even for a value of the wrong wire type.
			for wire := range f.ops {
				f.ops[wire] = opFallback
			}
		}
		if f.desc.Cardinality() == protoreflect.Required {
			// No step sets bit 63, so with more fields than bits a message never
			// looks complete, and protobuf-go checks it.
			first = &step{op: opRequired, bit: uint8(min(required, 62)), nextOp: first.op, next: first}
			required++
		}
		first.offset = uint32(f.offset)
		f.first, f.long = first, f.adopt(first)
		wire := kinds[f.desc.Kind()].wire
		if f.desc.IsList() && wire != protowire.StartGroupType {
			f.ops[protowire.BytesType] = opPacked
		}
		f.ops[wire], f.ops[protowire.EndGroupType] = first.op, opEndGroup

		n := int(f.desc.Number())
		if n < 16 {
			for wire, op := range f.ops {
				t.ops[n<<3|wire], t.steps[n<<3|wire] = op, first
			}
		}
		if n < 128+4*len(t.fields) {
			t.dense = append(t.dense, make([]*field, max(0, n+1-len(t.dense)))...)
			t.dense[n] = f
		} else {
			t.sparse[f.desc.Number()] = f
		}
	}
}

// adopt makes f the field of the chain from s, and returns a copy of the chain whose
// classes with pointers have no slab. It also takes those slabs from s where slabs.go says so.
func (f *field) adopt(s *step) *step {
	if s == nil {
		return nil
	}
	s.field = f
	if s.pointers && (f.recursive || f.group || s.op == opPointer && f.desc.IsList()) {
		s.heapSlab = 0
	}
	long := *s
	if long.next = f.adopt(s.next); s.pointers {
		long.slot, long.heapSlab = noSlot, 0
	}
	return &long
}

// steps returns the chain for f, a field of t.
func (c *compiler) steps(t *table, f *field) *step {
	var chain []*step
	if f.presence != 0 {
		s := &step{op: opPresence, word: f.word, presence: f.presence}
		if f.desc.Message() != nil {
			s.op = opLazy
		}
		chain = append(chain, s)
	}
	if f.wrapper != nil {
		chain = append(chain, &step{op: opOneof, class: classOf(f.wrapper, false), itab: itabOf(f.oneof, f.wrapper)})
	}
	typ := f.typ
	if typ.Kind() == reflect.Pointer && (f.desc.Message() == nil || f.desc.IsList()) {
		typ = typ.Elem()
		chain = append(chain, &step{op: opPointer, class: classOf(typ, false)})
	}
	if f.desc.IsList() {
		typ = typ.Elem()
		chain = append(chain, &step{op: opAppend, class: classOf(typ, false)})
	}

	if f.desc.IsMap() { // its entries are decoded as messages with a key and a value
		f.table = c.scratchTable(&field{desc: f.desc.MapKey(), typ: typ.Key()}, &field{desc: f.desc.MapValue(), typ: typ.Elem()})
	} else if f.desc.Message() != nil {
		f.table, f.group = c.table(typ), f.desc.Kind() == protoreflect.GroupKind
		c.markCycles(f.table, map[*table]bool{})
	}
	last := &step{op: kinds[f.desc.Kind()].op, class: byteClass, table: f.table}
	switch {
	case last.op == opString && mustBeUTF8(f.desc):
		last.op = opUTF8
	case last.op == opBytes && !f.desc.HasPresence() && !f.desc.IsList() && !f.desc.ContainingMessage().IsMapEntry():
		last.op = opBytesOrNil
	case f.table == nil:
	case f.table.refusal != "":
		return &step{op: opFallback}
	case f.desc.IsMap():
		f.entryCost, f.refund = decodekit.MapCostOf(typ), entryRefund(t.typ, f.desc.Number())
		if last.op = opMap; typ == reflect.TypeFor[map[string]string]() {
			last.op = opStringMap
		}
	default:
		last.class, last.fresh = classOf(typ.Elem(), f.recursive || f.group), f.desc.IsList()
		if f.table.required != 0 {
			last.op = opCheckedMessage
		}
	}
	chain = append(chain, last)
	for i, s := range chain[1:] {
		chain[i].nextOp, chain[i].next = s.op, s
	}
	return chain[0]
}

// markCycles marks a field as recursive in each cycle that the current one closes by
// leading to t. It prefers a case of a oneof, which is the likeliest to be absent, so that
// speed does not depend on which type of the cycle was compiled first. The cycle's later
// fields then stay unmarked, and another way into them closes another cycle.
func (c *compiler) markCycles(t *table, seen map[*table]bool) {
	seen[t] = true
	start := slices.IndexFunc(c.path, func(f *field) bool { return f.desc.Parent() == t.desc })
	if start < 0 {
		for _, f := range t.fields {
			if f.inCycle && !f.recursive && !seen[f.table] {
				c.markCycles(f.table, seen)
			}
		}
		return
	}
	chosen := c.path[len(c.path)-1]
	for _, f := range slices.Backward(c.path[start:]) {
		if f.inCycle = true; f.desc.ContainingOneof() != nil && f.desc.Kind() != protoreflect.GroupKind {
			chosen = f
		}
	}
	chosen.recursive = true
}

// scratchTable returns the table of a new struct type with those fields. It is refused
// if the last one's messages are.
func (c *compiler) scratchTable(fields ...*field) *table {
	var members []reflect.StructField
	for i, f := range fields {
		members = append(members, reflect.StructField{Name: "F" + strconv.Itoa(i), Type: f.typ})
	}
	t := &table{typ: reflect.StructOf(members), fields: fields}
	for i, f := range fields {
		f.offset = t.typ.Field(i).Offset
	}
	if c.fill(t); fields[len(fields)-1].table != nil {
		t.refusal = fields[len(fields)-1].table.refusal
	}
	t.scratch.New = func() any {
		v := reflect.New(t.typ)
		last := v.Elem().Field(len(fields) - 1)
		return &scratch{v.UnsafePointer(), v.Elem().Field(0), last, last.Interface()}
	}
	return t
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
