// Package peers is a server's view of its cluster: who else is there, which of them
// scans what, and how they know each other.
package peers

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/sottodb/sotto/internal/pulse"
	"github.com/sottodb/sotto/internal/wire"
)

// A Roster lists the living nodes. Whoever can write to it can join.
type Roster interface {
	// Attend keeps a record listed under id until resign is called. It calls changed with
	// all the records, one call at a time: once before it returns, and then when they change.
	Attend(ctx context.Context, id string, record []byte, changed func(map[string][]byte)) (resign func(), err error)
}

// A record is what a node publishes.
type record struct {
	Address string            `json:"address"`
	Key     ed25519.PublicKey `json:"key"`
}

// A Node is this server's place in a cluster. A nil Node is a server on its own.
type Node struct {
	// Takeovers counts the shares that a node failed, and others did.
	Takeovers atomic.Uint64
	// Resign takes the node off the roster.
	Resign func()

	self        *member
	certificate tls.Certificate
	logger      *slog.Logger
	others      atomic.Pointer[map[string]*member] // by record
}

// A member is a node as this one sees it.
type member struct {
	record
	seed [sha256.Size]byte // the hash of its id

	transport *http.Transport
	rpc       wire.StoreClient
	monitor   pulse.Monitor
	// down is set from a failure until the member passes a health check.
	down, gone atomic.Bool
}

// Join adds a node to a roster. Its id decides its share.
func Join(ctx context.Context, roster Roster, id, address string, logger *slog.Logger) (*Node, error) {
	key, certificate, err := newIdentity()
	if err != nil {
		return nil, err
	}
	n := &Node{self: &member{Address: address, Key: key, seed: sha256.Sum256([]byte(id))}, certificate: certificate, logger: logger}
	n.others.Store(&map[string]*member{})
	published, err := json.Marshal(n.self.record)
	if err != nil {
		return nil, err
	}
	resign, err := roster.Attend(ctx, id, published, func(records map[string][]byte) {
		delete(records, id)
		n.update(records)
	})
	if err != nil {
		return nil, err
	}
	n.Resign = sync.OnceFunc(resign)
	return n, nil
}

// Close resigns, and lets go of the other nodes.
func (n *Node) Close() {
	n.Resign()
	n.update(nil)
}

func (n *Node) update(records map[string][]byte) {
	before, after := *n.others.Load(), map[string]*member{}
	for id, published := range records {
		if after[string(published)] = before[string(published)]; after[string(published)] == nil {
			after[string(published)] = n.meet(id, published)
		}
	}
	maps.DeleteFunc(after, func(_ string, m *member) bool { return m == nil })
	n.others.Store(&after)
	for published, m := range before {
		if after[published] == nil {
			m.gone.Store(true)
			m.transport.CloseIdleConnections()
		}
	}
}

func (n *Node) meet(id string, published []byte) *member {
	m := &member{seed: sha256.Sum256([]byte(id))}
	if err := json.Unmarshal(published, &m.record); err != nil {
		n.logger.Error("cannot read a node's record", "error", err)
		return nil
	}
	m.transport = &http.Transport{
		TLSClientConfig: n.clientTLS(m.Key), TLSHandshakeTimeout: 10 * time.Second, DisableCompression: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, WriteBufferSize: 64 << 10, ReadBufferSize: 64 << 10,
	}
	client := &http.Client{Transport: m.transport}
	m.monitor.Client, m.monitor.URL = client, "https://"+m.Address
	m.rpc = wire.NewStoreClient(connect.NewClient(connecthttp.NewTransport(client, m.monitor.URL,
		connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(wire.MaxMessageBytes))))
	return m
}

// suspect leaves a member that has stopped out of scans until it is healthy, so that only
// one of them waits for it. One that merely failed, perhaps for want of the bucket, stays.
func (n *Node) suspect(m *member, err error) {
	rest := pulse.Interval
	if errors.Is(err, errStalled) {
		rest = stallTimeout
	} else if !errors.Is(err, pulse.ErrSilent) && m.monitor.Healthy(pulse.Patience) {
		return
	}
	if !m.down.CompareAndSwap(false, true) {
		return
	}
	n.logger.Warn("a node has stopped, and others take its share", "address", m.Address, "error", err)
	go func() {
		for time.Sleep(rest); !m.gone.Load(); time.Sleep(pulse.Interval) {
			if m.monitor.Healthy(pulse.Patience) {
				m.down.Store(false)
				return
			}
		}
	}()
}

// answering returns this node, and the others that are not down.
func (n *Node) answering() []*member {
	others := slices.Collect(maps.Values(*n.others.Load()))
	return append(slices.DeleteFunc(others, func(m *member) bool { return m.down.Load() }), n.self)
}

// Answering counts the nodes that now share scans.
func (n *Node) Answering() int { return len(n.answering()) }

// Owns reports whether something with a hash for its name now falls to this node.
func (n *Node) Owns(place [sha256.Size]byte) bool {
	return n == nil || owner(n.answering(), place[:]) == n.self
}

// owner is rendezvous hashing: each member draws a lot for the place, and the highest
// wins. So a member that comes or goes moves only what it wins or had won.
func owner(members []*member, place []byte) (winner *member) {
	var best uint64
	for _, m := range members {
		// Both are hashes already. This is SplitMix64's finaliser.
		lot := binary.LittleEndian.Uint64(place) ^ binary.LittleEndian.Uint64(m.seed[:])
		lot = (lot ^ lot>>30) * 0xbf58476d1ce4e5b9
		lot = (lot ^ lot>>27) * 0x94d049bb133111eb
		if lot ^= lot >> 31; lot >= best {
			best, winner = lot, m
		}
	}
	return winner
}
