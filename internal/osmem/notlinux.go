//go:build !linux

package osmem

import "errors"

func sysRemap([]byte, int) ([]byte, error) { return nil, errors.ErrUnsupported }

func sysCheckHeadroom(int, int) error { return nil }
