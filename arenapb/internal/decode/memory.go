package decode

import (
	"reflect"
	"unsafe"

	"google.golang.org/protobuf/proto"
)

// A list is the representation of any slice.
type list struct {
	data     unsafe.Pointer
	len, cap int
}

// at returns the address of element i, which is below l.cap.
func (l *list) at(i int, size uintptr) unsafe.Pointer { return unsafe.Add(l.data, uintptr(i)*size) }

// An iface is the representation of an interface.
type iface struct{ itab, data unsafe.Pointer }

// itabOf returns the first word of an interface of type oneof that holds a *wrapper.
func itabOf(oneof, wrapper reflect.Type) unsafe.Pointer {
	v := reflect.New(oneof)
	v.Elem().Set(reflect.New(wrapper))
	return (*iface)(v.UnsafePointer()).itab
}

// view returns b as a string, which takes one register less.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesAt returns the bytes of the input from index i, which the caller has
// checked that it has. They may reach past s, the part that is being decoded.
func bytesAt[T [4]byte | [8]byte | window](s string, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))
}

// messageAt returns the struct at p as a message.
func (t *table) messageAt(p unsafe.Pointer) proto.Message {
	return reflect.NewAt(t.typ, p).Interface().(proto.Message)
}
