// This program prints the heap allocations of each closure of package lib.
package main

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/testdata/closure/lib"
)

func main() {
	a := arena.NewArena()
	for _, f := range []func(string){lib.Values(a), lib.NotInlined(a), lib.Named(a)} {
		fmt.Println(testing.AllocsPerRun(100, func() {
			f("x")
			a.Reset()
		}))
	}
}
