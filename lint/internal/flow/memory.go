package flow

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// load returns what the address holds. If that is unknown, it is from now on
// the leaf of the loading instruction v.
func (s *state) load(addr *term, v ssa.Value) *term {
	addr = addr.start()
	t := s.get(holds, addr)
	if t == nil {
		t = s.leaf(v)
		if isAggregate(v.Type()) {
			s.copyParts(t, addr)
		}
		s.remember(addr, t)
	}
	return t
}

// store writes val, of type typ, to the address.
func (s *state) store(addr, val *term, typ types.Type) {
	addr = addr.start()
	s.forget(holds, func(f fact) bool { return s.mayOverlap(f.a, addr) })
	s.forget(inGlobal, func(f fact) bool { return s.mayOverlap(f.b, addr) })
	s.remember(addr, val)
	if isAggregate(typ) {
		s.copyParts(addr, val)
	}
}

func (s *state) remember(addr, val *term) {
	if addr.root.op == opLeaf && len(s.facts[holds]) < maxHolds {
		s.set(holds, addr, val)
	}
}

// forgetElements forgets what the slice or map t holds, through any view.
func (s *state) forgetElements(t *term) {
	if t = t.start(); t.op == opInside {
		t = t.x
	}
	s.forget(holds, func(f fact) bool { return f.a != t && f.a.within(t) })
}

// copyParts makes the parts of dst hold what those of src do.
func (s *state) copyParts(dst, src *term) {
	for _, f := range s.facts[holds] {
		if f.a != src && f.a.within(src) {
			s.remember(s.rebase(f.a, src, dst), f.b)
		}
	}
}

// contents returns what is known to be stored in t, or in the memory it points at.
func (s *state) contents(t *term) (vals []*term) {
	for _, f := range s.facts[holds] {
		if f.a.within(t) {
			vals = append(vals, f.b)
		}
	}
	return vals
}

// reach returns the roots of t and of what it leads to. It does not look into
// memory that came from elsewhere, where a stale reference may be a scratch
// field that is never read again.
func (s *state) reach(t *term) (roots []*term) {
	queue := []*term{t}
	for i := 0; i < len(queue); i++ {
		root := queue[i].root
		if root.op != opLeaf {
			continue
		}
		if !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
		if _, captured := root.value.(*ssa.FreeVar); captured || s.isNew(root) || root.isImmutable() {
			for _, val := range s.contents(queue[i]) {
				if !slices.Contains(queue, val) {
					queue = append(queue, val)
				}
			}
		}
	}
	return roots
}

// isNew reports whether the function allocated root, in any way.
func (s *state) isNew(root *term) bool { return root.isFresh() || s.has(ownedBy, root) }

// mayOverlap reports whether a store to one address may change the other.
func (s *state) mayOverlap(a, b *term) bool {
	return s.mayBePart(a, b) || s.mayBePart(b, a)
}

func (s *state) mayBePart(part, whole *term) bool {
	return s.mayAlias(part, whole) || part != part.root && s.mayBePart(part.x, whole)
}

func (s *state) mayAlias(a, b *term) bool {
	switch {
	case a == b:
		return true
	case a.root != b.root && s.areApart(a.root, b.root):
		return false
	case a.op == opField && b.op == opField:
		return a.field == b.field && (a.root != b.root || s.mayAlias(a.x, b.x))
	case a.op == opElem && b.op == opElem:
		if a.root != b.root {
			return types.Identical(a.root.typ(), b.root.typ())
		}
		return a.x != b.x || a.y.op != opConst || b.y.op != opConst
	}
	return false
}

// areApart reports whether two different roots are surely different memory.
func (s *state) areApart(a, b *term) bool {
	given := func(t *term) bool {
		switch t.value.(type) {
		case *ssa.Parameter, *ssa.Global:
			return true
		}
		return false
	}
	private := func(t *term) bool {
		local, ok := t.value.(*ssa.Alloc)
		return ok && !local.Heap || isVarargs(t.value) || t.isImmutable()
	}
	return private(a) || private(b) || s.isNew(a) && (s.isNew(b) || given(b)) || s.isNew(b) && given(a)
}

// clobber forgets the memory that code other than the function may write.
func (s *state) clobber() {
	s.forget(holds, func(f fact) bool { return s.writes.mayChange(f.a, s.fn) })
}
