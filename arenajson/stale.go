package arenajson

import (
	"fmt"
	"reflect"

	"github.com/quarry/quarry/arena"
)

// findStale returns an error if the decoder could write, through the pointer
// dst, to memory that a checked arena has released.
func findStale(a *arena.Arena, dst reflect.Value) error {
	type run struct {
		data addr
		typ  reflect.Type
		n    int
	}
	seen := map[run]bool{}
	for todo := []reflect.Value{dst}; len(todo) > 0; {
		v := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		switch v.Kind() {
		case reflect.Interface:
			if v.Elem().Kind() == reflect.Pointer {
				todo = append(todo, v.Elem())
			}
		case reflect.Struct:
			for sf, field := range v.Fields() {
				if (sf.IsExported() || sf.Anonymous) && sf.Tag.Get("json") != "-" {
					todo = append(todo, field)
				}
			}
		case reflect.Array:
			todo = appendElements(todo, v)
		case reflect.Pointer, reflect.Slice:
			r := run{addrOf(v), v.Type().Elem(), 1}
			if v.Kind() == reflect.Slice {
				r.n = v.Cap()
			}
			if r.data.isNil() || r.n == 0 || r.typ.Size() == 0 || seen[r] {
				continue
			}
			seen[r] = true
			if err := checkLive(a, r.typ, r.data, r.n); err != nil {
				return fmt.Errorf("arenajson: the destination holds a %v from before its arena was reset; zero it before decoding into it again: %w", v.Type(), err)
			}
			if v.Kind() == reflect.Pointer {
				todo = append(todo, v.Elem())
			} else {
				todo = appendElements(todo, v.Slice(0, r.n))
			}
		}
	}
	return nil
}

// appendElements appends the elements of list, unless they cannot hold pointers.
func appendElements(todo []reflect.Value, list reflect.Value) []reflect.Value {
	if scalarDecoder(list.Type().Elem()) == nil {
		for i := range list.Len() {
			todo = append(todo, list.Index(i))
		}
	}
	return todo
}

// checkLive returns the error that a checked arena panics with if it is asked
// to resize released memory. Resizing to the same length changes nothing.
func checkLive(a *arena.Arena, t reflect.Type, p addr, n int) (err error) {
	defer func() {
		if v := recover(); v != nil {
			var ok bool
			if err, ok = v.(error); !ok {
				panic(v)
			}
		}
	}()
	resize(a, arena.TypeOf(t), p, n, n)
	return nil
}
