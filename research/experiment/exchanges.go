package experiment

import (
	"math/rand/v2"

	"github.com/sottodb/sotto/research/internal/engine"
	"github.com/sottodb/sotto/research/projection"
)

// projected is an exchange under the paper's scheme.
type projected struct {
	projection.System
	rng            *rand.Rand
	database       projection.Database
	query, answers []float32
}

func newProjected(s projection.System, stored []float32, rng *rand.Rand) (exchange, error) {
	database, err := s.Owner.Project(stored, rng)
	return &projected{System: s, rng: rng, database: database}, err
}

func (p *projected) encrypt(query []float32) (err error) {
	p.query, err = p.User.Project(p.query[:0], query, p.rng)
	return err
}

func (p *projected) answer() (err error) {
	p.answers, err = p.Cloud.Answer(p.query, p.database, p.rng)
	return err
}

func (p *projected) decrypt() ([]float32, error) { return p.User.Decode(p.answers) }
func (p *projected) bytes() (query, stored int)  { return 4 * len(p.query), 4 * len(p.database[0]) }

// indexed is an exchange on Sotto's engine. Its decryption includes the check of the answer.
type indexed struct {
	*engine.Index
	rows    []int
	query   engine.Query
	answers []byte
}

func newIndexed(stored []float32) (exchange, error) {
	x := &indexed{Index: engine.New(stored, features)}
	for row := range len(stored) / features {
		x.rows = append(x.rows, row)
	}
	return x, nil
}

func (x *indexed) encrypt(query []float32) error {
	x.query = x.Ask(query)
	return nil
}

func (x *indexed) answer() (err error) {
	x.answers, err = x.Answer(x.query)
	return err
}

func (x *indexed) decrypt() ([]float32, error) { return x.Distances(x.query, x.answers, x.rows...) }
func (x *indexed) bytes() (query, stored int)  { return len(x.query.Bytes), len(x.Block) }
