package offmap

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

// Hashes almost never collide, so this test searches for other keys under the
// hash of one that is present.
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
			hash := p.hasher.text(key)
			for _, other := range append(others, strings.Clone(key)) {
				if l, _ := p.find(other, hash); (l != nil) != (other == key) {
					t.Fatalf("with %q present, %q is found=%t", key, other, l != nil)
				}
			}
		}
		m.Delete(key)
		text.Delete(key)
	}
}
