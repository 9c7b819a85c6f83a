package federation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"

	"gonum.org/v1/gonum/floats"

	"github.com/sottodb/sotto/federate"
)

// A Summer is [federate.Aggregator.Sum], or the same in the clear.
type Summer func(ctx context.Context, question []byte, length int) (federate.Sum, error)

// Lead runs the rounds that are left. It calls done after each, with the sites that were in it.
func (s *State) Lead(ctx context.Context, sum Summer, done func(sites int) error) error {
	for s.Round < s.Plan.Rounds {
		question, err := json.Marshal(s)
		if err != nil {
			return err
		}
		total, err := sum(ctx, question, len(s.Weights)+1)
		if err != nil {
			return err
		}
		size := total.Values[len(s.Weights)]
		if !(size > 0) {
			return errors.New("the sites' answers count no rows")
		}
		floats.ScaleTo(s.Weights, 1/size, total.Values[:len(s.Weights)])
		s.Round++
		if err := done(total.Sites); err != nil {
			return err
		}
	}
	return nil
}

// Resume returns the state that was saved as JSON at path, or else the plan's first.
func (p Plan) Resume(path string) (State, error) {
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return p.Start()
	}
	var s State
	if err == nil {
		err = json.Unmarshal(saved, &s)
	}
	if err == nil {
		err = s.check()
	}
	if err == nil && !reflect.DeepEqual(s.Plan, p) {
		err = errors.New("it has another sample or other flags")
	}
	if err != nil {
		return s, fmt.Errorf("cannot resume the training in %s: %w", path, err)
	}
	return s, nil
}
