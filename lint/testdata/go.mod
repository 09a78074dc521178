// The programs that the tests analyze. go.work builds them against the checkout,
// so the analyzer's own module need not require Quarry.
module example.com/app

go 1.26.0
