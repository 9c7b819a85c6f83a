package federate

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/sottodb/sotto/internal/frame"
)

// Join answers an aggregator's questions until it finishes, and returns its result. answer must
// give the length that was asked for, in values within ±MaxValue. It can get a question again,
// after a server has failed, and miss some, if it is slow. Its error ends the call.
func Join(ctx context.Context, aggregator Server, o Options, answer func(ctx context.Context, question []byte) ([]float64, error)) (result []byte, err error) {
	s := &site{answer: answer}
	if s.Options, s.scheme, err = o.resolve(); err != nil {
		return nil, err
	}
	if s.services, err = s.keyPeers(); err != nil {
		return nil, err
	}
	if s.aggregator, err = s.peer("the aggregator", aggregatorService, aggregator); err != nil {
		return nil, err
	}
	defer closeAll(append(s.services, s.aggregator)...)
	for finished := false; !finished && err == nil; {
		err = s.persist(ctx, func() error {
			reply, err := s.aggregator.callOnce(ctx, MaxQuestion+maxKeyBytes, next, s.last)
			if err != nil {
				return err
			}
			if finished = len(reply[0]) == 0; finished {
				result = reply[len(reply)-1]
				return nil
			}
			return s.contribute(ctx, reply[0], reply[len(reply)-1])
		})
	}
	return result, err
}

type site struct {
	Options
	scheme     scheme
	aggregator peer
	services   []peer
	answer     func(context.Context, []byte) ([]float64, error)
	last       []byte // the id of the last round that was answered or missed
}

// An answerError is the caller's own, and never a reason to try again.
type answerError struct{ error }

func (e answerError) Is(target error) bool { return errors.Is(e.error, target) }

func (s *site) contribute(ctx context.Context, encoded, question []byte) error {
	var t terms
	if json.Unmarshal(encoded, &t) != nil || t.Length < 1 || t.Length > MaxLength || len(t.Keys) != len(t.Offers) || len(t.Offers) > 1+MaxKeyServices {
		return errors.New("the aggregator's terms are malformed")
	}
	values, err := s.answer(ctx, question)
	if err != nil {
		return answerError{err}
	}
	steps, err := toSteps(values, t.Length)
	if err != nil {
		return err
	}
	// The update leaves only once each key service has shown, by taking the pledge, that it has a share of this key.
	id, start := roundID(t.binding(question)), time.Now()
	stub, body, err := s.scheme.seal(t.roundKeys, steps, func(stub []byte) (told [][]byte, _ error) {
		receipt := frame.Digest(stub)
		for _, p := range s.services {
			reply, err := p.callOnce(ctx, maxKeyBytes, pledge, id, receipt)
			if err != nil {
				return nil, err
			}
			told = append(told, reply[0])
		}
		return told, nil
	})
	if err == nil {
		s.Logger.Debug("encrypted an update", "elapsed", time.Since(start))
		err = s.aggregator.blame(s.submit(ctx, id, stub, body))
	}
	if code := connect.CodeOf(err); err != nil && (code == connect.CodeNotFound || code == connect.CodeAlreadyExists) {
		s.Logger.Warn("this round goes on without the update", "cause", err)
		err = nil
	}
	if err == nil {
		s.last = id
	}
	return err
}

func (s *site) submit(ctx context.Context, id, stub, body []byte) error {
	channel, err := s.aggregator.Dial(ctx, s.aggregator.service)
	if err != nil {
		return err
	}
	defer channel.Close()
	if _, err = call(channel, 0, submit, id); err == nil {
		_, err = call(channel, 0, submit, stub, body)
	}
	return err
}
