package checked

import (
	"errors"
	"fmt"
	"strings"

	"github.com/quarry/quarry/internal/callstack"
	"github.com/quarry/quarry/internal/plural"
)

// maxReports bounds the blocks that one error describes, because a bug in a loop
// can damage thousands.
const maxReports = 10

// summarize joins the first few of errs, and counts the rest.
func summarize(errs []error) error {
	if more := len(errs) - maxReports; more > 0 {
		errs = append(errs[:maxReports], fmt.Errorf("checked: and %s", plural.Of(more, "more damaged block")))
	}
	return errors.Join(errs...)
}

// A misuse is a caller's bug. Its stacks are resolved only when it is printed.
type misuse struct {
	what                    string
	allocated, freed, again site // each may be zero
}

func (m *misuse) Error() string {
	var s strings.Builder
	s.WriteString("checked: " + m.what + "\n")
	section := func(title string, at site) {
		if at != (site{}) {
			s.WriteString(title + " at:\n" + callstack.Format(at.Value().Frames()))
		}
	}
	section("allocated", m.allocated)
	section("freed", m.freed)
	section("used again", m.again)
	return strings.TrimSuffix(s.String(), "\n")
}

func damage(kind string, b *block, offset int) error {
	what := fmt.Sprintf("%s, at offset %d of a %d-byte block", kind, offset, b.size)
	return &misuse{what: what, allocated: b.allocated, freed: b.freed}
}

// doubleFree reports any operation on a freed block as a double free. When the
// user frees twice through a Budget, the operation that arrives here is UsableSize.
func doubleFree(op string, b *block) error {
	what := fmt.Sprintf("double free: %s of a %d-byte block that is already free", op, b.size)
	return &misuse{what: what, allocated: b.allocated, freed: b.freed, again: here()}
}

// unknownBlock explains an address that starts no block in the table. The
// caller holds the lock.
func (a *Allocator) unknownBlock(op string, addr uintptr) error {
	for _, b := range a.table.blocks {
		if offset := addr - b.addr; offset < uintptr(b.size) {
			what := fmt.Sprintf("interior free: %s of a slice that starts %s into a %d-byte block",
				op, plural.Of(offset, "byte"), b.size)
			return &misuse{what: what, allocated: b.allocated, freed: b.freed}
		}
	}
	q := &a.quarantine
	for age := range min(q.released, historyBlocks) {
		if b := q.history[(q.released-1-age)%historyBlocks]; b.addr == addr {
			return doubleFree(op, b)
		}
	}
	return &misuse{what: fmt.Sprintf("foreign free: %s of memory at %#x that is not from this allocator, or was freed long ago", op, addr)}
}
