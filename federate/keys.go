package federate

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"sync"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/server"
)

// KeyService returns a key service, which stores nothing. It counts each read token as a site.
// A token that can write is an aggregator's, and cannot count as one.
func KeyService(o Options) (server.Service, error) {
	o.Sites = MaxSites
	o, s, err := o.resolve()
	if err != nil {
		return server.Service{}, err
	}
	k := &keeper{scheme: s, minSites: o.MinSites}
	k.newHolder, err = s.holders()
	return server.Service{Name: keyService + string(o.Scheme), Run: k.run}, err
}

type keeper struct {
	scheme    scheme
	newHolder func(n int) holder
	minSites  int
	rounds    sync.Map // of *ledger, by id
}

// A ledger has the pledges of one sum.
type ledger struct {
	holder
	mu      sync.Mutex
	pledges map[string]*promise // by the site's token
	added   int
}

// A promise can be replaced until it is claimed, and is added at most once.
type promise struct {
	receipt        []byte
	claimed, added bool
}

func (k *keeper) run(_ context.Context, s *server.Session) error {
	request, parts, err := receive(s, maxKeyBytes)
	id, role := s.Caller()
	switch isSite := role == server.RoleRead; {
	case err != nil:
		return err
	case request == pledge && len(parts) == 2 && isSite:
		return k.pledge(s, id, parts[0], parts[1])
	case request == begin && len(parts) == 1 && !isSite:
		return k.hold(s, string(parts[0]))
	case request == pledge || request == begin:
		return connect.NewError(connect.CodePermissionDenied, "a site needs a read token of its own here, and an aggregator a write token")
	}
	return malformed("unknown request %.20q", request)
}

func (k *keeper) pledge(s *server.Session, site string, round, receipt []byte) error {
	found, ok := k.rounds.Load(string(round))
	if !ok {
		// The site asks again, and in the end gives up on a service that is not the aggregator's.
		return connect.NewError(connect.CodeUnavailable, "the round is over, or the aggregator does not use this key service")
	}
	if len(receipt) != len(round) {
		return malformed("a pledge must be a hash")
	}
	l := found.(*ledger)
	l.mu.Lock()
	old := l.pledges[site]
	if old == nil || !old.claimed {
		l.pledges[site] = &promise{receipt: receipt}
	}
	l.mu.Unlock()
	if old != nil && old.claimed {
		return errAnswered
	}
	return frame.Write(s, l.tell(receipt))
}

var errAnswered = connect.NewError(connect.CodeAlreadyExists, "this token has answered the round already: each site needs its own")

// hold keeps a share for as long as the aggregator's session lasts, and for one sum.
func (k *keeper) hold(s *server.Session, length string) error {
	n, err := strconv.Atoi(length)
	if err != nil || n < 2 || n > MaxLength+1 {
		return malformed("no sum has %.20q values", length)
	}
	l := &ledger{holder: k.newHolder(n), pledges: map[string]*promise{}}
	if err := frame.Write(s, l.offer(), []byte(strconv.Itoa(k.minSites))); err != nil {
		return err
	}
	request, offers, err := receive(s, maxKeyBytes)
	if err != nil {
		return err
	}
	if request != bind || !slices.ContainsFunc(offers, func(offer []byte) bool { return bytes.Equal(offer, l.offer()) }) {
		return malformed("the key does not have this service's share")
	}
	id := string(roundID(offers))
	k.rounds.Store(id, l)
	defer k.rounds.Delete(id)

	for reply := l.key(); ; {
		if err := frame.Write(s, reply); err != nil || request == reveal {
			return err
		}
		var parts [][]byte
		if request, parts, err = receive(s, k.scheme.maxBytes(n)); err != nil {
			return err
		}
		if len(parts) != 1 {
			return malformed("a request has %d parts", len(parts))
		}
		if reply, err = l.answer(request, parts[0], k.minSites); err != nil {
			return err
		}
	}
}

func (l *ledger) answer(request string, data []byte, minSites int) ([]byte, error) {
	switch request {
	case ping:
		return nil, nil
	case claim: // The reply is empty unless a site has pledged this.
		if !l.advance(data, func(p *promise) (ok bool) { ok, p.claimed = !p.claimed, true; return ok }) {
			return nil, nil
		}
		return data, nil
	case add:
		if !l.advance(frame.Digest(data), func(p *promise) (ok bool) { ok, p.added = p.claimed && !p.added, true; return ok }) {
			return nil, malformed("no site has pledged that update, or it is in the sum already")
		}
		l.added++
		return l.add(data)
	case reveal:
		if l.added < minSites {
			return nil, connect.Errorf(connect.CodeFailedPrecondition, "the sum is of %d sites, and this service opens none of under %d", l.added, minSites)
		}
		return l.reveal(data)
	}
	return nil, malformed("unknown request %.20q", request)
}

// advance applies step to the one promise of a receipt. Two sites that pledge the same have none.
func (l *ledger) advance(receipt []byte, step func(*promise) bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	var found []*promise
	for _, p := range l.pledges {
		if bytes.Equal(p.receipt, receipt) {
			found = append(found, p)
		}
	}
	return len(found) == 1 && step(found[0])
}
