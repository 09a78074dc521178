package quarry_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/quarrytest"
	"github.com/quarry/quarry/tlsf"
)

type treeNode struct {
	key      uint16
	children [2]quarry.Ref[treeNode]
}

// linkFor returns the link in a search tree that leads to key, or that would.
func linkFor(link *quarry.Ref[treeNode], key uint16) *quarry.Ref[treeNode] {
	for n := link.Get(); n != nil && n.key != key; n = link.Get() {
		if link = &n.children[0]; key > n.key {
			link = &n.children[1]
		}
	}
	return link
}

func appendKeys(keys []uint16, r quarry.Ref[treeNode]) []uint16 {
	if n := r.Get(); n != nil {
		return appendKeys(append(appendKeys(keys, n.children[0]), n.key), n.children[1])
	}
	return keys
}

// removeNode frees the node that link leads to, and joins its children in its place.
func removeNode(a quarry.Allocator, link *quarry.Ref[treeNode]) {
	removed := *link
	n := removed.Get()
	*link = n.children[0]
	*linkFor(link, n.key) = n.children[1]
	quarry.FreeRef(a, removed)
}

// runTree toggles keys in a tree of Refs and in a sorted slice, and compares the
// two. The allocator may refuse any node.
func runTree(t *testing.T, a quarry.Allocator, script []byte) {
	var root quarry.Ref[treeNode]
	var want []uint16
	for step := 0; len(script) >= 2; step, script = step+1, script[2:] {
		key := uint16(script[0])<<2 | uint16(script[1]%4)
		link := linkFor(&root, key)
		if i, present := slices.BinarySearch(want, key); present {
			removeNode(a, link)
			want = slices.Delete(want, i, i+1)
		} else if r, err := quarry.NewRef[treeNode](a); err == nil {
			if *r.Get() != (treeNode{}) {
				t.Fatalf("a new node holds %v", *r.Get())
			}
			r.Get().key, *link = key, r
			want = slices.Insert(want, i, key)
		} else if !errors.Is(err, quarry.ErrLimit) || r != (quarry.Ref[treeNode]{}) {
			t.Fatalf("NewRef gave %v, %v", r, err)
		}
		if step%500 == 0 {
			runtime.GC()
		}
	}
	if got := appendKeys(nil, root); !slices.Equal(got, want) {
		t.Fatalf("the tree has %v, want %v", got, want)
	}
	for root.Get() != nil {
		removeNode(a, &root)
	}
	if s := a.Stats(); s.Blocks != 0 {
		t.Errorf("the empty tree leaves %+v", s)
	}
}

func treeScript(steps int) []byte {
	rng, script := rand.New(rand.NewPCG(1, 2)), make([]byte, 2*steps)
	for i := range script {
		script[i] = byte(rng.Uint32())
	}
	return script
}

var staticRegion [64 << 10]byte

// checkptr treats each of these kinds of memory differently.
func TestRefsLinkATreeInEveryKindOfMemory(t *testing.T) {
	mapped := must(tlsf.New(tlsf.Options{MaxSize: 1 << 20}))
	defer func() { testkit.Check(t, mapped.Close()) }()
	regions := must(tlsf.Over(make([]byte, 1000)))
	for range 50 {
		testkit.Check(t, regions.AddRegion(make([]byte, 1000)))
	}
	for name, a := range map[string]quarry.Allocator{
		"offheap":              sharedHeap(t, 0),
		"a mapping":            mapped,
		"the Go heap":          newHeap(t, 64<<10),
		"many Go heap objects": regions,
		"a static array":       must(tlsf.Over(staticRegion[:])),
		"an arena":             must(tlsf.Over(arena.MakeSlice[byte](arena.NewArena(), 64<<10, 64<<10))),
		"checked":              quarrytest.NoLeaks(t, sharedHeap(t, 0)),
		"a spent budget":       quarry.Budget(sharedHeap(t, 0), 4000),
	} {
		t.Run(name, func(t *testing.T) { runTree(t, a, treeScript(2000)) })
	}
}

func FuzzRef(f *testing.F) {
	f.Add(uint16(500), treeScript(200))
	f.Fuzz(func(t *testing.T, limit uint16, script []byte) {
		runTree(t, quarry.Budget(newHeap(t, 32<<10), 100+int64(limit)), script)
	})
}

// growStack makes the runtime move the goroutine's stack.
func growStack(depth int) byte {
	var frame [1024]byte
	if depth > 0 {
		frame[depth] = growStack(depth - 1)
	}
	return frame[depth/2]
}

// A bump is an allocator so simple that the compiler could inline it, and keep
// its memory on the stack.
type bump struct {
	quarry.Allocator
	memory [64]byte
}

func (b *bump) Alloc(size, _ int) ([]byte, error) { return b.memory[:size:size], nil }

func TestARefSurvivesAMoveOfTheStack(t *testing.T) {
	done := make(chan bool)
	go func() { // a new goroutine has a small stack
		var a bump
		r := must(quarry.NewRef[byte](&a))
		growStack(500)
		*r.Get() = 7
		done <- a.memory[0] == 7
	}()
	if !<-done {
		t.Error("the Ref no longer links to its block")
	}
}

func TestARefIsOneComparableWord(t *testing.T) {
	h := newHeap(t, 1024)
	var none quarry.Ref[int]
	r, other := must(quarry.NewRef[int](h)), must(quarry.NewRef[int](h))
	if same := r; same != r || r == other || r == none || none.Get() != nil {
		t.Errorf("two values have the Refs %v and %v, and the zero Ref gives %p", r, other, none.Get())
	}
	if size := unsafe.Sizeof(r); size != unsafe.Sizeof(uintptr(0)) {
		t.Errorf("a Ref takes %d bytes", size)
	}
	if reflect.TypeOf(r).ConvertibleTo(reflect.TypeFor[quarry.Ref[float64]]()) {
		t.Error("a Ref converts to a Ref of another type")
	}
	quarry.FreeRef(h, r)
	quarry.FreeRef(h, other)
	quarry.FreeRef(h, none)
}

func TestTypedHelpersAcceptRefsAndStillRefusePointers(t *testing.T) {
	h := newHeap(t, 1024)
	quarry.Free(h, must(quarry.New[treeNode](h)))
	quarry.FreeSlice(h, must(quarry.MakeSlice[quarry.Ref[treeNode]](h, 3, 3)))

	type mixed struct {
		Next quarry.Ref[mixed]
		Name string
	}
	refused[mixed](t, "mixed.Name has type string")
	if r, err := quarry.NewRef[mixed](h); !errors.Is(err, quarry.ErrPointers) || r.Get() != nil {
		t.Errorf("NewRef gave %v, %v", r, err)
	}
}

// The nil Allocator proves that no block is asked for or freed.
func TestARefToAnEmptyValueIsNotNilAndTakesNoBlock(t *testing.T) {
	r := must(quarry.NewRef[struct{}](nil))
	if r.Get() == nil {
		t.Error("the Ref is nil")
	}
	quarry.FreeRef(nil, r)
}

func TestFreeingARefTwiceIsNamed(t *testing.T) {
	h := newHeap(t, 1024)
	r := must(quarry.NewRef[int](h))
	quarry.FreeRef(h, r)
	if got := testkit.PanicOf(func() { quarry.FreeRef(h, r) }); !strings.Contains(got, "double free") {
		t.Errorf("panic %q", got)
	}
}

func TestRefsLeaveTheGoHeapAlone(t *testing.T) {
	h := newHeap(t, 1024)
	if n := testing.AllocsPerRun(10, func() { quarry.FreeRef(h, must(quarry.NewRef[treeNode](h))) }); n != 0 {
		t.Errorf("%v Go allocations", n)
	}
}
