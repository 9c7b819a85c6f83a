package classify_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"slices"

	"github.com/sottodb/sotto/classify"
	"github.com/sottodb/sotto/server"
)

const modelFile = `{"format": "sotto-model", "version": 1, "kind": "linear", "classes": ["low", "high"],
	"schema": {"version": 1, "label": "risk", "scale": "none", "columns": [
		{"name": "age", "numeric": {"mean": 50, "centre": 0, "unit": 1}},
		{"name": "smoker", "categories": ["no", "yes"]}]},
	"bias": [0, -6], "weights": [[0, 0, 0], [0.1, 0, 2]]}`

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	folder, token := must(os.MkdirTemp("", "tokens")), "a-long-and-random-token"
	defer os.RemoveAll(folder)

	// The owner.
	service := must(classify.NewService([]byte(modelFile), classify.ServiceOptions{}))
	store, listener := must(server.Open(folder)), must(net.Listen("tcp", "127.0.0.1:0"))
	defer store.Close()
	go func() { _ = store.ServeSessions(ctx, listener, server.Config{Token: token}, service) }()

	// A client.
	client := must(classify.Dial(ctx, "http://"+listener.Addr().String(), classify.Options{Token: token}))
	defer client.Close()
	smokes := float64(slices.Index(client.Form().Columns[1].Categories, "yes"))
	fmt.Println(must(client.Classify(ctx, classify.Row{35, smokes}, classify.Row{45, smokes})))
	// Output: [low high]
}
