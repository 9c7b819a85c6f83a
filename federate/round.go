package federate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"connectrpc.com/connect/v2"
	"github.com/sottodb/sotto/internal/frame"
)

// A round is one try at a sum, under a key of its own. Only the goroutine in
// [Aggregator.Sum] talks to its key services.
type round struct {
	tally
	id, terms, question []byte
	limit               int // of a message with a vector
	minSites            int
	services            []peer
	channels            []io.ReadWriteCloser

	// Sites' sessions report here until over is closed.
	asked   chan string
	updates chan update
	over    chan struct{}
}

// terms are what a site is told of a round, beside the question.
type terms struct {
	Length int
	roundKeys
}

// An update has been parsed, and waits for its verdict.
type update struct {
	site    string
	stub    []byte
	add     func(replies [][]byte) error
	verdict chan error
}

// begin agrees on a key with the key services. The round must be closed, even if that fails.
func (r *round) begin(ctx context.Context, length int) error {
	k := roundKeys{[][]byte{r.offer()}, [][]byte{r.key()}}
	for _, p := range r.services {
		channel, err := p.Dial(ctx, p.service)
		if err != nil {
			return p.blame(err)
		}
		r.channels = append(r.channels, channel)
		reply, err := call(channel, maxKeyBytes, begin, []byte(strconv.Itoa(length+1)))
		if err != nil {
			return p.blame(err)
		}
		least, _ := strconv.Atoi(string(reply[len(reply)-1])) // A wrong one is refused in the end.
		k.Offers, r.minSites = append(k.Offers, reply[0]), max(r.minSites, least)
	}
	keys, err := r.callAll(bind, k.binding(r.question)...)
	if err != nil {
		return err
	}
	k.Keys, r.id = append(k.Keys, keys...), roundID(k.binding(r.question))
	if r.terms, err = json.Marshal(terms{length, k}); err != nil {
		return err
	}
	return r.start(k)
}

func (r *round) close() {
	for _, channel := range r.channels {
		_ = channel.Close() // The round has had its sum or its error.
	}
}

// callAll returns each key service's reply.
func (r *round) callAll(request string, parts ...[]byte) (replies [][]byte, _ error) {
	for i, channel := range r.channels {
		reply, err := call(channel, max(r.limit, maxKeyBytes), request, parts...)
		if err != nil {
			return nil, r.services[i].blame(err)
		}
		replies = append(replies, reply[0])
	}
	return replies, nil
}

// take adds an update, unless it is refused. A failure ends the round. All key services claim
// the update first, lest only some add it.
func (r *round) take(u update) (refusal, failure error) {
	claims, err := r.callAll(claim, frame.Digest(u.stub))
	if err != nil {
		return errLate, err
	}
	for i, claimed := range claims {
		if len(claimed) == 0 {
			return connect.Errorf(connect.CodeFailedPrecondition, "the update was not pledged at key service %d of %d: a site needs them all", i+1, len(claims)), nil
		}
	}
	replies, err := r.callAll(add, u.stub)
	if err == nil {
		err = u.add(replies)
	}
	if err != nil {
		return errLate, err
	}
	return nil, nil
}

var errLate = connect.NewError(connect.CodeNotFound, "the update is not under the present round's key")

func (r *round) reveal(sites int) (Sum, error) {
	replies, err := r.callAll(reveal, r.request())
	if err != nil {
		return Sum{}, err
	}
	steps, err := r.finish(replies)
	if err != nil {
		return Sum{}, fmt.Errorf("opening the sum: %w", err)
	}
	last := len(steps) - 1
	if steps[last] != int64(sites) {
		return Sum{}, errors.New("the sum does not count its sites: one encrypted under another key, or a key service is at fault")
	}
	sum := Sum{make([]float64, last), sites}
	for i := range sum.Values {
		sum.Values[i] = float64(steps[i]) * Step
	}
	return sum, nil
}
