package federation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/sottodb/sotto/federate"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/server"
)

// Deal splits rows over sites unevenly, and always alike. Site i is about i + 1 times as large as
// site 0, and has each class in a proportion of its own.
func Deal(rows []table.Values, sites int, epsilon float64) ([]*Site, error) {
	if sites > len(rows) {
		return nil, fmt.Errorf("%d rows are too few for %d sites", len(rows), sites)
	}
	random, parts, shares := rand.New(rand.NewPCG(1, 1)), make([][]table.Values, sites), map[string][]float64{}
	for n, i := range random.Perm(len(rows)) {
		label, site := rows[i].Label, n // Every site gets a row.
		if shares[label] == nil {
			shares[label] = make([]float64, sites)
			for site := range sites {
				shares[label][site] = float64(site+1) * random.ExpFloat64()
			}
			floats.CumSum(shares[label], shares[label])
		}
		if n >= sites {
			point := random.Float64() * shares[label][sites-1]
			for site = 0; shares[label][site] < point; {
				site++
			}
		}
		parts[site] = append(parts[site], rows[i])
	}
	var dealt []*Site
	for _, part := range parts {
		dealt = append(dealt, &Site{Epsilon: epsilon, Rows: func(context.Context, *table.Schema) ([]table.Values, error) { return part, nil }})
	}
	return dealt, nil
}

// InTheClear sums the sites' answers with no encryption or rounding, for comparison.
func InTheClear(sites []*Site) Summer {
	return func(ctx context.Context, question []byte, length int) (federate.Sum, error) {
		sum := federate.Sum{Values: make([]float64, length), Sites: len(sites)}
		for _, s := range sites {
			answer, err := s.Answer(ctx, question)
			if err != nil {
				return sum, err
			}
			floats.Add(sum.Values, answer)
		}
		return sum, nil
	}
}

// An Answerer is a site's part of [federate.Join].
type Answerer = func(ctx context.Context, question []byte) ([]float64, error)

// Answerers returns those of some sites.
func Answerers(sites []*Site) (all []Answerer) {
	for _, s := range sites {
		all = append(all, s.Answer)
	}
	return all
}

// Simulate runs a key service, an aggregator and the sites on loopback, for as long as lead runs.
func Simulate(ctx context.Context, o federate.Options, sites []Answerer, lead func(context.Context, Summer) error) error {
	folder, err := os.MkdirTemp("", "sotto-federation")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	ctx, stop := context.WithCancel(ctx)
	parties, ctx := errgroup.WithContext(ctx)
	o.Sites = len(sites)
	err = simulation{parties, folder, o, sites}.run(ctx, lead)
	stop()
	// A party's failure is why lead was cancelled.
	if failure := parties.Wait(); failure != nil && !errors.Is(failure, context.Canceled) {
		return failure
	}
	return err
}

type simulation struct {
	parties *errgroup.Group
	folder  string
	federate.Options
	sites []Answerer
}

func (s simulation) run(ctx context.Context, lead func(context.Context, Summer) error) error {
	service, err := federate.KeyService(s.Options)
	if err != nil {
		return err
	}
	keys, err := s.serve(ctx, "keys", service)
	if err != nil {
		return err
	}
	s.KeyServices = keys[len(s.sites):]
	aggregator, err := federate.NewAggregator(s.Options)
	if err != nil {
		return err
	}
	defer aggregator.Close()
	access, err := s.serve(ctx, "aggregator", aggregator.Service())
	if err != nil {
		return err
	}
	for i, answer := range s.sites {
		o := s.Options
		o.KeyServices = keys[i : i+1]
		s.parties.Go(func() error {
			_, err := federate.Join(ctx, access[i], o, answer)
			return err
		})
	}
	if err := lead(ctx, aggregator.Sum); err != nil {
		return err
	}
	return aggregator.Finish(ctx, nil)
}

// serve returns each site's access to a new server, and then its administrator's.
func (s simulation) serve(ctx context.Context, name string, service server.Service) (access []federate.Server, err error) {
	store, err := server.Open(filepath.Join(s.folder, name))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	config, url := federate.Config(), "http://"+listener.Addr().String()
	for i := 0; i < len(s.sites) && err == nil; i++ {
		access = append(access, federate.Server{URL: url})
		access[i].Token, err = store.CreateToken(ctx, fmt.Sprint("site-", i), server.RoleRead)
	}
	if err == nil {
		config.Token, _, err = store.DefaultToken()
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close(), store.Close())
	}
	s.parties.Go(func() error { return errors.Join(store.ServeSessions(ctx, listener, config, service), store.Close()) })
	return append(access, federate.Server{URL: url, Token: config.Token}), nil
}
