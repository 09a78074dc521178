//go:build !quarrynopin

package ledger

import _ "unsafe" // for go:linkname

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// processor returns the number of the P that the goroutine is running on. It is
// only a hint for picking a stripe: the goroutine may move at once, and any
// stripe gives the right totals.
func processor() int {
	p := procPin()
	procUnpin()
	return p
}
