package server

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// A roster stands in for etcd, and a folder for the bucket.
type roster struct {
	sync.Mutex
	records  map[string][]byte
	watchers map[string]func(map[string][]byte)
}

func (r *roster) Attend(_ context.Context, id string, record []byte, changed func(map[string][]byte)) (func(), error) {
	edit := func(change func()) {
		r.Lock()
		defer r.Unlock()
		change()
		for _, watcher := range r.watchers {
			watcher(maps.Clone(r.records))
		}
	}
	edit(func() { r.records[id], r.watchers[id] = record, changed })
	return func() { edit(func() { delete(r.records, id); delete(r.watchers, id) }) }, nil
}

func (r *roster) start(t *testing.T, folder string) (*Store, client, func() error) {
	backend, err := storage.Open(folder)
	check(t, err)
	cache, err := storage.OpenCache(t.TempDir(), backend)
	check(t, err)
	s := OpenBackend(backend, cache, r)
	t.Cleanup(func() { s.Close() })
	address, stop := serve(t, s, Config{SweepInterval: 20 * time.Millisecond})
	c := dial(t, address, adminSecret)
	check(t, errOf(c.list())) // it has joined by now
	return s, c, stop
}

func answersOf(runs []*wire.ScanResponse, err error) (answers []byte) {
	for _, run := range runs {
		answers = append(answers, run.Answers...)
	}
	if err != nil {
		return []byte(err.Error())
	}
	return answers
}

func TestNodesShareScansAndKeepOnlyTheirShare(t *testing.T) {
	single := newStore(t)
	alone := local(t, single)
	hint := random(0, scan.HintBytes)
	objects, blocks, shelves := [][]byte{hint}, alone.scanRequest(), alone.fetchRequest()
	for seed := range byte(40) {
		objects, blocks.Blocks = append(objects, block(seed)), append(blocks.Blocks, nameOf(block(seed)))
	}
	for seed := range byte(4) {
		shelf := random(seed, scan.RunColumns*scan.SlotBytes)
		objects, shelves.Shelves = append(objects, shelf), append(shelves.Shelves, nameOf(shelf))
		shelves.Hints, shelves.Widths = append(shelves.Hints, nameOf(hint)), append(shelves.Widths, scan.RunColumns)
	}
	check(t, alone.write(objects...))
	want := answersOf(alone.scan(blocks))

	r := &roster{records: map[string][]byte{}, watchers: map[string]func(map[string][]byte){}}
	first, c, _ := r.start(t, single.file())
	nodes := []*Store{first}
	holdTheIndexOnce := func() {
		t.Helper()
		if !bytes.Equal(answersOf(c.scan(blocks)), want) {
			t.Fatalf("%d nodes answer otherwise than one server", len(nodes))
		}
		eventually(t, "each block is in one cache", func() bool {
			var held []int64
			var total int64
			for _, node := range nodes {
				held = append(held, node.cache.Bytes())
				total += held[len(held)-1]
			}
			return total == int64(len(blocks.Blocks)*scan.BlockBytes(dimension)) && slices.Min(held) > 0
		})
	}
	holdTheIndexOnce()
	second, _, _ := r.start(t, single.file())
	third, _, stop := r.start(t, single.file())
	nodes = append(nodes, second, third)
	holdTheIndexOnce()
	check(t, stop())
	nodes = nodes[:2]
	holdTheIndexOnce()

	if got := answersOf(c.fetch(shelves)); !bytes.Equal(got, answersOf(alone.fetch(shelves))) || len(got) != 4*scan.SlotAnswerBytes {
		t.Errorf("a fetch gave %.80q", got)
	}
	for seed := range byte(8) { // so that some fall to the other node
		wantCode(t, errOf(c.scan(c.scanRequest(nameOf([]byte{seed})))), connect.CodeNotFound, "does not exist")
	}
	check(t, c.drop())
	eventually(t, "the caches are empty", func() bool { return first.cache.Bytes()+second.cache.Bytes() == 0 })
}

func TestADropThatOutlivesItsLeaseDropsNothing(t *testing.T) {
	c := local(t, newStore(t))
	check(t, c.write(one))
	x := c.mustBegin(t)
	check(t, x.end(false))
	wantCode(t, errOf(c.Drop(c.ctx, &wire.DropRequest{Collection: "c", Lease: x.lease})), connect.CodeFailedPrecondition, "lapsed")
	c.wantContents(t, one)
}
