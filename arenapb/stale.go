package arenapb

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
)

// checkLive returns an error if decoding into m could write to memory that a
// checked arena has released. Without merge only m's own struct is written.
func checkLive(a *arena.Arena, m proto.Message, merge bool) error {
	v := reflect.ValueOf(m)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return nil
	}
	var err error
	if merge {
		err = walk(a, v)
	} else {
		err = probe(a, v, 1)
	}
	if err != nil {
		return fmt.Errorf("arenapb: the destination %T was released with its arena; decode into a new or zeroed one: %w", m, err)
	}
	return nil
}

// walk probes all that v leads to, each pointer before it is followed.
func walk(a *arena.Arena, v reflect.Value) (err error) {
	switch v.Kind() {
	case reflect.Interface:
		return walk(a, v.Elem())
	case reflect.Pointer:
		if !v.IsNil() {
			if err = probe(a, v, 1); err == nil {
				err = walk(a, v.Elem())
			}
		}
	case reflect.Slice:
		if v.Cap() > 0 {
			err = probe(a, v, v.Cap())
		}
		if k := v.Type().Elem().Kind(); k == reflect.Pointer || k == reflect.Slice {
			for i := 0; err == nil && i < v.Len(); i++ {
				err = walk(a, v.Index(i))
			}
		}
	case reflect.Map:
		for it := v.MapRange(); err == nil && it.Next(); {
			err = walk(a, it.Value())
		}
	case reflect.Struct:
		for i := 0; err == nil && i < v.NumField(); i++ {
			f := v.Type().Field(i)
			if f.Tag.Get("protobuf") != "" || f.Tag.Get("protobuf_oneof") != "" || f.Name == "unknownFields" {
				err = walk(a, v.Field(i))
			}
		}
	}
	return err
}

// probe returns an error if the n values that the pointer or slice v refers to
// were released. A checked arena panics when it is asked to resize those.
func probe(a *arena.Arena, v reflect.Value, n int) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case error:
			err = r
		default:
			panic(r)
		}
	}()
	a.ReallocType(arena.TypeOf(v.Type().Elem()), v.UnsafePointer(), n, n)
	return nil
}
