package demo

import (
	"fmt"
	"math/rand/v2"

	"github.com/sottodb/sotto"
)

const (
	recordCount = 20_000
	dimension   = 128
)

var (
	wards      = []string{"cardiology", "emergency", "geriatrics", "neurology"}
	complaints = []string{"chest pain", "a migraine", "dizziness", "a high fever", "back pain", "a dry cough", "insomnia", "a skin rash"}
	plans      = []string{"Admitted overnight.", "Blood tests ordered.", "Review in a week.", "Sent for a scan."}
)

// makeUp returns the same records every time, and a query. Notes on one complaint
// have nearby vectors, as an encoder would give them.
func makeUp() (records []sotto.Record, query []float32) {
	random := rand.New(rand.NewPCG(1, 2))
	near := func(centre []float32) []float32 {
		vector := make([]float32, dimension)
		for i := range vector {
			vector[i] = centre[i] + float32(random.NormFloat64())
		}
		return vector
	}
	centres := make([][]float32, len(complaints))
	for i := range centres {
		centres[i] = near(make([]float32, dimension))
	}
	for i := range recordCount {
		complaint := random.IntN(len(complaints))
		records = append(records, sotto.Record{
			ID:       fmt.Sprintf("patient-%05d", i),
			Vector:   near(centres[complaint]),
			Metadata: map[string]any{"ward": wards[random.IntN(len(wards))]},
			Document: fmt.Sprintf("Aged %d, with %s. %s", 18+random.IntN(75), complaints[complaint], plans[random.IntN(len(plans))]),
		})
	}
	return records, near(centres[0])
}
