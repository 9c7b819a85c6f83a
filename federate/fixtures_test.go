package federate

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/sottodb/sotto/server"
)

// A host is a server that can be stopped, and started again at its address.
type host struct {
	*testing.T
	store   *server.Store
	address string
	tokens  map[string]string
	stop    func()
}

func newHost(t *testing.T) *host {
	h := &host{T: t, store: must(server.Open(t.TempDir())), address: "127.0.0.1:0", tokens: map[string]string{}}
	t.Cleanup(func() { h.stop(); h.store.Close() })
	return h
}

func (h *host) start(service server.Service) *host {
	listener, config := must(net.Listen("tcp", h.address)), Config()
	h.address, config.Token, config.ShutdownTimeout = listener.Addr().String(), "the-administrator", time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = h.store.ServeSessions(ctx, listener, config, service) }) // It may cut sessions off.
	h.stop = func() { cancel(); serving.Wait() }
	return h
}

// as returns a site's access, or the administrator's for site -1.
func (h *host) as(site int) Server {
	label := fmt.Sprint("site-", site)
	if site < 0 {
		h.tokens[label] = "the-administrator"
	} else if h.tokens[label] == "" {
		h.tokens[label] = must(h.store.CreateToken(h.Context(), label, server.RoleRead))
	}
	return Server{"http://" + h.address, h.tokens[label]}
}

// A rig is a federation without its sites.
type rig struct {
	*testing.T
	*Aggregator
	o    Options
	host *host
	keys []*host
}

func newRig(t *testing.T, o Options, keyServices int) *rig {
	t.Parallel()
	o.KeyBits = 2048
	r := &rig{T: t, o: o, host: newHost(t)}
	for range keyServices {
		r.keys = append(r.keys, newHost(t).start(must(KeyService(o))))
	}
	r.startAggregator()
	return r
}

func (r *rig) startAggregator() {
	r.Aggregator = must(NewAggregator(r.optionsOf(-1)))
	r.Cleanup(r.Close)
	r.host.start(r.Service())
}

func (r *rig) optionsOf(site int) Options {
	o := r.o
	for _, h := range r.keys {
		o.KeyServices = append(o.KeyServices, h.as(site))
	}
	return o
}

type answerer = func(ctx context.Context, question []byte) ([]float64, error)

func always(values ...float64) answerer {
	return func(context.Context, []byte) ([]float64, error) { return values, nil }
}

// join starts a site, and returns what waits for its end.
func (r *rig) join(site int, answer answerer) func() ([]byte, error) {
	return r.joinWith(r.host.as(site), r.optionsOf(site), answer)
}

func (r *rig) joinWith(aggregator Server, o Options, answer answerer) func() ([]byte, error) {
	wait := sync.OnceValues(func() ([]byte, error) { return Join(r.Context(), aggregator, o, answer) })
	go func() { _, _ = wait() }()
	r.Cleanup(func() { _, _ = wait() })
	return wait
}

func (r *rig) expectSum(question string, sites int, want float64) {
	r.Helper()
	if sum, err := r.Sum(r.Context(), []byte(question), 1); err != nil || sum.Sites != sites || sum.Values[0] != want {
		r.Fatalf("%q gave %v and %v, want %v of %d sites", question, sum, err, want, sites)
	}
}
