// Package federate sums vectors that several sites hold, so that the aggregator learns only
// the sum. It holds against parties that follow the protocol, unless the aggregator and all
// key services collude. docs/federation.md says who learns what.
//
// An [Aggregator] puts a question, such as a model's weights, with [Aggregator.Sum]. Each site
// answers it with a vector, in [Join]. A [KeyService] holds a part of the key, and helps to
// open a sum only if enough sites are in it. Both servers run by [server.Store.ServeSessions].
package federate

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/sottodb/sotto/server"
)

// The limits. A value is rounded to a multiple of Step, and the sum of those is exact.
const (
	MaxSites       = 1000
	MaxKeyServices = 8
	MaxLength      = 1 << 22
	// MaxQuestion bounds the bytes of a question, and of a result.
	MaxQuestion = 64 << 20
	MaxValue    = 1 << 19
	Step        = 1.0 / (1 << 24)
	// DefaultMinSites is the fewest that hide each one from any one other.
	DefaultMinSites = 3

	// sumBits holds the greatest sum of MaxSites values in steps, and its sign.
	sumBits = 54
)

// A Scheme is the encryption. Every party names it, so none can be talked into another.
type Scheme string

// The schemes.
const (
	// Threshold is the default: Ring-LWE, under a key that the aggregator and the key services
	// make together for each sum.
	Threshold Scheme = "threshold"
	// DoublyPermuted is that of Yonetani, Boddeti, Kitani and Sato, on Paillier. Its one key
	// service has the whole key, and any site can show the aggregator where others' zeros are.
	DoublyPermuted Scheme = "doubly-permuted"
)

// A Server is a URL, and an access token for it.
type Server struct{ URL, Token string }

// Options are shared by the three roles, which read those that concern them. Zero means the default.
type Options struct {
	Scheme Scheme
	// KeyServices are those of the aggregator, which needs a write token at each. Every site
	// names the same ones, with a read token of its own.
	KeyServices []Server
	// MinSites is the fewest whose sum the aggregator, or a key service, will open.
	MinSites int
	// Sites is how many the aggregator's first sum waits for. Later ones wait for those that
	// are taking part. Wait, a minute by default, ends either once MinSites have answered.
	Sites int
	Wait  time.Duration
	// Patience is how long to keep trying a server that is down: ten minutes by default.
	Patience time.Duration

	// Under DoublyPermuted, Capacity is the part of a vector that one shard encrypts: 0.1 by
	// default. KeyBits sizes the key service's key: 3,072 by default.
	Capacity float64
	KeyBits  int

	// RootCAs replaces the system's TLS authorities. AllowPlainHTTP permits HTTP beyond loopback,
	// where the network can then take tokens and read updates.
	RootCAs        *x509.CertPool
	AllowPlainHTTP bool
	// Logger is told of retries, long waits, and answers that came too late. Nil logs nothing.
	Logger *slog.Logger
}

func (o Options) resolve() (Options, scheme, error) {
	o.Scheme, o.MinSites, o.Capacity = cmp.Or(o.Scheme, Threshold), cmp.Or(o.MinSites, DefaultMinSites), cmp.Or(o.Capacity, 0.1)
	o.Sites, o.Wait, o.Patience = cmp.Or(o.Sites, o.MinSites), cmp.Or(o.Wait, time.Minute), cmp.Or(o.Patience, 10*time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s, most := map[Scheme]scheme{Threshold: threshold{}, DoublyPermuted: permuted{o.Capacity, o.KeyBits}}[o.Scheme], MaxKeyServices
	if o.Scheme == DoublyPermuted {
		most = 1
	}
	switch {
	case s == nil:
		return o, nil, fmt.Errorf("unknown scheme %.40q: use %s or %s", o.Scheme, Threshold, DoublyPermuted)
	case o.MinSites < 2 || o.MinSites > o.Sites || o.Sites > MaxSites:
		return o, nil, fmt.Errorf("there are %d sites and a minimum of %d, which must be from 2 to their number, and that at most %d", o.Sites, o.MinSites, MaxSites)
	case o.Wait < 0 || o.Patience < 0:
		return o, nil, errors.New("a time to wait cannot be negative")
	case len(o.KeyServices) > most:
		return o, nil, fmt.Errorf("%d key services are too many: the scheme takes up to %d", len(o.KeyServices), most)
	case !(o.Capacity > 0 && o.Capacity <= 1):
		return o, nil, fmt.Errorf("the capacity must be above 0 and at most 1, not %v", o.Capacity)
	}
	return o, s, nil
}

// Config returns the settings that both servers need: room for every site, and time for a long round.
func Config() server.Config {
	return server.Config{MaxScans: 4 * MaxSites, RequestTimeout: 24 * time.Hour}
}

// toSteps appends a 1, whose sum must come to the number of sites.
func toSteps(values []float64, length int) ([]int64, error) {
	if len(values) != length {
		return nil, fmt.Errorf("the update has %d values, and the aggregator asks for %d", len(values), length)
	}
	steps := make([]int64, length+1)
	for i, v := range values {
		if !(math.Abs(v) <= MaxValue) {
			return nil, fmt.Errorf("value %d of the update is not finite or is beyond ±%d, and could wrap the sum", i, MaxValue)
		}
		steps[i] = int64(math.RoundToEven(v / Step))
	}
	steps[length] = 1
	return steps, nil
}
