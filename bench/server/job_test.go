package serverbench

import (
	"fmt"
	"math/rand/v2"
)

// A job is a request, and the answer that it must get.
type job struct {
	route        string
	body, answer []byte
}

// quoteJob prices a made-up order of at least size bytes.
func quoteJob(size int) job {
	var (
		random       = rand.New(rand.NewPCG(1, 2))
		titles       = []string{"Espresso cup, 90 ml", "Crème brûlée torch", `Cast iron pan, 12\"`, "Linen towel", "Oak cutting board, large"}
		tags         = []string{"kitchen", "gift", "fragile", "clearance", "new"}
		units, total int
	)
	body := []byte(`{"id":"ord-20260102-48151","placed":"2026-01-02T03:04:05Z",` +
		`"customer":{"name":"Ada Lovelace","email":"ada@example.com"},"labels":{"channel":"app","region":"eu-north"},"items":[`)
	for len(body) < size {
		quantity, cents := 1+random.IntN(9), random.IntN(100_000)
		body = fmt.Appendf(body, `{"sku":"A-%d","title":"%s","quantity":%d,"cents":%d,"tags":["%s","%s"]`,
			random.IntN(1e6), titles[random.IntN(len(titles))], quantity, cents, tags[random.IntN(len(tags))], tags[random.IntN(len(tags))])
		cents *= quantity
		if random.IntN(3) == 0 {
			percent := 1 + random.IntN(50)
			body = fmt.Appendf(body, `,"discount":{"code":"SAVE%d","percent":%[1]d}`, percent)
			cents -= cents * percent / 100
		}
		body = append(body, "},"...)
		units, total = units+quantity, total+cents
	}
	answer := fmt.Appendf(nil, `{"order":"ord-20260102-48151","units":%d,"cents":%d}`+"\n", units, total)
	return job{"POST /quote", append(body[:len(body)-1], "]}"...), answer}
}
