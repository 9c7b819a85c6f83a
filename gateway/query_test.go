package gateway_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
)

func randomVectors(n, dimension int, offset float64) (ids []string, vectors [][]float32) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		vector := make([]float32, dimension)
		for j := range vector {
			vector[j] = float32(offset + rng.NormFloat64()/math.Sqrt(float64(dimension)))
		}
		ids, vectors = append(ids, strconv.Itoa(i)), append(vectors, vector)
	}
	return ids, vectors
}

type result struct {
	IDs       [][]string
	Distances [][]float64
}

// exactDistance also returns the scale of the gateway's error, as docs/gateway.md states it.
func exactDistance(space string, a, b []float32, centre float64) (distance, scale float64) {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i])-centre, float64(b[i])-centre
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	switch lengths := math.Sqrt(aa * bb); space {
	case "cosine":
		return 1 - ab/lengths, 1
	case "ip":
		return 1 - ab, lengths
	default:
		return aa + bb - 2*ab, 2 * lengths
	}
}

func TestDistancesAreWithinTheStatedTolerance(t *testing.T) {
	for space, centre := range map[string]float64{"cosine": 0, "ip": 0, "l2": 100} {
		c := newSite(t).start(t).collection(`{"name": "notes", "metadata": {"hnsw:space": "` + space + `"}}`)
		ids, vectors := randomVectors(1040, 96, centre)
		c.call("POST /add", encode(t, object{"ids": ids[:1030], "embeddings": vectors[:1030]})) // for the index
		c.call("POST /add", encode(t, object{"ids": ids[1030:], "embeddings": vectors[1030:]})) // for the tail
		const first = 1020
		got := decode[result](t, c.call("POST /query", encode(t, object{"query_embeddings": vectors[first:], "n_results": 2000})))
		for n, query := range vectors[first:] {
			if len(got.IDs[n]) != len(ids) || got.IDs[n][0] != ids[first+n] {
				t.Fatalf("%s: record %d found %d, and first %s", space, first+n, len(got.IDs[n]), got.IDs[n][0])
			}
			for rank, distance := range got.Distances[n] {
				want, scale := exactDistance(space, query, vectors[need(strconv.Atoi(got.IDs[n][rank]))(t)], centre)
				if math.Abs(distance-want) > 1.5e-4*scale || distance < 0 && space != "ip" {
					t.Fatalf("%s: got the distance %v, want %v", space, distance, want)
				}
			}
		}
	}
}

func TestConcurrentQueriesGetTheirOwnAnswers(t *testing.T) {
	c := newSite(t).start(t).existing("notes")
	ids, vectors := randomVectors(1030, 8, 0)
	c.call("POST /add", encode(t, object{"ids": ids, "embeddings": vectors, "documents": ids}))
	var callers sync.WaitGroup
	for n := range 60 {
		own := `{"n_results": 1, "query_embeddings": ` + encode(t, vectors[n:n+2])
		callers.Go(func() {
			switch n % 4 {
			case 0:
				c.expect("POST /query", own+`}`, fmt.Sprintf(`{"documents": [["%d"], ["%d"]]}`, n, n+1))
			case 1:
				c.expect("POST /query", own+fmt.Sprintf(`, "ids": ["%d"], "include": []}`, n+9), fmt.Sprintf(`{"ids": [["%d"], ["%[1]d"]]}`, n+9))
			case 2:
				c.expect("POST /query", own+`, "where_document": {"$contains": "1029"}}`, `{"documents": [["1029"], ["1029"]]}`)
			default:
				c.refuse("POST /query", `{"query_embeddings": [[1]]}`, 400, "1 dimensions")
			}
		})
	}
	callers.Wait()
}
