package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sottodb/sotto"
)

// gateway times Chroma's Python client, through a gateway before the server.
func (b *bench) gateway() {
	url, stop := b.startGateway()
	defer stop()
	b.gatewayLoad(url, shape{max(100_000/b.shrink, 2048), 384})
	b.gatewayQuery(url, shape{max(1_000_000/b.shrink, 2048), 384})
}

func (b *bench) startGateway() (url string, stop func()) {
	process := b.command("gateway", "--listen", "127.0.0.1:0", "--until-stdin-closes")
	process.Env, process.Stderr = append(process.Env, "SOTTO_GATEWAY_TOKEN="+b.secret), os.Stderr
	life, address := must(process.StdinPipe()), bufio.NewReader(must(process.StdoutPipe()))
	check(process.Start())
	return strings.TrimSpace(must(address.ReadString('\n'))), func() {
		_ = life.Close()
		_ = process.Wait()
	}
}

func (b *bench) gatewayLoad(url string, size shape) {
	data := writeFvecs(filepath.Join(b.folder, "data.fvecs"), unitVectors(1, size))
	defer os.Remove(data)
	peer := b.startPeer("gateway_peer.py", "load", url, b.secret, data, b.folder)
	defer peer.stop()
	b.heading("Loading %v with %s, in the largest batches that each side takes", size, peer.name)
	ours, ourCount := peer.ask("gateway", 0)
	theirs, theirCount := peer.ask("chroma", 0)
	if want := strconv.Itoa(size.rows); ourCount[0] != want || theirCount[0] != want {
		check(fmt.Errorf("of %s rows, the gateway has %s and Chroma %s", want, ourCount[0], theirCount[0]))
	}
	b.figure("a gateway, and a server on loopback", "%.2f s", ours.Seconds())
	b.figure("Chroma's own server", "%.2f s", theirs.Seconds())
	b.atLeast("Sotto's gain", ratio(theirs, ours), 2, "×")
	b.sotto("drop", "loaded")
}

func (b *bench) gatewayQuery(url string, size shape) {
	b.heading("%v, cosine, k = 10, with the client's default of documents and metadata", size)
	data := writeFvecs(filepath.Join(b.folder, "data.fvecs"), unitVectors(1, size))
	b.sotto("add", "queried", data)
	check(os.Remove(data))
	client, queries := b.newClient(false), unitVectors(2, shape{queryCount, size.dimension})
	defer client.Close()
	collection := client.Collection("queried")
	b.mustBeIndexed(collection, size.rows)
	ask := func(n int) []sotto.Hit {
		return must(collection.Search(b.ctx, sotto.Query{Vector: queries[n%queryCount], K: 10, Documents: true}))
	}

	peer := b.startPeer("gateway_peer.py", "query", url, b.secret, writeFvecs(filepath.Join(b.folder, "queries.fvecs"), queries))
	defer peer.stop()
	if _, ids := peer.ask("query", 0); !slices.EqualFunc(ask(0), ids, func(h sotto.Hit, id string) bool { return h.ID == id }) {
		check(errors.New("the gateway's hits differ from the Go API's"))
	}
	times := b.race(6, whole(func(n int) { ask(n) }), peer.contender("query", queryCount))
	b.figure("the Go API", "%.2f ms", ms(times[0]))
	b.figure(peer.name+" through a gateway", "%.2f ms", ms(times[1]))
	b.atMost("Python against Go", ratio(times[1], times[0]), 1.15, "×")
	b.sotto("drop", "queried")
}
