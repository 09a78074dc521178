// Run runs each planted bug, unchecked and checked, and prints the complaints as JSON.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"

	"example.com/app/planted"
	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenajson"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/offheap"
)

type outcome struct{ Name, Normal, Checked string }

func main() {
	var outcomes []outcome
	for _, bug := range planted.Bugs {
		o := outcome{Name: funcName(bug)}
		if o.Name != funcName(planted.TwoGoroutines) { // unchecked, it could corrupt this program
			o.Normal = runBug(bug, false)
		}
		o.Checked = runBug(bug, true)
		outcomes = append(outcomes, o)
	}
	if err := json.NewEncoder(os.Stdout).Encode(outcomes); err != nil {
		log.Fatal(err)
	}
}

func funcName(f any) string {
	return path.Ext(runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name())[1:]
}

// runBug returns the first complaint about bug: a panic, an error or a report.
func runBug(bug any, check bool) (message string) {
	planted.Hold.Lock()
	defer planted.Hold.Unlock()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		planted.Kept = nil
		switch v := recover().(type) {
		case nil:
		case runtime.Error:
			message = "faults"
		default:
			message = fmt.Sprint(v)
		}
	}()

	options := arena.Options{Checked: check}
	switch bug := bug.(type) {
	case func(bool):
		bug(check)
	case func(*arena.Pool):
		bug(&arena.Pool{Options: options})
	case func(*arena.Pool) string:
		if bug(&arena.Pool{Options: options}) == "body" {
			log.Fatal("a released string is intact")
		}
	case func(*arena.Arena):
		a := arena.NewArenaWith(options)
		bug(a)
		if escapes := a.Escapes(); len(escapes) > 0 {
			return "Escapes: " + escapes[0].String()
		}
	case func(*arena.Arena, *planted.Order):
		return runAsRoute(bug, options)
	case func(quarry.Allocator):
		return runOnHeap(func(h quarry.Allocator) error { bug(h); return nil }, check)
	case func(quarry.Allocator) error:
		return runOnHeap(bug, check)
	default:
		log.Fatalf("cannot run a %T", bug)
	}
	return ""
}

// runAsRoute runs bug as the handler of two selected requests.
func runAsRoute(bug func(*arena.Arena, *planted.Order), options arena.Options) (message string) {
	pool := &arena.Pool{Options: options, OnEscape: func(e arena.Escape) { message = cmp.Or(message, e.String()) }}
	h := arenahttp.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		a, order := arena.FromContext(r.Context()), new(planted.Order)
		if err := arenajson.NewDecoder(a, r.Body).Decode(order); err != nil {
			log.Fatal(err)
		}
		bug(a, order)
	}), arenahttp.Options{Pool: pool, Reuse: func(*http.Request) bool { return true }})
	for range 2 {
		h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/orders", strings.NewReader(`{"items": [{"sizes": [1]}]}`)))
	}
	return message
}

func runOnHeap(bug func(quarry.Allocator) error, check bool) string {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if !check {
		err = errors.Join(bug(heap), heap.Close())
	} else {
		h := checked.Wrap(heap, checked.Options{})
		err = errors.Join(bug(h), h.Verify())
		if leaks := h.Leaks(); err == nil && len(leaks) > 0 {
			return fmt.Sprint("Leaks: ", leaks[0])
		}
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
