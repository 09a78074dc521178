package jsondecode

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

// An order is a typical request body.
type order struct {
	ID       string      `json:"id"`
	Customer int64       `json:"customer_id"`
	Currency string      `json:"currency"`
	Express  bool        `json:"express"`
	ShipTo   *address    `json:"ship_to"`
	Lines    []orderLine `json:"lines"`
}

type orderLine struct {
	SKU      string   `json:"sku"`
	Title    string   `json:"title"`
	Quantity int      `json:"quantity"`
	Price    float64  `json:"price"`
	Tags     []string `json:"tags,omitempty"`
}

type address struct {
	Street  string  `json:"street"`
	Unit    *string `json:"unit,omitempty"`
	City    string  `json:"city"`
	Country string  `json:"country"`
}

// An account is as wide as the types of generated API clients. Each optional
// field is absent from a third of the documents, so the next key is hard to guess.
type account struct {
	ID               string            `json:"id"`
	Object           string            `json:"object"`
	Login            *string           `json:"login,omitempty"`
	DisplayName      *string           `json:"display_name,omitempty"`
	Email            *string           `json:"email,omitempty"`
	EmailVerified    *bool             `json:"email_verified,omitempty"`
	Phone            *string           `json:"phone,omitempty"`
	Description      *string           `json:"description,omitempty"`
	AvatarURL        *string           `json:"avatar_url,omitempty"`
	Locale           *string           `json:"locale,omitempty"`
	Balance          *int64            `json:"balance,omitempty"`
	CreditLimit      *int64            `json:"credit_limit,omitempty"`
	DiscountRate     *float64          `json:"discount_rate,omitempty"`
	Seats            *int32            `json:"seats,omitempty"`
	Delinquent       *bool             `json:"delinquent,omitempty"`
	TwoFactorEnabled *bool             `json:"two_factor_authentication_enabled,omitempty"`
	Billing          *address          `json:"billing_address,omitempty"`
	Shipping         *address          `json:"shipping_address,omitempty"`
	Plan             *subscription     `json:"plan,omitempty"`
	Roles            []string          `json:"roles,omitempty"`
	Labels           map[string]string `json:"labels,omitempty"`
	Metadata         map[string]string `json:"metadata,omitempty"`
	CreatedAt        time.Time         `json:"created_at"`
	UpdatedAt        time.Time         `json:"updated_at"`
	LastSeenAt       *time.Time        `json:"last_seen_at,omitempty"`
	SuspendedAt      *time.Time        `json:"suspended_at,omitempty"`
	InvoicePrefix    *string           `json:"invoice_prefix,omitempty"`
	NextInvoice      *int64            `json:"next_invoice_sequence,omitempty"`
	TaxExempt        *string           `json:"tax_exempt,omitempty"`
	Version          int64             `json:"resource_version"`
}

type subscription struct {
	Name     *string    `json:"name,omitempty"`
	Amount   *int64     `json:"amount,omitempty"`
	Interval *string    `json:"interval,omitempty"`
	Active   *bool      `json:"active,omitempty"`
	TrialEnd *time.Time `json:"trial_end,omitempty"`
}

type accountPage struct {
	Items   []*account `json:"items"`
	HasMore bool       `json:"has_more"`
}

func requests() []workload {
	orders := func(lines int) func(source) order { return func(s source) order { return s.order(lines) } }
	return []workload{
		generated("order-300B", orders(1)),
		generated("order-2KB", orders(18)),
		generated("order-10KB", orders(96)),
		generated("account", source.account),
		generated("account-page", func(s source) (page accountPage) {
			for range 20 {
				page.Items = append(page.Items, new(s.account()))
			}
			return page
		}),
	}
}

// generated returns a workload of many different documents, so that the
// processor cannot learn the branches of one.
func generated[T any](name string, value func(source) T) workload {
	return workload{name, reflect.TypeFor[T](), func(tb testing.TB) [][]byte {
		docs, s := make([][]byte, 64), source{rand.New(rand.NewPCG(1, 2))}
		if testing.Short() {
			docs = docs[:8]
		}
		for i := range docs {
			var err error
			if docs[i], err = json.Marshal(value(s)); err != nil {
				tb.Fatal(err)
			}
		}
		return docs
	}}
}

// A source makes up values.
type source struct{ *rand.Rand }

var vocabulary = strings.Fields("amber basalt cedar delta ember fjord granite harbour iris juniper kiln limestone marble north oak")

func (s source) words(n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = vocabulary[s.IntN(len(vocabulary))]
	}
	return list
}

func (s source) text(n int) string { return strings.Join(s.words(n), " ") }

func (s source) id() string { return fmt.Sprintf("%016x%016x", s.Uint64(), s.Uint64()) }

func (s source) time() time.Time { return time.UnixMilli(1.6e12 + s.Int64N(2e11)).UTC() }

func (s source) flag() bool { return s.IntN(2) == 0 }

func (s source) labels() map[string]string {
	m := map[string]string{}
	for _, key := range s.words(s.IntN(6)) {
		m[key] = s.text(2)
	}
	return m
}

func maybe[T any](s source, v T) *T {
	if s.IntN(3) == 0 {
		return nil
	}
	return &v
}

func (s source) address() address {
	return address{Street: s.text(3), Unit: maybe(s, s.text(1)), City: s.text(1), Country: "NL"}
}

func (s source) order(lines int) order {
	o := order{ID: s.id(), Customer: s.Int64N(1e9), Currency: "EUR", Express: s.flag(), ShipTo: new(s.address())}
	for range lines {
		o.Lines = append(o.Lines, orderLine{
			SKU: fmt.Sprintf("SKU-%06d", s.IntN(1e6)), Title: s.text(2 + s.IntN(3)),
			Quantity: 1 + s.IntN(20), Price: float64(s.IntN(50000)) / 100, Tags: s.words(s.IntN(4)),
		})
	}
	return o
}

func (s source) account() account {
	return account{
		ID: s.id(), Object: "account", Login: maybe(s, s.text(1)), DisplayName: maybe(s, s.text(2)),
		Email: maybe(s, s.text(1)+"@example.com"), EmailVerified: maybe(s, s.flag()), Phone: maybe(s, fmt.Sprint(s.Int64N(1e11))),
		Description: maybe(s, s.text(8)), AvatarURL: maybe(s, "https://example.com/avatars/"+s.id()), Locale: maybe(s, "en-GB"),
		Balance: maybe(s, s.Int64N(2e6)-1e6), CreditLimit: maybe(s, s.Int64N(1e7)), DiscountRate: maybe(s, float64(s.IntN(40))/100),
		Seats: maybe(s, s.Int32N(500)), Delinquent: maybe(s, s.flag()), TwoFactorEnabled: maybe(s, s.flag()),
		Billing: maybe(s, s.address()), Shipping: maybe(s, s.address()),
		Plan: maybe(s, subscription{
			Name: maybe(s, s.text(1)), Amount: maybe(s, s.Int64N(1e5)), Interval: maybe(s, "month"),
			Active: maybe(s, s.flag()), TrialEnd: maybe(s, s.time()),
		}),
		Roles: s.words(s.IntN(4)), Labels: s.labels(), Metadata: s.labels(),
		CreatedAt: s.time(), UpdatedAt: s.time(), LastSeenAt: maybe(s, s.time()), SuspendedAt: maybe(s, s.time()),
		InvoicePrefix: maybe(s, s.id()[:8]), NextInvoice: maybe(s, s.Int64N(1000)), TaxExempt: maybe(s, "none"), Version: s.Int64N(1e9),
	}
}
