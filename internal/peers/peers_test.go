package peers

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/pulse"
	"github.com/sottodb/sotto/internal/wire"
)

func hash(words ...any) [sha256.Size]byte { return sha256.Sum256(fmt.Append(nil, words...)) }

func places(n int) (all [][]byte) {
	for i := range n {
		place := hash("place", i)
		all = append(all, place[:])
	}
	return all
}

func TestSharesAreEvenAndANewcomerTakesOnlyItsOwn(t *testing.T) {
	const count = 12_000
	members := []*member{{seed: hash("node", 0)}}
	for len(members) < 8 {
		grown := append(slices.Clone(members), &member{seed: hash("node", len(members))})
		shares := map[*member]int{}
		for _, place := range places(count) {
			now := owner(grown, place)
			if shares[now]++; now != grown[len(members)] && now != owner(members, place) {
				t.Fatal("a place moved between two old members")
			}
		}
		for _, m := range grown {
			if fair := count / len(grown); shares[m] < fair*9/10 || shares[m] > fair*11/10 {
				t.Errorf("one of %d members has %d of %d places", len(grown), shares[m], count)
			}
		}
		members = grown
	}
}

type roster struct {
	records  map[string][]byte
	watchers []func(map[string][]byte)
}

func (r *roster) Attend(_ context.Context, id string, record []byte, changed func(map[string][]byte)) (func(), error) {
	r.watchers = append(r.watchers, changed)
	announce := func() {
		for _, watcher := range r.watchers {
			watcher(maps.Clone(r.records))
		}
	}
	r.records[id] = record
	announce()
	return func() {
		delete(r.records, id)
		announce()
	}, nil
}

// join adds a node that passes health checks, if they come from a member.
func (r *roster) join(t *testing.T, id string) *Node {
	server := httptest.NewUnstartedServer(nil)
	n, err := Join(t.Context(), r, id, server.Listener.Addr().String(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	server.Config.Handler, server.Config.ErrorLog = n.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})), slog.NewLogLogger(slog.DiscardHandler, 0)
	server.Listener = tls.NewListener(server.Listener, n.ServerTLS())
	server.Start()
	t.Cleanup(func() { n.Close(); server.Close() })
	return n
}

func newRoster() *roster { return &roster{records: map[string][]byte{}} }

func TestNodesAuthenticateEachOther(t *testing.T) {
	ours := newRoster()
	a, b, stranger := ours.join(t, "a"), ours.join(t, "b"), newRoster().join(t, "a")
	reaches := func(from *Node, address string, key []byte) bool {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: from.clientTLS(key), DisableKeepAlives: true}}
		return (&pulse.Monitor{Client: client, URL: "https://" + address}).Healthy(time.Minute)
	}
	if !reaches(a, b.self.Address, b.self.Key) {
		t.Error("a member was refused")
	}
	if reaches(stranger, b.self.Address, b.self.Key) {
		t.Error("a node of another cluster was let in")
	}
	if reaches(a, b.self.Address, stranger.self.Key) {
		t.Error("a server passed for one whose key it lacks")
	}
	if reaches(&Node{certificate: tls.Certificate{Certificate: a.certificate.Certificate, PrivateKey: stranger.certificate.PrivateKey}}, b.self.Address, b.self.Key) {
		t.Error("a member's certificate was enough, without its key")
	}
	if a.Resign(); reaches(a, b.self.Address, b.self.Key) {
		t.Error("a former member was let in")
	}
}

// scripted is a peer's stream.
type scripted func() (*wire.ScanResponse, error)

func (s scripted) Receive() (*wire.ScanResponse, error) { return s() }
func (s scripted) Close() error                         { return nil }

// A fault is what a peer does in place of its third run.
type fault func(context.Context) (*wire.ScanResponse, error)

// spreadWith answers each position with its own number, and has every peer break down.
func spreadWith(t *testing.T, n *Node, fail fault, local error) error {
	const count = 200
	var seen []byte
	var calling sync.Mutex
	answer := func(share []int, at int) *wire.ScanResponse {
		run := &wire.ScanResponse{First: uint32(at)}
		for _, position := range share[at:min(at+3, len(share))] {
			run.Answers = append(run.Answers, byte(position))
		}
		return run
	}
	err := n.Spread(t.Context(), Pass{places(count), 1, func(ctx context.Context, _ wire.StoreClient, share []int) (Answers, error) {
		at := -3
		return scripted(func() (*wire.ScanResponse, error) {
			if at += 3; at >= len(share) {
				return nil, io.EOF
			} else if at == 6 && fail != nil {
				return fail(ctx)
			}
			return answer(share, at), nil
		}), nil
	}}, func(run *wire.ScanResponse) error {
		if !calling.TryLock() {
			t.Error("two sends overlap")
			return nil
		}
		defer calling.Unlock()
		for i, got := range run.Answers {
			if seen = append(seen, got); int(got) != int(run.First)+i {
				t.Errorf("position %d has the answer of %d", int(run.First)+i, got)
			}
		}
		return nil
	}, func(_ context.Context, share []int, send Send) error {
		for at := 0; at < len(share) && local == nil; at += 3 {
			if err := send(answer(share, at)); err != nil {
				return err
			}
		}
		return local
	})
	slices.Sort(seen)
	if sent := len(seen); len(slices.Compact(seen)) != sent || err == nil && sent != count {
		t.Errorf("%d answers were sent for %d of %d positions", sent, len(slices.Compact(seen)), count)
	}
	return err
}

func TestEachAnswerIsSentOnceWhateverPeersDo(t *testing.T) {
	defer func(usual time.Duration) { stallTimeout = usual }(stallTimeout)
	stallTimeout = 200 * time.Millisecond
	failing := func(err error) fault { return func(context.Context) (*wire.ScanResponse, error) { return nil, err } }
	sending := func(first uint32) fault {
		return func(context.Context) (*wire.ScanResponse, error) {
			return &wire.ScanResponse{First: first, Answers: []byte{255}}, nil
		}
	}
	for name, c := range map[string]struct {
		peers   fault
		local   error
		refusal string
	}{
		"all is well":   {},
		"cut off":       {peers: failing(net.ErrClosed)},
		"ended early":   {peers: failing(io.EOF)},
		"repeated":      {peers: sending(0)},
		"out of range":  {peers: sending(1 << 31)},
		"stalled":       {peers: func(ctx context.Context) (*wire.ScanResponse, error) { <-ctx.Done(); return nil, ctx.Err() }},
		"failed here":   {local: errors.New("no disk")},
		"failed by all": {peers: failing(errors.New("no disk")), local: errors.New("no disk"), refusal: "no node could finish"},
		"damaged":       {peers: failing(connect.NewError(connect.CodeDataLoss, "torn")), refusal: "data_loss: torn"},
	} {
		r := newRoster()
		n := r.join(t, "a")
		r.join(t, "b")
		r.join(t, "c")
		err := spreadWith(t, n, c.peers, c.local)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v", name, err)
		}
		if tookOver := n.Takeovers.Load() > 0; err == nil && tookOver != (name != "all is well") {
			t.Errorf("%s: %d takeovers", name, n.Takeovers.Load())
		}
		if name != "stalled" && n.Answering() != 3 {
			t.Errorf("%s: healthy nodes were left out of later scans", name)
		}
	}
}

func TestAFailureOfEveryNodeCostsFewRequests(t *testing.T) {
	const nodes = 8
	r, failure := newRoster(), errors.New("the bucket is away")
	n := r.join(t, "a")
	for i := range nodes - 1 {
		r.join(t, fmt.Sprint(i))
	}
	var requests atomic.Int32
	err := n.Spread(t.Context(), Pass{places(5000), 1, func(context.Context, wire.StoreClient, []int) (Answers, error) {
		requests.Add(1)
		return nil, failure
	}}, nil, func(context.Context, []int, Send) error { return failure })
	if connect.CodeOf(err) != connect.CodeUnavailable || requests.Load() > nodes {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}
