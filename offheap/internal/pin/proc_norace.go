//go:build !race && !quarrynopin

package pin

const raceSlots = 0

func raceAcquire(int) {}
func raceRelease(int) {}
