//go:build !unix && !windows

package osmem

import "errors"

// The Go heap serves every request, and no page can be made to fault.
const canMap, CanProtect = false, false

func sysMap(int) ([]byte, error)                 { return nil, errors.ErrUnsupported }
func sysReserve(int) ([]byte, error)             { return nil, errors.ErrUnsupported }
func sysReserveAligned(int, int) ([]byte, error) { return nil, errors.ErrUnsupported }
func sysUnprotect([]byte) error                  { return errors.ErrUnsupported }
func sysProtect([]byte, bool) error              { return errors.ErrUnsupported }
func sysCommit([]byte) error                     { return errors.ErrUnsupported }
func sysRelease([]byte) error                    { return errors.ErrUnsupported }
func sysUnmap([]byte) error                      { return errors.ErrUnsupported }
