// Package budget measures what a quarry.Budget adds to the allocator beneath it,
// and how long a very large block from tlsf holds up other goroutines.
//
// An impl names a stack of allocators from the top down: budget-tlsf is a Budget
// on a tlsf heap. A bare heap is called through the Allocator interface too, as
// code that can take a Budget would call it.
package budget
