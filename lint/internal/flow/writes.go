package flow

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// writes knows which functions of a package assign each variable and field.
// Most that hold an arena are set once, and so survive calls to unknown code.
// In its lists of writers, nil stands for anyone: the address got away.
type writes struct {
	pkg     *ssa.Package
	members map[types.Object][]*ssa.Function // of fields and globals
	locals  map[ssa.Value][]*ssa.Function    // of each Alloc, and each FreeVar that stands for one
	read    map[*ssa.Global]bool
}

// findWrites needs each function to come before its closures.
func findWrites(pkg *ssa.Package, funcs []*ssa.Function) *writes {
	ws := &writes{pkg, map[types.Object][]*ssa.Function{}, map[ssa.Value][]*ssa.Function{}, map[*ssa.Global]bool{}}
	for _, fn := range funcs {
		for _, b := range fn.DomPreorder() {
			for _, instr := range b.Instrs {
				ws.add(fn, instr)
			}
		}
	}
	return ws
}

func (ws *writes) add(fn *ssa.Function, instr ssa.Instruction) {
	note := func(obj types.Object, writers ...*ssa.Function) {
		ws.members[obj] = slices.Compact(append(ws.members[obj], writers...))
	}
	initializing := fn == ws.pkg.Func("init")
	switch instr := instr.(type) {
	case *ssa.DebugRef:
		return
	case *ssa.Alloc:
		// The declaring function is not running while its closures are.
		ws.locals[instr] = slices.DeleteFunc(writersOf(instr), func(f *ssa.Function) bool { return f == fn })
	case *ssa.MakeClosure:
		for i, free := range instr.Fn.(*ssa.Function).FreeVars {
			if writers, ok := ws.locals[instr.Bindings[i]]; ok {
				ws.locals[free] = writers
			}
		}
	case *ssa.FieldAddr:
		if f := fieldOf(instr.X.Type(), instr.Field); f != nil && !initializing && !isLocal(instr.X) {
			note(f, writersOf(instr)...)
		}
	case *ssa.Store:
		if s, ok := core(instr.Val.Type()).(*types.Struct); ok && !initializing && !isLocal(instr.Addr) {
			for f := range s.Fields() {
				note(f.Origin(), fn)
			}
		}
	}
	for _, operand := range instr.Operands(nil) {
		g, ok := (*operand).(*ssa.Global)
		if !ok {
			continue
		}
		if store, ok := instr.(*ssa.Store); ok && store.Addr == g {
			if !initializing {
				note(g.Object(), fn)
			}
			continue
		}
		ws.read[g] = true
		if _, load := instr.(*ssa.UnOp); !load && !is[*types.Struct](deref(g.Type())) {
			note(g.Object(), nil)
		}
	}
}

// isLocal reports whether addr is part of a variable or a composite literal of
// its own function. Filling one in changes nothing that a caller knows about.
func isLocal(addr ssa.Value) bool {
	switch addr := addr.(type) {
	case *ssa.FieldAddr:
		return isLocal(addr.X)
	case *ssa.Alloc:
		return true
	}
	return false
}

// writersOf returns the functions that write through addr. Closures that are
// only deferred do not count, since the walk follows them.
func writersOf(addr ssa.Value) (writers []*ssa.Function) {
	for _, use := range usesOf(addr) {
		by := []*ssa.Function{nil}
		switch use := use.(type) {
		case *ssa.UnOp:
			continue
		case *ssa.FieldAddr, *ssa.IndexAddr:
			by = writersOf(use.(ssa.Value))
		case *ssa.Store:
			if use.Addr == addr {
				by[0] = use.Parent()
			}
		case *ssa.MakeClosure:
			if fn := use.Fn.(*ssa.Function); fn.Parent() != nil { // else it is a method value
				by = writersOf(fn.FreeVars[slices.Index(use.Bindings, addr)])
				by = slices.DeleteFunc(by, func(f *ssa.Function) bool { return f == fn && isOnlyDeferred(use) })
			}
		}
		if effectOf(use) == unknown {
			writers = append(writers, by...)
		}
	}
	return writers
}

func isOnlyDeferred(closure *ssa.MakeClosure) bool {
	return !slices.ContainsFunc(usesOf(closure), func(use ssa.Instruction) bool {
		d, ok := use.(*ssa.Defer)
		return !ok || d.Call.Value != closure
	})
}

// mayChange reports whether a function other than fn may write to addr.
func (ws *writes) mayChange(addr *term, fn *ssa.Function) bool {
	other := func(f *ssa.Function) bool { return f != fn }
	member := func(obj types.Object) bool {
		if obj == nil || obj.Pkg() == nil {
			return true
		}
		foreign := obj.Pkg() != ws.pkg.Pkg && obj.Pkg().Path() != Module+"/arena"
		return foreign || slices.ContainsFunc(ws.members[obj], other)
	}
	root := addr.root
	if root.isImmutable() {
		return false
	}
	if writers, local := ws.locals[root.value]; local {
		if !slices.ContainsFunc(writers, other) {
			return false
		}
		if addr == root || slices.ContainsFunc(writers, func(f *ssa.Function) bool { return f != nil && f != fn }) {
			return true
		}
	}
	if g, ok := root.value.(*ssa.Global); ok {
		if member(g.Object()) {
			return true
		}
	} else if addr == root {
		return true
	}
	for ; addr != root; addr = addr.x {
		if addr.op != opField || member(addr.field) {
			return true
		}
	}
	return false
}
