// Package testhook gives quarrytest the calls that are not part of the public API.
package testhook

// FreeWithForks frees a checked *arena.Arena together with its forks, which must be
// idle, so that Escapes covers them all. It does nothing to an arena that has been
// put in a Pool. Package arena sets it, and so its type cannot be named here.
var FreeWithForks func(arena any)
