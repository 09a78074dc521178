package arenapb_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

// queue returns some messages in wire format.
func queue() (messages [][]byte) {
	for _, name := range []string{"Library", "Shop"} {
		b, err := proto.Marshal(&apipb.Api{Name: name, Methods: []*apipb.Method{{Name: "List"}, {Name: "Get"}}})
		if err != nil {
			log.Fatal(err)
		}
		messages = append(messages, b)
	}
	return messages
}

func Example() {
	a := arena.NewArena()
	for _, b := range queue() {
		var api apipb.Api // any type from protoc-gen-go
		if err := arenapb.Unmarshal(a, b, &api); err != nil {
			log.Fatal(err)
		}
		fmt.Println(api.Name, len(api.Methods))
		a.Reset() // api is dead, and the next message reuses its memory
	}
	// Output:
	// Library 2
	// Shop 2
}

func Example_keep() {
	a := arena.NewArena()
	var api apipb.Api
	if err := arenapb.Unmarshal(a, queue()[0], &api); err != nil {
		log.Fatal(err)
	}
	name := api.Name                                     // strings are stable
	first := proto.Clone(api.Methods[0]).(*apipb.Method) // anything else needs a copy
	a.Reset()
	fmt.Println(name, first.Name)
	// Output: Library List
}

// Strings in the arena die with it, so proto.Clone, which shares strings, is not
// enough to keep a message.
func ExampleOptions_arenaStrings() {
	a := arena.NewArena()
	api := new(apipb.Api)
	if err := (arenapb.Options{ArenaStrings: true}).Unmarshal(a, queue()[1], api); err != nil {
		log.Fatal(err)
	}
	kept := arena.Detach(a, api)
	a.Reset()
	fmt.Println(kept.Name, kept.Methods[1].Name)
	// Output: Shop Get
}

func ExampleOptions() {
	a := arena.NewArenaWith(arena.Options{Limit: 1 << 20})
	o := arenapb.Options{Proto: proto.UnmarshalOptions{DiscardUnknown: true}}
	flood := bytes.Repeat([]byte{0x12, 0}, 1<<19) // half a million empty methods
	err := o.Unmarshal(a, flood, new(apipb.Api))
	fmt.Println(errors.Is(err, quarry.ErrLimit))
	// Output: true
}
