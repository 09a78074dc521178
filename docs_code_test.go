package quarry_test

import (
	"errors"
	"expvar"
	"fmt"
	"log"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/quarrytest"
	"github.com/quarry/quarry/tlsf"
)

// Each block of Go in the manual must stand in a file that the tests compile: this
// one or its neighbours, a package's Examples, or a benchmark.
func TestDocsShowCodeThatCompiles(t *testing.T) {
	indentation := regexp.MustCompile(`(?m)^\t+`)
	compiled := ""
	for _, pattern := range []string{"docs_*test.go", "*/example*_test.go", "bench/*/*_test.go"} {
		for _, path := range must(filepath.Glob(pattern)) {
			compiled += read(t, path)
		}
	}
	compiled = indentation.ReplaceAllString(compiled, "")
	for _, page := range append(must(filepath.Glob("docs/*.md")), "README.md") {
		for _, block := range strings.Split(read(t, page), "```go")[1:] {
			if code, _, _ := strings.Cut(block, "```"); !strings.Contains(compiled, indentation.ReplaceAllString(code, "")) {
				t.Errorf("%s has code that no test compiles:%s", page, code)
			}
		}
	}
}

// docs/allocator.md

func _(heap quarry.Allocator, n int, cache interface{ EvictOldest() bool }) ([]byte, error) {
	b, err := heap.Alloc(n, 0)
	for errors.Is(err, quarry.ErrLimit) && cache.EvictOldest() {
		b, err = heap.Alloc(n, 0)
	}
	return b, err
}

type Node struct {
	Value int
	Next  quarry.Ref[Node]
}

func push(heap quarry.Allocator, list *quarry.Ref[Node], value int) error {
	r, err := quarry.NewRef[Node](heap)
	if err != nil {
		return err
	}
	*r.Get() = Node{Value: value, Next: *list}
	*list = r
	return nil
}

func freeAll(heap quarry.Allocator, list quarry.Ref[Node]) {
	for list.Get() != nil {
		first := list
		list = first.Get().Next // read the link before its node is freed
		quarry.FreeRef(heap, first)
	}
}

func TestTheDocumentedListLeaksNothing(t *testing.T) {
	heap := quarrytest.NoLeaks(t, sharedHeap(t, 0))
	var list quarry.Ref[Node]
	testkit.Check(t, errors.Join(push(heap, &list, 1), push(heap, &list, 2)))
	if first := list.Get(); first.Value != 2 || first.Next.Get().Value != 1 {
		t.Errorf("the list starts with %v", *first)
	}
	freeAll(heap, list)
}

func _[Row any](heap quarry.Allocator, n int) error {
	tenant := quarry.Budget(heap, 8<<20)
	query := quarry.Budget(tenant, 64<<10) // budgets nest

	rows, err := quarry.MakeSlice[Row](query, 0, n)
	if errors.Is(err, quarry.ErrLimit) || errors.Is(err, quarry.ErrSize) { // no room now, or ever
		return fmt.Errorf("query needs too much memory: %w", err)
	}
	defer quarry.FreeSlice(query, rows) // dropping a budget frees nothing
	return nil
}

// docs/tlsf.md

//nolint:errcheck // as in the page
func _() error {
	heap, err := tlsf.New(tlsf.Options{Size: 64 << 20})
	if err != nil {
		return err
	}
	defer heap.Close()

	b, err := heap.Alloc(1500, 0) // zeroed; alignment 0 means 16
	if err != nil {
		return err
	}
	defer heap.Free(b)
	return nil
}

// docs/offheap.md

//nolint:errcheck // as in the page
func _(n int) error {
	h, err := offheap.New(offheap.Options{Limit: 2 << 30})
	if err != nil {
		return err
	}
	defer h.Close()

	b, err := h.Alloc(n, 0) // zeroed and 16-aligned; AllocUninit skips the zeroing
	if err != nil {
		return err
	}
	defer h.Free(b) // from any goroutine

	expvar.Publish("cache", expvar.Func(func() any { return h.Metrics() }))
	return nil
}

// docs/quarryvet.md

//quarryvet:ignore the page shows this bug
func _(pool *arena.Pool) *Node {
	a := pool.Get()
	defer pool.Put(a)
	n := arena.New[Node](a)
	return n
}

func _(h *offheap.Heap, b []byte) {
	h.Free(b)
	h.Free(b) //quarryvet:ignore tests that a second Free panics
}

// docs/checked.md

func _(t *testing.T, Build func(quarry.Allocator) (interface{ Free() }, error)) {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = heap.Close() }) // not defer, which would run before the check
	a := quarrytest.NoLeaks(t, heap)

	for n := 0; ; n++ {
		index, err := Build(quarrytest.FailAfter(a, n))
		if err == nil {
			index.Free()
			break
		}
		if !errors.Is(err, quarry.ErrLimit) {
			t.Fatal(err)
		}
	}
}

func _(heap quarry.Allocator) quarry.Allocator {
	a := checked.Wrap(heap, checked.Options{})
	return a
}

func _(heap quarry.Allocator) {
	a := checked.Wrap(heap, checked.Options{SampleOneIn: 1000})
	http.HandleFunc("/debug/offheap", func(w http.ResponseWriter, _ *http.Request) {
		if err := a.WriteProfile(w); err != nil {
			log.Print(err)
		}
	})
}
