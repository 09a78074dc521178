package flow

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// share records that another goroutine was given vals.
func (s *state) share(at ssa.Instruction, vals ...*term) {
	if waitsInLoop(at.Block()) {
		return
	}
	for _, val := range vals {
		for _, root := range s.reach(val) {
			s.take(shared, root)
			s.add(shared, fact{a: root, at: at})
		}
	}
}

// checkShared reports the release of root if a goroutine may still have it. A
// plain Arena.Free is the way to give up on one.
func (s *state) checkShared(root *term, by ssa.Instruction) {
	if at := s.take(shared, root); at != nil && (effectOf(by) != abandons || s.isDeferred(by)) {
		s.reportf(at.Pos(), "escape", "%s is handed to a goroutine that may run past %s; wait for the goroutine first, or %s",
			s.nameOf(nil, root), s.describe(by), copyAdvice(root, by, "give it"))
	}
}

// wait interprets anything that may wait for another goroutine. Which one is
// not known, so it counts for all.
func (s *state) wait() {
	s.facts[shared] = nil
	s.clobber()
}

// choose interprets a select, with one state for each case. A timeout or a
// cancellation waits for no one: that is how a goroutine outlives its request.
func (s *state) choose(sel *ssa.Select) (states []*state) {
	s.clobber()
	for i, c := range sel.States {
		s := s.clone()
		s.values[sel] = s.integer(i)
		if c.Dir == types.SendOnly {
			s.pos = c.Pos
			s.use(c.Send)
			s.share(sel, s.eval(c.Send))
		} else if !isTimeout(c.Chan) {
			s.wait()
		}
		states = append(states, s)
	}
	if !sel.Blocking {
		s.values[sel] = s.integer(-1)
		states = append(states, s)
	}
	return states
}

func isTimeout(ch ssa.Value) bool {
	path, _ := calleeOf(ch)
	c, ok := core(ch.Type()).(*types.Chan)
	return path == "context" || ok && isNamed(c.Elem(), "time", "Time")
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
		if builtinName(instr) != "" || bodyOf(c) != nil || effectOf(instr) != unknown {
			return false
		}
		switch path, name := calleeOf(instr); name {
		case "": // a function value may do anything
			return !isCancel(c)
		case "Close", "Stop", "Shutdown", "Join", "Acquire":
			return funcOf(instr).Signature().Recv() != nil && !slices.Contains([]string{"io", "net", "os", "time"}, path)
		case "Load": // polling a flag
			return path == "sync/atomic"
		default:
			return strings.HasPrefix(name, "Wait") || slices.ContainsFunc(c.Args, func(v ssa.Value) bool {
				return is[*types.Chan](v.Type()) || path != "sync" && isNamed(v.Type(), "sync", "WaitGroup")
			})
		}
	}
	return false
}

func isCancel(c *ssa.CallCommon) bool { return isNamed(c.Value.Type(), "context", "CancelFunc") }
