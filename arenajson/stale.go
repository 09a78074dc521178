package arenajson

import (
	"fmt"
	"reflect"

	"github.com/quarry/quarry/arena/decodekit"
)

// A destination that still points at released memory would share it with the values
// that the arena makes next. An arena knows such memory only until it hands it out
// again, so the destination is searched before anything is decoded.
//
// The destination's own fields are always checked. What lies behind them, or in an
// array, is checked up to a number of values that grows with the text, since a short
// document must not cost a walk over a huge destination, and since that may have cycles.
const (
	minSearch        = 256
	minCheckedSearch = 1 << 16
	textPerSearch    = 8 // bytes of text that pay for one more value
)

type search struct {
	*decoder
	left  int   // how many more values may be visited
	depth int   // how many references were followed
	stale *plan // of a value that points at released memory
}

// checkDestination returns an error if the destination at p lies in memory that the
// arena has released, or has a part that JSON can reach and that points there.
func (d *decoder) checkDestination(p addr) error {
	if d.root.size > 0 && decodekit.Released(d.arena, p.p) {
		return fmt.Errorf("arenajson: the destination, a %v, lies in memory that its arena has released", d.rootType)
	} else if d.arena == nil || d.root.isZero(p) {
		return nil
	}
	s := search{decoder: d, left: minSearch + len(d.text)/textPerSearch}
	if d.tracks {
		s.left += minCheckedSearch
	}
	if s.visit(d.root, p); s.stale != nil {
		return fmt.Errorf("arenajson: the destination holds a %v from before its arena was reset; zero it before decoding into it again", s.stale.typ)
	}
	return nil
}

// live reports whether target, which a value of pl's type points at, can be visited.
func (s *search) live(pl *plan, target addr) bool {
	if s.stale == nil && decodekit.Released(s.arena, target.p) {
		s.stale = pl
	}
	return s.stale == nil && !target.isNil()
}

// follow visits n values at p. pl is nil if only a method knows what they are.
func (s *search) follow(pl *plan, p addr, n int) {
	if pl == nil || pl.isPlain() || pl.size == 0 || s.depth == shallow {
		return
	}
	s.depth++
	for i := 0; i < n && s.left > 0; i++ {
		s.left--
		s.visit(pl, p.plus(uintptr(i)*pl.size))
	}
	s.depth--
}

func (s *search) visit(pl *plan, p addr) {
	switch pl.kind {
	case reflect.String:
		if v := *as[string](p); v != "" {
			s.live(pl, addrTo(&bytesOf(v)[0]))
		}
	case reflect.Pointer:
		if target := *as[addr](p); pl.elem.size > 0 && s.live(pl, target) {
			s.follow(pl.elem, target, 1)
		}
	case reflect.Slice:
		if v := as[sliceHeader](p); v.cap > 0 && pl.typ.Elem().Size() > 0 && s.live(pl, v.data) {
			s.follow(pl.elem, v.data, v.cap)
		}
	case reflect.Array:
		s.follow(pl.elem, p, pl.length)
	case reflect.Interface:
		// The data word is a pointer or a map itself, or else points at the value.
		if word := &as[eface](p).data; s.live(pl, addr{*word}) {
			if held := pl.valueAt(p).Elem().Type(); held.Kind() == reflect.Pointer || held.Kind() == reflect.Map {
				s.follow(planFor(reflect.PointerTo(held)), addrTo(word), 1)
			}
		}
	case reflect.Map:
		if pl.elem == nil || pl.elem.isPlain() || as[addr](p).isNil() {
			return
		}
		elem := reflect.New(pl.elem.typ)
		for entries := pl.valueAt(p).MapRange(); s.left > 0 && entries.Next(); s.left-- {
			elem.Elem().SetIterValue(entries)
			s.follow(pl.elem, addrOf(elem), 1)
		}
	case reflect.Struct:
		for i := 0; pl.members != nil && i < len(pl.members.all); i++ {
			s.visitField(&pl.members.all[i], p)
		}
	}
}

func (s *search) visitField(f *field, p addr) {
	for _, h := range f.hops {
		if p = *as[addr](p.plus(h.offset)); !s.live(h.to, p) {
			return
		}
	}
	if p = p.plus(f.valueOffset); len(f.hops) > 0 { // an embedded pointer may close a cycle too
		s.follow(f.value, p, 1)
	} else {
		s.visit(f.value, p)
	}
}
