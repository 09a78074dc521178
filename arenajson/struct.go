package arenajson

import (
	"encoding/json"
	"reflect"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

func (c compiler) compileStruct(pl *plan) {
	list, complete := fields.Of(pl.typ)
	all := make([]field, len(list))
	for i, f := range list {
		c.compileField(&all[i], f, pl)
	}
	pl.decode, pl.members = decodeStruct, newMembers(all, complete)
	pl.members.hidesMethods = methodsOf(pl.typ) != methodSet{}
	if complete {
		return
	}
	pl.members.largest = largestPart(pl.typ, map[reflect.Type]bool{})
	// Some tags make v2 refuse every object, even an empty one.
	if !pl.members.hidesMethods && json.Unmarshal([]byte("{}"), reflect.New(pl.typ).Interface()) != nil {
		pl.decode = decodeNull
	}
}

// compileField fills in f. Most fields are decoded by the plan of their type, at
// an offset. The others get a plan that stands for the field, and is given the
// address of the whole struct.
func (c compiler) compileField(f *field, from fields.Field, owner *plan) {
	f.name, f.owner = from.Name, owner
	for _, sf := range from.Path[:len(from.Path)-1] {
		f.valueOffset += sf.Offset
		if sf.Type.Kind() == reflect.Pointer {
			f.hops = append(f.hops, hop{f.valueOffset, c.part(sf.Type.Elem()), sf.IsExported()})
			f.valueOffset = 0
		}
	}
	sf := from.Path[len(from.Path)-1]
	f.valueOffset += sf.Offset
	f.value = c.part(sf.Type)

	target := sf.Type
	if target.Kind() == reflect.Pointer && target.Name() == "" {
		target = target.Elem()
	}
	scalar := scalarDecoder(target) != nil
	f.quoted = from.Quoted && (scalar || fields.OnV2)
	switch {
	case f.quoted && scalar && methodsOf(target) == (methodSet{}) && target != numberType:
		f.plan = &plan{decode: decodeQuoted, field: f}
	case f.quoted:
		f.plan = &plan{decode: delegateField, field: f}
	case len(f.hops) > 0:
		f.plan = &plan{decode: decodeEmbedded, field: f}
	default:
		f.plan, f.offset = f.value, f.valueOffset
	}
}

func decodeStruct(d *decoder, pl *plan, p addr, i int) int {
	s := d.text
	if scan.At(s, i) != '{' {
		return scan.Null(s, i)
	}
	if !d.enter() {
		return scan.Bad
	}
	last := &pl.members.start
	i, c := scan.Next(s, i+1)
	if c == '}' {
		d.depth--
		return i + 1
	}
	for s = d.text; ; {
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
		i = f.plan.decode(d, f.plan, p.plus(f.offset), i)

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
	f := last.successorAt(d.text, start)
	if f != nil {
		i = scan.Colon(d.text, start+len(f.label)-1)
	} else {
		var key string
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
	case !pl.members.complete:
		return nil, d.delegateMember(pl, p, nil, d.text[start:i], i)
	case d.DisallowUnknownFields:
		return nil, scan.Bad
	}
	return nil, scan.Skip(d.text, i, d.depth)
}

// A hop is an embedded pointer on the way to a field.
type hop struct {
	offset   uintptr
	to       *plan
	settable bool
}

// locate returns the address of f in the struct at p, and makes the embedded
// structs on the way. It returns nil if one of those cannot be set.
func (d *decoder) locate(f *field, p addr) addr {
	for _, h := range f.hops {
		target := as[addr](p.plus(h.offset))
		if target.isNil() {
			if !h.settable {
				return addr{}
			}
			*target = d.alloc(h.to, 1)
		}
		p = *target
	}
	return p.plus(f.valueOffset)
}

// decodeEmbedded decodes a field that lies behind an embedded pointer.
func decodeEmbedded(d *decoder, pl *plan, p addr, i int) int {
	f := pl.field
	if p = d.locate(f, p); p.isNil() {
		return scan.Bad
	}
	return f.value.decode(d, f.value, p, i)
}

// decodeQuoted decodes a scalar field, or a pointer to one, that has the option
// "string". It takes null, and the forms that json.Marshal writes if they need
// no more escapes. Releases of Go disagree about the rest, so that is delegated.
func decodeQuoted(d *decoder, pl *plan, p addr, i int) int {
	s, f := d.text, pl.field
	if scan.At(s, i) == 'n' {
		return decodeEmbedded(d, pl, p, i)
	}
	if scan.At(s, i) != '"' {
		return scan.Bad
	}
	scalar := f.value
	if scalar.elem != nil {
		scalar = scalar.elem
	}
	if scalar.typ.Kind() != reflect.String {
		if c := scan.At(s, i+1); c == '-' || c-'0' <= 9 || c == 't' || c == 'f' {
			if end := scan.Skip(s, i+1, d.depth); scan.At(s, end) == '"' && decodeEmbedded(d, pl, p, i+1) == end {
				return end + 1
			}
		}
	} else if scan.At(s, i+1) == '\\' && scan.At(s, i+2) == '"' {
		if end, _ := scan.Literal(s, i+3); len(s)-end >= 3 && s[end:end+3] == `\""` {
			if p = d.locate(f, p); p.isNil() {
				return scan.Bad
			}
			if scalar != f.value {
				target := as[addr](p)
				if target.isNil() {
					*target = d.alloc(scalar, 1)
				}
				p = *target
			}
			*as[string](p) = d.keep(s[i+3 : end])
			return end + 3
		}
	}
	return delegateField(d, pl, p, i)
}
