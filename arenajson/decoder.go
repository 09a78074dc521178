package arenajson

import (
	"io"
	"math"
	"reflect"
	"sync"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// A decoder holds the state of one call, and scratch memory for later ones.
type decoder struct {
	call

	rootType reflect.Type // the type of the last destination
	root     *plan        // and the plan for what it points at
	random   uint32       // picks the wrong guesses that are corrected
	trial    uint64       // takes a scalar that may not be wanted

	stable  decodekit.Strings
	inArena decodekit.Strings // for ArenaStrings

	short   [scan.MinLen]byte // the text, if it needs padding
	input   []byte            // the buffer of UnmarshalRead, or of a stream
	escaped []byte            // the last string that needed unescaping
	values  []any             // the elements of the open arrays of an any
	entries []entry           // the members of its open objects
}

// A call is the part of a decoder that is cleared after each use.
type call struct {
	Options
	text    string // a view of the input
	depth   int    // how many arrays and objects are open
	arena   *arena.Arena
	limit   int64   // the arena's Limit
	tracks  bool    // see decodekit.Tracks
	toArena bool    // the next string goes in the arena
	held    []*plan // for the pointers in interfaces that decoding has gone through

	taken   int64 // bytes of values and maps, but not of strings
	owed    int64 // bytes of maps that the arena has not been charged for yet
	counted int64 // bytes of text that were passed over to count elements

	asks       int // how many values were delegated, outside runs
	crowdStart int // where the latest crowdValues of those began
	runsEnd    int // elements that start before this index are delegated in runs

	isValid   bool  // the whole text is known to be valid JSON
	isInvalid bool  // it is known not to be
	stopped   bool  // by failure
	failure   error // the one to report
	refusal   error // the arena's panic at its Limit, which ended the call
}

var decoders = sync.Pool{New: func() any { return &decoder{inArena: decodekit.Strings{InArena: true}} }}

func newDecoder(a *arena.Arena, o Options) (*decoder, error) {
	d := decoders.Get().(*decoder)
	return d, d.begin(a, o)
}

// begin prepares d for a call.
func (d *decoder) begin(a *arena.Arena, o Options) error {
	opts := a.Options()
	if opts.Untraced {
		return errUntraced
	}
	d.Options, d.arena, d.limit, d.tracks = o, a, opts.Limit, decodekit.Tracks(a)
	d.toArena = o.ArenaStrings && a != nil
	return nil
}

// maxIdleScratch is the most bytes of each kind of scratch memory that outlive a
// call which had little use for them.
const maxIdleScratch = 64 << 10

func (d *decoder) release() {
	d.end()
	decoders.Put(d)
}

// end clears what a call has left in d.
func (d *decoder) end() {
	d.trim(len(d.text))
	if d.ArenaStrings {
		d.inArena.Flush(nil)
	}
	d.call = call{}
}

// trim empties the scratch memory, and drops what a text of n bytes could not need.
func (d *decoder) trim(n int) {
	keep := maxIdleScratch + 4*int64(n)
	trim(&d.input, keep)
	trim(&d.escaped, keep)
	trim(&d.values, keep/slotBytes)
	trim(&d.entries, keep/entryBytes)
}

// trim empties *s, and drops it if it has room for more than n elements. Otherwise
// it stores no pointer, which would cost a write barrier.
func trim[T any](s *[]T, n int64) {
	if *s = (*s)[:0]; int64(cap(*s)) > n {
		*s = nil
	}
}

func (d *decoder) setText(data []byte) {
	if len(data) < scan.MinLen {
		copy(d.short[copy(d.short[:], data):], "        ")
		data = d.short[:]
	}
	d.text = view(data)
}

// valid reports whether the whole text is valid JSON.
func (d *decoder) valid() bool {
	if !d.isValid && !d.isInvalid {
		d.isValid = scan.Valid(d.text)
		d.isInvalid = !d.isValid
	}
	return d.isValid
}

// requireValid abandons the call unless the whole text is valid JSON. The panic
// ends in catchInvalid, and no user's code lies between the two.
//
// It is kept out of line, so that enter and take are small enough to be inlined.
//
//go:noinline
func (d *decoder) requireValid() {
	if !d.valid() {
		panic("arenajson: invalid JSON")
	}
}

// catchInvalid, when deferred, notes the error for data if that has proved invalid.
func (d *decoder) catchInvalid(data []byte) {
	if d.isInvalid {
		_ = recover()
		d.failure = d.syntaxError(data)
	}
}

// encoding/json validates before it decodes, so invalid JSON costs it no memory.
// The decoder saves that pass, but makes it after all once a document goes beyond
// what ordinary ones take.
const (
	shallow      = 100 // levels of nesting, each of which takes stack
	bytesPerByte = 24  // of memory for each byte of text; the heap and the arena round that up
)

// enter notes the start of an array or object.
func (d *decoder) enter() {
	if d.depth++; d.depth > shallow {
		d.requireValid()
	}
}

// skip checks and passes over the value at i.
func (d *decoder) skip(i int) int { return scan.Skip(d.text, i, d.depth) }

// take notes that n more bytes are about to be taken.
func (d *decoder) take(n int64) {
	if d.taken += n; d.taken > bytesPerByte*int64(len(d.text)) {
		d.requireValid()
	}
}

// charge counts n bytes of the heap toward the arena's Limit.
func (d *decoder) charge(n int64) {
	for ; n > 0; n -= math.MaxInt32 {
		d.arena.Charge(int(min(n, math.MaxInt32)))
	}
}

// allowScratch ends the call at the Limit if n bytes of scratch memory alone
// would pass it. Scratch memory is otherwise not charged, as it is reused.
func (d *decoder) allowScratch(n int64) {
	if d.limit > 0 && n > d.limit {
		d.charge(n)
	}
}

// read fills d.input from r.
func (d *decoder) read(r io.Reader) error {
	if d.limit > 0 {
		defer decodekit.Catch(&d.refusal)
	}
	const minBuffer = 4 << 10
	room := int64(math.MaxInt)
	if d.limit > 0 && d.limit < room {
		room = d.limit + 1 // the last byte shows that the input is too long
	}
	for {
		have := len(d.input)
		if have == cap(d.input) {
			d.input = append(make([]byte, 0, min(max(2*int64(have), minBuffer), room)), d.input...)
		}
		n, err := r.Read(d.input[have:min(int64(cap(d.input)), room)])
		d.input = d.input[:have+n]
		d.arena.Charge(n)
		if err == io.EOF {
			return nil
		} else if err != nil {
			d.input = nil // a reader that gave up, as at a timeout, may still write to it
			return err
		}
	}
}
