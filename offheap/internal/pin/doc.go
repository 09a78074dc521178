// Package pin gives a goroutine sole use of a numbered slot for a few
// instructions, so that data kept for each slot needs no lock.
//
// Between [Pin] and [Unpin] no other goroutine has the same slot. The code in
// between must not block, panic or pin again. To take data away from its slot,
// unpublish it with an atomic store and call [Epoch.Wait] on a later [Now].
//
// A slot is one of the scheduler's processors (Ps). That rests on two things
// which the runtime does but does not promise, and the tests check both:
// runtime.procPin links by name, and [runtime.ReadMemStats] stops the world.
// The build tag quarrynopin selects a slower version that uses only mutexes.
package pin
