package blocks

import "testing"

// A run is copied without a chance of preemption.
func TestAdjacentBlocksComeInBoundedRuns(t *testing.T) {
	const shift, chunkShift = 10, 22
	const count = 1 << (chunkShift - shift)
	var p Pool
	p.Init(OS(), count, shift, chunkShift)
	p.Attach(make([]Link, count))
	if err := p.Grow(count - 1); err != nil {
		t.Fatal(err)
	}
	first, _ := p.Take(count-1, 0)
	a := p.Start(first)
	for left := (count - 1) << shift; left > 0; {
		var run []byte
		run, a = p.Run(a, left)
		if want := min(left, maxRun); len(run) != want {
			t.Fatalf("with %d bytes left, a run has %d, want %d", left, len(run), want)
		}
		left -= len(run)
	}
	if err := p.Reset(); err != nil {
		t.Error(err)
	}
}
