package knn

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/sottodb/sotto"
)

func hit(label any, score float64) sotto.Hit {
	return sotto.Hit{ID: "r", Metadata: map[string]any{sotto.LabelField: label}, Score: score}
}

func TestVotes(t *testing.T) {
	weighed, regress := Options{ByDistance: true}, Options{ByDistance: true, Regress: true}
	for name, c := range map[string]struct {
		options Options
		metric  sotto.Metric
		hits    []sotto.Hit
		want    Prediction
	}{
		"majority":        {Options{}, sotto.L2, []sotto.Hit{hit("a", 1), hit("b", 5), hit("b", 6)}, Prediction{Label: "b"}},
		"tie":             {Options{}, sotto.L2, []sotto.Hit{hit("b", 1), hit("c", 2), hit("a", 3)}, Prediction{Label: "a"}},
		"number as label": {Options{}, sotto.L2, []sotto.Hit{hit(json.Number("7"), 1), hit("7", 2), hit("1", 3)}, Prediction{Label: "7"}},
		"nearer wins":     {weighed, sotto.L2, []sotto.Hit{hit("b", 1), hit("a", 5), hit("a", 6)}, Prediction{Label: "b"}},
		"cosine":          {weighed, sotto.Cosine, []sotto.Hit{hit("b", 0.99), hit("a", 0.9), hit("a", 0.9)}, Prediction{Label: "b"}},
		"weighted mean":   {regress, sotto.L2, []sotto.Hit{hit("10", 1), hit("40", 2)}, Prediction{Value: 20}},
		"exact matches":   {regress, sotto.L2, []sotto.Hit{hit("10", 0), hit("20", 0), hit("99", 1e-300)}, Prediction{Value: 15}},
	} {
		if got, err := (&Model{options: c.options, settings: sotto.Settings{Metric: c.metric}}).decide(c.hits); err != nil || got != c.want {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, c.want)
		}
	}
}

func TestUnusableLabelsAreNamed(t *testing.T) {
	for want, hits := range map[string][]sotto.Hit{
		"no record":      nil,
		"no label":       {hit(nil, 1)},
		"not one string": {hit([]any{"a"}, 1)},
		`"NaN" is not`:   {hit("NaN", 1)},
		`"1e300" is not`: {hit("1e300", 1)},
	} {
		if _, err := (&Model{options: Options{Regress: true}}).decide(hits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLabelThatIsOnlyPredictedCounts(t *testing.T) {
	a, b := Prediction{Label: "a"}, Prediction{Label: "b"}
	got := Classify([]Outcome{{a, a}, {a, b}})
	if got.Accuracy != 0.5 || got.Precision != 0.5 || got.Recall != 0.25 || math.Abs(got.F1-1.0/3) > 1e-12 || len(got.Classes) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestConstantTruthHasNoR2(t *testing.T) {
	got := Regress([]Outcome{{Prediction{Value: 3}, Prediction{Value: 5}}, {Prediction{Value: 3}, Prediction{Value: 1}}})
	if got.RMSE != 2 || got.R2 != nil {
		t.Errorf("got %+v", got)
	}
}
