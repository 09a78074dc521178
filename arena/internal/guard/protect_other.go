//go:build !unix && !windows

package guard

import (
	"errors"
	"unsafe"
)

const canProtect = false

func protect([]byte, bool) error { return errors.ErrUnsupported }

func mapTrap() unsafe.Pointer { return nil }
