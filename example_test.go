package quarry_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/tlsf"
)

func ExampleNew() {
	heap, err := tlsf.Over(make([]byte, 4096))
	if err != nil {
		log.Fatal(err)
	}
	type Point struct{ X, Y float64 }
	p, err := quarry.New[Point](heap)
	if err != nil {
		log.Fatal(err)
	}
	defer quarry.Free(heap, p)
	p.X = 3
	fmt.Println(*p)

	type Place struct {
		At   Point
		Name string
	}
	_, err = quarry.New[Place](heap)
	fmt.Println(err)
	// Output:
	// {3 0}
	// quarry: type holds a Go pointer: quarry_test.Place.Name has type string
}

func ExampleMakeSlice() {
	heap, err := tlsf.Over(make([]byte, 4096))
	if err != nil {
		log.Fatal(err)
	}
	squares, err := quarry.MakeSlice[int32](heap, 0, 4)
	if err != nil {
		log.Fatal(err)
	}
	defer quarry.FreeSlice(heap, squares)
	for i := range int32(cap(squares)) {
		squares = append(squares, i*i)
	}
	fmt.Println(squares)
	// Output: [0 1 4 9]
}

func ExampleRef() {
	heap, err := tlsf.Over(make([]byte, 4096))
	if err != nil {
		log.Fatal(err)
	}
	type Node struct {
		Value int
		Next  quarry.Ref[Node]
	}
	var list quarry.Ref[Node]
	for i := range 3 {
		r, err := quarry.NewRef[Node](heap)
		if err != nil {
			log.Fatal(err)
		}
		*r.Get() = Node{Value: i, Next: list}
		list = r
	}
	for list.Get() != nil {
		first := list
		fmt.Println(first.Get().Value)
		list = first.Get().Next
		quarry.FreeRef(heap, first)
	}
	// Output:
	// 2
	// 1
	// 0
}

func ExampleBudget() {
	heap, err := tlsf.Over(make([]byte, 1<<20))
	if err != nil {
		log.Fatal(err)
	}
	tenant := quarry.Budget(heap, 2500)
	for range 3 {
		_, err := tenant.Alloc(1000, 0)
		fmt.Println(tenant.Stats().InUse, errors.Is(err, quarry.ErrLimit))
	}
	// Output:
	// 1000 false
	// 2000 false
	// 2000 true
}
