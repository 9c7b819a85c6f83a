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
	// attemptTimeout leaves time to try another member, if one is paused.
	attemptTimeout = 3 * time.Second
	retryPause     = 100 * time.Millisecond
)

// A Client is safe for concurrent use.
type Client struct {
	etcd  *clientv3.Client
	root  string
	id    atomic.Pointer[string]
	grant atomic.Pointer[grant]
	login *login
	cause atomic.Pointer[string]
}

// Dial takes TLS files and a password from the variables that etcdctl reads.
func Dial(endpoints []string, store string) (*Client, error) {
	config := clientv3.Config{
		Endpoints: endpoints, Logger: zap.NewNop(),
		// etcd hangs up on a client that pings more often than every 5 seconds.
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
		// By default, gRPC would wait up to two minutes after a long outage.
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: retryPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second}, MinConnectTimeout: callTimeout,
		})},
	}
	c := &Client{root: "sotto/" + url.PathEscape(store) + "/", login: loginFromEnvironment()}
	config.DialOptions = append(config.DialOptions, grpc.WithPerRPCCredentials(c.login), grpc.WithChainUnaryInterceptor(c.noteCause))
	var err error
	files := transport.TLSInfo{TrustedCAFile: os.Getenv("ETCDCTL_CACERT"), CertFile: os.Getenv("ETCDCTL_CERT"), KeyFile: os.Getenv("ETCDCTL_KEY")}
	if config.TLS, err = files.ClientConfig(); err != nil {
		return nil, fmt.Errorf("etcd's TLS files: %w", err)
	}
	if c.etcd, err = clientv3.New(config); err != nil {
		return nil, c.explain(err)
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

// noteCause keeps gRPC's words for a timeout, such as a bad certificate, which etcd's client drops.
func (c *Client) noteCause(ctx context.Context, method string, req, res any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := call(ctx, method, req, res, conn, options...)
	if status.Code(err) == codes.DeadlineExceeded {
		c.cause.Store(new(status.Convert(err).Message()))
	}
	return err
}

func (c *Client) explain(err error) error {
	switch cause := c.cause.Load(); {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, storage.ErrLapsed):
		return err
	case errors.Is(err, context.DeadlineExceeded) && cause != nil:
		return fmt.Errorf("etcd %w: %s", storage.ErrUnavailable, *cause)
	case passing(err):
		return fmt.Errorf("etcd %w: %s", storage.ErrUnavailable, err.Error())
	case errors.Is(err, rpctypes.ErrUserEmpty), errors.Is(err, rpctypes.ErrAuthFailed):
		return fmt.Errorf("etcd needs a valid login in ETCDCTL_USER and ETCDCTL_PASSWORD: %w", err)
	}
	return fmt.Errorf("etcd refused: %w", err)
}

// attempt makes a call once.
func (c *Client) attempt(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), attemptTimeout)
	defer cancel()
	return c.login.around(ctx, c.etcd, call)
}

// repeat makes a call that may be applied twice, until it is answered or time is up.
func (c *Client) repeat(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		if err := c.attempt(ctx, call); !passing(err) || ctx.Err() != nil {
			return c.explain(err)
		}
		time.Sleep(retryPause)
	}
}

// Identify implements bucket.Outside.
func (c *Client) Identify(ctx context.Context, create bool) (id string, err error) {
	key := c.root + "id"
	err = c.repeat(ctx, func(ctx context.Context) error {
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
	if lease != "" { // only then, as etcd takes any nested transaction for a write
		op = clientv3.OpTxn([]clientv3.Cmp{clientv3.Compare(clientv3.Version(c.root+lease), ">", 0)}, []clientv3.Op{op}, nil)
	}
	res, err := c.etcd.Txn(ctx).If(clientv3.Compare(clientv3.Value(c.root+"id"), "=", *id)).Then(op).Commit()
	switch {
	case err != nil:
		return nil, err
	case !res.Succeeded:
		return nil, errLost
	case lease == "":
		return res.Responses[0], nil
	case !res.Responses[0].GetResponseTxn().Succeeded:
		return nil, storage.ErrLapsed
	}
	return res.Responses[0].GetResponseTxn().Responses[0], nil
}
