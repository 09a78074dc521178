package offmap

import (
	"runtime"
	"strings"
	"testing"
)

// Hashes almost never collide, so this test searches for other keys under the
// hash of one that is present.
func TestKeysWithOneHashAreToldApart(t *testing.T) {
	m := newMap[string, [3]byte](t, newHeap(t))
	for n := range maxShort + 10 {
		key := strings.Repeat("k", n)
		if err := m.Set(key, [3]byte{}); err != nil {
			t.Fatal(err)
		}
		runtime.GC()
		hash := m.hasher.text(key)
		if l, _ := m.strings.find(strings.Clone(key), hash); l == nil {
			t.Fatalf("a key of %d bytes is not found", n)
		}
		others := []string{key + "k", key + "\x00"}
		for i := range n {
			others = append(others, key[:i], key[:i]+"j"+key[i+1:])
		}
		for _, other := range others {
			if l, _ := m.strings.find(other, hash); l != nil {
				t.Fatalf("%q is taken for %q", other, key)
			}
		}
		m.Delete(key)
	}
}
