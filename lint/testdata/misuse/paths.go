package misuse

import "github.com/quarry/quarry/arena"

// Only some paths are followed. These bugs lie beyond what might use them all up.

func afterLongLoops(a *arena.Arena) {
	p := arena.New[int](a)
	for i := 0; i < 1000; i++ {
		for range 10 {
			for j := 0; j < 10; j++ {
				work()
			}
		}
	}
	a.Reset()
	*p = 1 // want `p is used after the Reset`
}

func beforeLoopsWithManyPaths(a *arena.Arena, f func() bool) {
	if p := arena.New[int](a); f() {
		a.Reset()
		*p = 1 // want `p is used after the Reset`
	}
	for f() {
		for f() {
			for f() {
				for f() {
					print(f() && f(), f() && f(), f() && f(), f() && f())
				}
			}
		}
	}
}

func afterCapturedCounter(a *arena.Arena) {
	p := arena.New[int](a)
	for i := 0; i < 1000; i++ {
		_ = func() int { return i }
	}
	a.Reset()
	*p = 1 // want `p is used after the Reset`
}

func onALateLap(a *arena.Arena) {
	for i := range 1000 {
		if p := arena.New[int](a); i > 500 {
			a.Reset()
			*p = 1 // want `p is used after the Reset`
		}
	}
}

func amongManyBranches(a *arena.Arena, f func() bool) {
	p := new(int)
	if f() {
		p = arena.New[int](a)
	}
	print(f() && f(), f() && f(), f() && f(), f() && f(), f() && f(), f() && f(), f() && f(), f() && f())
	if f() {
		a.Reset()
	}
	print(f() && f(), f() && f(), f() && f(), f() && f(), f() && f(), f() && f(), f() && f(), f() && f())
	*p = 1 // want `p is used after the Reset`
}

func afterACycleOfGotos(a *arena.Arena, f func() bool) {
	p := arena.New[int](a)
	if f() {
		goto second
	}
first:
	work()
second:
	if !f() {
		goto first
	}
	a.Reset()
	*p = 1 // want `p is used after the Reset`
}
