package arenajson

import (
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// members finds the field of a struct for a key.
//
// Documents of one type mostly list their keys in one order. So each field
// holds a guess at the next, which is compared with the text before the key is
// even scanned. When the guess is wrong the next few fields are tried, and then
// a hash table.
type members struct {
	start   field    // stands before the first field
	table   []*field // open addressing, by a hash that ignores ASCII case
	all     []field  // in order of precedence under case folding
	longest int      // the most bytes of a key that may match a name
	wide    bool     // some name is not ASCII
	others  fields.Others
}

// prefixLen is how many bytes of a label are compared as words.
const prefixLen = 16

// noField is the guess for a struct without fields. It matches no text.
var noField = &field{prefix: [2]uint64{1}, span: prefixLen}

func newMembers(all []field, others fields.Others) *members {
	m := &members{all: all, others: others, table: make([]*field, 4<<bits.Len(uint(len(all))))}
	m.start.next.Store(noField)
	previous := &m.start
	for i := range all {
		f := &all[i]
		f.label = `"` + f.Name + `":`
		f.span = max(prefixLen, len(f.label)+2)
		for j, c := range []byte(f.label[:min(len(f.label), prefixLen)]) {
			f.prefix[j/8] |= uint64(c) << (j % 8 * 8)
			f.mask[j/8] |= 0xFF << (j % 8 * 8)
		}
		f.next.Store(f)
		previous.next.Store(f)
		previous.successor, previous = f, f

		m.longest = max(m.longest, utf8.UTFMax*len(f.Name))
		if ascii := m.insert(f.Name, f); !ascii {
			m.wide = true
			m.insert(view(appendFolded(nil, f.Name)), f)
		}
	}
	return m
}

func (m *members) insert(name string, f *field) (ascii bool) {
	slot, ascii := m.slot(name)
	for m.table[slot] != nil {
		slot = (slot + 1) & (len(m.table) - 1)
	}
	m.table[slot] = f
	return ascii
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

// slot returns where the search for key starts in the table, and whether key is ASCII.
func (m *members) slot(key string) (slot int, ascii bool) {
	const anyCase, odd = 0x2020202020202020, 0x9E3779B97F4A7C15
	n := len(key)
	h, all, last := uint64(n), uint64(0), uint64(0)
	if n >= 8 {
		for i := 0; i < n-8; i += 8 {
			w := scan.Load(key, i)
			hi, lo := bits.Mul64(h^(w|anyCase), odd)
			h, all = hi^lo, all|w
		}
		last = scan.Load(key, n-8)
	} else {
		for i := range n {
			last = last<<8 | uint64(key[i])
		}
	}
	hi, lo := bits.Mul64(h+(last|anyCase), odd)
	return int((hi^lo)>>32) & (len(m.table) - 1), (all|last)&0x8080808080808080 == 0
}

// lookup returns the field for key, or nil.
func (m *members) lookup(key string) *field {
	if len(key) > m.longest {
		return nil
	}
	slot, ascii := m.slot(key)
	if f := m.find(slot, key); ascii || f != nil && f.Name == key {
		return f
	}
	if !m.wide && !strings.Contains(key, "\u212a") && !strings.Contains(key, "\u017f") {
		return nil // only the Kelvin sign and the long s fold to ASCII
	}
	// The hash knows nothing of Unicode's case folding, so the table also has each
	// name that is not ASCII under its folded form.
	var buf [64]byte
	slot, _ = m.slot(view(appendFolded(buf[:0], key)))
	return m.find(slot, key)
}

// find returns the field from slot on that is named key, or else the first that
// matches in another case. Names with one hash lie in their order of precedence.
func (m *members) find(slot int, key string) (folded *field) {
	for ; m.table[slot] != nil; slot = (slot + 1) & (len(m.table) - 1) {
		if f := m.table[slot]; f.Name == key {
			return f
		} else if folded == nil && !f.Strict && strings.EqualFold(f.Name, key) {
			folded = f
		}
	}
	return folded
}

// appendFolded appends a form of s that is the same, but for ASCII case, for all
// strings that are equal under case folding.
func appendFolded(b []byte, s string) []byte {
	for _, r := range s {
		least := r
		if r >= utf8.RuneSelf {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				least = min(least, other)
			}
		}
		b = utf8.AppendRune(b, least)
	}
	return b
}
