package arenajson_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

func Example() {
	type Order struct {
		Customer string `json:"customer"`
		Lines    []struct {
			Quantity int `json:"quantity"`
		} `json:"lines"`
	}
	a := arena.NewArena()
	for _, body := range []string{
		`{"customer": "Ada", "lines": [{"quantity": 2}, {"quantity": 1}]}`,
		`{"customer": "Alan", "lines": [{"quantity": 5}]}`,
	} {
		var order Order // a new destination for each document
		if err := arenajson.Unmarshal(a, []byte(body), &order); err != nil {
			fmt.Println(err)
		}
		fmt.Println(order.Customer, order.Lines)
		a.Reset() // releases order.Lines; order.Customer is an ordinary string
	}
	// Output:
	// Ada [{2} {1}]
	// Alan [{5}]
}

func ExampleDecoder() {
	lines := strings.NewReader(`{"host": "db1", "load": [0.5, 0.75]}
{"host": "db2", "load": [2]}
`)
	a := arena.NewArena()
	dec := arenajson.NewDecoder(a, lines)
	for {
		var sample struct {
			Host string
			Load []float64
		}
		if err := dec.Decode(&sample); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(sample.Host, sample.Load)
		a.Reset() // the next line reuses this one's memory
	}
	// Output:
	// db1 [0.5 0.75]
	// db2 [2]
}

func ExampleDecoder_Token() {
	a := arena.NewArena()
	dec := arenajson.NewDecoder(a, strings.NewReader(`[[1, 2], [3], []]`))
	if _, err := dec.Token(); err != nil { // the opening bracket
		log.Fatal(err)
	}
	for dec.More() {
		var row []int
		if err := dec.Decode(&row); err != nil {
			log.Fatal(err)
		}
		fmt.Println(row)
		a.Reset()
	}
	if _, err := dec.Token(); err != nil { // the closing one, which a cut stream lacks
		log.Fatal(err)
	}
	// Output:
	// [1 2]
	// [3]
	// []
}

func ExampleDecoder_limit() {
	type Page struct{ Text [1024]byte }
	// A short body can ask for a lot of memory: these 30 kB for 10 MB.
	body := strings.NewReader("[" + strings.Repeat("{},", 10_000) + "{}]")

	a := arena.NewArenaWith(arena.Options{Limit: 1 << 20})
	var pages []Page
	err := arenajson.NewDecoder(a, body).Decode(&pages)
	fmt.Println(errors.Is(err, quarry.ErrLimit), len(pages))
	// Output: true 0
}

func ExampleOptions() {
	options := arenajson.Options{UseNumber: true, DisallowUnknownFields: true}
	var event struct{ ID any }
	err := options.Unmarshal(arena.NewArena(), []byte(`{"id": 9007199254740993, "colour": "red"}`), &event)
	fmt.Println(event.ID, err)
	// Output: 9007199254740993 json: unknown field "colour"
}

func Example_keepingValues() {
	a := arena.NewArena()
	var scores map[string][]int
	if err := arenajson.Unmarshal(a, []byte(`{"Ada": [3, 4]}`), &scores); err != nil {
		fmt.Println(err)
	}
	kept := arena.Detach(a, scores) // the map is on the heap already, but its slices are not
	a.Reset()
	fmt.Println(kept)
	// Output: map[Ada:[3 4]]
}
