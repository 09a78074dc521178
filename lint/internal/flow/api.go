package flow

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// Module is the import path of package quarry.
const Module = "github.com/quarry/quarry"

// An effect is what one of Quarry's functions does to its operands, of which a
// method's receiver is the first. Unless it says otherwise, the first operand
// is the arena or the allocator.
type effect uint8

const (
	unknown      effect = iota
	reads               // only reads its operands
	locates             // reads its first operand, and only the addresses of the others
	allocates           // returns memory of its own
	allocatesCap        // likewise, given a length and a capacity
	allocatesLen        // likewise, given a size
	copies              // allocates a copy of the second operand
	boxes               // likewise, unless that is a pointer
	grows               // returns the second operand, moved into the arena if it is full
	appends             // likewise, with the elements of the third operand
	collects            // allocates a slice of the elements of the second operand
	decodes             // fills the last operand with values from its arena operand, or its decoder's
	inserts             // stores its other operands in a container
	views               // returns something that lives in the first operand
	wraps               // returns an allocator or a decoder that draws on its Allocator or arena operand
	creates             // returns an arena with the options in the last operand
	gets                // returns an arena from a pool
	forks               // returns an arena whose values die with the first operand's
	borrows             // returns an arena that the caller of this function releases
	keeps               // makes the second operand safe to point at
	marks               // returns a mark
	rewinds             // releases what was allocated since the mark in the second operand
	resets              // releases all that was allocated
	abandons            // likewise, but leaves the memory to the GC
	puts                // releases the arena in the second operand, and its values
	frees               // releases the second operand
	reallocs            // frees the second operand and allocates, unless it fails
	replaces            // frees the last operand and allocates
)

func (e effect) isRelease() bool {
	return e == rewinds || e == resets || e == abandons || e == puts || e == frees
}

// effects is keyed by apiName.
var effects = map[string]effect{
	"arena.New":           allocates,
	"arena.NewValue":      allocates,
	"arena.NewString":     allocates,
	"arena.AppendString":  grows,
	"arena.Grow":          grows,
	"arena.NewSlice":      allocates,
	"arena.NewMap":        allocates,
	"arena.NewBuffer":     allocates,
	"arena.Arena.Alloc":   allocatesLen,
	"arena.Arena.Realloc": allocates,
	"arena.MakeSlice":     allocatesCap,
	"arena.NewFrom":       copies,
	"arena.Box":           boxes,
	"arena.Append":        appends,
	"arena.Clone":         reads,
	"arena.Detach":        reads,
	"arena.Slice.Append":  inserts,
	"arena.Map.Set":       inserts,
	"arena.Slice.Values":  views,
	"arena.Map.All":       views,
	"arena.Buffer.Bytes":  views,
	"arena.Buffer.String": views,
	"arena.NewArenaWith":  creates,
	"arena.Pool.Get":      gets,
	"arena.Pool.Put":      puts,
	"arena.Arena.Keep":    keeps,
	"arena.Arena.Mark":    marks,
	"arena.Arena.Rewind":  rewinds,
	"arena.Arena.Reset":   resets,
	"arena.Arena.Free":    abandons,

	"arena.StableString":      reads,
	"arena.Concat":            reads,
	"arena.Sprintf":           reads,
	"arena.SliceOf":           collects,
	"arena.MakeSliceValue":    allocatesCap,
	"arena.Arena.AllocType":   allocates,
	"arena.Arena.ReallocType": allocates,
	"arena.Arena.Fork":        forks,
	"arena.NewContext":        reads,
	"arena.FromContext":       borrows,
	"arena.Pool.Lend":         reads,
	"arena.Loan.Arena":        borrows,
	"arena.Loan.Spare":        locates,
	"arena.Loan.End":          reads, // whether it releases anything is known only at run time

	"arena/decodekit.Contains":       locates,
	"arena/decodekit.ContainsString": locates,
	"arena/decodekit.Released":       locates,
	"arena/decodekit.Wrote":          reads,
	"arena/decodekit.Strings.Copy":   reads,
	"arena/decodekit.Strings.Refill": reads,
	"arena/decodekit.Strings.Flush":  reads,

	"arenajson.Unmarshal":             decodes,
	"arenajson.UnmarshalRead":         decodes,
	"arenajson.Options.Unmarshal":     decodes,
	"arenajson.Options.UnmarshalRead": decodes,
	"arenajson.NewDecoder":            wraps,
	"arenajson.Options.NewDecoder":    wraps,
	"arenajson.Decoder.Decode":        decodes,
	"arenagrpc.CallOption":            reads,
	"arenapb.Unmarshal":               decodes,
	"arenapb.Options.Unmarshal":       decodes,

	"Allocator.Alloc":       allocatesLen,
	"Allocator.AllocUninit": allocatesLen,
	"Allocator.Realloc":     reallocs,
	"Allocator.Free":        frees,
	"Allocator.UsableSize":  reads,
	"Allocator.Stats":       reads,

	"quarry.New":        allocates,
	"quarry.NewString":  allocates,
	"quarry.MakeSlice":  allocatesCap,
	"quarry.Free":       frees,
	"quarry.FreeSlice":  frees,
	"quarry.FreeString": frees,
	"quarry.NewRef":     allocates,
	"quarry.Ref.Get":    views,
	"quarry.FreeRef":    frees,
	"quarry.Budget":     wraps,

	"tlsf.Over":           views,
	"tlsf.Heap.Reset":     resets,
	"tlsf.Heap.Close":     resets,
	"offheap.Heap.Close":  resets,
	"offheap.Heap.Local":  wraps,
	"offheap.Local.Flush": reads,
	"checked.Wrap":        wraps,

	"arrowalloc.New":                  wraps,
	"arrowalloc.Allocator.Allocate":   allocatesLen,
	"arrowalloc.Allocator.Reallocate": replaces,
	"arrowalloc.Allocator.Free":       frees,

	"quarrytest.FailAfter": wraps,
	"quarrytest.NoLeaks":   wraps,
	"quarrytest.NoEscapes": creates,
}

// apiName returns a name such as "arena.Arena.Reset" if v is a call into Quarry.
// The methods of every quarry.Allocator, the user's too, go by the interface.
func apiName(v any) string {
	path, name := calleeOf(v)
	if fn := funcOf(v); fn != nil && fn.Signature().Recv() != nil {
		if effects["Allocator."+name] != unknown && isAllocator(operandsOf(v.(ssa.CallInstruction).Common())[0].Type()) {
			return "Allocator." + name
		}
		if n, ok := types.Unalias(deref(fn.Signature().Recv().Type())).(*types.Named); ok {
			name = n.Obj().Name() + "." + name
		}
	}
	if path == Module {
		return "quarry." + name
	}
	if pkg, ok := strings.CutPrefix(path, Module+"/"); ok {
		return pkg + "." + name
	}
	return ""
}

// effectOf returns the effect of v, which may be any value or instruction.
func effectOf(v any) effect { return effects[apiName(v)] }

// isAllocator reports whether t has the methods of quarry.Allocator. The
// interface itself is out of reach if the package at hand does not import it.
func isAllocator(t types.Type) bool {
	for name, arity := range map[string][2]int{"Alloc": {2, 2}, "AllocUninit": {2, 2}, "Realloc": {3, 2}, "Free": {1, 0}, "UsableSize": {1, 1}, "Stats": {0, 1}} {
		m := methodOf(t, name)
		if m == nil || arity != [2]int{m.Params().Len(), m.Results().Len()} {
			return false
		}
	}
	return isNamed(methodOf(t, "Stats").Results().At(0).Type(), Module, "Stats")
}

func isArena(t types.Type) bool { return isNamed(t, Module+"/arena", "Arena") }

// heapMakers are common functions whose result is new memory on the Go heap.
var heapMakers = map[string]bool{
	Module + "/arena.Clone": true,
	"bytes.Clone":           true,
	"bytes.Join":            true,
	"bytes.Repeat":          true,
	"errors.New":            true,
	"fmt.Errorf":            true,
	"fmt.Sprint":            true,
	"fmt.Sprintf":           true,
	"fmt.Sprintln":          true,
	"maps.Clone":            true,
	"slices.Clone":          true,
	"strconv.FormatFloat":   true,
	"strconv.FormatInt":     true,
	"strconv.FormatUint":    true,
	"strconv.Itoa":          true,
	"strconv.Quote":         true,
	"strings.Clone":         true,
	"strings.Join":          true,
	"strings.Repeat":        true,

	"(*bufio.Scanner).Text":     true,
	"(*bytes.Buffer).String":    true,
	"(*strings.Builder).String": true,
}
