//go:build !(linux || darwin || dragonfly || freebsd || netbsd || openbsd || windows)

package osmem

import "errors"

// canMap is false, so the Go heap serves every call and none below is reached.
const canMap = false

func sysMap(int) ([]byte, error)     { return nil, errors.ErrUnsupported }
func sysReserve(int) ([]byte, error) { return nil, errors.ErrUnsupported }
func sysCommit([]byte) error         { return errors.ErrUnsupported }
func sysRelease([]byte) error        { return errors.ErrUnsupported }
func sysUnmap([]byte) error          { return errors.ErrUnsupported }

func sysReserveProtected(int) ([]byte, error)    { return nil, errors.ErrUnsupported }
func sysReserveAligned(int, int) ([]byte, error) { return nil, errors.ErrUnsupported }
func sysUnprotect([]byte) error                  { return errors.ErrUnsupported }
