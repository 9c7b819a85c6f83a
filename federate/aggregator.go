package federate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/server"
)

// An Aggregator gathers sums. It counts each token as a site. Call Sum and Finish from one
// goroutine, while its Service is being served.
type Aggregator struct {
	Options
	scheme   scheme
	services []peer
	// active are the sites that the next sum waits for, or nil before the first.
	active map[string]bool
	// uploading has the sites whose updates are being read, which bounds their memory.
	uploading sync.Map

	mu      sync.Mutex
	round   *round        // nil between rounds
	changed chan struct{} // is closed when round is
}

// A Sum is exact, but for each site's rounding to Step.
type Sum struct {
	Values []float64
	Sites  int
}

// NewAggregator does not use the network yet.
func NewAggregator(o Options) (a *Aggregator, err error) {
	a = &Aggregator{changed: make(chan struct{})}
	if a.Options, a.scheme, err = o.resolve(); err != nil {
		return nil, err
	}
	a.services, err = a.keyPeers()
	return a, err
}

// Close ends the connections to the key services.
func (a *Aggregator) Close() { closeAll(a.services...) }

// Service is what the sites dial.
func (a *Aggregator) Service() server.Service {
	return server.Service{Name: aggregatorService + string(a.Scheme), Run: a.run}
}

// Sum puts a question to the sites, and returns the sum of their answers of the given length.
// It waits for as long as there are too few, and starts anew if a key service fails.
func (a *Aggregator) Sum(ctx context.Context, question []byte, length int) (sum Sum, err error) {
	if length < 1 || length > MaxLength || len(question) > MaxQuestion {
		return sum, fmt.Errorf("a sum has from 1 to %d values, and a question up to %d bytes: got %d and %d", MaxLength, MaxQuestion, length, len(question))
	}
	err = a.persist(ctx, func() error {
		r := a.newRound(question)
		r.tally, r.limit = a.scheme.newTally(length+1), a.scheme.maxBytes(length+1)
		defer r.close()
		if err := r.begin(ctx, length); err != nil {
			return err
		}
		if r.minSites > a.Sites {
			return fmt.Errorf("a key service opens no sum of under %d sites, and there are %d", r.minSites, a.Sites)
		}
		answered, err := a.gather(ctx, r)
		if err == nil {
			a.active = answered
			sum, err = r.reveal(len(answered))
		}
		return err
	})
	return sum, err
}

func (a *Aggregator) newRound(question []byte) *round {
	return &round{
		question: question, minSites: a.MinSites, services: a.services,
		asked: make(chan string), updates: make(chan update), over: make(chan struct{}),
	}
}

// publish shows a round to the sites, until withdraw is called.
func (a *Aggregator) publish(r *round) (withdraw func()) {
	set := func(r *round) {
		a.mu.Lock()
		defer a.mu.Unlock()
		close(a.changed)
		a.round, a.changed = r, make(chan struct{})
	}
	set(r)
	return func() { set(nil); close(r.over) }
}

func (a *Aggregator) current() (*round, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.round, a.changed
}

// gather waits for the sites that answered last time or have asked since. So one that drops out
// delays a single round.
func (a *Aggregator) gather(ctx context.Context, r *round) (answered map[string]bool, _ error) {
	defer a.publish(r)()
	answered, awaited, least := map[string]bool{}, map[string]bool{}, r.minSites
	if maps.Copy(awaited, a.active); a.active == nil {
		least = a.Sites
	}
	var deadline <-chan time.Time
	// Between pings, a key service must have time to shut down.
	for pings, reports := time.Tick(3*time.Second), time.Tick(30*time.Second); len(answered) < least || len(awaited) > 0; {
		var failure error
		select {
		case <-ctx.Done():
			failure = context.Cause(ctx)
		case <-deadline:
			return answered, nil
		case <-pings: // No site could pledge at a key service that has restarted.
			_, failure = r.callAll(ping, nil)
		case <-reports:
			a.Logger.Info("waiting for sites, each with a token of its own", "answered", len(answered), "minimum", r.minSites)
		case site := <-r.asked:
			if !answered[site] {
				awaited[site] = true
			}
		case u := <-r.updates:
			refusal := error(errAnswered)
			if len(answered) == MaxSites {
				refusal = connect.Errorf(connect.CodeResourceExhausted, "a sum has at most %d sites", MaxSites)
			} else if !answered[u.site] {
				refusal, failure = r.take(u)
			}
			u.verdict <- refusal
			if delete(awaited, u.site); refusal == nil {
				answered[u.site] = true
			}
			if deadline == nil && len(answered) >= r.minSites {
				deadline = time.After(a.Wait)
			}
		}
		if failure != nil {
			return nil, failure
		}
	}
	return answered, nil
}

// Finish makes every site's Join return result. It waits, for up to Wait, until those of the
// last sum have it or, if there was none, all Sites.
func (a *Aggregator) Finish(ctx context.Context, result []byte) error {
	if len(result) > MaxQuestion {
		return fmt.Errorf("a result has up to %d bytes, and this has %d", MaxQuestion, len(result))
	}
	r := a.newRound(result)
	a.publish(r) // It stays, for any site that comes while the server still runs.
	defer close(r.over)
	told := map[string]bool{}
	for deadline := time.After(a.Wait); len(a.active) > 0 || a.active == nil && len(told) < a.Sites; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return nil
		case site := <-r.asked:
			delete(a.active, site)
			told[site] = true
		}
	}
	return nil
}

func (a *Aggregator) run(ctx context.Context, s *server.Session) error {
	request, parts, err := receive(s, maxKeyBytes)
	switch {
	case err != nil:
		return err
	case request == next && len(parts) == 1:
		return a.announce(ctx, s, parts[0])
	case request == submit && len(parts) == 1:
		return a.accept(s, parts[0])
	}
	return malformed("unknown request %.20q", request)
}

// announce waits for a round other than the given one. The result has no terms.
func (a *Aggregator) announce(ctx context.Context, s *server.Session, last []byte) error {
	// This read ends when the site leaves, or the server shuts down.
	ctx, left := context.WithCancelCause(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		_, err := s.Read(make([]byte, 1))
		left(err)
	})
	defer reading.Wait()
	r, changed := a.current()
	for ; r == nil || r.id != nil && bytes.Equal(r.id, last); r, changed = a.current() {
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	err := frame.Write(s, r.terms, r.question)
	if r.id == nil { // Finish must not return before the site has its result.
		reading.Wait()
	}
	site, _ := s.Caller()
	select {
	case r.asked <- site:
	case <-r.over:
	}
	return err
}

// accept reads an update only once its round is known, and so its size.
func (a *Aggregator) accept(s *server.Session, id []byte) error {
	r, _ := a.current()
	if r == nil || r.id == nil || !bytes.Equal(r.id, id) {
		return errLate
	}
	site, _ := s.Caller()
	if _, busy := a.uploading.LoadOrStore(site, true); busy {
		return connect.NewError(connect.CodeUnavailable, "this token is sending another update")
	}
	defer a.uploading.Delete(site)
	if err := frame.Write(s, nil); err != nil {
		return err
	}
	_, parts, err := receive(s, r.limit+len(submit))
	if errors.Is(err, frame.ErrTooLarge) || err == nil && len(parts) != 2 {
		err = malformed("the update has the wrong length")
	}
	if err != nil {
		return err
	}
	u := update{site: site, stub: parts[0], verdict: make(chan error, 1)}
	if u.add, err = r.parse(parts[0], parts[1]); err != nil {
		return err
	}
	select {
	case <-r.over:
		return errLate
	case r.updates <- u:
		if err := <-u.verdict; err != nil {
			return err
		}
		return frame.Write(s, nil)
	}
}
