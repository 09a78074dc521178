package offmap

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

// Hashes almost never collide, so this test gives each other key a link to the record
// of one that is present.
func TestKeysWithOneHashAreToldApart(t *testing.T) {
	m, text := newMap[string, [3]byte](t, newHeap(t)), newMap[string, string](t, newHeap(t))
	for n := range maxShort + 10 {
		key := strings.Repeat("k", n)
		testkit.Check(t, errors.Join(m.Set(key, [3]byte{}), text.Set(key, "kk")))
		others := []string{key + "k", key + "kk", key + "\x00"}
		for i := range n {
			others = append(others, key[:i], key[:i]+"j"+key[i+1:])
		}
		runtime.GC()
		for _, p := range []*packedMap{&m.packed, &text.packed} {
			hash, l, _ := p.find(strings.Clone(key))
			if l == nil {
				t.Fatalf("a key of %d bytes is not found", n)
			}
			place := l.place()
			relink := func(to uint64) {
				s, slot := p.locate(linkTo(place, hash))
				p.index.Remove(hash, s, slot)
				*p.index.Insert(to), hash = linkTo(place, to), to
			}
			for _, other := range append(others, key) {
				relink(p.hasher.text(other))
				if _, l, _ := p.find(other); (l != nil) != (other == key) {
					t.Fatalf("with %q present, %q is found=%t", key, other, l != nil)
				}
			}
		}
		m.Delete(key)
		text.Delete(key)
	}
}
