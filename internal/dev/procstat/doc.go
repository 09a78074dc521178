// Package procstat reads what Linux charges to this process, which includes memory
// that the Go runtime knows nothing of. Each reading comes with a flag that is
// false on other systems.
package procstat
