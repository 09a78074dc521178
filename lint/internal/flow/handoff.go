package flow

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// share records that another goroutine was given vals.
func (w *walker) share(s *state, at ssa.Instruction, vals ...*term) {
	if waitsInLoop(at.Block()) {
		return
	}
	for _, val := range vals {
		for _, root := range s.reach(val) {
			if mayBeManaged(root) {
				s.facts[fact{rel: shared, a: root}] = detail{at: at}
			}
		}
	}
}

// mayBeManaged weeds out the roots that no release can apply to.
func mayBeManaged(root *term) bool {
	switch root.value.(type) {
	case *ssa.Function, *ssa.Builtin, *ssa.Global, *ssa.FreeVar:
		return false
	}
	return !root.isFresh() && !isBasic(root.typ(), types.IsNumeric|types.IsBoolean)
}

// checkShared reports the release d of root if a goroutine may still have it.
func (w *walker) checkShared(s *state, root *term, d detail) {
	f := fact{rel: shared, a: root}
	if handed, ok := s.facts[f]; ok {
		delete(s.facts, f)
		if !d.deferred && apiName(d.call()) == "arena.Arena.Free" {
			return // the way to give up on a goroutine
		}
		w.reportf(handed.at.Pos(), "escape", "%s is handed to a goroutine that may run past %s; wait for the goroutine first, or %s",
			w.nameOf(nil, root), w.describe(d), copyAdvice(root, d, "give it"))
	}
}

// wait interprets anything that may wait for another goroutine. Which one is
// not known, so it counts for all.
func (w *walker) wait(s *state) {
	s.forget(shared, func(fact) bool { return true })
	w.clobber(s)
}

// choose interprets a select, with one state for each case. A timeout or a
// cancellation waits for no one: that is how a goroutine outlives its request.
func (w *walker) choose(s *state, sel *ssa.Select) (states []*state) {
	w.clobber(s)
	for i, c := range sel.States {
		s := s.clone()
		s.values[sel] = w.integer(i)
		if c.Dir == types.SendOnly {
			w.pos = c.Pos
			w.use(s, c.Send)
			w.share(s, sel, w.eval(s, c.Send))
		} else if !isTimeout(c.Chan) {
			w.wait(s)
		}
		states = append(states, s)
	}
	if !sel.Blocking {
		s.values[sel] = w.integer(-1)
		states = append(states, s)
	}
	return states
}

func isTimeout(ch ssa.Value) bool {
	if call, ok := ch.(*ssa.Call); ok && pathOf(calleeOf(&call.Call)) == "context" {
		return true
	}
	c, ok := core(ch.Type()).(*types.Chan)
	return ok && isNamed(c.Elem(), "time", "Time")
}

// waitsInLoop reports whether another loop, one that waits, comes after b. It
// collects the goroutines that were started, so it is not skipped if there are any.
func waitsInLoop(b *ssa.BasicBlock) bool {
	return slices.ContainsFunc(after(b, nil), func(later *ssa.BasicBlock) bool {
		return slices.ContainsFunc(later.Instrs, mayWait) && slices.Contains(after(later, b), later)
	})
}

// after returns the blocks that may run after b without passing through avoid.
func after(b, avoid *ssa.BasicBlock) []*ssa.BasicBlock {
	seen := make([]bool, len(b.Parent().Blocks))
	queue := []*ssa.BasicBlock{b}
	for i := 0; i < len(queue); i++ {
		for _, next := range queue[i].Succs {
			if !seen[next.Index] && next != avoid {
				seen[next.Index] = true
				queue = append(queue, next)
			}
		}
	}
	return queue[1:]
}

// mayWait reports whether instr, or what it calls, may wait for a goroutine.
func mayWait(instr ssa.Instruction) bool {
	c, ok := instr.(*ssa.Call)
	return isWait(instr) || ok && mayRun(bodyOf(c.Common()), isWait)
}

func isWait(instr ssa.Instruction) bool {
	switch instr := instr.(type) {
	case *ssa.UnOp:
		return instr.Op == token.ARROW
	case *ssa.Select:
		return true
	case *ssa.Send: // taking a semaphore
		return isEmpty(instr.X.Type())
	case *ssa.Call, *ssa.Defer:
		c := instr.(ssa.CallInstruction).Common()
		if _, builtin := c.Value.(*ssa.Builtin); builtin || bodyOf(c) != nil || effectOf(c) != unknown {
			return false
		}
		callee := calleeOf(c)
		if callee == nil { // a function value may do anything
			return !isCancel(c)
		}
		switch name := callee.Name(); name {
		case "Close", "Stop", "Shutdown", "Join", "Acquire":
			return callee.Signature().Recv() != nil && !slices.Contains([]string{"io", "net", "os", "time"}, pathOf(callee))
		case "Load": // polling a flag
			return pathOf(callee) == "sync/atomic"
		default:
			return strings.HasPrefix(name, "Wait") || slices.ContainsFunc(c.Args, func(v ssa.Value) bool {
				return is[*types.Chan](v.Type()) || pathOf(callee) != "sync" && isNamed(v.Type(), "sync", "WaitGroup")
			})
		}
	}
	return false
}

func isCancel(c *ssa.CallCommon) bool { return isNamed(c.Value.Type(), "context", "CancelFunc") }

// handOff interprets what an unknown call does to goroutines and globals.
func (w *walker) handOff(s *state, c call) {
	common := c.Common()
	body := bodyOf(common)
	if isWait(c.CallInstruction) || len(s.all(shared)) > 0 && mayRun(body, isWait) {
		w.wait(s)
	}
	s.forget(inGlobal, func(f fact) bool { // the callee may take the value out again
		g := s.facts[f].val.value
		return calleeOf(common) == nil && body == nil && !isCancel(common) || mayRun(body, func(instr ssa.Instruction) bool {
			return changedGlobal(instr) == g
		})
	})

	callee := calleeOf(common)
	switch path := pathOf(callee); {
	case path == "":
	case (callee.Name() == "Go" || callee.Name() == "TryGo") && (path == "sync" || path == "golang.org/x/sync/errgroup"):
		w.share(s, c.CallInstruction, c.args[1:]...)
	case path == "sync" || path == "sync/atomic":
		if g, ok := changedGlobal(c.CallInstruction).(*ssa.Global); ok {
			w.retract(s, g)
			if name := callee.Name(); name == "Store" || name == "Swap" || name == "LoadOrStore" {
				for _, val := range c.args[1:] {
					w.publish(s, c.CallInstruction, g, c.args[0], val)
				}
			}
		}
	}
}

// globalOf returns the global that v is reached from, or nil.
func globalOf(v ssa.Value) *ssa.Global {
	switch v := v.(type) {
	case *ssa.Global:
		return v
	case *ssa.FieldAddr:
		return globalOf(v.X)
	case *ssa.IndexAddr:
		return globalOf(v.X)
	case *ssa.Slice:
		return globalOf(v.X)
	case *ssa.Lookup:
		return globalOf(v.X)
	case *ssa.UnOp:
		if v.Op == token.MUL {
			return globalOf(v.X)
		}
	}
	return nil
}

// changedGlobal returns the global in which instr overwrites something, or nil.
func changedGlobal(instr ssa.Instruction) ssa.Value {
	var dst ssa.Value
	switch instr := instr.(type) {
	case *ssa.Store:
		dst = instr.Addr
	case *ssa.MapUpdate:
		dst = instr.Map
	case ssa.CallInstruction:
		name := instr.Common().Value.Name()
		if callee := calleeOf(instr.Common()); callee != nil {
			name = callee.Name()
		}
		for _, verb := range []string{"store", "swap", "delete", "clear"} {
			if args := instr.Common().Args; len(args) > 0 && strings.Contains(strings.ToLower(name), verb) {
				dst = args[0]
			}
		}
	}
	if g := globalOf(dst); g != nil {
		return g
	}
	return nil
}

// publish records that val was stored at addr, if dst lies in a global.
func (w *walker) publish(s *state, at ssa.Instruction, dst ssa.Value, addr, val *term) {
	g := globalOf(dst)
	if g == nil || w.isSink(g) {
		return
	}
	for _, root := range s.reach(val) {
		if mayBeManaged(root) {
			s.facts[fact{inGlobal, root, addr}] = detail{val: w.leaf(g), at: at}
		}
	}
}

// isSink reports whether g exists to keep a benchmark's results from being
// optimized away: it is declared in a test and never read.
func (w *walker) isSink(g *ssa.Global) bool {
	return !w.writes.read[g] && strings.HasSuffix(w.pkg.Prog.Fset.Position(g.Pos()).Filename, "_test.go")
}

// retract forgets what was stored in g, which may be nil.
func (w *walker) retract(s *state, g *ssa.Global) {
	s.forget(inGlobal, func(f fact) bool { return s.facts[f].val.value == g })
}

// checkGlobals reports, at a return, what a deferred release left in globals.
func (w *walker) checkGlobals(s *state) {
	for _, f := range s.all(inGlobal) {
		if d := s.facts[fact{rel: released, a: f.a}]; d.deferred {
			stored := s.facts[f]
			w.reportf(stored.at.Pos(), "escape", "%s is stored in the global %s past %s; %s",
				w.nameOf(nil, f.a), stored.val.value.Name(), w.describe(d), copyAdvice(f.a, d, "store"))
		}
	}
}
