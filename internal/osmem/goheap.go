package osmem

import (
	"errors"
	"math/bits"
)

// heapMap takes page-aligned memory from the Go heap. A make that fails is
// fatal, so it first refuses what is unlikely to fit.
func heapMap(size int) ([]byte, error) {
	// The bound is a quarter of the address space that the Go heap can use: 128 GiB
	// under the race detector, and 4 GiB in WebAssembly and on 32-bit systems.
	most := int64(1 << 30)
	if canMap && bits.UintSize == 64 {
		most = 32 << 30
	}
	if int64(size) > most {
		return nil, errors.New("too large for the Go heap")
	}
	if canMap {
		probe, err := sysMap(size)
		if err != nil {
			return nil, err
		}
		if err := sysUnmap(probe); err != nil {
			return nil, err
		}
	}
	page := PageSize()
	b := make([]byte, size+page)
	skip := int(-address(b) & uintptr(page-1))
	return b[skip : skip+size : skip+size], nil
}
