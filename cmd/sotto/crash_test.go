package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/server"
)

// TestCrash kills real processes in mid-write, 500 times. After every attempt, an
// acknowledged write must be wholly there, and any other wholly there or absent.
func TestCrash(t *testing.T) {
	for name, test := range map[string]struct {
		attempt func(*crashTest, write) *process
		kills   int
	}{
		"embedded client":    {(*crashTest).killEmbeddedClient, 150},
		"client of a server": {(*crashTest).killServedClient, 100},
		"server":             {(*crashTest).killServer, 125},
		"another server":     {(*crashTest).killServer, 125},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if testing.Short() {
				test.kills /= 5
			}
			newCrashTest(t).run(test.attempt, test.kills)
		})
	}
}

// Contents map each id to the number of the write that last stored it.
type contents map[string]int

// A write is a command, and what the collection must hold if it is applied.
type write struct {
	kind  string
	args  []string
	stdin string
	after contents
}

type crashTest struct {
	*testing.T
	store      string
	env        []string
	collection *sotto.Collection // reads the folder, from this process
	expected   contents
	// lasts estimates how long each kind of write takes, to spread kills over all of it.
	lasts map[string]time.Duration
}

func newCrashTest(t *testing.T) *crashTest {
	home := t.TempDir()
	c := &crashTest{T: t, store: filepath.Join(home, "store"), expected: contents{}, lasts: map[string]time.Duration{}}
	keyFile := filepath.Join(home, "key")
	c.env = append(homeIn(home), "SOTTO_KEY="+keyFile, "SOTTO_TOKEN="+testToken)
	command(c.env, "keygen").succeed(t)
	command(c.env, "create", "notes", "--metric", "l2", "--store", c.store).succeed(t)
	key, err := sotto.LoadKey(keyFile, nil)
	c.must(err)
	db, err := sotto.Open(c.store, key, &sotto.Options{StateDir: t.TempDir()})
	c.must(err)
	t.Cleanup(func() { db.Close() })
	c.collection = db.Collection("notes")
	return c
}

func (c *crashTest) must(err error) {
	if err != nil {
		c.Helper()
		c.Fatal(err)
	}
}

func (c *crashTest) run(attempt func(*crashTest, write) *process, kills int) {
	landed, applied, absent := map[string]int{}, 0, 0
	for number, total := 1, 0; total < kills; number++ {
		if number > 20*kills {
			c.Fatalf("only %d kills landed in %d writes", total, number)
		}
		w := c.plan(number)
		client := attempt(c, w)
		// A lease that outlives every process shows that the kill cut a write short.
		// Removing it stands for the minutes until it lapses, and lets sweeps run.
		left := leases(c.store)
		for _, lease := range left {
			c.must(os.Remove(lease))
		}

		found := c.read()
		isBefore, isAfter := maps.Equal(found, c.expected), maps.Equal(found, w.after)
		if !isAfter && (client.exitCode() == 0 || !isBefore) {
			c.Fatalf("write %d (%s) exited with %d and left %d records, for %d before and %d after: %s",
				number, w.kind, client.exitCode(), len(found), len(c.expected), len(w.after), &client.stderr)
		}
		if c.expected = found; left == nil {
			continue
		}
		total++
		landed[w.kind]++
		if !isBefore {
			applied++
		} else if !isAfter {
			absent++
		}
	}
	c.Logf("kills: %v; %d of those writes were applied, and %d absent", landed, applied, absent)
	if !testing.Short() && (len(landed) < len(writeKinds) || applied == 0 || absent == 0) {
		c.Error("the kills missed a kind of write, or one side of the commit")
	}
}

var writeKinds = []string{"small add", "bulk add", "delete", "compact"}

// plan draws ids from a small range, so that writes overlap and the collection stays small.
func (c *crashTest) plan(number int) write {
	w := write{kind: writeKinds[rand.N(len(writeKinds))], after: maps.Clone(c.expected)}
	ids := rand.Perm(1400)
	switch w.kind {
	case "compact":
		w.args = []string{"compact", "notes"}
	case "delete":
		w.args = []string{"delete", "notes"}
		for _, id := range ids[:2+rand.N(100)] {
			w.args = append(w.args, strconv.Itoa(id))
			delete(w.after, strconv.Itoa(id))
		}
	default:
		count := 2 + rand.N(20)
		if w.kind == "bulk add" {
			count += 1024
		}
		var lines strings.Builder
		for _, id := range ids[:count] {
			fmt.Fprintf(&lines, `{"id": "%d", "vector": [%[1]d, %d], "metadata": {"write": %[2]d}, "document": "%[1]d %d"}`+"\n", id, number)
			w.after[strconv.Itoa(id)] = number
		}
		w.args, w.stdin = []string{"add", "notes", "-"}, lines.String()
	}
	return w
}

// read checks the collection, and that each record's parts come from one write.
func (c *crashTest) read() contents {
	_, err := c.collection.Check(c.Context())
	c.must(err)
	found := contents{}
	for r, err := range c.collection.Export(c.Context()) {
		c.must(err)
		number := int(r.Vector[1])
		if found[r.ID] != 0 || r.ID != strconv.Itoa(int(r.Vector[0])) ||
			r.Metadata["write"] != json.Number(strconv.Itoa(number)) || r.Document != r.ID+" "+strconv.Itoa(number) {
			c.Fatalf("a repeated or torn record: %+v", r)
		}
		found[r.ID] = number
	}
	return found
}

// interrupt starts a write, and calls kill once it is under way.
func (c *crashTest) interrupt(w write, store string, kill func(client *process)) *process {
	if !eventually(func() bool { return leases(c.store) == nil }) {
		c.Fatal("the test's own reads keep a lease")
	}
	head := c.head()
	client := command(c.env, append(w.args, "--store", store)...)
	client.Stdin = strings.NewReader(w.stdin)
	defer client.start(c).kill()
	await := func(event func() bool) {
		if !eventually(func() bool { return !client.running() || event() }) {
			c.Fatalf("the %s hangs", w.kind)
		}
	}

	if rand.N(5) == 0 { // random times seldom fall between a commit and its acknowledgement
		await(func() bool { return !bytes.Equal(c.head(), head) })
	} else {
		await(func() bool { return leases(c.store) != nil })
		c.pause(w.kind, client)
	}
	if !client.running() && client.exitCode() != 0 {
		c.Fatalf("the %s failed with no kill: %s", w.kind, &client.stderr)
	}
	kill(client)
	await(func() bool { return false })
	return client
}

func (c *crashTest) head() []byte {
	head, err := os.ReadFile(filepath.Join(c.store, "collections", "notes", "head"))
	c.must(err)
	return head
}

// pause waits for a random part of a write, and learns how long its kind lasts.
func (c *crashTest) pause(kind string, client *process) {
	lasts := max(c.lasts[kind], 5*time.Millisecond)
	select {
	case <-time.After(rand.N(lasts)):
		c.lasts[kind] = lasts * 11 / 10
	case <-client.done:
		c.lasts[kind] = lasts * 3 / 4
	}
}

func (c *crashTest) killEmbeddedClient(w write) *process {
	return c.interrupt(w, c.store, (*process).kill)
}

// killServedClient serves from this process, which can wait for a dead client's calls to end.
func (c *crashTest) killServedClient(w write) *process {
	store, err := server.Open(c.store)
	c.must(err)
	defer store.Close()
	handler, err := store.Handler(server.Config{Token: testToken})
	c.must(err)
	web := httptest.NewServer(handler)
	defer web.Close()
	return c.interrupt(w, web.URL, (*process).kill)
}

func (c *crashTest) killServer(w write) *process {
	server, url := startServer(c, c.env, "--data", c.store)
	defer server.kill()
	return c.interrupt(w, url, func(*process) { server.kill() })
}
