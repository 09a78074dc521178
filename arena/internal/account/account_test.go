package account

import (
	"strings"
	"sync"
	"testing"
)

func TestMembersDrawTheWholeLimitAndNoMore(t *testing.T) {
	const limit = 100_000
	top := New(limit)
	members := []Tally{{Account: &top}, {Account: new(Account)}, {Account: new(Account)}}
	for range 2 {
		for _, m := range members[1:] {
			top.Fork(m.Account)
		}
		top.Yield()
		var wg sync.WaitGroup
		for i := range members {
			wg.Go(func() {
				for m := &members[i]; m.Account.Draw(1); m.Used++ {
					m.Account.Use(1)
				}
			})
		}
		wg.Wait()
		if err := Verify(members); err != nil {
			t.Fatal(err)
		}
		total := int64(0)
		for i := range members {
			total, members[i].Used = total+members[i].Used, 0
			members[i].Account.Reset()
		}
		if total != limit {
			t.Errorf("the members used %d of %d", total, limit)
		}
	}
}

func TestVerifyFindsEachBrokenEquation(t *testing.T) {
	for want, damage := range map[string]func(top, fork *Account){
		"":                   func(_, _ *Account) {},
		"but 61 promised":    func(top, _ *Account) { top.Use(1) },
		"of a share":         func(top, fork *Account) { top.share, fork.share = 0, top.share },
		"but 513 in 1":       func(_, fork *Account) { fork.Resize(1) },
		"come to 1001":       func(_, fork *Account) { fork.share++ },
		"members hold 512 o": func(top, _ *Account) { top.family.held.Add(1) },
	} {
		top, fork := New(1000), Account{}
		top.Use(10)
		top.Charge(20)
		window := top.OpenWindow(30)
		top.Fork(&fork)
		top.Yield()
		fork.Hold(512, Bound{Types: 1})
		damage(&top, &fork)
		err := Verify([]Tally{{Account: &top, Used: 10, Windows: int64(window)}, {Account: &fork, Held: 512, Chunks: 1}})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHoldStopsAtTheBound(t *testing.T) {
	for b, most := range map[Bound]int64{
		{Types: 1}:                    4000 + HeldPerType,
		{Types: 2, Exempt: 7}:         4007 + 2*HeldPerType,
		{Types: 3, LimitIsEach: true}: 3 * (4000 + HeldPerType),
	} {
		c := New(1000)
		if c.Hold(most+1, b) || c.Held() != 0 || c.Chunks() != 0 || !c.Hold(most, b) {
			t.Errorf("%+v is not %d", b, most)
		}
	}
}
