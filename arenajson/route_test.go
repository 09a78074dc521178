package arenajson

import "github.com/quarry/quarry/arena"

// .ci/jsontests builds this file into the package, so it must stand alone.

// A route says who decoded a document.
type route string

const (
	direct    route = "direct"
	delegated route = "delegated"
	replayed  route = "replayed"
)

// UnmarshalTraced is Options.Unmarshal, and also reports the route.
func UnmarshalTraced(o Options, a *arena.Arena, data []byte, v any) (route, error) {
	d, err := newDecoder(a, o)
	if err != nil {
		return "", err
	}
	defer d.release()
	switch err = d.unmarshal(data, v); {
	case d.replayed:
		return replayed, err
	case d.delegated:
		return delegated, err
	}
	return direct, err
}
