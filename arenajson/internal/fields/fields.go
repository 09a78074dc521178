// Package fields works out which struct field encoding/json fills for each key.
package fields

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// OnV2 reports whether encoding/json runs on encoding/json/v2, as it does from
// Go 1.27 on. RawMessage is then an alias of a type from another package.
var OnV2 = reflect.TypeFor[json.RawMessage]().PkgPath() != "encoding/json"

// A Field is a field of a struct, or of a struct that is embedded in it.
type Field struct {
	Name   string                // the key that it matches exactly
	Path   []reflect.StructField // the embedded structs that lead to it, then itself
	Quoted bool                  // it has the option "string"
	Strict bool                  // no other case of its name matches
	tagged bool                  // its name comes from its tag
}

// Others says what becomes of the keys that match no [Field] of a struct.
type Others uint8

// Only v2 has structs whose other keys are not Unknown.
const (
	Unknown  Others = iota // they have no field
	Gathered               // they may go to a map or RawMessage with the option "embed"
	Unclear                // the struct has a field that is not modelled, so only encoding/json can tell
)

// Of returns the fields of the struct type t, in the order of their declaration.
// A key goes to the field of that name, or else to the first that is not Strict
// and whose name is equal under case folding.
func Of(t reflect.Type) (list []Field, others Others) {
	all, unclear, others := collect(t)
	// Among fields of one name the shallowest wins, then a tagged one. A tie hides them all.
	rank := func(f Field) int {
		if f.tagged {
			return 2 * len(f.Path)
		}
		return 2*len(f.Path) + 1
	}
	slices.SortFunc(all, func(x, y Field) int { return cmp.Or(cmp.Compare(x.Name, y.Name), rank(x)-rank(y)) })
	for i, f := range all {
		beaten := i > 0 && all[i-1].Name == f.Name
		tied := i+1 < len(all) && all[i+1].Name == f.Name && rank(all[i+1]) == rank(f)
		if !beaten && !tied && !slices.ContainsFunc(unclear, f.mayLoseTo) {
			f.Strict = f.Strict || others == Unclear // an unclear field may match first
			list = append(list, f)
		}
	}
	slices.SortFunc(list, func(x, y Field) int {
		return slices.CompareFunc(x.Path, y.Path, func(a, b reflect.StructField) int { return a.Index[0] - b.Index[0] })
	})
	if OnV2 { // which gives a folded key to the shallowest field, not to the first
		slices.SortStableFunc(list, func(x, y Field) int { return len(x.Path) - len(y.Path) })
	}
	return list, others
}

// mayLoseTo reports whether f could be hidden by the field at the end of path,
// whose name is not known, or by one that is embedded there.
func (f Field) mayLoseTo(path []reflect.StructField) bool {
	if len(f.Path) != len(path) {
		return len(f.Path) > len(path)
	}
	other := path[len(path)-1]
	tag := other.Tag.Get("json")
	name, _, _ := strings.Cut(tag, ",")
	return f.Name == other.Name || strings.Contains(name, f.Name)
}

// collect lists every candidate field, one level of embedding after another,
// and apart from them the paths of the fields whose meaning is unclear.
func collect(root reflect.Type) (all []Field, unclear [][]reflect.StructField, others Others) {
	type embedded struct {
		typ  reflect.Type
		path []reflect.StructField
	}
	seen := map[reflect.Type]bool{}
	for level := []embedded{{typ: root}}; len(level) > 0; {
		var next []embedded
		for _, e := range level {
			// The fields of a struct that is met again tie with the first copies,
			// or lose to them. What it embeds is listed only once.
			again := seen[e.typ]
			seen[e.typ] = true
			for sf := range e.typ.Fields() {
				target := sf.Type
				if target.Kind() == reflect.Pointer && target.Name() == "" {
					target = target.Elem()
				}
				embedsStruct := sf.Anonymous && target.Kind() == reflect.Struct
				text := sf.Tag.Get("json")
				if text == "-" || !sf.IsExported() && !embedsStruct {
					continue
				}
				path := append(slices.Clip(e.path), sf)
				switch tag := parseTag(text, embedsStruct); {
				case tag.embed && tag.name == "" && !tag.unclear && gathers(target):
					others = max(others, Gathered)
				case tag.unclear || tag.embed || OnV2 && tag.name != "" && !sf.IsExported():
					unclear, others = append(unclear, path), Unclear
				case tag.name != "" || !embedsStruct:
					all = append(all, Field{cmp.Or(tag.name, sf.Name), path, tag.quoted, tag.strict, tag.name != ""})
				case !again:
					next = append(next, embedded{target, path})
				}
			}
		}
		level = next
	}
	return all, unclear, others
}

// gathers reports whether a field of type t with the option "embed" is sure to have no name.
func gathers(t reflect.Type) bool {
	return t == reflect.TypeFor[json.RawMessage]() || t.Kind() == reflect.Map && t.Key() == reflect.TypeFor[string]()
}
