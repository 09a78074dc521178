//go:build !linux

package osmem

import "errors"

func sysRemap([]byte, int) ([]byte, error) { return nil, errors.ErrUnsupported }
func checkHeadroom(int, int) error         { return nil }
func sysHugePageSize() int                 { return 0 }
func sysSetHugePages([]byte, bool) error   { return nil }
func splitHugePages([]byte)                {}
