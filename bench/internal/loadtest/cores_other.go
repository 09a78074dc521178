//go:build !linux

package loadtest

import "testing"

func apart(tb testing.TB, _ func()) { tb.Skip("cores are assigned only on Linux") }
