package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry/arena"
)

// start returns a function that sends a request to a new server: a GET, if it has no body.
func start(t *testing.T, checkOneIn int) func(path, body string) (int, string) {
	server := httptest.NewServer(newHandler(checkOneIn))
	t.Cleanup(server.Close)
	return func(path, body string) (int, string) {
		method := http.MethodPost
		if body == "" {
			method = http.MethodGet
		}
		r, err := http.NewRequest(method, server.URL+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		reply, err := server.Client().Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = reply.Body.Close() }()
		text, err := io.ReadAll(reply.Body)
		if err != nil {
			t.Fatal(err)
		}
		return reply.StatusCode, strings.TrimSpace(string(text))
	}
}

func orderOf(n int) string {
	return fmt.Sprintf(`{"id":"A%d","items":[{"quantity":2,"cents":%[1]d}]}`, n)
}

func TestKeptOrdersSurviveTheSelectedRoute(t *testing.T) {
	send := start(t, 1000)
	var orders []string
	for n := range maxOrders + 5 {
		orders = append(orders, orderOf(n))
		send("/orders", orderOf(n))
		if _, got := send("/quote", "\uFEFF"+orderOf(999)+"\r\n"); got != `{"order":"A999","units":2,"cents":1998}` {
			t.Fatalf("the quote is %s", got)
		}
	}
	if _, got := send("/orders", ""); got != "["+strings.Join(orders[5:], ",")+"]" {
		t.Errorf("the orders are %s", got)
	}
}

func TestBadOrdersAreRefused(t *testing.T) {
	send := start(t, 0)
	for body, want := range map[string]string{
		`{"items": [`:                                      "400 reading the order: unexpected EOF",
		`{"items": [{"quantity": -1}]}`:                    "400 reading the order: json: cannot unmarshal number -1",
		`{"items": [{}]}`:                                  `400 an order needs "items", each with a "quantity"`,
		orderOf(1) + orderOf(2):                            "400 the body goes on after the order",
		orderOf(1) + strings.Repeat(" ", limit):            "413 the order is too large",
		`{"items":[` + strings.Repeat("{},", 2e5) + "{}]}": "413 the order is too large",
	} {
		for _, path := range []string{"/orders", "/quote"} {
			if status, text := send(path, body); !strings.HasPrefix(fmt.Sprint(status, " ", text), want) {
				t.Errorf("%s, %.40q: got %d %s, want %s", path, body, status, text, want)
			}
		}
	}
}

func TestTheWatchTellsTheRoutesApart(t *testing.T) {
	send := start(t, 1)
	send("/orders", orderOf(1))
	send("/quote", orderOf(1))
	var routes map[string]arena.RouteStats
	for start := time.Now(); routes["POST /orders"].Watched == 0 || routes["POST /quote"].Watched == 0; runtime.GC() {
		_, text := send("/watch", "")
		if err := json.Unmarshal([]byte(text), &routes); err != nil || time.Since(start) > time.Minute {
			t.Fatalf("got %s, %v", text, err)
		}
	}
	if routes["POST /orders"].Kept != 1 || routes["POST /quote"].Kept != 0 {
		t.Errorf("got %v", routes)
	}
}
