package etcd

import (
	"context"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	nodesPrefix = "nodes/"
	// nodeSeconds is how long a silent node stays listed. The others do its work meanwhile.
	nodeSeconds = 10
	// relistInterval covers a watch that has silently stopped.
	relistInterval = 5 * time.Second
)

// Attend implements peers.Roster. While etcd is away, the last list stands.
func (c *Client) Attend(ctx context.Context, id string, record []byte, changed func(map[string][]byte)) (resign func(), _ error) {
	lease, err := c.enlist(ctx, id, record)
	if err != nil {
		return nil, err
	}
	revision, err := c.list(ctx, changed)
	if err != nil {
		return nil, err
	}

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(retryPause) {
			// The channel closes once the lease is lost, or nothing has been heard of it for its term.
			if renewals, err := c.etcd.KeepAlive(ctx, lease); err == nil {
				for range renewals {
					continue
				}
			}
			if next, err := c.enlist(ctx, id, record); err == nil {
				lease = next
			}
		}
	})
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(retryPause / 10) {
			watching, cancel := context.WithTimeout(ctx, relistInterval)
			<-c.etcd.Watch(watching, c.root+nodesPrefix, clientv3.WithPrefix(), clientv3.WithRev(revision+1))
			cancel()
			if listed, err := c.list(ctx, changed); err == nil {
				revision = listed
			}
		}
	})
	return func() {
		stop()
		running.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = c.etcd.Revoke(ctx, lease) // or else it runs out
	}, nil
}

func (c *Client) enlist(ctx context.Context, id string, record []byte) (lease clientv3.LeaseID, err error) {
	err = c.repeat(ctx, func(ctx context.Context) error {
		granted, err := c.etcd.Grant(ctx, nodeSeconds)
		if err == nil {
			lease = granted.ID
			_, err = c.do(ctx, clientv3.OpPut(c.root+nodesPrefix+id, string(record), clientv3.WithLease(lease)), "")
		}
		return err
	})
	return lease, err
}

func (c *Client) list(ctx context.Context, changed func(map[string][]byte)) (revision int64, err error) {
	err = c.repeat(ctx, func(ctx context.Context) error {
		res, err := c.etcd.Get(ctx, c.root+nodesPrefix, clientv3.WithPrefix())
		if err != nil {
			return err
		}
		records := map[string][]byte{}
		for _, pair := range res.Kvs {
			records[strings.TrimPrefix(string(pair.Key), c.root+nodesPrefix)] = pair.Value
		}
		revision = res.Header.Revision
		changed(records)
		return nil
	})
	return revision, err
}
