package serverbench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
)

// A job is a request, and the answer that it must get.
type job struct {
	target       string
	body, answer []byte
}

// groupJob groups so many made-up records by city, and sums their cents.
func groupJob(records int) job {
	type group struct {
		Key   string `json:"key"`
		Count int    `json:"count"`
		Sum   int    `json:"sum"`
	}
	var (
		random = rand.New(rand.NewPCG(1, 2))
		cities = []string{"Oslo", "Lagos", "São Paulo", "Kyoto", "Lima", "Pune", "Perth", "Quebec", "Cairo", "Kraków"}
		groups []*group
		byCity = map[string]*group{}
	)
	body := []byte("[")
	for id := range records {
		city, cents := cities[random.IntN(len(cities))], random.IntN(100_000)
		body = fmt.Appendf(body,
			`{"id":%d,"city":"%s","cents":%d,"paid":%t,"customer":{"name":"customer %d","at":[%.5f,%.5f]},"items":[{"sku":"A-%d","n":%d}]},`,
			id, city, cents, random.IntN(2) == 0, random.IntN(1e6), 90*random.Float64(), 180*random.Float64(), random.IntN(1e4), 1+random.IntN(9))
		if byCity[city] == nil {
			byCity[city] = &group{Key: city}
			groups = append(groups, byCity[city])
		}
		byCity[city].Count++
		byCity[city].Sum += cents
	}
	body[len(body)-1] = ']'
	answer, _ := json.Marshal(groups) // cannot fail for these types
	return job{"/group?by=city&sum=cents", body, append(answer, '\n')}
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
	return job{"/quote", append(body[:len(body)-1], "]}"...), answer}
}
