package quarrytest

import (
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/testhook"
)

// NoEscapes returns an arena with the options o, and Checked set. When the test
// ends, it frees the arena and its forks, which must be idle, and fails t for each
// [arena.Escape]: a value that was released, then or earlier, and is still
// reachable. An untraced arena that fails [arena.Arena.Verify] fails t too. The
// check runs the garbage collector.
//
// What a t.Cleanup registered before this call refers to is still reachable at
// that point, and so is what the parent of a subtest holds.
func NoEscapes(t testing.TB, o arena.Options) *arena.Arena {
	t.Helper()
	o.Checked = true
	a := arena.NewArenaWith(o)
	t.Cleanup(func() {
		t.Helper()
		if err := a.Verify(); err != nil {
			t.Errorf("%v", err)
			return
		}
		testhook.FreeWithForks(a)
		for _, e := range a.Escapes() {
			t.Errorf("%v", e)
		}
	})
	return a
}
