package tlsf

import "github.com/quarry/quarry/internal/rounding"

func init() {
	rounding.Register(func(*Heap) rounding.Rule {
		return rounding.Rule{Alloc: usableRange, Realloc: func(_ []byte, size, align int) int {
			_, most := usableRange(size, align)
			return most
		}}
	})
}

// usableRange returns what UsableSize can be for a request. A block is larger
// than it needs to be when the rest of the free block that it was cut from is too
// small to stand alone.
func usableRange(size, _ int) (least, most int) {
	least = int(blockSize(size) - headerSize)
	return least, least + minBlock - granule
}
