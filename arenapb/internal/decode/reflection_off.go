//go:build !protoreflect

package decode

const byReflection = false
