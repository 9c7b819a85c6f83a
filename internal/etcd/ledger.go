package etcd

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/sottodb/sotto/internal/storage"
)

// The methods here implement bucket.Ledger.

// Get reads through a quorum.
func (c *Client) Get(ctx context.Context, key string) ([]byte, string, error) {
	pairs, err := c.read(ctx, key)
	if len(pairs) == 0 {
		return nil, "", err
	}
	return pairs[0].Value, strconv.FormatInt(pairs[0].ModRevision, 10), nil
}

// Keys needs no pages: etcd's client takes an answer of up to 2 GiB.
func (c *Client) Keys(ctx context.Context, prefix string) (keys []string, _ error) {
	pairs, err := c.read(ctx, prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	for _, pair := range pairs {
		keys = append(keys, strings.TrimPrefix(string(pair.Key), c.root+prefix))
	}
	return keys, err
}

func (c *Client) read(ctx context.Context, key string, options ...clientv3.OpOption) (pairs []*mvccpb.KeyValue, err error) {
	err = c.repeat(ctx, func(ctx context.Context) error {
		res, err := c.do(ctx, clientv3.OpGet(c.root+key, options...), "")
		pairs = res.GetResponseRange().GetKvs()
		return err
	})
	return pairs, err
}

// Swap is sent once: a repeat of one that was applied would seem to have lost a race.
func (c *Client) Swap(ctx context.Context, key, version string, value []byte, lease string) (bool, error) {
	revision, _ := strconv.ParseInt(version, 10, 64) // a missing key has revision 0
	unchanged := clientv3.Compare(clientv3.ModRevision(c.root+key), "=", revision)
	res, err := c.once(ctx, clientv3.OpTxn([]clientv3.Cmp{unchanged}, []clientv3.Op{clientv3.OpPut(c.root+key, string(value))}, nil), lease)
	return res.GetResponseTxn().GetSucceeded(), err
}

// Delete is sent once, too.
func (c *Client) Delete(ctx context.Context, key, lease string) (bool, error) {
	res, err := c.once(ctx, clientv3.OpDelete(c.root+key), lease)
	return res.GetResponseDeleteRange().GetDeleted() > 0, err
}

func (c *Client) once(ctx context.Context, op clientv3.Op, lease string) (res *etcdserverpb.ResponseOp, err error) {
	err = c.attempt(ctx, func(ctx context.Context) (err error) {
		res, err = c.do(ctx, op, lease)
		return err
	})
	return res, c.explain(err)
}

// grantLife is how long one of etcd's leases is given to new keys, which saves a write for each.
const grantLife = 30 * time.Second

type grant struct {
	id    clientv3.LeaseID
	asked time.Time
}

// Lease leaves expiry to etcd, whose restarts and elections only ever prolong it.
func (c *Client) Lease(ctx context.Context, key string) error { return c.attach(ctx, key, "") }

// Extend needs the key to be there, which shows that every sweeper has honoured it so far.
func (c *Client) Extend(ctx context.Context, key string) error { return c.attach(ctx, key, key) }

func (c *Client) attach(ctx context.Context, key, lease string) error {
	return c.repeat(ctx, func(ctx context.Context) error {
		g := c.grant.Load()
		if g == nil || time.Since(g.asked) > grantLife {
			asked := time.Now()
			res, err := c.etcd.Grant(ctx, int64((storage.AbandonedAfter + grantLife).Seconds()))
			if err != nil {
				return err
			}
			g = &grant{res.ID, asked}
			c.grant.Store(g)
		}
		_, err := c.do(ctx, clientv3.OpPut(c.root+key, "", clientv3.WithLease(g.id)), lease)
		if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			c.grant.CompareAndSwap(g, nil)
		}
		return err
	})
}

// Release may be repeated, as no lease comes back.
func (c *Client) Release(ctx context.Context, key string) error {
	return c.repeat(ctx, func(ctx context.Context) error {
		_, err := c.do(ctx, clientv3.OpDelete(c.root+key), "")
		return err
	})
}

// Leases are the keys that etcd has not expired.
func (c *Client) Leases(ctx context.Context, prefix string) ([]string, error) {
	return c.Keys(ctx, prefix)
}
