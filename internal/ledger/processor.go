//go:build !quarrynopin

package ledger

import "github.com/quarry/quarry/internal/goruntime"

// processor returns the number of the P that the goroutine is running on. It is
// only a hint for picking a stripe: the goroutine may move at once, and any
// stripe gives the right totals.
func processor() int {
	p := goruntime.Pin()
	goruntime.Unpin()
	return p
}
