package quarrytest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/quarrytest"
)

type listNode struct {
	next *listNode
	name string
}

var escapedNode *listNode

func buildList(a *arena.Arena) *listNode {
	return arena.NewFrom(a, listNode{next: arena.New[listNode](a)})
}

func TestNoEscapesPassesACorrectTest(t *testing.T) {
	for _, untraced := range []bool{false, true} {
		t.Run(fmt.Sprint("untraced=", untraced), func(t *testing.T) {
			a := quarrytest.NoEscapes(t, arena.Options{Untraced: untraced})
			buildList(a)
			a.Reset()
			buildList(a).name = arena.NewString(a, "head")
			if a.Stats().Used == 0 {
				t.Error("nothing came from the arena")
			}
		})
	}
}

func TestNoEscapesFailsForAValueThatOutlivesTheTest(t *testing.T) {
	defer func() { escapedNode = nil }()
	for _, untraced := range []bool{false, true} {
		spy := &spyTB{TB: t}
		a := quarrytest.NoEscapes(spy, arena.Options{Untraced: untraced})
		escapedNode = buildList(a).next
		spy.finish("listNode")
		if !strings.Contains(spy.failures[0], "buildList") {
			t.Errorf("no allocation site in %s", spy.failures[0])
		}
	}
}

func TestNoEscapesFailsForAPointerHiddenFromTheGC(t *testing.T) {
	defer func() { escapedNode = nil }()
	spy := &spyTB{TB: t}
	a := quarrytest.NoEscapes(spy, arena.Options{Untraced: true})
	escapedNode = new(listNode)
	arena.New[listNode](a).next = escapedNode //quarryvet:ignore the bug to be found
	spy.finish("next")
}

func TestNoEscapesAllowsTheArenaToBePutInAPool(t *testing.T) {
	defer func() { escapedNode = nil }()
	spy := &spyTB{TB: t}
	a := quarrytest.NoEscapes(spy, arena.Options{Untraced: true})
	escapedNode = buildList(a).next
	new(arena.Pool).Put(a)
	spy.finish("listNode")
}

func TestNoEscapesReleasesWhatAnEmptyArenaKeeps(t *testing.T) {
	a := quarrytest.NoEscapes(t, arena.Options{})
	m := a.Mark()
	a.Keep(buildList(a))
	if a.Rewind(m); a.Stats().Used != 0 {
		t.Error("the arena is not empty")
	}
}

func TestNoEscapesCoversForks(t *testing.T) {
	defer func() { escapedNode = nil }()
	for _, untraced := range []bool{false, true} {
		clean := quarrytest.NoEscapes(t, arena.Options{Untraced: untraced})
		buildList(clean.Fork()).next.next = buildList(clean)

		spy := &spyTB{TB: t}
		a := quarrytest.NoEscapes(spy, arena.Options{Untraced: untraced})
		escapedNode = buildList(a.Fork().Fork()).next
		spy.finish("listNode")
	}
}

func TestNoEscapesAllowsStableStringsToBeKept(t *testing.T) {
	spy := &spyTB{TB: t}
	kept := arena.StableString(quarrytest.NoEscapes(spy, arena.Options{}), []byte("kept"))
	if spy.finish(); kept != "kept" {
		t.Errorf("got %q", kept)
	}
}
