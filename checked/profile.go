package checked

import (
	"fmt"
	"io"
	"time"

	"github.com/google/pprof/profile"
)

// WriteProfile writes the live blocks by allocation stack, in the format that
// "go tool pprof" reads. The sample types are those of Go's heap profile,
// inuse_objects and inuse_space, in requested bytes. With sampling, both are
// multiplied by SampleOneIn; blocks are sampled whatever their size, so a few
// large ones are estimated poorly.
//
// The profile carries its symbols and needs no binary. It costs what
// [Allocator.Leaks] does, and holds no lock while it writes.
func (a *Allocator) WriteProfile(w io.Writer) error {
	scale := int64(a.oneIn)
	p := &profile.Profile{
		SampleType: []*profile.ValueType{
			{Type: "inuse_objects", Unit: "count"},
			{Type: "inuse_space", Unit: "bytes"},
		},
		DefaultSampleType: "inuse_space",
		PeriodType:        &profile.ValueType{Type: "objects", Unit: "count"},
		Period:            scale,
		TimeNanos:         time.Now().UnixNano(),
		// The flags keep pprof from looking for a binary.
		Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
	}
	for _, l := range a.Leaks() {
		s := &profile.Sample{Value: []int64{l.Blocks * scale, l.Bytes * scale}}
		// Each frame gets a function and a location of its own. Compact merges the equal ones.
		for _, f := range l.Stack {
			id := uint64(len(p.Location) + 1)
			fn := &profile.Function{ID: id, Name: f.Function, SystemName: f.Function, Filename: f.File}
			loc := &profile.Location{ID: id, Mapping: p.Mapping[0], Line: []profile.Line{{Function: fn, Line: int64(f.Line)}}}
			p.Function, p.Location = append(p.Function, fn), append(p.Location, loc)
			s.Location = append(s.Location, loc)
		}
		p.Sample = append(p.Sample, s)
	}
	if err := p.Compact().Write(w); err != nil {
		return fmt.Errorf("checked: writing profile: %w", err)
	}
	return nil
}
