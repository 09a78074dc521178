package decode

import (
	"reflect"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
)

// An op is the action of a step.
type op uint8

const (
	opUnknown  op = iota // no such field, or not with this wire type
	opEndGroup           // the tag that closes a group
	opFallback           // a message whose layout is not understood

	// These pass on to the next step.
	opRequired // notes that a required field was seen
	opPresence // sets the presence bit
	opLazy     // likewise, after protobuf-go has decoded what it had put off
	opPointer  // follows a pointer, which it fills in if nil
	opOneof    // follows the oneof to its wrapper, which it replaces if of another case
	opAppend   // adds an element to a list

	// These end a chain.
	opMessage        // merges into a message, which it makes if nil or a list's element
	opCheckedMessage // likewise for a group, or a message with required fields
	opBool
	opVarint32
	opVarint64
	opZigzag32
	opZigzag64
	opFixed32
	opFixed64
	opString
	opUTF8       // a string that must be valid UTF-8
	opBytes      // never nil
	opBytesOrNil // nil if empty
	opPacked     // takes the place of opAppend when a list of numbers comes packed
	opStringMap  // an entry of a map[string]string
	opMap        // an entry of any other map
)

// A step fills one cache line on 64-bit systems.
type step struct {
	op     op
	nextOp op     // that of next, which is then known one load sooner
	bit    uint8  // opRequired: the index of the bit to set
	fresh  bool   // opMessage, opCheckedMessage: never merge, since this is a list's element
	offset uint32 // in a field's first step: that of the field in its struct
	class         // what the step allocates
	next   *step
	table  *table         // of the message or the map's entries
	itab   unsafe.Pointer // opOneof: the first word of the interface for this case
	field  *field

	presence, word uint32 // opPresence, opLazy: the bit to set, and the offset of its uint32
}

// noStep goes with opUnknown and opEndGroup, which belong to no field.
var noStep step

// unknownStep describes the bytes of a message's unknown fields.
var unknownStep = step{op: opBytes, class: byteClass}

// A field is a message's field: where its struct keeps it, and how it is decoded.
type field struct {
	desc   protoreflect.FieldDescriptor
	name   string // the type's and the field's, as a program spells them: "Span.Attributes"
	offset uintptr

	// typ is that of the struct's field or, in a oneof, of the only field of
	// wrapper. The struct then holds a *wrapper in an interface of type oneof.
	typ, oneof, wrapper reflect.Type
	presence, word      uint32 // as in a step; 0 if it has no presence bit

	first     *step
	long      *step  // the same chain, for a value that must share no slab with pointers
	ops       [8]op  // the first op, by wire type
	table     *table // of its messages, or of a map's entries
	inCycle   bool   // its messages were seen to lead back to it
	recursive bool   // it closes a cycle of message types; each cycle has such a field
	group     bool

	entryCost decodekit.MapCost // for a map
	refund    int               // 1 if a map's entry does not count toward the recursion limit, or else 0
}

// A class is a Go type that the decoder allocates.
type class struct {
	typ      *types
	size     uint32
	heapSlab uint16 // the size of its largest slab on the heap, which may be 0
	slot     uint8  // the index of its slab, which other classes may share
	pointers bool   // it holds some
}

// types has a class's type, and an array of it that fills heapSlab. The runtime
// marks the pointers of one array faster than those of as many values.
type types struct{ one, slab *arena.Type }

const (
	// byteSlot is for byteClass alone. The free bytes of its slab need not be zero, since
	// each is written before it is read, so a window may spill into them.
	byteSlot = iota
	noSlot   // its slab stays empty
	firstSlot
)

var byteClass = newClass(reflect.TypeFor[byte](), byteSlot)

// A table describes a message type, or a scratch.
type table struct {
	// A tag of one byte leads straight to its op and its step. The upper halves
	// are empty, and spare a bounds check.
	ops   [256]op
	steps [256]*step

	fields []*field
	dense  []*field // by number, as far as that wastes little
	sparse map[protowire.Number]*field

	required uint64 // the bits that the opRequired steps of a complete message set

	refusal string       // the Go type and the reason, if it needs the fallback
	typ     reflect.Type // the struct; nil for a message that is refused
	size    uintptr

	desc        protoreflect.MessageDescriptor // nil for a scratch, which has none of the rest
	unknown     uintptr                        // the offset of the []byte of unknown fields
	unknownName string                         // as a field's
	extensions  uintptr                        // the offset of the map[int32]extensionField, or 0 if there is none

	overlooks func() bool // reports whether protobuf-go may miss a required field within the message
	scratch   sync.Pool   // of *scratch, all zero
}

// A scratch is a struct to decode a map's entry or an extension into, and its
// first and last fields.
type scratch struct {
	p          unsafe.Pointer
	key, value reflect.Value
	zero       any // of value's type
}

// boxed returns the only field of e. The result changes with e, but takes no allocation,
// as protobuf-go takes none for an extension that the input sets many times over.
func (e *scratch) boxed() any {
	v, data := e.zero, e.p
	if e.value.Kind() == reflect.Pointer { // which an interface holds directly
		data = *(*unsafe.Pointer)(data)
	}
	(*iface)(unsafe.Pointer(&v)).data = data
	return v
}

func (t *table) recycle(e *scratch) {
	e.key.SetZero()
	e.value.SetZero()
	t.scratch.Put(e)
}

// lookup returns the field with that number, or nil.
func (t *table) lookup(n protowire.Number) *field {
	if uint(n) < uint(len(t.dense)) {
		return t.dense[n]
	}
	return t.sparse[n]
}
