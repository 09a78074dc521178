package arenajson

import (
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// A field is one that a key can name, in a struct or in those that it embeds.
type field struct {
	prefix, mask [2]uint64             // the start of label
	label        string                // the name as it is usually written: "name":
	span         int                   // how many bytes of text a comparison, and a look at the value, need
	next         atomic.Pointer[field] // the guess at the field that follows; never nil
	plan         *plan                 // decodes at offset in the struct
	offset       uintptr
	successor    *field // in members.all, or nil

	fields.Field
	goName      string // such as "Order.Items"
	owner       *plan
	hops        []hop
	value       *plan   // for the field's type
	valueOffset uintptr // from the last hop
}

// A hop is an embedded pointer on the way to a field.
type hop struct {
	offset   uintptr
	to       *plan
	settable bool
}

// compileField fills in f. Most fields are decoded by the plan of their type, at
// an offset. The option "string" and embedded pointers each put a plan before that one.
func compileField(f *field, from fields.Field, owner *plan) {
	f.Field, f.owner = from, owner
	t := owner.typ
	for n, sf := range f.Path {
		typeName, _, _ := strings.Cut(t.Name(), "[") // without the type arguments
		f.goName = strings.TrimPrefix(typeName+"."+sf.Name, ".")
		t = sf.Type
		f.valueOffset += sf.Offset
		if t.Kind() == reflect.Pointer && (n < len(f.Path)-1 || !sf.IsExported()) {
			t = t.Elem()
			f.hops = append(f.hops, hop{f.valueOffset, partPlan(t), sf.IsExported()})
			f.valueOffset = 0
		}
	}
	if f.value = partPlan(t); !f.Path[len(f.Path)-1].IsExported() {
		f.value = planOf(t, anyStruct) // an embedded struct with a name in its tag
	}

	target := t
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		target = t.Elem()
	}
	f.plan, f.offset = f.value, f.valueOffset
	if scalar := scalarDecoder(target) != nil; f.Quoted && (scalar || fields.OnV2) {
		f.plan = &plan{decode: decodeQuoted, field: f, asField: fieldSample(t, ",string")}
		if scalar && methodsOf(target) == (methodSet{}) && target != numberType {
			f.plan.elem = partPlan(target)
		}
	}
	if len(f.hops) > 0 {
		f.plan, f.offset = &plan{decode: decodeEmbedded, field: f, elem: f.plan}, 0
	}
}

// trackField decodes the field f of the struct at p, and tells an arena that tracks
// its values which field they are for.
func (d *decoder) trackField(f *field, p addr, i int) int {
	decodekit.EnterField(d.arena, f.goName)
	defer decodekit.LeaveField(d.arena)
	return f.plan.decode(d, f.plan, p.plus(f.offset), i)
}

// decodeEmbedded decodes a field that lies behind embedded pointers in the struct
// at owner. It makes the structs on the way, and leaves the value to pl.elem.
func decodeEmbedded(d *decoder, pl *plan, owner addr, i int) int {
	f, p := pl.field, owner
	for _, h := range f.hops {
		if p = p.plus(h.offset); !h.settable && as[addr](p).isNil() {
			end := d.skip(i)
			if end < 0 || !d.wants(false) {
				return end
			} else if fields.OnV2 {
				return d.ask(f.owner.pointerTo(owner), i, end, "{"+f.label, d.quotable(d.text[i:end]), "}")
			}
			d.fail(fmt.Errorf("json: cannot set embedded pointer to unexported struct: %v", h.to.typ), false)
			return end
		}
		p = d.follow(h.to, p)
	}
	return pl.elem.decode(d, pl.elem, p.plus(f.valueOffset), i)
}

// decodeQuoted decodes a field that has the option "string". If pl.elem is set, the
// field is a plain scalar of that type, or a pointer to one. Releases of Go disagree
// about all but the forms that json.Marshal writes, so the rest is delegated.
func decodeQuoted(d *decoder, pl *plan, p addr, i int) int {
	value := pl.field.value
	switch c := scan.At(d.text, i); {
	case c == 'n', fields.OnV2 && (c == '[' || c == '{'): // the option means nothing for these
		return value.decode(d, value, p, i)
	case c == '"' && pl.elem != nil:
		if end := d.plainQuoted(pl.elem, value, p, i); end >= 0 {
			return end
		}
	}
	if value.kind == reflect.Pointer && as[addr](p).isNil() {
		d.charge(int64(value.elem.size))
	}
	return delegate(d, pl, p, i)
}

// plainQuoted decodes a scalar in quotes, if that is no error and has no escapes of
// its own. p is the address of the scalar, or of a pointer to it, as value says.
func (d *decoder) plainQuoted(scalar, value *plan, p addr, i int) int {
	s, end := d.text, scan.Bad
	if scalar.kind != reflect.String {
		end = scalar.decode(d, nil, addrTo(&d.trial), i+1)
	} else if scan.At(s, i+1) == '\\' && scan.At(s, i+2) == '"' {
		if last, c := scan.Literal(s, i+3); c == '\\' && scan.At(s, last+1) == '"' {
			end = last + 2
		}
	}
	if scan.At(s, end) != '"' {
		return scan.Bad
	}
	if scalar != value {
		p = d.follow(scalar, p)
	}
	if scalar.kind == reflect.String {
		*as[string](p) = d.keep(s[i+3 : end-2])
	} else {
		scalar.decode(d, scalar, p, i+1)
	}
	return end + 1
}
