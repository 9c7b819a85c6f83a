package server

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/wire"
)

// A second Store on a folder shares nothing with the first but files, like another process.

// pause gives a sweep that should be waiting the time to misbehave.
func pause() { time.Sleep(50 * time.Millisecond) }

func TestSweepWaitsForAReader(t *testing.T) {
	s := newStore(t)
	c := local(t, s)
	check(t, c.write(one, two))
	s.settle()
	reader := local(t, openStore(t, s.file())).mustBegin(t)
	check(t, c.write(three))
	pause()
	if got, err := reader.read(); err != nil || !same(got, [][]byte{one, two}) {
		t.Errorf("the reader got %q, %v", got, err)
	}
	check(t, reader.end(false))
	s.settle()
	if exists(s.objectFile(one)) || exists(s.objectFile(two)) {
		t.Error("retired objects were kept")
	}
	c.wantContents(t, three)
}

func TestSweepWaitsForAWriter(t *testing.T) {
	s := newStore(t)
	writer := local(t, openStore(t, s.file())).mustBegin(t)
	check(t, errors.Join(writer.put(one), writer.put(two)))
	s.sweeper.schedule("c")
	pause()
	check(t, errors.Join(writer.commit(&wire.Head{Objects: [][]byte{nameOf(one)}}), writer.end(false)))
	s.settle()
	local(t, s).wantContents(t, one)
	if exists(s.objectFile(two)) {
		t.Error("an object that was never committed was kept")
	}
}

func TestSweepWaitsForAReaderThatCameWhileItWaited(t *testing.T) {
	s := newStore(t)
	c := local(t, s)
	writer := c.mustBegin(t)
	check(t, writer.put(one))
	s.sweeper.schedule("c")
	pause()
	check(t, writer.commit(&wire.Head{Objects: [][]byte{nameOf(one)}}))
	reader := c.mustBegin(t)
	writer.head = reader.head
	check(t, errors.Join(writer.write(two), writer.end(false)))
	time.Sleep(closePatience / 3)
	check(t, errors.Join(errOf(reader.read()), reader.end(false)))
	s.settle()
	if exists(s.objectFile(one)) {
		t.Error("the retired object was kept")
	}
}

func TestADeadProcessDelaysNeitherCloseNorSweepsForLong(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	c := local(t, s)
	check(t, c.write(one))
	s.settle()
	local(t, openStore(t, s.file())).mustBegin(t)
	ageLeases(t, s, wire.LeaseTerm+time.Second)
	check(t, c.drop())
	start := time.Now()
	s.Close()
	if took := time.Since(start); took > 5*closePatience || !exists(s.objectFile(one)) {
		t.Fatalf("Close took %v, or swept under a lease", took)
	}

	serve(t, openStore(t, s.file()), Config{SweepInterval: 10 * time.Millisecond})
	ageLeases(t, s, 2*wire.LeaseTerm+time.Second)
	eventually(t, "the dropped collection is gone", func() bool { return !exists(s.file("collections", "c")) })
}

func TestServeSweepsPeriodically(t *testing.T) {
	s := newStore(t)
	address, _ := serve(t, s, Config{SweepInterval: 5 * time.Millisecond})
	x := dial(t, address, adminSecret).mustBegin(t)
	check(t, errors.Join(x.put(one), x.end(false)))
	eventually(t, "the stray object is gone", func() bool { return !exists(s.file("collections", "c")) })
}

func TestSweepDeletesNothingBesideDamage(t *testing.T) {
	for name, damage := range map[string]func(*Store){
		"head":         func(s *Store) { flipByte(t, s.file("collections", "c", "head")) },
		"list":         func(s *Store) { flipByte(t, s.objectFile(nameOf(two))) },
		"missing list": func(s *Store) { check(t, os.Remove(s.objectFile(nameOf(two)))) },
	} {
		s := newStore(t)
		x := local(t, s).mustBegin(t)
		check(t, errors.Join(x.write(one, two), x.put(three)))
		damage(s)
		check(t, errors.Join(x.end(true), s.Close()))
		if !exists(s.objectFile(two)) || !exists(s.objectFile(three)) || s.sweeper.failures.Load() != 1 {
			t.Errorf("%s: the sweep deleted something or reported nothing", name)
		}
	}
}

// increment replaces a collection's objects by ones that hold the next number.
func increment(c client, salt string) error {
	for try := 0; ; try++ {
		x, err := c.begin()
		if err != nil {
			return err
		}
		objects, err := x.read()
		if err == nil {
			n := 0
			if len(objects) > 0 {
				n, _ = strconv.Atoi(string(objects[0]))
			}
			// Racers put the same number, so objects also come back from the dead.
			err = x.write([]byte(strconv.Itoa(n+1)), fmt.Append(nil, salt, try))
		}
		if err := errors.Join(err, x.end(true)); !errors.Is(err, errLostRace) {
			return err
		}
	}
}

func TestManyReadersAndWritersLoseNothing(t *testing.T) {
	const clients, collections, rounds = 32, 4, 3
	s := newStore(t)
	address, _ := serve(t, s, Config{})
	ways := []client{dial(t, address, adminSecret), dialHTTP2(t, address, adminSecret), local(t, openStore(t, s.file()))}
	index := ways[0].on("index")
	check(t, index.write(block(1)))
	var wg sync.WaitGroup
	for i := range clients {
		c := ways[i%len(ways)].on(strconv.Itoa(i % collections))
		wg.Go(func() {
			for round := range rounds {
				err := errors.Join(increment(c, fmt.Sprint(i, round)), errOf(c.read()),
					errOf(c.scan(index.scanRequest(nameOf(block(1))))))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	for i := range collections {
		objects, err := ways[0].on(strconv.Itoa(i)).read()
		check(t, err)
		if want := strconv.Itoa(clients / collections * rounds); string(objects[0]) != want {
			t.Errorf("collection %d counted to %s, want %s", i, objects[0], want)
		}
	}
}
