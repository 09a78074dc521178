package arenajson

import (
	"io"
	"math"
	"reflect"
	"sync"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// A decoder holds the state of one call, and scratch memory for later ones.
type decoder struct {
	call

	rootType reflect.Type // the type of the last destination
	root     *plan        // and the plan for what it points at
	random   uint32       // picks the wrong guesses that are corrected

	stable block // for stable strings

	number  uint64            // where an estimate tries out numbers
	short   [scan.MinLen]byte // the text, if it needs padding
	input   []byte            // what UnmarshalRead has read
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
	limit   int64 // the arena's Limit
	checked bool  // the arena is checked

	inArena block // for the strings of ArenaStrings
	failure error // from a user's method or a delegated value

	isValid   bool // the whole text is known to be valid JSON
	refused   bool // the arena's Limit was reached
	delegated bool // encoding/json decoded a part of the text
	replayed  bool // encoding/json was given all of it
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func newDecoder(a *arena.Arena, o Options) (*decoder, error) {
	opts := a.Options()
	if opts.Untraced {
		return nil, errUntraced
	}
	d := decoders.Get().(*decoder)
	d.Options, d.arena, d.limit, d.checked = o, a, opts.Limit, opts.Checked
	return d, nil
}

// maxIdleScratch is the most bytes of each kind of scratch memory that outlive a
// call which had little use for them.
const maxIdleScratch = 64 << 10

func (d *decoder) release() {
	// Scratch memory is kept while documents are large enough to need it.
	keep := maxIdleScratch + 4*int64(len(d.text))
	d.input = trim(d.input, keep)
	d.escaped = trim(d.escaped, keep)
	clear(d.values) // not empty after a failure
	clear(d.entries)
	d.values = trim(d.values, keep/slotBytes)
	d.entries = trim(d.entries, keep/entryBytes)
	d.stable.charged = d.stable.used // what this arena refused is no debt of the next
	d.call = call{}
	decoders.Put(d)
}

// trim empties s, and drops it if it has room for more than n elements.
func trim[T any](s []T, n int64) []T {
	if int64(cap(s)) > n {
		return nil
	}
	return s[:0]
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
	d.isValid = d.isValid || scan.Valid(d.text)
	return d.isValid
}

// enter notes the start of an array or object, and reports whether it may nest so deep.
func (d *decoder) enter() bool {
	d.depth++
	return d.depth <= scan.MaxDepth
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
			return err
		}
	}
}
