package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/durable"
	"github.com/sottodb/sotto/internal/wire"
)

func TestImportsNothingThatHandlesKeys(t *testing.T) {
	const module = "github.com/sottodb/sotto"
	keyless := []string{"/server", "/internal/storage", "/internal/durable", "/internal/wire", "/internal/scan", "/internal/kernel", "/internal/quota",
		"/server/cluster", "/internal/bucket", "/internal/etcd", "/internal/peers", "/internal/pulse", "/internal/web"}
	output, err := exec.Command("go", "list", "-deps", "./...").Output()
	check(t, err)
	packages := strings.Fields(string(output))
	if !slices.Contains(packages, module+"/internal/storage") {
		t.Fatalf("go list printed %q", output)
	}
	for _, path := range packages {
		if rest, ours := strings.CutPrefix(path, module); ours && !slices.Contains(keyless, rest) ||
			strings.HasPrefix(path, "filippo.io/age") {
			t.Errorf("the server imports %s", path)
		}
	}
}

func TestLifeOfACollection(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Store, c client) {
		large := random(1, 2*wire.ChunkBytes+5)
		late := c.mustBegin(t)
		check(t, c.write(one, large, []byte{}, one))
		check(t, c.on("B").write(two))
		c.wantContents(t, one, large, nil, one)
		if names, err := c.list(); err != nil || !slices.Equal(names, []string{"B", "c"}) {
			t.Errorf("List = %q, %v", names, err)
		}

		if err := late.write(two); !errors.Is(err, errLostRace) {
			t.Errorf("a commit on an old head: %v", err)
		}
		var err error
		late.head, err = late.renew()
		check(t, err)
		check(t, errors.Join(late.write(two), late.end(true)))
		c.wantContents(t, two)

		check(t, errors.Join(c.drop(), c.on("B").drop()))
		wantCode(t, c.drop(), connect.CodeNotFound, "collection c does not exist")
		check(t, s.Close())
		if left, err := os.ReadDir(s.file("collections")); err != nil || len(left) > 0 {
			t.Errorf("dropping left %v, %v", left, err)
		}
		wantCode(t, errOf(c.list()), connect.CodeUnavailable, "closed")
	})
}

func TestReadingDoesNotCreateTheStore(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Store, c client) {
		x := c.mustBegin(t)
		check(t, errors.Join(errOf(x.renew()), x.end(true), errOf(c.list()), errOf(s.Tokens(t.Context()))))
		wantCode(t, errOf(c.get(nameOf(one))), connect.CodeNotFound, "does not exist")
		wantCode(t, c.drop(), connect.CodeNotFound, "does not exist")
		wantCode(t, x.put(one), connect.CodeFailedPrecondition, "lapsed")
		s.Close()
		if exists(s.file()) {
			t.Error("the folder was made")
		}
	})
}

func TestReadingAReadOnlyStore(t *testing.T) {
	s := newStore(t)
	check(t, local(t, s).write(one, two))
	s.Close()
	setModes := func(mode fs.FileMode) {
		check(t, filepath.WalkDir(s.file(), func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Chmod(path, mode))
		}))
	}
	setModes(0o500)
	defer setModes(0o700)
	frozen := openStore(t, s.file())
	local(t, frozen).wantContents(t, one, two)
	check(t, errOf(frozen.Backup(t.Context(), newStore(t))))
}

func TestHostileNamesAreRefused(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Store, c client) {
		x := c.mustBegin(t)
		for _, name := range []string{"../x", "..", "a/b", `a\b`, "/x", "", "a\x00", "a\n", "é", strings.Repeat("a", 101)} {
			x.collection = name
			for _, call := range everyCall {
				wantCode(t, call.make(x), connect.CodeInvalidArgument, "invalid collection name")
			}
		}
		if made, _ := os.ReadDir(s.file("..")); len(made) > 0 {
			t.Errorf("the calls made %v", made)
		}
	})
}

func TestPutHoldsToTheAnnouncedSize(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Store, c client) {
		x := c.mustBegin(t)
		wantCode(t, x.putAnnouncing(three, 4), connect.CodeInvalidArgument, "longer")
		wantCode(t, x.putAnnouncing(three, 6), connect.CodeInvalidArgument, "ended after 5")
		wantCode(t, x.putAnnouncing(three, wire.MaxObjectBytes+1), connect.CodeInvalidArgument, "may have")
		if temps, _ := os.ReadDir(s.file("tmp")); len(temps) > 0 || exists(s.objectFile(three)) {
			t.Error("a refused put left a file")
		}
	})
}

func TestCommitChecksTheHead(t *testing.T) {
	x := local(t, newStore(t)).mustBegin(t)
	dangling := nameOf(two)
	check(t, errors.Join(x.put(one), x.put(dangling)))
	head := func(objects, lists []byte) []byte {
		h := &wire.Head{Format: wire.Format, Name: "c", Objects: [][]byte{objects}}
		if lists != nil {
			h.Lists = [][]byte{lists}
		}
		return encode(h)
	}
	for _, test := range []struct {
		head  []byte
		words string
	}{
		{[]byte{0xff}, "invalid"},
		{nil, "format 0"},
		{encode(&wire.Head{Format: wire.Format + 1, Name: "c"}), "format 2"},
		{encode(&wire.Head{Format: wire.Format, Name: "d"}), `collection "d"`},
		{encode(&wire.Head{Format: wire.Format, Name: "c", Manifest: make([]byte, wire.MaxHeadBytes)}), "limit"},
		{encode(&wire.Head{Objects: make([][]byte, 1000)}), "too many short fields"},
		{head(one, nil), "32 bytes"},
		{head(nameOf(two), nil), "does not exist"},
		{head(nameOf(one), nameOf(two)), "does not exist"},
		{head(nameOf(one), nameOf(dangling)), "does not exist"},
		{head(nameOf(one), nameOf(one)), "cannot have 3 bytes"},
	} {
		wantCode(t, x.commitBytes(test.head), connect.CodeInvalidArgument, test.words)
	}
	check(t, errors.Join(x.commitBytes(head(nameOf(one), nil)), x.end(false)))
}

func TestCommitLooksOnlyAtWhatIsNew(t *testing.T) {
	s := newStore(t)
	c := local(t, s)
	check(t, c.write(one, two))
	s.settle()
	check(t, os.RemoveAll(s.file("collections", "c", "objects")))
	x := c.mustBegin(t)
	check(t, x.put(three))
	check(t, x.commit(&wire.Head{Objects: [][]byte{nameOf(one), nameOf(three)}, Lists: [][]byte{nameOf(nameOf(two))}}))
}

func ageLeases(t *testing.T, s *Store, by time.Duration) {
	t.Helper()
	leases, err := filepath.Glob(s.file("leases", "*"))
	check(t, err)
	for _, path := range leases {
		check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-by)))
	}
}

func TestALapsedLeaseIsRefused(t *testing.T) {
	s := newStore(t)
	x := local(t, s).mustBegin(t)
	check(t, x.put(one))
	ageLeases(t, s, wire.LeaseTerm+time.Second)
	for _, err := range []error{errOf(x.renew()), x.put(two), x.commit(&wire.Head{})} {
		wantCode(t, err, connect.CodeFailedPrecondition, "lapsed")
	}
}

func TestDamageIsReported(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Store, c client) {
		check(t, c.write(one, two))
		s.settle()
		flipByte(t, s.objectFile(two))
		damaged, err := c.verify(nameOf(one), nameOf(two), nameOf(three))
		if err != nil || !same(damaged, [][]byte{nameOf(two), nameOf(three)}) {
			t.Errorf("Verify = %x, %v", damaged, err)
		}
		flipByte(t, s.file("collections", "c", "head"))
		wantCode(t, errOf(c.begin()), connect.CodeDataLoss, "head of collection c is damaged")
		check(t, c.drop())
		s.Close()
		if exists(s.file("collections", "c")) {
			t.Error("the damaged collection outlived its drop")
		}
	})
}

func TestTruncationUnderAGetIsNotItsEnd(t *testing.T) {
	s := newStore(t)
	c, large := local(t, s), random(1, 3*wire.ChunkBytes)
	check(t, c.write(large))
	stream, err := c.Get(c.ctx, &wire.GetRequest{Collection: "c", Object: nameOf(large)})
	check(t, err)
	defer stream.Close()
	check(t, errors.Join(errOf(stream.Receive()), os.Truncate(s.objectFile(large), 2*wire.ChunkBytes)))
	for err == nil {
		_, err = stream.Receive()
	}
	if errors.Is(err, io.EOF) || connect.CodeOf(err) != connect.CodeDataLoss {
		t.Errorf("the stream ended with %v", err)
	}
}

// failAt fills the disk for the n-th durable step, and returns whether there was one.
func failAt(n int, fn func()) (reached bool) {
	var steps atomic.Int64
	defer durable.SetFault(func(string, string) error {
		if steps.Add(1) == int64(n) {
			return syscall.ENOSPC
		}
		return nil
	})()
	fn()
	return steps.Load() >= int64(n)
}

func TestAFaultAtAnyStepIsAllOrNothing(t *testing.T) {
	for _, before := range [][][]byte{nil, {one}} {
		for n, reached := 1, true; reached; n++ {
			s := newStore(t)
			c := local(t, s)
			if before != nil {
				check(t, c.write(before...))
				s.settle()
			}
			x := c.mustBegin(t)
			var err error
			reached = failAt(n, func() { err = x.write(two, three) })
			if reached != strings.Contains(fmt.Sprint(err), syscall.ENOSPC.Error()) || !reached && (err != nil || n < 10) {
				t.Fatalf("step %d (reached: %v): %v", n, reached, err)
			}
			check(t, errors.Join(x.end(true), s.Close()))

			c = local(t, openStore(t, s.file()))
			got, readErr := c.read()
			if readErr != nil || !same(got, [][]byte{two, three}) && (err == nil || !same(got, before)) {
				t.Fatalf("step %d: the write returned %v and left %q, %v", n, err, got, readErr)
			}
			check(t, c.write(one))
		}
	}
}

func TestAFullDiskReachesAClientInMidUpload(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *Store, c client) {
		x := c.mustBegin(t)
		check(t, x.put(one))
		failAt(2, func() {
			wantCode(t, x.put(bytes.Repeat(one, 8<<20)), connect.CodeInternal, syscall.ENOSPC.Error())
		})
	})
}

func BenchmarkBeginEnd(b *testing.B) {
	c := local(b, newStore(b))
	check(b, c.write(one))
	for b.Loop() {
		check(b, c.mustBegin(b).end(false))
	}
}
