package blocks

import (
	"errors"

	"github.com/quarry/quarry/internal/osmem"
)

// A System maps and unmaps memory as [Map] and [osmem.Unmap] do.
type System struct {
	Map   func(size, hugePage int) ([]byte, error)
	Unmap func([]byte) error
}

// OS returns the real System.
func OS() System { return System{Map: Map, Unmap: osmem.Unmap} }

// Map returns at least size zeroed bytes, and asks for huge pages of the given
// size behind them, or for none if that is 0.
func Map(size, hugePage int) ([]byte, error) {
	b, err := mapAligned(size, hugePage)
	if err != nil {
		return nil, err
	}
	// Both calls are advice, and the memory works if it is ignored. The first is
	// for systems where huge pages are the default.
	_ = osmem.SetHugePages(b, false)
	if hugePage != 0 {
		_ = osmem.SetHugePages(b[:size-size%hugePage], true)
	}
	return b, nil
}

// mapAligned does not map extra bytes to find an aligned part among them. They
// would count toward ulimit -d, and mlockall would make them resident.
func mapAligned(size, align int) ([]byte, error) {
	if align == 0 {
		return osmem.Map(size)
	}
	b, err := osmem.Reserve(size, align)
	if err != nil {
		return nil, err
	}
	if err = osmem.Unprotect(b); err == nil {
		err = osmem.Commit(b)
	}
	if err != nil {
		return nil, errors.Join(err, osmem.Unmap(b))
	}
	return b, nil
}
