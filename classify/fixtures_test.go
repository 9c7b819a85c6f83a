package classify

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/server"
)

const testToken = "a-token-for-the-tests-alone"

var kinds = []model.Kind{model.Linear, model.Bayes, model.Tree, model.Forest}

// serve returns the URL of a server for a file.
func serve(t testing.TB, file []byte, o ServiceOptions) string {
	return serveService(t, testkit.Must(NewService(file, o)))
}

// serveService gives the token two sessions at once.
func serveService(t testing.TB, service server.Service) string {
	config := server.Config{Token: testToken, MaxScans: 4}
	store, listener := testkit.Must(server.Open(t.TempDir())), testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- store.ServeSessions(ctx, listener, config, service) }()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
		store.Close()
	})
	return "http://" + listener.Addr().String()
}

func dial(t testing.TB, url string, o Options) *Client {
	t.Helper()
	o.Token, o.KeyBits = testToken, 2048
	c, err := Dial(t.Context(), url, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func expectClasses(t *testing.T, c *Client, rows []Row, want []string) {
	t.Helper()
	got, err := c.Classify(t.Context(), rows...)
	if err != nil {
		t.Fatal(err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("row %d, %v, got %s, want %s", i, rows[i], got[i], want[i])
		}
	}
}

// A maker makes up models and rows. Its numbers are mostly halves, so that scores tie and
// values meet thresholds.
type maker struct {
	*rand.Rand
	numeric, categorical, classes int
	trees, depth                  int
}

func newMaker(seed uint64) maker {
	r := rand.New(rand.NewPCG(seed, 9))
	m := maker{r, r.IntN(4), r.IntN(3), 2 + r.IntN(2)*r.IntN(6), 1 + r.IntN(5), r.IntN(7)}
	m.categorical = max(m.categorical, 1-m.numeric)
	return m
}

func (m maker) number() float64 { return float64(m.IntN(9)-4) / 2 }

func (m maker) numbers(n int, draw func() float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = draw()
	}
	return x
}

func (m maker) model(kind model.Kind) *model.File {
	f := &model.File{Kind: kind, Schema: table.Schema{Label: "class", Scale: table.Standard}}
	for i := range m.numeric + m.categorical {
		c := table.Column{Name: fmt.Sprint("x", i), Categories: []string{"a", "b", "c"}}
		if i < m.numeric {
			c.Numeric, c.Categories = &table.Numeric{Mean: m.number(), Centre: m.number(), Unit: math.Ldexp(1, m.IntN(3))}, nil
		}
		f.Schema.Columns = append(f.Schema.Columns, c)
	}
	for class := range m.classes {
		f.Classes = append(f.Classes, fmt.Sprint("c", class))
		if !kind.HasTrees() {
			f.Bias, f.Weights = append(f.Bias, m.number()), append(f.Weights, m.numbers(f.Schema.Dim(), m.number))
		}
		if kind == model.Bayes && m.numeric > 0 {
			f.Means = append(f.Means, m.numbers(m.numeric, m.NormFloat64))
			f.Variances = append(f.Variances, m.numbers(m.numeric, func() float64 { return 0.1 + m.Float64() }))
		}
	}
	for range map[model.Kind]int{model.Tree: 1, model.Forest: m.trees}[kind] {
		f.Trees = append(f.Trees, m.grow(nil, m.depth))
	}
	return f
}

func (m maker) grow(nodes []model.Node, depth int) []model.Node {
	if depth == 0 || depth < m.depth-1 && m.IntN(8) == 0 {
		return append(nodes, model.Node{Scores: m.numbers(m.classes, m.number)})
	}
	at, n := len(nodes), model.Node{Column: m.IntN(m.numeric + m.categorical), Yes: len(nodes) + 1}
	if n.Column < m.numeric {
		n.Threshold, n.Missing = m.number(), m.IntN(2) == 0
	} else {
		n.Categories = slices.Sorted(slices.Values(m.Perm(3)[:m.IntN(4)]))
	}
	nodes = m.grow(append(nodes, n), depth-1)
	nodes[at].No = len(nodes)
	return m.grow(nodes, depth-1)
}

func (m maker) rows(n int) (rows []Row) {
	for range n {
		row := m.numbers(m.numeric, func() float64 {
			return []float64{m.number(), m.number(), m.number(), math.NaN(), m.number() * (1 << 30)}[m.IntN(5)]
		})
		rows = append(rows, append(row, m.numbers(m.categorical, func() float64 { return float64(m.IntN(4) - 1) })...))
	}
	return rows
}
