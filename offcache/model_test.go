package offcache

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// The bits of a script's first byte, above two that choose the limit.
const (
	refusing  = 4  // the system refuses memory at random
	colliding = 8  // tags are so short that keys share them, and pages cannot split
	cramped   = 16 // there is no reserve to speak of, and few segment records
)

type record struct {
	value  []byte
	expiry time.Time // zero for never
}

func (r record) expired() bool { return !r.expiry.IsZero() && !time.Now().Before(r.expiry) }

// A model runs a cache beside a map of what was last set.
type model struct {
	t            *testing.T
	c            *Cache
	flags        byte
	want         map[string]record
	version      int
	hits, misses int64
	lost         int64 // values that went missing, which only eviction excuses
	buf          []byte
}

func (m *model) set(key string, size int, ttl time.Duration) {
	m.version++
	r := record{value: value(m.version, size)}
	if ttl != 0 {
		r.expiry = time.Now().Add(ttl)
	}
	var err error
	switch m.version % 4 {
	case 0:
		err = m.c.SetBytes([]byte(key), r.value, ttl)
	case 1:
		err = m.c.Update(key, func(old []byte, left time.Duration, found bool) ([]byte, time.Duration, bool) {
			m.saw(Entry{key, old, left}, found)
			return r.value, ttl, true
		})
	default:
		err = m.c.Set(key, r.value, ttl)
	}
	switch delete(m.want, key); {
	case int64(size) > m.c.state.limit/4:
		if !errors.Is(err, quarry.ErrSize) {
			m.t.Fatalf("a value of %d bytes: %v", size, err)
		}
	case err == nil:
		m.want[key] = r
		if !r.expired() && !m.c.state.has(key) {
			m.t.Fatalf("%q is missing right after Set", key)
		}
	case m.flags&refusing == 0 || !errors.Is(err, quarry.ErrLimit) || !errors.Is(err, errRefused):
		m.t.Fatal(err)
	}
}

// saw checks what the cache told of a key.
func (m *model) saw(e Entry, found bool) {
	r, live := m.want[e.Key]
	live = live && !r.expired()
	var ttl time.Duration
	if !r.expiry.IsZero() {
		ttl = time.Until(r.expiry)
	}
	if found && (!live || !bytes.Equal(e.Value, r.value) || e.TTL != ttl) || !found && (len(e.Value) > 0 || e.TTL != 0) {
		m.t.Fatalf("%q: got %d bytes for %v, and %v; want %d bytes for %v, and %v", e.Key, len(e.Value), e.TTL, found, len(r.value), ttl, live)
	}
	if !found {
		m.lost += int64(b2i(live))
		delete(m.want, e.Key)
	}
}

func (m *model) get(key string) {
	const prefix = "prefix"
	ttl, there := m.c.TTL(key)
	got, hit := m.c.Get(append(m.buf[:0], prefix...), key)
	m.buf = got
	got, kept := bytes.CutPrefix(got, []byte(prefix))
	if !kept || hit != there {
		m.t.Fatalf("%q: Get gave %v and TTL %v, and the prefix was kept: %v", key, hit, there, kept)
	}
	m.saw(Entry{key, got, ttl}, hit)
	m.hits, m.misses = m.hits+int64(b2i(hit)), m.misses+int64(b2i(!hit))
}

// all checks that All yields exactly the keys that are there.
func (m *model) all() {
	seen := map[string]int{}
	for e := range m.c.All() {
		m.saw(e, true)
		seen[e.Key]++
	}
	for k := range m.want {
		if _, there := m.c.TTL(k); seen[k] != b2i(there) {
			m.t.Fatalf("%q is there (%v), and was yielded %d times", k, there, seen[k])
		}
	}
}

func (m *model) verify() {
	testkit.Check(m.t, m.c.state.verify())
	m.all()
	if st := m.c.Stats(); st.Hits != m.hits || st.Misses != m.misses || st.Evictions < m.lost {
		m.t.Fatalf("got %+v after %d hits, %d misses and %d lost values", st, m.hits, m.misses, m.lost)
	}
}

// step does the operation that four bytes describe, to a run of keys.
func (m *model) step(op, a, b, c byte) {
	g := &m.c.state.geometry
	size, run := int(b)%24, 1+int(c)
	switch op >> 4 & 7 {
	case 0, 1:
		size, run = int(b), 1+int(c)/2
	case 2:
		size, run = g.blockSize-40+int(b)%48, 1+int(c)/8
	case 3:
		size, run = g.largeAbove-40+int(b)%48, 1+int(c)/64
	case 4:
		size, run = int(g.limit/4)>>(c%8)+1-int(b)%4, 1
	}
	for i := int(a) * 16; i < int(a)*16+run; i++ {
		k := key(i)[8+i%5:]
		switch i % 61 {
		case 0:
			k = strings.Repeat(" ", maxShortKey-12+i%16) + k
		case 1:
			k = ""
		}
		switch op & 15 {
		case 0, 1, 2, 3:
			m.set(k, size, 0)
		case 4, 5:
			m.set(k, size, time.Duration(int(c)-4+i%3)*time.Second)
		case 6:
			m.set(k, max(size-8, 0), time.Second<<(i%12)) // as long in all as one with no expiry
		case 7, 8:
			if i%(1+int(b)%4) == 0 {
				m.c.Delete(k)
				delete(m.want, k)
			}
		default:
			m.get(k)
		}
	}
	switch {
	case op&15 == 9:
		time.Sleep(time.Duration(b/8) * time.Second)
	case op == 0xff && a < 64:
		m.c.Clear()
		clear(m.want)
	case op&0x8f == 0x8e:
		m.verify()
	}
}

func runModel(t *testing.T, script []byte) {
	if len(script) == 0 {
		return
	}
	synctest.Test(t, func(t *testing.T) {
		flags := script[0]
		g := plan([]int64{minLimit, 200_001, 1 << 20, 5 << 20}[flags&3])
		var sys testSystem
		if flags&refusing != 0 {
			// Once it has refused it mostly goes on refusing, as a real system does.
			rng, refused := rand.New(rand.NewPCG(uint64(len(script)), uint64(flags))), false
			sys.refuse = func() bool {
				refused = refused && rng.IntN(300) > 0 || rng.IntN(6) == 0
				return refused
			}
		}
		if flags&colliding != 0 {
			g.addrBits = 56
		}
		if flags&cramped != 0 {
			g.reserve, g.segmentCount = 1, 12
		}
		m := model{t: t, c: sys.open(t, g), flags: flags, want: map[string]record{}}
		for ops := script[1:]; len(ops) >= 4; ops = ops[4:] {
			m.step(ops[0], ops[1], ops[2], ops[3])
		}
		for k := range m.want {
			m.get(k)
		}
		m.verify()
		for k := range m.want {
			m.c.Delete(k)
		}
		if st := m.c.Stats(); st.Entries != 0 || st.Bytes != 0 || m.c.state.mem.Used() != 0 {
			t.Errorf("with every key deleted: %+v, and %d blocks in use", st, m.c.state.mem.Used())
		}
	})
}

func script(seed uint64, flags byte, steps int) []byte {
	rng := rand.New(rand.NewPCG(seed, uint64(flags)))
	b := []byte{flags}
	small := rng.IntN(2) == 0 // few large values, so that the index grows
	for range steps {
		op := byte(rng.Uint32())
		if small && rng.IntN(40) > 0 {
			op |= 0x50
		}
		b = append(b, op, byte(rng.Uint32()), byte(rng.Uint32()), byte(rng.Uint32()))
	}
	return b
}

func TestModel(t *testing.T) {
	steps := 500
	if light() {
		steps = 120
	}
	for seed := range testkit.Seeds(t, 1) {
		for _, mode := range []byte{0, refusing, colliding, cramped, refusing | colliding | cramped} {
			for limit := range byte(4) {
				t.Run(fmt.Sprintf("seed=%d,flags=%d", seed, mode|limit), func(t *testing.T) {
					runModel(t, script(seed, mode|limit, steps))
				})
			}
		}
	}
}

func FuzzModel(f *testing.F) {
	for flags := range byte(8) {
		f.Add(script(1, flags*5%32, 40))
	}
	f.Fuzz(func(t *testing.T, script []byte) { runModel(t, script[:min(len(script), 2000)]) })
}
