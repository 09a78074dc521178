package decode

import (
	"errors"
	"reflect"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
)

// Options are those of one call of [Unmarshal].
type Options struct {
	Proto        proto.UnmarshalOptions
	ArenaStrings bool
	Checked      bool // the arena is checked, so each value gets an allocation of its own
}

// A decoder holds the state of one call of Unmarshal. Between calls it is
// pooled, and points at no input and into no arena.
type decoder struct {
	in         []byte
	lastWindow int // the last index of in at which a window fits
	start      int // the index of the current field's tag
	depth      int // how many more messages may nest

	text  slab // for the bytes of strings
	bytes slab // for those of bytes fields

	arena *arena.Arena
	Options

	seen       uint64 // the required fields of the innermost message that has any
	incomplete bool   // some message may lack a required field
	fallbacks  int

	owed    int     // bytes on the heap that the arena has yet to be charged
	charged uintptr // how much of text is charged or owed, if it is a stable block
	stable  slab    // the stable block between calls, and while text is in the arena

	entry stringEntry // scratch for opStringMap

	lastType  reflect.Type // of the previous call's message
	lastTable *table

	inUse int        // the number of slots
	slots [256]uint8 // those of the slabs that are in use
	slabs [256]slab
	since [256]int // for each slab, the index of the field that it was made for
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
func Unmarshal(a *arena.Arena, b []byte, m proto.Message, o *Options) (fallbacks int, err error) {
	d := decoders.Get().(*decoder)
	d.arena, d.Options = a, *o
	err = d.run(b, m)
	fallbacks = d.fallbacks
	d.release()
	decoders.Put(d)
	return fallbacks, err
}

func (d *decoder) run(b []byte, m proto.Message) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case *failure:
			err = v.err
		case error:
			if !errors.Is(v, quarry.ErrLimit) {
				panic(v)
			}
			err = v
		default:
			panic(v)
		}
	}()
	d.beginText()
	v := reflect.ValueOf(m)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return d.fallBackWhole(b, m)
	}
	if t := v.Type(); t != d.lastType {
		d.lastType, d.lastTable = t, tableOf(t)
	}
	t := d.lastTable
	if t == nil {
		return d.fallBackWhole(b, m)
	}

	if !d.Proto.Merge {
		proto.Reset(m)
	}
	d.in, d.lastWindow = b, len(b)-windowSize
	if d.depth = d.Proto.RecursionLimit; d.depth == 0 {
		d.depth = protowire.DefaultRecursionLimit
	}
	d.depth = max(d.depth, 0)
	if d.checkedMessage(t, v.UnsafePointer(), view(b), 0) != 0 {
		return errWire.err
	}
	d.oweText()
	d.pay()
	if d.incomplete && !d.Proto.AllowPartial {
		return d.checkRequired(m)
	}
	return nil
}

// release drops all that belongs to the call that has ended.
func (d *decoder) release() {
	d.endText()
	for _, slot := range d.slots[:d.inUse] {
		d.slabs[slot] = slab{}
	}
	d.in, d.arena, d.Proto.Resolver, d.entry = nil, nil, nil, stringEntry{}
	d.inUse, d.owed, d.fallbacks, d.incomplete = 0, 0, 0, false
}

// owe counts n bytes of heap toward the arena's limit. Small amounts are put
// off until they add up.
func (d *decoder) owe(n int) {
	if d.owed += n; d.owed >= maxSlab {
		d.pay()
	}
}

func (d *decoder) pay() {
	if d.owed > 0 {
		d.arena.Charge(d.owed)
		d.owed = 0
	}
}
