package arenajson

import (
	"encoding/json"
	"reflect"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

func compileStruct(pl *plan) {
	list, others := fields.Of(pl.typ)
	all := make([]field, len(list))
	for i, f := range list {
		compileField(&all[i], f, pl)
	}
	pl.decode, pl.members = decodeStruct, newMembers(all, others)
	// Some tags make v2 refuse every object, even an empty one.
	if others == fields.Unclear && json.Unmarshal([]byte("{}"), reflect.New(pl.typ).Interface()) != nil {
		pl.decode = mismatch
	}
}

func decodeStruct(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '{' {
		return mismatch(d, pl, p, i)
	}
	d.enter()
	i, c := scan.Next(d.text, i+1)
	if c == '}' {
		d.depth--
		return i + 1
	}
	for s, last := d.text, &pl.members.start; ; {
		f := last.next.Load()
		if len(s)-i >= f.span && f.prefixDiff(s, i) == 0 && (len(f.label) <= prefixLen || f.restDiff(s, i) == 0) {
			if i += len(f.label); s[i] <= ' ' {
				if s[i] == ' ' && s[i+1] > ' ' {
					i++
				} else {
					i, _ = scan.SkipSpace(s, i)
				}
			}
		} else if f, i = d.findField(pl, p, last, i); f == nil {
			goto separator
		}
		last = f
		if d.tracks {
			i = d.trackField(f, p, i)
		} else {
			i = f.plan.decode(d, f.plan, p.plus(f.offset), i)
		}

	separator:
		if s = d.text; uint(i) < uint(len(s)-1) && s[i] == ',' {
			if i++; s[i] > ' ' {
				continue
			}
		} else if i, c = scan.Next(s, i); c == ',' {
			i++
		} else {
			break
		}
		i, _ = scan.SkipSpace(d.text, i)
		s = d.text
	}
	if c != '}' {
		return scan.Bad
	}
	d.depth--
	return i + 1
}

// findField reads the key at i, which is not the one that was guessed to follow
// last. It returns the key's field and the start of its value. If the key has no
// field, it deals with the value too, and returns nil and the index after it.
func (d *decoder) findField(pl *plan, p addr, last *field, start int) (*field, int) {
	var i int
	var key string
	f := last.successorAt(d.text, start)
	if f != nil {
		i = scan.Colon(d.text, start+len(f.label)-1)
	} else {
		key, i = d.readString(start)
		f, i = pl.members.lookup(key), scan.Colon(d.text, i)
	}
	switch {
	case i < 0:
		return nil, scan.Bad
	case f != nil:
		// Goroutines share the guesses. Correcting one in 32 finds the usual order
		// of the keys soon, and seldom takes a cache line from another processor.
		if d.random = d.random*1664525 + 1013904223; d.random>>27 == 0 {
			last.next.Store(f)
		}
		return f, i
	case pl.members.others != fields.Unknown:
		return nil, d.delegateMembers(pl, p, start, i)
	case d.DisallowUnknownFields:
		d.unknownField(key)
	}
	return nil, d.skip(i)
}
