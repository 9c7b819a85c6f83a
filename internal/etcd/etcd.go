// Package etcd keeps what changes in a cluster: a bucket's ledger, and the roster of nodes.
// A store's keys are under sotto/BUCKET%2FPREFIX/, so that stores can share an etcd.
//
//	id           a random name, which the bucket's marker repeats
//	nodes/<id>   a node's address and public key, for as long as it lives
package etcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sottodb/sotto/internal/storage"
)

const (
	// callTimeout outlasts an election or a restart.
	callTimeout = 10 * time.Second
	retryPause  = 100 * time.Millisecond
)

// A Client is safe for concurrent use.
type Client struct {
	etcd  *clientv3.Client
	root  string
	id    atomic.Pointer[string]
	grant atomic.Pointer[grant]
}

// Dial takes TLS files and a password from the variables that etcdctl reads.
func Dial(endpoints []string, store string) (*Client, error) {
	config := clientv3.Config{
		Endpoints: endpoints, Logger: zap.NewNop(), DialTimeout: callTimeout,
		// etcd hangs up on a client that pings more often than every 5 seconds.
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
		// By default, gRPC would wait up to two minutes after a long outage.
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: retryPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second}, MinConnectTimeout: callTimeout,
		})},
	}
	var named bool
	if config.Username, config.Password, named = strings.Cut(os.Getenv("ETCDCTL_USER"), ":"); !named {
		config.Password = os.Getenv("ETCDCTL_PASSWORD")
	}
	var err error
	files := transport.TLSInfo{TrustedCAFile: os.Getenv("ETCDCTL_CACERT"), CertFile: os.Getenv("ETCDCTL_CERT"), KeyFile: os.Getenv("ETCDCTL_KEY")}
	if config.TLS, err = files.ClientConfig(); err != nil {
		return nil, fmt.Errorf("etcd's TLS files: %w", err)
	}
	c := &Client{root: "sotto/" + url.PathEscape(store) + "/"}
	if c.etcd, err = clientv3.New(config); err != nil {
		return nil, explain(err)
	}
	return c, nil
}

// Close ends calls in progress.
func (c *Client) Close() { _ = c.etcd.Close() }

// passing reports whether etcd could not be reached, or had no leader.
func passing(err error) bool {
	code := status.Code(err)
	if refusal, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = refusal.Code()
	}
	return code == codes.Unavailable || code == codes.DeadlineExceeded || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, rpctypes.ErrTooManyRequests) || errors.Is(err, rpctypes.ErrLeaseNotFound)
}

func explain(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("etcd %w: it did not answer in time", storage.ErrUnavailable)
	case passing(err):
		return fmt.Errorf("etcd %w: %s", storage.ErrUnavailable, err.Error())
	}
	return fmt.Errorf("etcd refused: %w", err)
}

// repeat makes a call that may be applied twice, until it is answered or time is up.
func repeat(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), callTimeout)
	defer cancel()
	for {
		if err := call(ctx); !passing(err) || ctx.Err() != nil {
			return explain(err)
		}
		time.Sleep(retryPause)
	}
}

// Identify implements bucket.Outside.
func (c *Client) Identify(ctx context.Context, create bool) (id string, err error) {
	key := c.root + "id"
	err = repeat(ctx, func(ctx context.Context) error {
		if create {
			if _, err := c.etcd.Txn(ctx).If(clientv3.Compare(clientv3.Version(key), "=", 0)).Then(clientv3.OpPut(key, rand.Text())).Commit(); err != nil {
				return err
			}
		}
		res, err := c.etcd.Get(ctx, key)
		if err == nil && len(res.Kvs) > 0 {
			id = string(res.Kvs[0].Value)
			c.id.Store(&id)
		}
		return err
	})
	return id, err
}

var errLost = errors.New("it no longer knows this store, so it is another etcd or has lost its data")

// do applies op, if etcd is still the one identified and the lease, if any, lasts.
func (c *Client) do(ctx context.Context, op clientv3.Op, lease string) (*etcdserverpb.ResponseOp, error) {
	id := c.id.Load()
	if id == nil {
		return nil, errLost
	}
	var held []clientv3.Cmp
	if lease != "" {
		held = append(held, clientv3.Compare(clientv3.Version(c.root+lease), ">", 0))
	}
	res, err := c.etcd.Txn(ctx).If(clientv3.Compare(clientv3.Value(c.root+"id"), "=", *id)).
		Then(clientv3.OpTxn(held, []clientv3.Op{op}, nil)).Commit()
	switch {
	case err != nil:
		return nil, err
	case !res.Succeeded:
		return nil, errLost
	case !res.Responses[0].GetResponseTxn().Succeeded:
		return nil, storage.ErrLapsed
	}
	return res.Responses[0].GetResponseTxn().Responses[0], nil
}
