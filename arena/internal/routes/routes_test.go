package routes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

func TestMadeUpNamesPushOutOnlyOneAnother(t *testing.T) {
	var table Table
	const junk = 20 * maxRoutes
	table.Count("keeps", true)
	for range 3 {
		table.Count("clean", false)
	}
	news := 0
	for i := range junk {
		name := Name(fmt.Sprint(i, strings.Repeat("é", maxName)))
		if table.Count(name, false); len(name) > maxName || !utf8.ValidString(name) {
			t.Fatalf("the name is %q", name)
		}
		if table.IsNews(name, "field") {
			news++
		}
	}
	all, total := table.All(), int64(0)
	for _, s := range all {
		total += s.Watched
	}
	if len(all) > maxRoutes+1 || news > maxRoutes+1 || total != junk+4 || all["keeps"] != (Stats{1, 1}) || all["clean"] != (Stats{3, 0}) {
		t.Errorf("%d routes, %d news and %d requests, with %v and %v", len(all), news, total, all["keeps"], all["clean"])
	}
	if !table.IsNews("late", "another field") {
		t.Error("a full table hides a new field")
	}
}

func TestATableFullOfKeepersCountsTheRestAsOther(t *testing.T) {
	var table Table
	for i := range maxRoutes + 5 {
		table.Count(fmt.Sprint(i), true)
	}
	if got := table.All()[Other]; got != (Stats{5, 5}) {
		t.Errorf("got %v", got)
	}
}

// The clock is synctest's, so nothing here depends on the machine's speed.
func TestSearchesBackOff(t *testing.T) {
	const requests, request, search = 10_000, 150 * time.Microsecond, 2 * time.Millisecond
	for _, routes := range []int{1, 50, requests} {
		synctest.Test(t, func(t *testing.T) {
			var table Table
			searched := func(name string, kinds ...string) bool {
				time.Sleep(request)
				return table.SearchIfDue(name, table.IsNovel(name, slices.Values(kinds)), func() { time.Sleep(search) })
			}
			start := time.Now()
			for i := range requests {
				if !searched(fmt.Sprint(i%routes), "field") && i < 50 {
					t.Errorf("%d routes: request %d was not searched", routes, i)
				}
			}
			if took := time.Since(start); took > requests*request*7/4 {
				t.Errorf("%d routes took %v", routes, took)
			}
			for searched("0", "field") { // until the time is used up
			}
			if routes < maxNovel && !searched("0", "field", "another") {
				t.Errorf("%d routes: a request with a new field was not searched", routes)
			}
		})
	}
}
