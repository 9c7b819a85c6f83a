package bucket

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/sottodb/sotto/internal/localcluster"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/internal/wire"
)

func TestURLs(t *testing.T) {
	for url, want := range map[string]string{
		"s3://bkt": "bkt", "s3://bkt/": "bkt", "S3://b.k-t/A/b.c/": "b.k-t/A/b.c",
		"s3://": "", "s3://BKT/a": "", "s3://bkt//a": "", "s3://bkt/../a": "", "s3://key:secret@bkt/a": "", "s3://bkt/a?b": "",
	} {
		client, err := Dial(t.Context(), url)
		if err != nil && (want != "" || strings.Contains(err.Error(), "secret")) || err == nil && client.Name != want {
			t.Errorf("%s: got %+v, %v", url, client, err)
		}
	}
}

func TestRangesAreThoseOfAFolder(t *testing.T) {
	s, folder := testkit.Must(openWith(t, newClient(t), "")), testkit.Must(storage.Open(t.TempDir()))
	for _, data := range []string{"", "0123456789"} {
		check(t, put(t.Context(), s, data))
		check(t, folder.Put(t.Context(), keyOf(data), 0, func(w io.Writer) error { return errOf(io.WriteString(w, data)) }))
	}
	read := func(from storage.Objects, data string, part storage.Range) string {
		object, err := from.Get(t.Context(), keyOf(data), part)
		if err != nil {
			return fmt.Sprint("damaged ", errors.Is(err, storage.ErrDamaged), ", missing ", errors.Is(err, storage.ErrNotFound))
		}
		defer object.Close()
		return fmt.Sprintf("%d of %d: %s", object.Length, testkit.Must(from.Size(t.Context(), keyOf(data))), testkit.Must(io.ReadAll(object)))
	}
	edges := []uint64{0, 3, 10, 11, 26, 1 << 63}
	for _, data := range []string{"", "0123456789", "missing"} {
		for _, offset := range edges {
			for _, length := range edges {
				part := storage.Range{Offset: offset, Length: length}
				if got, want := read(s, data, part), read(folder, data, part); got != want && (data != "missing" || offset|length < 1<<63) {
					t.Errorf("%+v of %q: got %s, want %s", part, data, got, want)
				}
			}
		}
	}
}

func TestListingsSpanPages(t *testing.T) {
	var pages atomic.Int32
	s := testkit.Must(openWith(t, behind(t, newClient(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("continuation-token") {
			pages.Add(1)
		}
		next.ServeHTTP(w, r)
	}), ""))
	check(t, s.Init(t.Context()))
	direct := testkit.Must(Dial(t.Context(), s.Location()))
	const count = 1010
	together(10, func(i int) {
		for n := i; n < count; n += 10 {
			testkit.Must(0, direct.put(t.Context(), objectKey(keyOf(strconv.Itoa(n))), nil))
		}
	})
	if entries := testkit.Must(s.List(t.Context(), "c", nil)); len(entries) != count || pages.Load() == 0 {
		t.Errorf("%d entries, with %d further pages", len(entries), pages.Load())
	}
}

func TestDeleteSparesWhatWasPutAgain(t *testing.T) {
	client := newClient(t)
	direct := testkit.Must(openWith(t, client, ""))
	s := testkit.Must(openWith(t, behind(t, client, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, keyOf("late").Name.String()) {
			testkit.Must(0, put(r.Context(), direct, "late")) // as if the sweeper had been paused here
		}
		next.ServeHTTP(w, r)
	}), ""))
	for _, data := range []string{"litter", "early", "late"} {
		check(t, put(t.Context(), s, data))
	}
	entries := testkit.Must(s.List(t.Context(), "c", nil))
	check(t, put(t.Context(), s, "early"))
	for _, entry := range entries {
		if deleted := testkit.Must(s.Delete(t.Context(), entry)); deleted != (entry.Key == keyOf("litter")) {
			t.Errorf("Delete of %v = %v", entry.Key, deleted)
		}
	}
	if left := testkit.Must(s.List(t.Context(), "c", nil)); len(left) != 2 {
		t.Errorf("%v are left", left)
	}
	testkit.WantError(t, s.Put(t.Context(), keyOf("early"), 0, func(io.Writer) error { return nil }), "does not hash")
}

func TestSwapLosesNoUpdate(t *testing.T) {
	const racers, increments = 4, 6
	bothWays(t, func(t *testing.T, open func() *Store) {
		together(racers, func(i int) {
			cell := open().Head("c") // they race to make the store, too
			for done := 0; done < increments; {
				old := testkit.Must(cell.Read(t.Context()))
				if testkit.Must(cell.Swap(t.Context(), old, append(slices.Clone(old), byte(i)))) {
					done++
				}
			}
		})
		if got := testkit.Must(open().Head("c").Read(t.Context())); len(got) != racers*increments {
			t.Errorf("%d updates were kept of %d", len(got), racers*increments)
		}
	})
}

func TestLifeOfAStore(t *testing.T) {
	bothWays(t, func(t *testing.T, open func() *Store) {
		s, ctx := open(), t.Context()
		if len(testkit.Must(s.Collections(ctx))) > 0 || testkit.Must(s.Tokens().Read(ctx)) != nil || len(testkit.Must(s.client.names(ctx, ""))) > 0 {
			t.Error("an empty store holds something")
		}
		large := bytes.Repeat([]byte("h"), wire.MaxHeadBytes) // more than etcd takes
		check(t, errors.Join(s.Head("a.b").Overwrite(ctx, large), s.Head("a").Overwrite(ctx, []byte("a")), s.Inbox("a").Add(ctx, []byte("p"))))
		other := open()
		if !bytes.Equal(testkit.Must(other.Head("a.b").Read(ctx)), large) || !slices.Equal(testkit.Must(other.Collections(ctx)), []string{"a", "a.b"}) ||
			!slices.Equal(testkit.Must(other.Occupied(ctx)), []string{"a", "a.b"}) || !slices.Equal(testkit.Must(other.Inboxes(ctx)), []string{"a"}) {
			t.Error("another process sees other collections")
		}
		var parcels []string
		check(t, other.Inbox("a").Each(ctx, "", func(_ string, parcel []byte) bool { parcels = append(parcels, string(parcel)); return true }))
		if check(t, other.Inbox("a").Remove(ctx, testkit.Must(other.Inbox("a").Names(ctx)))); !slices.Equal(parcels, []string{"p"}) || len(testkit.Must(s.Inbox("a").Names(ctx))) > 0 {
			t.Errorf("the inbox had %q, or was not emptied", parcels)
		}

		lease := testkit.Must(s.Acquire(ctx, "a"))
		check(t, other.Hold(ctx, lease))
		if !slices.Equal(testkit.Must(other.Leases(ctx, "a")), []storage.Lease{lease}) || len(testkit.Must(other.Leases(ctx, "a.b"))) > 0 {
			t.Error("another process sees other leases")
		}
		other.Release(ctx, lease)
		if err := s.Renew(ctx, lease); !errors.Is(err, storage.ErrLapsed) || len(testkit.Must(s.Leases(ctx, "a"))) > 0 {
			t.Errorf("Renew after the end = %v", err)
		}

		testkit.Must(s.Delete(ctx, testkit.Must(s.List(ctx, "a", nil))[0]))
		testkit.WantError(t, errOf(open().Head("a").Read(ctx)), "head of collection a is damaged")
		if !testkit.Must(s.Head("a").Delete(ctx)) || testkit.Must(s.Head("a").Delete(ctx)) {
			t.Error("a damaged head was not deleted exactly once")
		}
	})
}

func TestLeasesInABucketAgeByItsClock(t *testing.T) {
	var ahead atomic.Int64
	s := testkit.Must(openWith(t, behind(t, newClient(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("Date", time.Now().Add(time.Duration(ahead.Load())).UTC().Format(http.TimeFormat))
		next.ServeHTTP(w, r)
	}), ""))
	check(t, s.Init(t.Context()))
	for _, test := range []struct {
		age              time.Duration
		usable, honoured bool
	}{{wire.LeaseTerm / 2, true, true}, {wire.LeaseTerm * 5 / 4, false, true}, {wire.LeaseTerm * 9 / 4, false, false}} {
		lease := testkit.Must(s.Acquire(t.Context(), "c"))
		ahead.Store(int64(test.age))
		if usable, honoured := s.Hold(t.Context(), lease) == nil, slices.Contains(testkit.Must(s.Leases(t.Context(), "c")), lease); usable != test.usable || honoured != test.honoured {
			t.Errorf("%+v: usable is %v and honoured %v", test, usable, honoured)
		}
	}
}

func TestEtcdRefusesAChangeThatOutlivesItsLease(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	s := testkit.Must(openWith(t, client, client.Name))
	check(t, s.Head("c").Overwrite(ctx, []byte("old")))
	lease := testkit.Must(s.Acquire(ctx, "c"))
	raw := testkit.Must(clientv3.NewFromURL(services.Etcd.URL))
	defer raw.Close()
	key := testkit.Must(raw.Get(ctx, "sotto/"+strings.ReplaceAll(client.Name, "/", "%2F")+"/"+leaseKey(lease))).Kvs[0]
	if left := testkit.Must(raw.TimeToLive(ctx, clientv3.LeaseID(key.Lease))).TTL; left < int64(storage.AbandonedAfter.Seconds()) {
		t.Errorf("the lease lasts only %d s", left)
	}
	testkit.Must(raw.Revoke(ctx, clientv3.LeaseID(key.Lease))) // as expiry does

	late := s.HeadUnder(lease)
	for _, err := range []error{errOf(late.Swap(ctx, []byte("old"), []byte("new"))), errOf(late.Delete(ctx)), s.Hold(ctx, lease)} {
		testkit.WantError(t, err, "lease on collection c has lapsed")
	}
	if got := testkit.Must(s.Head("c").Read(ctx)); string(got) != "old" {
		t.Errorf("the head is %q", got)
	}
	check(t, errOf(s.Acquire(ctx, "c")))
}

// With another ledger, a store would seem to be all litter.
func TestAStoreOpensOnlyWithItsOwnLedger(t *testing.T) {
	alone, clustered, ctx := newClient(t), newClient(t), t.Context()
	check(t, testkit.Must(openWith(t, alone, "")).Init(ctx))
	s := testkit.Must(openWith(t, clustered, clustered.Name))
	check(t, s.Head("c").Overwrite(ctx, []byte("head")))

	testkit.WantError(t, errOf(openWith(t, alone, alone.Name)), "made without etcd")
	testkit.WantError(t, errOf(openWith(t, clustered, "")), "needs its etcd")
	testkit.WantError(t, errOf(openWith(t, clustered, "elsewhere")), "another etcd")
	testkit.WantError(t, testkit.Must(openWith(t, newClient(t), clustered.Name)).Init(ctx), "etcd has collections")
	testkit.WantError(t, errOf(openWith(t, testkit.Must(Dial(ctx, localcluster.Bucket)), "")), "not a Sotto store")
	testkit.WantError(t, errOf(openWith(t, testkit.Must(Dial(ctx, "s3://nowhere/a")), "")), "no bucket nowhere")

	raw := testkit.Must(clientv3.NewFromURL(services.Etcd.URL))
	defer raw.Close()
	testkit.Must(raw.Delete(ctx, "sotto/"+strings.ReplaceAll(clustered.Name, "/", "%2F")+"/heads/c")) // as in an older snapshot
	testkit.WantError(t, errOf(s.Head("c").Read(ctx)), "never dropped")
	if testkit.Must(s.Head("c").Delete(ctx)); testkit.Must(s.Head("c").Read(ctx)) != nil {
		t.Error("a dropped collection has a head")
	}
	testkit.Must(raw.Delete(ctx, "sotto/"+strings.ReplaceAll(clustered.Name, "/", "%2F")+"/", clientv3.WithPrefix()))
	testkit.WantError(t, errOf(s.Head("c").Read(ctx)), "lost its data")
}

func TestAStoreThatIgnoresConditionsNeedsEtcd(t *testing.T) {
	client := behind(t, newClient(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("If-Match") == "" {
			next.ServeHTTP(w, r)
		}
	})
	testkit.WantError(t, testkit.Must(openWith(t, client, "")).Init(t.Context()), "ignores conditional writes")
	check(t, testkit.Must(openWith(t, client, client.Name)).Init(t.Context()))
}

func TestThrottlingAndConflictsAreRiddenOut(t *testing.T) {
	var calls atomic.Int32
	s := testkit.Must(openWith(t, behind(t, newClient(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch calls.Add(1) % 4 {
		case 0:
			next.ServeHTTP(w, r)
		case 1:
			refuse(w, r, http.StatusConflict, "ConditionalRequestConflict")
		default:
			refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
		}
	}), ""))
	if !testkit.Must(s.Head("c").Swap(t.Context(), nil, []byte("head"))) || len(testkit.Must(s.List(t.Context(), "c", nil))) != 1 {
		t.Error("the head was not stored")
	}
}

func TestAnOutageIsNeverTakenForAnAnswer(t *testing.T) {
	var broken atomic.Bool
	s := testkit.Must(openWith(t, behind(t, newClient(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !broken.Load() {
			next.ServeHTTP(w, r)
			return
		}
		// S3 does as it is asked, and the answer is lost halfway.
		answer := httptest.NewRecorder()
		if next.ServeHTTP(answer, r); r.Method == http.MethodGet {
			w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
			_, _ = w.Write(answer.Body.Next(answer.Body.Len() / 4))
			w.(http.Flusher).Flush()
		}
		panic(http.ErrAbortHandler)
	}), ""))
	data, ctx := strings.Repeat("x", 1000), t.Context()
	check(t, put(ctx, s, data))
	broken.Store(true)
	for name, err := range map[string]error{
		"swap": errOf(s.ledger.Swap(ctx, "tokens", "", []byte("applied"), "")),
		"load": errOf(storage.Load(ctx, s, keyOf(data), 1000)),
		"size": errOf(s.Size(ctx, keyOf(data))),
		"list": errOf(s.List(ctx, "c", nil)),
		"read": errOf(s.Tokens().Read(ctx)),
	} {
		if !errors.Is(err, storage.ErrUnavailable) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
