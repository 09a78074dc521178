package arenajson

import "github.com/quarry/quarry/arena"

// .ci/jsontests builds this file into the package, so it must stand alone.

// A route says who decoded a document.
type route string

const (
	direct    route = "direct"
	delegated route = "delegated"
)

// UnmarshalTraced is Options.Unmarshal, and also reports the route.
func UnmarshalTraced(o Options, a *arena.Arena, data []byte, v any) (route, error) {
	d, err := newDecoder(a, o)
	if err != nil {
		return "", err
	}
	defer d.release()
	if err = d.unmarshal(data, v); d.asks > 0 {
		return delegated, err
	}
	return direct, err
}
