//go:build protoreflect

package decode

// With this build tag proto.Unmarshal works by reflection, and treats a few
// inputs differently. The decoder follows it.
const byReflection = true
