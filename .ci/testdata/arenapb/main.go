// This program uses arenapb from another module.
package main

import (
	"fmt"
	"log"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

func main() {
	b, err := proto.Marshal(&apipb.Api{Methods: []*apipb.Method{{Name: "arenapb"}}})
	if err != nil {
		log.Fatal(err)
	}
	a, api := arena.NewArena(), new(apipb.Api)
	if err := arenapb.Unmarshal(a, b, api); err != nil {
		log.Fatal(err)
	}
	fmt.Println(api.Methods[0].Name, "in an arena:", a.Stats().Used > 0)
}
