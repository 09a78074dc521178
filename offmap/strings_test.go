package offmap

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

// Hashes almost never collide, so this test links other keys to the record of one
// that is present.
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
		for _, other := range others {
			if foundByLinkTo(t, m, key, other) || foundByLinkTo(t, text, key, other) {
				t.Fatalf("with %q present, %q is found", key, other)
			}
		}
		m.Delete(key)
		text.Delete(key)
	}
}

func foundByLinkTo[V any](t *testing.T, m *Map[string, V], key, other string) bool {
	_, l, _ := m.findPacked(strings.Clone(key))
	place := l.place()
	hash, _, _ := m.findPacked(other)
	table, err := m.links.Reserve(hash)
	testkit.Check(t, err)
	slot := table.Insert(hash)
	*slot = linkTo(place, hash)
	defer m.links.Remove(hash, slot)
	_, found := m.Get(other)
	return found
}
