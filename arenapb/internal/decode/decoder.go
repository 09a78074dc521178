package decode

import (
	"math"
	"reflect"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
)

// Options are those of one call of [Unmarshal].
type Options struct {
	Proto        proto.UnmarshalOptions
	Arena        *arena.Arena // where the values go; nil for the heap
	Account      *arena.Arena // what is charged for the heap: Arena, if that is not nil
	ArenaStrings bool
	Limited      bool // Account has a Limit
	Tracked      bool // Arena is checked or watched, so each value gets an allocation of its own
}

// A decoder holds the state of one call of Unmarshal. Between calls it is
// pooled, and points at no input and into no arena.
type decoder struct {
	call
	text decodekit.Strings

	// extensions decodes those, on the heap. It is nil until one is met.
	extensions *decoder

	lastType  reflect.Type // of the previous call's message
	lastTable *table

	slots  [256]uint8 // the first inUse are those of the slabs that are in use
	slabs  [256]slab
	usages [256]usage // by slot
}

// A call is the part of a decoder that is zero between calls.
type call struct {
	in         []byte
	lastWindow int // the last index of in at which a window fits
	start      int // the index of the current field's tag
	depth      int // how many more messages may nest

	inUse         int
	longestShared uint64 // the length of the longest field that may use a slab with pointers
	recursionEnd  int    // of the latest outermost recursion
	aloneUntil    int    // where its wake ends
	Options

	seen       uint64 // the required fields of the innermost message that has any
	incomplete bool   // some message may lack a required field
	tookArena  bool   // some value was put in Arena
	fallbacks  int

	entry       [2]string  // the scratch of opStringMap: a key and a value
	resolved    resolution // the latest
	extended    bool       // the decoder of extensions has begun
	inExtension bool       // this is that decoder
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// A failure is what the decoder panics with.
type failure struct{ err error }

// An inputError says what is wrong with the input.
type inputError string

func (e inputError) Error() string { return "arenapb: " + string(e) }
func (inputError) Unwrap() error   { return proto.Error }

var (
	errWire  = &failure{inputError("cannot parse invalid wire-format data")}
	errDepth = &failure{inputError("exceeded maximum recursion depth")}
)

// Unmarshal decodes b into m. Beside the error it returns the number of
// fallbacks, by which tests tell who did the work.
func Unmarshal(b []byte, m proto.Message, o *Options) (fallbacks int, err error) {
	d := decoders.Get().(*decoder)
	d.begin(b, o)
	t, p := d.locate(m)
	if err = d.run(t, p, m); d.tookArena {
		d.recordWrites(t, p)
	}
	fallbacks = d.fallbacks
	d.end()
	decoders.Put(d)
	return fallbacks, err
}

func (d *decoder) begin(b []byte, o *Options) {
	d.in, d.lastWindow, d.Options = b, len(b)-windowSize, *o
	if d.longestShared = math.MaxUint64; o.Arena == nil {
		d.longestShared = longestSharedOnHeap
	}
	if inArena := o.ArenaStrings && o.Arena != nil; inArena != d.text.InArena {
		d.text = decodekit.Strings{InArena: inArena}
	}
}

// locate returns the table of m, which is nil if m needs the fallback, and its address.
func (d *decoder) locate(m proto.Message) (*table, unsafe.Pointer) {
	v := reflect.ValueOf(m)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return nil, nil
	}
	if t := v.Type(); t != d.lastType {
		if d.lastType, d.lastTable = t, tableOf(t); d.lastTable.refusal != "" {
			d.lastTable = nil
		}
	}
	return d.lastTable, v.UnsafePointer()
}

func (d *decoder) run(t *table, p unsafe.Pointer, m proto.Message) (err error) {
	defer decodekit.Catch(&err)
	defer func() {
		switch v := recover().(type) {
		case nil:
		case *failure:
			err = v.err
		default:
			panic(v)
		}
	}()
	if d.Account != nil {
		d.mustBeLive(t, p)
	}
	if t == nil {
		return d.fallBackWhole(m)
	}
	if !d.Proto.Merge {
		// With the build tag protoreflect, proto.Reset would read through m's old pointers.
		if generated, ok := m.(interface{ Reset() }); ok {
			generated.Reset()
		} else {
			reflect.ValueOf(m).Elem().SetZero()
		}
	}
	if d.depth = d.Proto.RecursionLimit; d.depth == 0 {
		d.depth = protowire.DefaultRecursionLimit
	}
	d.depth = max(d.depth, 0)
	d.incomplete = byReflection && d.Proto.Merge // it always checks what was there before
	if d.Tracked {
		decodekit.EnterField(d.Arena, "")
		defer decodekit.LeaveField(d.Arena)
	}
	d.delimited(t, p, view(d.in), 0)
	d.text.Flush(d.Account)
	if h := d.extensions; d.extended {
		h.text.Flush(d.Account)
		d.incomplete, d.fallbacks = d.incomplete || h.incomplete, d.fallbacks+h.fallbacks
	}
	if d.incomplete && !d.Proto.AllowPartial {
		return d.checkRequired(t, m)
	}
	return nil
}

// end drops all that belongs to the call.
func (d *decoder) end() {
	if d.extended {
		d.extensions.end()
	}
	d.text.Flush(nil)
	for _, slot := range d.slots[:d.inUse] {
		if u := &d.usages[slot]; !d.Limited {
			u.prior = (u.bytes + uint64(d.slabs[slot].off)) << 10 / uint64(len(d.in)-u.since)
		}
		d.slabs[slot] = slab{}
	}
	d.call = call{}
}
