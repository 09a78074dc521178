package mem

import (
	"sync"

	"github.com/quarry/quarry/internal/osmem"
)

// A System is where a heap gets its memory, with the meanings of package osmem.
// Tests supply one that fails on demand, or has other page sizes.
type System interface {
	PageSize() int
	HugePageSize() int
	CanRemap() bool
	Map(size int) ([]byte, error)
	Reserve(size, align int) ([]byte, error)
	Remap(b []byte, size int) ([]byte, error)
	Unprotect(b []byte) error
	Commit(b []byte) error
	Release(b []byte) error
	SetHugePages(b []byte, allow bool) error
	Unmap(b []byte) error
}

// OS is the real [System].
type OS struct{}

func (OS) PageSize() int                            { return osmem.PageSize() }
func (OS) HugePageSize() int                        { return osmem.HugePageSize() }
func (OS) CanRemap() bool                           { return osmem.CanRemap }
func (OS) Map(size int) ([]byte, error)             { return keep(osmem.Map(size)) }
func (OS) Reserve(size, align int) ([]byte, error)  { return keep(osmem.Reserve(size, align)) }
func (OS) Remap(b []byte, size int) ([]byte, error) { return osmem.Remap(b, size) }
func (OS) Unprotect(b []byte) error                 { return osmem.Unprotect(b) }
func (OS) Commit(b []byte) error                    { return osmem.Commit(b) }
func (OS) Release(b []byte) error                   { return osmem.Release(b) }
func (OS) SetHugePages(b []byte, allow bool) error  { return osmem.SetHugePages(b, allow) }

func (OS) Unmap(b []byte) error {
	goHeap.Delete(AddrOf(b))
	return osmem.Unmap(b)
}

// goHeap has each range that came from the Go heap, by its address. It keeps them
// alive until they are unmapped, as the system would.
var goHeap sync.Map

func keep(b []byte, err error) ([]byte, error) {
	if osmem.OnGoHeap && err == nil {
		goHeap.Store(AddrOf(b), b)
	}
	return b, err
}
