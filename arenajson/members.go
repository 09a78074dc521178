package arenajson

import (
	"math/bits"
	"strings"
	"sync/atomic"

	"github.com/quarry/quarry/arenajson/internal/scan"
)

// members finds the field of a struct for a key.
//
// Documents of one type mostly list their keys in one order. So each field
// holds a guess at the next, which is compared with the text before the key is
// even scanned. When the guess is wrong the next few fields are tried, and then
// a hash table.
type members struct {
	start    field    // stands before the first field
	table    []*field // open addressing, by a hash that ignores ASCII case
	all      []field  // in order of precedence under case folding
	complete bool     // see fields.Of
	wide     bool     // some name is not ASCII

	// hidesMethods is set if the struct has methods that do not apply where it
	// lies. It cannot be delegated, since encoding/json would then call them.
	hidesMethods bool
	largest      int64 // see largestPart; only if not complete
}

// prefixLen is how many bytes of a label are compared as words.
const prefixLen = 16

type field struct {
	prefix, mask [2]uint64             // the start of label
	label        string                // the name as it is usually written: "name":
	span         int                   // how many bytes of text a comparison, and a look at the value, need
	next         atomic.Pointer[field] // the guess at the field that follows; never nil
	plan         *plan                 // decodes at offset in the struct
	offset       uintptr

	successor   *field // in members.all, or nil
	name        string
	quoted      bool // the option "string" applies
	owner       *plan
	hops        []hop
	value       *plan   // for the field's type
	valueOffset uintptr // from the last hop
}

// noField is the guess for a struct without fields. It matches no text.
var noField = &field{prefix: [2]uint64{1}, span: prefixLen}

func newMembers(all []field, complete bool) *members {
	m := &members{all: all, complete: complete, table: make([]*field, 4<<bits.Len(uint(len(all))))}
	m.start.next.Store(noField)
	previous := &m.start
	for i := range all {
		f := &all[i]
		f.label = `"` + f.name + `":`
		f.span = max(prefixLen, len(f.label)+2)
		for j, c := range []byte(f.label[:min(len(f.label), prefixLen)]) {
			f.prefix[j/8] |= uint64(c) << (j % 8 * 8)
			f.mask[j/8] |= 0xFF << (j % 8 * 8)
		}
		f.next.Store(f)
		previous.next.Store(f)
		previous.successor, previous = f, f

		m.wide = m.wide || !isASCII(f.name)
		slot := m.slot(f.name)
		for m.table[slot] != nil {
			slot = (slot + 1) & (len(m.table) - 1)
		}
		m.table[slot] = f
	}
	return m
}

// prefixDiff is zero if the start of f's label is at s[i], which f.span bytes must follow.
func (f *field) prefixDiff(s string, i int) uint64 {
	return (scan.Load(s, i)&f.mask[0] ^ f.prefix[0]) | (scan.Load(s, i+8)&f.mask[1] ^ f.prefix[1])
}

// restDiff is the same for the rest of the label.
func (f *field) restDiff(s string, i int) (diff uint64) {
	for j := len(f.label) - 8; j > prefixLen-8; j -= 8 {
		diff |= scan.Load(s, i+j) ^ scan.Load(f.label, j)
	}
	return diff
}

// successorAt returns the field whose label is at s[i], if that is one of the
// few that are declared after f. That is so when optional fields are left out.
func (f *field) successorAt(s string, i int) *field {
	for range 4 {
		if f = f.successor; f == nil || len(s)-i < f.span {
			break
		}
		if f.prefixDiff(s, i) == 0 && f.restDiff(s, i) == 0 {
			return f
		}
	}
	return nil
}

// slot returns where the search for key starts in the table.
func (m *members) slot(key string) int {
	const anyCase = 0x2020202020202020
	n := len(key)
	h := uint64(n)
	if n >= 8 {
		h += (scan.Load(key, 0) | anyCase) + bits.RotateLeft64(scan.Load(key, n-8)|anyCase, 29)
	} else if n > 0 {
		h += uint64(key[0])<<8 | uint64(key[n/2])<<16 | uint64(key[n-1])<<24 | anyCase
	}
	h = (h ^ h>>32) * 0x9E3779B97F4A7C15
	return int(h>>40) & (len(m.table) - 1)
}

// lookup returns the field for key, or nil. If m is not complete, only the
// exact name matches.
func (m *members) lookup(key string) *field {
	var folded *field
	// Names that are equal but for ASCII case have one slot, and lie after it in their order.
	for slot := m.slot(key); m.table[slot] != nil; slot = (slot + 1) & (len(m.table) - 1) {
		if f := m.table[slot]; len(f.name) == len(key) {
			if f.name == key {
				return f
			} else if folded == nil && strings.EqualFold(f.name, key) {
				folded = f
			}
		}
	}
	if !m.complete {
		return nil
	}
	if m.wide || !isASCII(key) { // the hash knows nothing of Unicode's case folding
		for i := range m.all {
			if strings.EqualFold(m.all[i].name, key) {
				return &m.all[i]
			}
		}
	}
	return folded
}

func isASCII(s string) bool {
	var all uint64
	for ; len(s) >= 8; s = s[8:] {
		all |= scan.Load(s, 0)
	}
	for i := range len(s) {
		all |= uint64(s[i])
	}
	return all&0x8080808080808080 == 0
}
