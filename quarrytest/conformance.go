package quarrytest

import (
	"errors"
	"fmt"
	"math"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/model"
)

// TestAllocator checks that a keeps the contract of [quarry.Allocator], and
// returns the first breach that it finds. It runs some thousands of operations,
// the same each time, against a shadow model that checks contents, overlap,
// alignment, zeroing of dirty memory, Stats, the errors, and that a double,
// foreign or interior Free panics. If a has a method Verify() error, it is
// called along the way.
//
// a may be small: it must grant one block of 16 bytes, and may refuse the rest.
// Refusals are tested only if it is, so try one of about 256 KiB too. With no
// live block it must not return ErrLimit, so a parent that it shares needs room.
//
// a may have live blocks, but nobody else may use it during the test, which
// runs on one goroutine. On success, all that the test took has been freed.
func TestAllocator(a quarry.Allocator) error {
	granted := false
	if err := model.Check(a, func(m *model.Model) { granted = m.Alloc(0, 16, 0, true) }); err != nil {
		return fmt.Errorf("quarrytest: first block: %w", err)
	}
	if !granted {
		return errors.New("quarrytest: the allocator refuses a block of 16 bytes, so nothing can be tested")
	}
	for _, s := range scenarios {
		if err := model.Check(a, s.run); err != nil {
			return fmt.Errorf("quarrytest: %s: %w", s.name, err)
		}
	}
	if err := model.Run(a, model.Script(1, 4000)); err != nil {
		return fmt.Errorf("quarrytest: random operations: %w", err)
	}
	return nil
}

// whole, as a count of bytes to pass back, means all of the block.
const whole = math.MaxInt

var scenarios = []struct {
	name string
	run  func(*model.Model)
}{
	{"zeroing dirty memory", func(m *model.Model) {
		for size := 1 << 20; size > 0; size = size * 2 / 3 {
			m.Alloc(0, size, 0, false)
			m.Alloc(0, size, 0, true)
		}
	}},
	{"size 0", func(m *model.Model) {
		m.Alloc(0, 0, 0, true)
		m.Alloc(0, 0, 0, false)
		m.Realloc(0, whole, 0, 0)
		m.Realloc(0, whole, 16, 0)
		m.Empty(0)
		m.Realloc(0, whole, 0, 0)
	}},
	{"impossible requests", func(m *model.Model) {
		m.Impossible(0)
		m.Alloc(0, 16, 0, true)
		m.Impossible(0)
	}},
	{"alignment", func(m *model.Model) {
		for shift := range uint8(17) {
			m.Alloc(3*shift, 1, 1, true)
			m.Alloc(3*shift+1, 24, 1<<shift, true)
			m.Realloc(3*shift+1, whole, 200, 1<<shift)
			m.Alloc(3*shift+2, 24, 1, true)
			m.Realloc(3*shift+2, whole, 24, 1<<shift)
		}
	}},
	{"one-byte neighbours", func(m *model.Model) {
		for slot := range 256 {
			m.Alloc(uint8(slot), 1, 1, true)
		}
		for slot := 0; slot < 256; slot += 2 {
			m.Free(uint8(slot), 0)
		}
	}},
	{"Realloc between small sizes", func(m *model.Model) {
		for from := range 42 {
			for to := range 42 {
				m.Alloc(0, from, 0, false)
				m.Realloc(0, whole, to, 0)
			}
			m.Realloc(0, from/2, from+1, 0)
		}
	}},
	{"misuse", func(m *model.Model) {
		for _, size := range []int{16, 200, 5000, 300_000} {
			m.Alloc(0, size, 0, true)
			m.Alloc(1, size, 0, true)
			m.Misuse(0)
			m.Misuse(1)
		}
	}},
}
