package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/sottodb/sotto/internal/chart"
	"github.com/sottodb/sotto/knn"
	"github.com/sottodb/sotto/research/projection"
)

// The curves go to curveDepth neighbours.
const curveDepth = 100

// A Retrieval is the first experiment: each query takes the label of its nearest picture.
type Retrieval struct {
	Operation string `json:"operation"`
	Stored    int    `json:"stored"`
	Queries   int    `json:"queries"`
	Classes   int    `json:"classes"`
	// The rates are means over the classes.
	Accuracy float64 `json:"accuracy"`
	knn.Rates
	Specificity   float64 `json:"specificity"`
	ClearAccuracy float64 `json:"clear_accuracy"`
	// Agreement is the share of queries whose nearest picture is as in the clear. The other
	// two are the share of places, in the first ten and in the whole ranking, that hold the same.
	Agreement    float64 `json:"agreement"`
	AgreementTen float64 `json:"agreement_at_10"`
	AgreementAll float64 `json:"agreement_at_all"`
	// Errors are on synthetic pairs, and PictureMSE is the user's on the pictures.
	projection.Errors
	PictureMSE float64 `json:"picture_mse"`

	outcome          knn.Classification
	clear, projected curve
}

// A curve has the mean precision and recall among the nearest 1, 2 and so on.
type curve []struct{ precision, recall float64 }

// Retrieve ranks the database for each query, through a system and in the clear.
func Retrieve(ctx context.Context, p *Pictures, s projection.System, rng *rand.Rand) (*Retrieval, error) {
	operation, stored, queries := s.User.Params().Operation, len(p.storedLabels), len(p.queryLabels)
	got, err := s.Compute(ctx, p.queries, p.stored, rng)
	if err != nil {
		return nil, err
	}
	want := p.inTheClear(operation)
	r := &Retrieval{
		Operation: operation.String(), Stored: stored, Queries: queries,
		PictureMSE: projection.Distance.Of(got, want) / float64(len(want)),
	}
	ranked, truly := rankings(got, stored, operation), rankings(want, stored, operation)
	agreement := func(depth int) float64 {
		var same float64
		for query := range queries {
			results := want[query*stored:]
			for place := range depth { // A picture that ties with the right one is as right.
				if results[ranked[query][place]] == results[truly[query][place]] {
					same++
				}
			}
		}
		return same / float64(queries*depth)
	}
	r.Agreement, r.AgreementTen, r.AgreementAll = agreement(1), agreement(10), agreement(stored)
	r.clear, r.projected, r.ClearAccuracy = p.curveOf(truly), p.curveOf(ranked), p.classify(truly).Accuracy
	c := p.classify(ranked)
	r.Accuracy, r.Rates, r.outcome, r.Classes, r.Specificity = c.Accuracy, c.Rates, c, len(c.Classes), specificity(c)
	r.Errors, err = s.Test(ctx, rng)
	return r, err
}

// rankings orders the database for each query, the nearest first.
func rankings(results []float32, stored int, o projection.Operation) (orders [][]int32) {
	for row := range slices.Chunk(results, stored) {
		order := make([]int32, stored)
		for i := range order {
			order[i] = int32(i)
		}
		slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(row[a], row[b]), cmp.Compare(a, b)) })
		if o == projection.Dot {
			slices.Reverse(order)
		}
		orders = append(orders, order)
	}
	return orders
}

func (p *Pictures) classify(orders [][]int32) knn.Classification {
	outcomes := make([]knn.Outcome, len(orders))
	for query, order := range orders {
		outcomes[query].Truth.Label, outcomes[query].Predicted.Label = p.queryLabels[query], p.storedLabels[order[0]]
	}
	return knn.Classify(outcomes)
}

// specificity is the mean share of other classes' queries that are not taken for a class.
func specificity(c knn.Classification) (mean float64) {
	for _, class := range c.Classes {
		mistaken := 0
		for _, other := range c.Classes {
			if other.Label != class.Label {
				mistaken += other.Predicted[class.Label]
			}
		}
		mean += 1 - float64(mistaken)/float64(max(c.Rows-class.Rows, 1))
	}
	return mean / float64(len(c.Classes))
}

func (p *Pictures) curveOf(orders [][]int32) curve {
	relevant, points := map[string]float64{}, make(curve, min(curveDepth, len(p.storedLabels)))
	for _, label := range p.storedLabels {
		relevant[label]++
	}
	for query, order := range orders {
		found, label := 0.0, p.queryLabels[query]
		for place := range points {
			if p.storedLabels[order[place]] == label {
				found++
			}
			points[place].precision += found / float64((place+1)*len(orders))
			points[place].recall += found / max(relevant[label], 1) / float64(len(orders))
		}
	}
	return points
}

// Table puts the paper's figures for COREL 1K beside these.
func (r *Retrieval) Table() [][]string {
	return [][]string{
		{"figure", "measured", "paper, on COREL 1K"},
		{"pictures stored", fmt.Sprint(r.Stored), ""},
		{"queries", fmt.Sprint(r.Queries), ""},
		{"accuracy", rounded(r.Accuracy), "0.622"},
		{"accuracy in the clear", rounded(r.ClearAccuracy), ""},
		{"precision", rounded(r.Precision), "0.6272"},
		{"recall", rounded(r.Recall), "0.622"},
		{"specificity", rounded(r.Specificity), "0.958"},
		{"F1", rounded(r.F1), "0.62"},
		{"agreement of the nearest", rounded(r.Agreement), "0.99"},
		{"agreement of the first ten places", rounded(r.AgreementTen), ""},
		{"agreement of all places", rounded(r.AgreementAll), ""},
		{"MSE at the cloud", rounded(r.Cloud), "1e-06"},
		{"MSE at the user", rounded(r.User), "1e-05"},
		{"MSE on the pictures", rounded(r.PictureMSE), ""},
	}
}

// Save writes retrieval.csv, the paper's two curves and the confusion matrix.
func (r *Retrieval) Save(folder string) error {
	if err := saveCSV(folder, "retrieval.csv", r.Table()); err != nil {
		return err
	}
	series := []chart.Series{{Name: "projected"}, {Name: "in the clear", Style: chart.Dashed}}
	byDepth := chart.Lines{Title: "Precision", X: "neighbours", Y: "precision", Falling: true, Series: series}
	byRecall := chart.Lines{Title: "Precision and recall", X: "recall", Y: "precision", Falling: true, Series: slices.Clone(series)}
	for i, points := range []curve{r.projected, r.clear} {
		for place, p := range points {
			byDepth.Series[i].Points = append(byDepth.Series[i].Points, [2]float64{float64(place + 1), p.precision})
			byRecall.Series[i].Points = append(byRecall.Series[i].Points, [2]float64{p.recall, p.precision})
		}
	}
	labels, counts := r.outcome.Confusion()
	return errors.Join(
		byDepth.Save(filepath.Join(folder, "precision.png")), byRecall.Save(filepath.Join(folder, "precision-recall.png")),
		chart.Confusion(filepath.Join(folder, "confusion.png"), "Label of the nearest picture", labels, counts))
}
