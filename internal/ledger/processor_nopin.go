//go:build quarrynopin

package ledger

import "math/rand/v2"

// processor picks a stripe at random, in a build that does not link to the
// runtime's procPin.
func processor() int { return rand.Int() }
