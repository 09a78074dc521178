package jsontree_test

import (
	"fmt"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/jsontree"
)

func ExampleParse() {
	a := arena.NewArena()
	for _, input := range []string{`{"x": 1.5, "y": 2}`, `{"x": 1.5,}`} {
		if doc, err := jsontree.Parse(a, []byte(input)); err != nil {
			fmt.Println(err)
		} else {
			for member := range doc.Children() {
				fmt.Println(member.Key, member.Number)
			}
		}
		a.Reset() // the tree dies here, and the next one takes its place
	}
	// Output:
	// x 1.5
	// y 2
	// 1:11: expected a key in double quotes, found '}'
}
