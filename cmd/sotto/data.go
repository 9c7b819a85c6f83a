package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/internal/web"
	"github.com/sottodb/sotto/server"
	"github.com/sottodb/sotto/server/cluster"
)

// data says where the keyless side of a store is kept.
type data struct {
	location, cache string
	etcd            []string
}

func dataFlags(cmd *cobra.Command) *data {
	d := new(data)
	cmd.Flags().Func("data", "the `FOLDER` of the server's store, or s3://BUCKET/PREFIX", setText(&d.location))
	etcdFlag(cmd, d)
	return d
}

func etcdFlag(cmd *cobra.Command, d *data) {
	cmd.Flags().Func("etcd", "the `URL` of a cluster's etcd, or several with commas between", func(text string) error {
		urls := strings.Fields(strings.ReplaceAll(text, ",", " "))
		if d.etcd = append(d.etcd, urls...); len(urls) == 0 {
			return errors.New("it is empty")
		}
		return nil
	})
}

// onData gives a command the flags --data and --etcd, and a body that works on that store.
func (a *app) onData(cmd *cobra.Command, work func(ctx context.Context, store *server.Store, args []string) error) *cobra.Command {
	d := dataFlags(cmd)
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		return a.withData(ctx, *d, func(store *server.Store) error { return work(ctx, store, args) })
	})
	return cmd
}

// withData opens the keyless side of a store for as long as use runs.
func (a *app) withData(ctx context.Context, d data, use func(*server.Store) error) (err error) {
	var store *server.Store
	switch {
	case d.location == "":
		return wrongCall("give the store's folder or bucket with --data")
	case web.IsBucket(d.location):
		store, err = cluster.Open(ctx, d.location, cluster.Options{Etcd: d.etcd, Cache: d.cache, AllowPlainHTTP: a.allowPlainHTTP})
	case isURL(d.location):
		return wrongCall("this command works on folders and buckets, not servers: run it on the server's machine")
	case d.cache != "" || len(d.etcd) > 0:
		return wrongCall("--etcd and --cache are for a store in a bucket, s3://BUCKET/PREFIX")
	default:
		store, err = server.Open(d.location)
	}
	if err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}
