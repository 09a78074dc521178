package offmap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func seeded(n uint64) hasher {
	rng := rand.New(rand.NewPCG(n, n))
	return hasher{[3]uint64{rng.Uint64(), rng.Uint64(), rng.Uint64()}, maphash.MakeSeed()}
}

func TestEveryBitAndTheLengthChangeTheHash(t *testing.T) {
	s, seen := seeded(1), map[uint64]string{}
	add := func(key []byte) {
		hash := s.text(string(key))
		if other, ok := seen[hash]; ok {
			t.Fatalf("%q and %q have the same hash", key, other)
		}
		seen[hash] = string(key)
	}
	for n := range maxShort + 10 {
		key := make([]byte, n)
		add(key)
		for bit := range 8 * n {
			key[bit/8] ^= 1 << (bit % 8)
			add(key)
			key[bit/8] = 0
		}
	}
}

func TestHashIgnoresTheBytesAroundAKey(t *testing.T) {
	s := seeded(2)
	for n := range maxShort + 2 {
		key := string(bytes.Repeat([]byte{'k'}, n))
		a, b := "aaaaaaaaa"+key+"aaaaaaaaa", "bbb"+key+"bbbbbbbbb"
		if want := s.text(key); s.text(a[9:9+n]) != want || s.text(b[3:3+n]) != want {
			t.Errorf("a key of %d bytes has several hashes", n)
		}
	}
}

func TestSeedsGiveDifferentHashes(t *testing.T) {
	a, b := newHasher(), newHasher()
	for n := range maxShort + 2 {
		if key := string(make([]byte, n)); a.text(key) == b.text(key) {
			t.Errorf("two seeds hash a key of %d bytes alike", n)
		}
	}
}

// A key that holds the first word of the hasher multiplies by zero, and so
// collides with others. That must take knowing the word.
func TestCollisionsDependOnTheSeed(t *testing.T) {
	for _, n := range []int{16, 32} {
		s := seeded(4)
		a := binary.LittleEndian.AppendUint64(nil, s.words[0])
		a = append(a, make([]byte, n-len(a))...)
		b := bytes.Clone(a)
		b[8]++
		if s.text(string(a)) != s.text(string(b)) {
			t.Errorf("keys of %d bytes are not mixed with the first word", n)
		}
		if s.words[0]++; s.text(string(a)) == s.text(string(b)) {
			t.Errorf("keys of %d bytes collide under two seeds", n)
		}
	}
	for n := range maxShort + 1 {
		for word := range len(hasher{}.words) {
			s, key := seeded(5), string(make([]byte, n))
			before := s.text(key)
			if s.words[word]++; s.text(key) == before {
				t.Errorf("word %d does not seed keys of %d bytes", word, n)
			}
		}
	}
}

// The index takes a table and a home from a hash's first bits, and a tag from its last.
func TestSimilarStringsSpreadEvenly(t *testing.T) {
	const keys, buckets = 1 << 15, 1 << 8
	patterns := map[string]func(i int) string{
		"decimal": func(i int) string { return fmt.Sprint(i) },
		"prefix":  func(i int) string { return fmt.Sprintf("customer/order/%09d", i) },
	}
	for _, n := range []int{2, 3, 4, 7, 8, 9, 16, 17, 32, 36, maxShort} {
		for _, at := range []int{0, n/2 - 1, n - 2} {
			patterns[fmt.Sprintf("counter at %d of %d", at, n)] = func(i int) string {
				key := make([]byte, n)
				binary.BigEndian.PutUint16(key[at:], uint16(i))
				return string(key)
			}
		}
	}
	for name, key := range patterns {
		s := seeded(3)
		var counts [4][buckets]float64
		for i := range keys {
			hash := s.text(key(i))
			for j, shift := range [...]int{56, 48, 40, 0} {
				counts[j][uint8(hash>>shift)]++
			}
		}
		for j := range counts {
			const mean = keys / buckets
			chiSquared := 0.0
			for _, c := range counts[j] {
				chiSquared += (c - mean) * (c - mean) / mean
			}
			if most := buckets + 6*math.Sqrt(2*buckets); chiSquared > most {
				t.Errorf("%s: byte %d of the hashes has χ² = %.0f, want at most %.0f", name, j, chiSquared, most)
			}
		}
	}
}

// Keys in a regular pattern must spread as random ones do, or tables would split
// early and searches would be long.
func TestIntegerKeysInAnyStrideSpreadEvenly(t *testing.T) {
	const bins, each = 256, 100
	for shift := range 49 {
		s := seeded(uint64(shift))
		var first, tag [bins]int
		for i := range uint64(bins * each) {
			hash := s.integer(i << shift)
			first[hash>>56]++
			tag[uint8(hash)]++
		}
		if all := append(first[:], tag[:]...); slices.Min(all) < each/2 || slices.Max(all) > each*8/5 {
			t.Errorf("stride 1<<%d: bins have from %d to %d keys, want about %d", shift, slices.Min(all), slices.Max(all), each)
		}
	}
}
