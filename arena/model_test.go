package arena_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// A model runs bytes as operations on an arena. Each allocation is filled with
// something unique, and leaves a function that checks it; so overlap, missed
// zeroing and a collected target all show as a wrong value.
type model struct {
	t    *testing.T
	top  *arena.Arena // what Reset and Free are called on
	opts arena.Options
	ops  []byte
	id   int

	*member               // the one that operations go to
	family  []*member     // top first, then its forks and theirs
	freed   []func() bool // for ever
	used    []int64       // after each operation
}

// A member is the model of one arena or fork.
type member struct {
	a     *arena.Arena
	live  []func() bool // until a Reset, or a Rewind to before them
	marks []savepoint
	state state
}

func newModel(t *testing.T, a *arena.Arena, o arena.Options, ops []byte) *model {
	m := &model{t: t, top: a, opts: o, ops: ops, member: &member{a: a}}
	m.family = []*member{m.member}
	return m
}

// state is what later operations build on. A Rewind restores it.
type state struct {
	list  *record
	bytes []byte
	names []string
	raw   []byte
	ints  []*int
}

type savepoint struct {
	mark  arena.Mark
	live  int
	used  int64
	state state
}

type record struct {
	id    int
	name  string
	next  *record
	value any
	call  func() int
	table map[int]int
}

func (m *model) next() int {
	if len(m.ops) == 0 {
		return 0
	}
	b := m.ops[0]
	m.ops = m.ops[1:]
	return int(b)
}

// size is mostly small, and now and then larger than a shared chunk takes.
func (m *model) size() int {
	n := m.next()
	switch {
	case n >= 250:
		return n<<7 + m.next()<<7
	case n >= 220:
		return m.next() << 4
	}
	return n % 40
}

func (m *model) require(ok bool, what string) {
	if !ok {
		m.t.Helper()
		m.t.Fatalf("operation %d: %s", m.id, what)
	}
}

func (m *model) track(check func() bool) { m.live = append(m.live, check) }

// stamp fills b, which must be zero, and tracks it.
func (m *model) stamp(b []byte) {
	m.require(allZero(b), "memory is not zeroed")
	want := m.pattern(len(b))
	copy(b, want)
	m.track(func() bool { return bytes.Equal(b, want) })
}

func (m *model) pattern(n int) []byte {
	return bytes.Repeat([]byte{byte(m.id) | 1, byte(m.id >> 7), 0xc0}, n/3+1)[:n]
}

// keep makes a heap value safe to point at from the arena.
func keep[T any](m *model, v T) T {
	if m.opts.Untraced {
		m.a.Keep(v)
	}
	return v
}

func newScalar[T comparable](m *model, v T) {
	var zero T
	p := arena.New[T](m.a)
	m.require(*p == zero, "value is not zeroed")
	m.require(addr(p)%unsafe.Alignof(v) == 0, "value is misaligned")
	*p = v
	m.track(func() bool { return *p == v })
}

func (m *model) newRecord() {
	id, prev := m.id, m.state.list
	var r *record
	switch t := reflect.TypeFor[record](); m.next() % 4 {
	case 0:
		r = arena.NewValue(m.a, t).Interface().(*record)
	case 1:
		r = (*record)(m.a.AllocType(arena.TypeOf(t), 1))
	case 2:
		r = &arena.MakeSliceValue(m.a, reflect.SliceOf(t), 2, 3).Interface().([]record)[1]
	default:
		r = arena.New[record](m.a)
	}
	m.require(reflect.ValueOf(r).Elem().IsZero(), "record is not zeroed")
	// The record holds the only references to these.
	*r = record{
		id: id, next: prev, name: keep(m, "record "+strconv.Itoa(id)),
		call: keep(m, func() int { return id }), table: keep(m, map[int]int{1: id}),
	}
	r.value = arena.Box(m.a, [2]string{r.name, arena.NewString(m.a, r.name)})
	m.state.list = r
	m.track(func() bool {
		name := "record " + strconv.Itoa(id)
		return r.id == id && r.next == prev && r.name == name && r.call() == id &&
			r.table[1] == id && r.value == [2]string{name, name}
	})
}

func (m *model) makePointers() {
	n, id := m.size()/4, m.id
	s := arena.MakeSlice[*int](m.a, n, n+m.next()%3)
	m.require(!slices.ContainsFunc(s[:cap(s)], func(p *int) bool { return p != nil }), "slice is not zeroed")
	if n > 0 {
		s[0], s[n-1] = keep(m, new(id)), keep(m, new(id))
		m.track(func() bool { return *s[0] == id && *s[n-1] == id })
	}
}

func (m *model) appendBytes() {
	old := m.state.bytes
	if how := m.next(); how%8 == 0 || len(old) > 1<<17 {
		old = old[len(old)*3/4:]
	} else if how%16 == 1 {
		old = slices.Clip(old)
	}
	add := m.pattern(m.size())
	if room := cap(old) - len(old); m.next()%4 == 0 && room < 2000 {
		add = m.pattern(room)
	}
	want := slices.Concat(old, add)
	var b []byte
	switch m.next() % 3 {
	case 0:
		b = arena.Append(m.a, old, add...)
	case 1:
		b = arena.AppendString(m.a, old, string(add))
	default:
		b = append(arena.Grow(m.a, old, len(add)), add...)
	}
	if shares := unsafe.SliceData(b) == unsafe.SliceData(old); len(add) <= cap(old)-len(old) {
		m.require(shares, "a slice with room was moved")
	} else if len(old) == cap(old) {
		m.require(!shares || len(old) == 0, "a full slice was not copied")
	}
	m.state.bytes = b
	m.track(func() bool { return bytes.Equal(b, want) })
}

func (m *model) appendName() {
	old, name := m.state.names, strconv.Itoa(m.id)
	want := append(slices.Clone(old), name)
	s := arena.Append(m.a, old, keep(m, name))
	m.state.names = s
	m.track(func() bool { return slices.Equal(s, want) })
}

// realloc's block is checked only here, since shrinking it ends the old one.
func (m *model) realloc() {
	old, size, align := m.state.raw, m.size(), uintptr(1)<<(m.next()%4)
	if m.opts.Limit > 0 || len(m.marks) > 0 {
		align = 1
	}
	kept := min(len(old), size)
	want := slices.Clone(old[:kept])
	p := m.a.Realloc(unsafe.Pointer(unsafe.SliceData(old)), uintptr(len(old)), uintptr(size), align)
	b := bytesAt(p, size)
	m.require(uintptr(p)%align == 0, "Realloc lost the alignment")
	m.require(bytes.Equal(b[:kept], want), "Realloc lost the contents")
	m.require(allZero(b[kept:]), "Realloc did not zero what it added")
	copy(b[kept:], m.pattern(size))
	m.state.raw = b
}

// reallocType is realloc for values that hold the only pointers to their targets.
func (m *model) reallocType() {
	old, n := m.state.ints, m.size()/8
	s := unsafe.Slice((**int)(m.a.ReallocType(arena.TypeOf(reflect.TypeFor[*int]()), unsafe.Pointer(unsafe.SliceData(old)), len(old), n)), n)
	for i := range s {
		switch {
		case i >= len(old):
			m.require(s[i] == nil, "ReallocType did not zero what it added")
			if i%64 < 2 {
				s[i] = keep(m, new(i))
			}
		case i%64 < 2:
			m.require(*s[i] == i, "ReallocType lost the contents")
		}
	}
	m.state.ints = s
}

// stableString checks the string for ever, and through a copy in the arena too.
func (m *model) stableString() {
	want := string(m.pattern(m.size() / 4))
	var s string
	switch m.next() % 3 {
	case 0:
		s = arena.StableString(m.a, []byte(want))
	case 1:
		s = arena.Concat(m.a, want[:len(want)/2], arena.NewString(m.a, want[len(want)/2:]))
	default:
		s = arena.Sprintf(m.a, "%s", want)
	}
	if m.next()%4 == 0 && len(m.freed) < 200 {
		m.freed = append(m.freed, func() bool { return s == want })
		return
	}
	only := arena.SliceOf(m.a, s, s)
	m.track(func() bool { return only[1] == want })
}

func (m *model) charge() {
	before, n := m.top.Stats().Used, m.size()
	m.a.Charge(n)
	m.require(m.a == nil || m.top.Stats().Used == before+int64(n), "Charge did not count")
}

// fork starts a new arena from the present one's list, unless a Rewind may end that.
func (m *model) fork() {
	if len(m.family) < 8 {
		f := &member{a: m.a.Fork()}
		if len(m.marks) == 0 {
			f.state.list = m.state.list
		}
		m.family, m.member = append(m.family, f), f
	}
}

func (m *model) containers() {
	s, table, buf := arena.NewSlice[string](m.a), arena.NewMap[string, int](m.a), arena.NewBuffer(m.a)
	var names []string
	var text string
	want := map[string]int{}
	for i := range m.next() % 40 {
		name := strconv.Itoa(m.id + i%23)
		key := arena.NewString(m.a, name)
		s.Append(key)
		table.Set(key, i)
		if _, err := buf.WriteString(name); err != nil {
			return
		}
		names, want[name], text = append(names, name), i, text+name
		if i%5 == 4 {
			table.Delete(names[i/2])
			delete(want, names[i/2])
		}
	}
	m.track(func() bool {
		return slices.Equal(s.Values(), names) && maps.Equal(maps.Collect(table.All()), want) && buf.String() == text
	})
}

func (m *model) detach() {
	if len(m.freed) > 200 || m.state.list == nil {
		return
	}
	r, id := arena.Detach(m.a, m.state.list), m.state.list.id
	name := "record " + strconv.Itoa(id)
	m.freed = append(m.freed, func() bool { return r.id == id && r.value == [2]string{name, name} })
}

func (m *model) mark() {
	m.marks = append(m.marks, savepoint{m.a.Mark(), len(m.live), m.a.UsedInChunks(), m.state})
}

func (m *model) rewind() {
	if len(m.marks) == 0 {
		return
	}
	m.check()
	m.marks = m.marks[:1+m.next()%len(m.marks)]
	to := m.marks[len(m.marks)-1]
	m.a.Rewind(to.mark)
	m.require(m.a.UsedInChunks() <= to.used, "Used is higher than at the mark")
	clear(m.live[to.live:])
	m.live, m.state = m.live[:to.live], to.state
	m.state.raw, m.state.ints = nil, nil // they may have been shrunk since
}

func (m *model) empty(free bool) {
	m.check()
	if free {
		m.top.Free()
		m.freed = m.freed[len(m.freed)/2:]
		for _, member := range m.family {
			m.freed = append(m.freed, member.live...)
		}
	} else {
		m.top.Reset()
	}
	m.require(m.top.Stats().Used == 0, "an empty arena has bytes in use")
	m.member = &member{a: m.top}
	m.family = []*member{m.member}
}

func (m *model) check() {
	for i, ok := range m.freed {
		m.require(ok(), fmt.Sprintf("lasting value %d changed", i))
	}
	for n, member := range m.family {
		for i, ok := range member.live {
			m.require(ok(), fmt.Sprintf("value %d of arena %d changed", i, n))
		}
	}
}

func (m *model) step() {
	switch op := m.next(); op % 20 {
	case 0:
		newScalar(m, byte(m.id))
	case 1:
		newScalar(m, int64(m.id))
	case 2:
		newScalar(m, [3]uint16{1, uint16(m.id), 3})
	case 3, 4:
		m.newRecord()
	case 5:
		n := m.size()
		m.stamp(arena.MakeSlice[byte](m.a, n, n))
	case 6:
		n, align := m.size(), uintptr(1)<<(m.next()%13)
		p := m.a.Alloc(uintptr(n), align)
		m.require(p != nil && uintptr(p)%align == 0, "Alloc is misaligned")
		m.stamp(bytesAt(p, n))
	case 7:
		m.makePointers()
	case 8, 9:
		m.appendBytes()
	case 10:
		m.appendName()
	case 11:
		m.realloc()
	case 12:
		m.containers()
	case 13:
		m.mark()
	case 14:
		m.rewind()
	case 15:
		if op /= 20; op < 4 {
			m.empty(op == 0)
		} else if op < 8 {
			m.detach()
		}
	case 16:
		m.reallocType()
	case 17:
		m.stableString()
	case 18:
		m.member = m.family[m.next()%len(m.family)]
	case 19:
		if op/20 < 4 {
			m.charge()
		} else {
			m.fork()
		}
	}
}

func (m *model) run() {
	for len(m.ops) > 0 {
		m.id++
		err := arena.Try(func() error { m.step(); return nil })
		m.require(err == nil || m.opts.Limit > 0 && errors.Is(err, quarry.ErrLimit), fmt.Sprint(err))
		m.require(m.top.Audit() == nil, fmt.Sprint(m.top.Audit()))
		if s, o := m.top.Stats(), m.top.Options(); o.Limit > 0 {
			m.require(s.Used <= o.Limit, "Used is above Limit")
			const types = 10
			m.require(o.Checked || o.Untraced || s.Held <= 4*o.Limit+max(o.Retain, 0)+types*64<<10, "Held is above its bound")
		}
	}
	m.empty(false)
	m.check()
}

// runModel takes the arena's options from the first byte.
func runModel(t *testing.T, ops []byte) {
	if len(ops) == 0 {
		return
	}
	flags := ops[0]
	o := arena.Options{
		Untraced: flags&1 != 0, Checked: flags&14 == 14,
		Limit: []int64{0, 0, 3000, 90_000}[flags>>4&3], Retain: []int64{0, 0, -1, 20_000}[flags>>6],
	}
	var a *arena.Arena
	switch {
	case flags&14 == 12:
		a = watched(o)
	case flags != 2:
		a = arena.NewArenaWith(o)
	}
	newModel(t, a, o, ops[1:]).run()
}

func script(seed uint64, n int) []byte {
	r, ops := rand.New(rand.NewPCG(seed, 1)), make([]byte, n)
	for i := range ops {
		ops[i] = byte(r.Uint32())
	}
	return ops
}

func TestModelUnderGC(t *testing.T) {
	collectInBackground(t)
	length := 2500
	if testing.Short() || arena.CheckAll {
		length = 400
	}
	for round := range testkit.Seeds(t, 1) {
		for _, flags := range []byte{0, 1, 2, 12, 13, 14, 15, 0x3c, 0x20, 0x21, 0x2f, 0x30, 0x31, 0x3e, 0x80, 0x81, 0xc0, 0xc1, 0xf1} {
			t.Run(fmt.Sprintf("round=%d,flags=%#x", round, flags), func(t *testing.T) {
				runModel(t, append([]byte{flags}, script(round<<8|uint64(flags), length)...))
			})
		}
	}
}

func FuzzModel(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(script(seed, 200))
	}
	collectInBackground(f)
	f.Fuzz(func(t *testing.T, ops []byte) { runModel(t, ops[:min(len(ops), 2000)]) })
}

// With no alignment padding in play, Used must follow the very same course.
func TestWhatFitsDependsOnNeitherHistoryNorChecks(t *testing.T) {
	if unsafe.Sizeof(uintptr(0)) == 4 {
		t.Skip("records are padded on 32-bit systems")
	}
	course := func(a *arena.Arena, o arena.Options, seed uint64) []int64 {
		m := newModel(t, a, o, script(seed, 1200))
		steps := []func(){
			m.appendBytes, m.appendBytes, m.appendName, m.realloc, m.makePointers, m.mark, m.rewind, m.newRecord,
			m.reallocType, m.stableString,
		}
		for len(m.ops) > 0 {
			m.id++
			if arena.Try(func() error { steps[m.next()%len(steps)](); return nil }) != nil {
				m.used = append(m.used, -1)
			}
			m.used = append(m.used, a.Stats().Used)
		}
		m.empty(seed > 99)
		return m.used
	}
	for seed, limit := range []int64{2000, 30_000, 150_000, 1 << 30} {
		o := arena.Options{Limit: limit}
		want := course(arena.NewArenaWith(o), o, uint64(seed))
		for _, o := range []arena.Options{o, {Limit: limit, Untraced: true}, {Limit: limit, Checked: true}} {
			for _, a := range []*arena.Arena{arena.NewArenaWith(o), watched(o)} {
				course(a, o, uint64(98+seed)) // the last two end with Free
				if got := course(a, o, uint64(seed)); !slices.Equal(got, want) {
					t.Errorf("%+v: a used arena took another course than a fresh one", o)
				}
			}
		}
	}
}
