package routes

import (
	"fmt"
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
func TestChecksBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const requests, request, check = 10_000, 200 * time.Microsecond, 3 * time.Millisecond
		run := func(name func(int) string) (checks int) {
			var table Table
			for i := range requests {
				time.Sleep(request)
				if table.CheckIfDue(name(i), func() { time.Sleep(check) }) {
					checks++
				}
			}
			return checks
		}
		if got := run(func(int) string { return "one" }); got != firstChecks+9 {
			t.Errorf("%d checks of one route", got)
		}
		if got := time.Duration(run(func(i int) string { return fmt.Sprint(i) })); got*check > requests*request || got < 100 {
			t.Errorf("%d checks of as many routes as requests", got)
		}
	})
}
