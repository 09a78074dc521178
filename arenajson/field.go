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
// an offset. The others get a plan that stands for the field, and is given the
// address of the whole struct.
func (c compiler) compileField(f *field, from fields.Field, owner *plan) {
	f.Field, f.owner = from, owner
	t := owner.typ
	for n, sf := range f.Path {
		typeName, _, _ := strings.Cut(t.Name(), "[") // without the type arguments
		f.goName = strings.TrimPrefix(typeName+"."+sf.Name, ".")
		t = sf.Type
		f.valueOffset += sf.Offset
		if t.Kind() == reflect.Pointer && (n < len(f.Path)-1 || !sf.IsExported()) {
			t = t.Elem()
			f.hops = append(f.hops, hop{f.valueOffset, c.part(t), sf.IsExported()})
			f.valueOffset = 0
		}
	}
	if f.value = c.part(t); !f.Path[len(f.Path)-1].IsExported() {
		f.value = c.plan(t, anyStruct) // an embedded struct with a name in its tag
	}

	target := t
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		target = t.Elem()
	}
	scalar := scalarDecoder(target) != nil
	switch {
	case f.Quoted && (scalar || fields.OnV2):
		f.plan = &plan{decode: decodeQuoted, field: f, asField: fieldSample(t, ",string")}
		if scalar && methodsOf(target) == (methodSet{}) && target != numberType {
			f.plan.elem = c.part(target)
		}
	case len(f.hops) > 0:
		f.plan = &plan{decode: decodeEmbedded, field: f}
	default:
		f.plan, f.offset = f.value, f.valueOffset
	}
}

// trackField decodes the field f of the struct at p, and tells an arena that tracks
// its values which field they are for.
func (d *decoder) trackField(f *field, p addr, i int) int {
	decodekit.EnterField(d.arena, f.goName)
	defer decodekit.LeaveField(d.arena)
	return f.plan.decode(d, f.plan, p.plus(f.offset), i)
}

// locate returns the address of f in the struct at p, and makes the embedded
// structs on the way. If it cannot, it deals with the value at i, and returns nil
// and the index after that.
func (d *decoder) locate(f *field, owner addr, i int) (p addr, next int) {
	p = owner
	for _, h := range f.hops {
		if p = p.plus(h.offset); !h.settable && as[addr](p).isNil() {
			end := scan.Skip(d.text, i, d.depth)
			if end < 0 || !d.wants(false) {
				return addr{}, end
			} else if fields.OnV2 {
				return addr{}, d.ask(f.owner.pointerTo(owner), i, end, "{"+f.label, d.quotable(d.text[i:end]), "}")
			}
			d.fail(fmt.Errorf("json: cannot set embedded pointer to unexported struct: %v", h.to.typ), false)
			return addr{}, end
		}
		if p = d.follow(h.to, p); p.isNil() {
			return addr{}, scan.Bad
		}
	}
	return p.plus(f.valueOffset), i
}

// decodeEmbedded decodes a field that lies behind an embedded pointer.
func decodeEmbedded(d *decoder, pl *plan, p addr, i int) int {
	f := pl.field
	if p, i = d.locate(f, p, i); p.isNil() {
		return i
	}
	return f.value.decode(d, f.value, p, i)
}

// decodeQuoted decodes a field that has the option "string". If pl.elem is set, the
// field is a plain scalar of that type, or a pointer to one. Releases of Go disagree
// about all but the forms that json.Marshal writes, so the rest is delegated.
func decodeQuoted(d *decoder, pl *plan, p addr, i int) int {
	value := pl.field.value
	if p, i = d.locate(pl.field, p, i); p.isNil() {
		return i
	}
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
	return delegateField(d, pl, p, i)
}

// plainQuoted decodes a scalar in quotes, if that is no error and has no escapes of
// its own. p is the address of the scalar, or of a pointer to it, as value says.
func (d *decoder) plainQuoted(scalar, value *plan, p addr, i int) int {
	s, end := d.text, scan.Bad
	if scalar.kind != reflect.String {
		end = endOfScalar(scalar, s, i+1)
	} else if scan.At(s, i+1) == '\\' && scan.At(s, i+2) == '"' {
		if last, c := scan.Literal(s, i+3); c == '\\' && scan.At(s, last+1) == '"' {
			end = last + 2
		}
	}
	if scan.At(s, end) != '"' {
		return scan.Bad
	}
	if scalar != value {
		if p = d.follow(scalar, p); p.isNil() {
			return scan.Bad
		}
	}
	if scalar.kind == reflect.String {
		*as[string](p) = d.keep(s[i+3 : end-2])
	} else {
		scalar.decode(d, scalar, p, i+1)
	}
	return end + 1
}

// endOfScalar returns the index after the boolean or number at s[i], if pl's type can hold it.
func endOfScalar(pl *plan, s string, i int) (end int) {
	switch unused := 64 - 8*pl.size; {
	case pl.kind == reflect.Bool:
		_, end = scan.Bool(s, i)
	case pl.kind == reflect.Float32:
		_, end = scan.Float32(s, i)
	case pl.kind == reflect.Float64:
		_, end = scan.Float(s, i)
	case pl.kind <= reflect.Int64:
		var v int64
		if v, end = scan.Int(s, i); v<<unused>>unused != v {
			return scan.Bad
		}
	default:
		var v uint64
		if v, end = scan.Uint(s, i); v<<unused>>unused != v {
			return scan.Bad
		}
	}
	return end
}
