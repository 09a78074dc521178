// Command openstructs lists the public structs of the module in the current folder
// that a user can write without field names, each with its fields in order. A line
// that changes between two releases breaks such a user, and apidiff allows that.
package main

import (
	"fmt"
	"go/types"
	"log"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	all, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil {
		log.Fatal(err)
	}
	if packages.PrintErrors(all) > 0 {
		log.Fatal("the module does not compile")
	}
	for _, p := range all {
		if p.Name == "main" || slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			if t, ok := p.Types.Scope().Lookup(name).(*types.TypeName); ok && t.Exported() {
				if fields, open := fieldNames(t.Type()); open {
					fmt.Println(p.PkgPath+"."+name, fields)
				}
			}
		}
	}
}

// fieldNames returns the fields of t, if it is a struct and all are exported.
func fieldNames(t types.Type) (names []string, open bool) {
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil, false
	}
	for f := range s.Fields() {
		if !f.Exported() {
			return nil, false
		}
		names = append(names, f.Name())
	}
	return names, true
}
