// Package jsonapi runs the decoders of package jsondecode on the types of go-github
// and of Kubernetes. It is a package of its own because those are slow to build, and
// their tables on the heap would add to the GC's work in every other benchmark.
package jsonapi
