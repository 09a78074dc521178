package recipetest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry/arenahttp"
)

// Serve runs h on loopback until t ends. The function that it returns sends JSON to a
// route such as "POST /quote", and gives the status and the body, as in "200 {}".
func Serve(t *testing.T, h http.Handler) (send func(route, body string) string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return func(route, body string) string {
		t.Helper()
		method, path, _ := strings.Cut(route, " ")
		r, err := http.NewRequest(method, server.URL+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		r.Header.Set("Content-Type", "application/json")
		reply, err := server.Client().Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = reply.Body.Close() }()
		text, err := io.ReadAll(reply.Body)
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(fmt.Sprintf("%d %s", reply.StatusCode, text))
	}
}

// CountReuse returns the number of requests whose arena is reused under o. It is up to
// date once their short replies have come, since those are sent after the handler ends.
func CountReuse(o *arenahttp.Options) *atomic.Int64 {
	count := new(atomic.Int64)
	o.OnDone = func(reused bool) {
		if reused {
			count.Add(1)
		}
	}
	return count
}

func cart(n int) string {
	return fmt.Sprintf(`{"items":[{"sku":"A%d","cents":%[1]d},{"sku":"B","cents":1}]}`, n)
}

// Carts tests a recipe for a JSON framework. keeper is how reports name its route that stores a cart.
func Carts(t *testing.T, newHandler func(arenahttp.Options) http.Handler, options func() arenahttp.Options, keeper string) {
	const rounds = 20
	shop := func(t *testing.T, o arenahttp.Options) {
		send := Serve(t, newHandler(o))
		for n := range rounds {
			send(fmt.Sprint("PUT /carts/", n), cart(n))
			if got, want := send("POST /quote", cart(100+n)), fmt.Sprintf(`200 {"cents":%d}`, 101+n); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
		for n := range rounds {
			if got := send(fmt.Sprint("GET /carts/", n), ""); got != "200 "+cart(n) {
				t.Errorf("got %s, want %s", got, cart(n))
			}
		}
	}
	t.Run("only the quotes are reused", func(t *testing.T) {
		o := options()
		reused := CountReuse(&o)
		if shop(t, o); reused.Load() != rounds {
			t.Errorf("%d arenas were reused, want %d", reused.Load(), rounds)
		}
	})
	t.Run("watching tells the routes apart", func(t *testing.T) {
		o := options()
		watch := NewWatch(o.Pool)
		shop(t, o)
		watch.WantClean(t, "POST /quote", rounds)
		watch.WantKept(t, keeper, "Cart.Items")
	})
	t.Run("selecting the wrong route is reported", func(t *testing.T) {
		o := options()
		o.Reuse = func(*http.Request) bool { return true }
		watch := NewWatch(o.Pool)
		Serve(t, newHandler(o))("PUT /carts/7", cart(7))
		watch.WantKept(t, keeper, "Cart.Items")
	})
	t.Run("bad carts are refused", func(t *testing.T) {
		o := options()
		send := Serve(t, newHandler(o))
		for body, want := range map[string]string{
			`{"items":[`:  "400",
			`{"items":7}`: "400",
			`{"items":[` + strings.Repeat("{},", 100_000) + "{}]}":   "413", // short, until it is decoded
			strings.Repeat(" ", int(o.Pool.Options.Limit)) + cart(1): "413",
		} {
			for _, route := range []string{"POST /quote", "PUT /carts/1"} {
				if got := send(route, body); !strings.HasPrefix(got, want) {
					t.Errorf("%s, %.20q: got %.200s, want %s", route, body, got, want)
				}
			}
		}
	})
}
