package arena

// A Slice is a growing []T that remembers its arena, and lies in it. Use it
// through the pointer that [NewSlice] returns.
type Slice[T any] struct {
	home
	values []T
}

// NewSlice returns an empty Slice in a.
func NewSlice[T any](a *Arena) *Slice[T] {
	s := New[Slice[T]](a)
	s.settle(a)
	return s
}

// Append adds v at the end, in amortized constant time.
func (s *Slice[T]) Append(v ...T) {
	s.use()
	if len(v) > cap(s.values)-len(s.values) {
		values, err := growOwned(s.growIn(), s.values, len(v), 0)
		if err != nil {
			panic(err)
		}
		s.values = values
	}
	if len(v) > 0 {
		s.grew(s)
	}
	if len(v) == 1 { // saves a call of memmove
		s.values = append(s.values, v[0])
	} else {
		s.values = Append(nil, s.values, v...) // there is room, so it only copies
	}
}

// Len returns the number of values.
func (s *Slice[T]) Len() int {
	s.use()
	return len(s.values)
}

// Values returns the values, with no copy and no spare capacity. A later
// Append may move them, and the result then no longer follows s.
func (s *Slice[T]) Values() []T {
	s.use()
	return s.values[:len(s.values):len(s.values)]
}

func (s *Slice[T]) invalidate() { s.state, s.values = rewound, nil }
