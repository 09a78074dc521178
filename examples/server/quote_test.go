package main

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func postOrder(h http.Handler, body string) (status int, answer string) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/quote", strings.NewReader(body)))
	return w.Code, strings.TrimSuffix(w.Body.String(), "\n")
}

func orderOf(item string, n int) string {
	return `{"items":[` + strings.Repeat(item+",", n-1) + item + "]}"
}

func TestEveryDecoderGivesTheSameQuotes(t *testing.T) {
	const whole = `{"id":"é<1>","placed":"2026-01-02T03:04:05Z","customer":{"name":"Ada"},"labels":{"via":"app"},
		"items":[{"quantity":2,"cents":150,"tags":["a"]},{"quantity":1,"cents":999,"discount":{"percent":10}}]}`
	const wholeQuote = `{"order":"é\u003c1\u003e","units":3,"cents":1200}`
	cases := []struct {
		body   string
		status int
		answer string // or a part of it
	}{
		{whole, 200, wholeQuote},
		{"\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n") + "\r\n", 200, wholeQuote},
		{"", 400, "unexpected end of JSON input"},
		{"{}", 400, `the order has no "items"`},
		{whole + "{}", 400, "after top-level value"},
		{orderOf(`{"quantity":-1}`, 1), 400, "cannot unmarshal number -1"},
		{orderOf(`{"cents":1}`, 1), 400, `item 1 has no "quantity"`},
		{orderOf(`{"quantity":1,"discount":{"percent":101}}`, 1), 400, "item 1 has a discount of over 100 percent"},
		{orderOf(`{"quantity":65535,"cents":4294967295}`, 40), 400, "item 33 takes the price over 9007199254740991 cents"},
		{strings.Repeat(" ", testLimit) + whole, 413, "the order is too large"},
		{orderOf(`{"quantity":1}`, 1), 200, `{"order":"","units":1,"cents":0}`},
	}
	for _, c := range []config{{}, {heap: true}, {heap: true, stdJSON: true}} {
		c.limit = testLimit
		h := newService(c, slog.New(slog.DiscardHandler)).routes()
		for _, want := range cases {
			if status, answer := postOrder(h, want.body); status != want.status || !strings.Contains(answer, want.answer) {
				t.Errorf("%+v, %.40q:\n got %d %s\nwant %d %s", c, want.body, status, answer, want.status, want.answer)
			}
		}
	}
}

func TestShortOrderOfManyItemsIsOverTheLimit(t *testing.T) {
	body := orderOf("{}", testLimit/10)
	for heap, want := range map[bool]int{false: 413, true: 400} {
		if status, answer := postOrder(testService(heap).routes(), body); status != want {
			t.Errorf("heap %v: got %d %s, want %d", heap, status, answer, want)
		}
	}
}

func TestConcurrentOrdersGetTheirOwnQuotes(t *testing.T) {
	s := testService(false)
	h := s.routes()
	var clients sync.WaitGroup
	for client := 1; client <= 8; client++ {
		clients.Go(func() {
			for n := 1; n <= 25; n++ {
				want := fmt.Sprintf(`{"order":"","units":%d,"cents":%d}`, n, n*client)
				if _, got := postOrder(h, orderOf(fmt.Sprintf(`{"quantity":1,"cents":%d}`, client), n)); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		})
	}
	clients.Wait()
	if s.requests.Load() != 200 || s.reused.Load() != 200 {
		t.Errorf("%d requests reused %d arenas, want 200 of each", s.requests.Load(), s.reused.Load())
	}
}
