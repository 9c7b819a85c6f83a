package classify

import (
	"fmt"
	"math/big"
	"math/bits"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/mpc"
)

// A circuit is a model as a protocol. A client's has only the public sizes.
type circuit interface {
	// classify gives the client the class of each of its rows. The owner passes as many
	// rows, which are not read, and gets nil.
	classify(p *mpc.Party, rows []Row) ([]int, error)
	// predict is the owner's, in the clear.
	predict(row Row) int
	// batchRows is how many rows make a batch of about batchBytes, or 0 if one exceeds it.
	batchRows() int
}

// A Model is a classifier in its owner's hands. It is safe for concurrent use.
type Model struct {
	terms   terms
	circuit circuit
}

// Parse reads the JSON of `sotto model train` or sottodb.export_model. It refuses a model
// that fixed point could not follow.
func Parse(file []byte) (*Model, error) {
	f, err := model.Parse(file)
	if err != nil {
		return nil, err
	}
	m := &Model{terms: terms{Form: formOf(f)}}
	if f.Kind.HasTrees() {
		t, err := compileTrees(m.terms.Form, f)
		if err != nil {
			return nil, err
		}
		m.terms.Pieces, m.terms.Splits, m.circuit = t.pieces, t.splits, t
		return m, nil
	}
	w := newWeighted(m.terms.Form)
	if w.table, err = w.compile(f); err != nil {
		return nil, fmt.Errorf("the model does not fit in fixed point: %w", err)
	}
	m.circuit = w
	return m, nil
}

// Form returns what a client would be told. It must not be changed.
func (m *Model) Form() Form { return m.terms.Form }

// Predict classifies in the clear. Its arithmetic is that of the protocol, so a client
// gets the same classes.
func (m *Model) Predict(rows ...Row) ([]string, error) {
	if err := m.terms.checkAll(rows); err != nil {
		return nil, err
	}
	classes := make([]int, len(rows))
	for i, row := range rows {
		classes[i] = m.circuit.predict(row)
	}
	return m.terms.labels(classes), nil
}

// leading returns the first class with the highest score, given each later class's
// lead over class 0. Only those leads are computed, which saves one class's work.
func leading(leads mpc.Numbers) (class int) {
	best := new(big.Int)
	for i := range leads.Len() {
		if lead := leads.Int(i); lead.Cmp(best) > 0 {
			class, best = i+1, lead
		}
	}
	return class
}

// argmax is leading for the shared leads of many rows.
func argmax(p *mpc.Party, leads mpc.Numbers, classes int) ([]int, error) {
	scores := mpc.Zeros(leads.Bits(), 1).Join(leads).Gather(leads.Len()/(classes-1)*classes, func(i int) int {
		if i%classes == 0 {
			return 0
		}
		return i - i/classes
	})
	winners := p.Argmax(scores, classes)
	return winners, p.Err()
}

// headroom is the bits of a ring that scores must leave free: one for the sign, one for
// the difference of two, one for rounding, and the factor that breaks ties.
func headroom(classes int) int { return 3 + bits.Len(uint(classes)) }
