package server

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sottodb/sotto/internal/storage"
)

func TestBackupIsIncrementalAndLeavesTokensBehind(t *testing.T) {
	s, backup := newStore(t), newStore(t)
	c := local(t, s)
	check(t, errors.Join(c.write(one, two), c.on("d").write(one)))
	createToken(t, s, "laptop", RoleRead)
	_, tokenFile, err := s.DefaultToken()
	check(t, err)

	done, err := s.Backup(t.Context(), backup)
	if want := []Transfer{{"c", 3, 3, 38}, {"d", 2, 2, 3}}; err != nil || !slices.Equal(done, want) {
		t.Errorf("Backup = %v, %v; want %v", done, err, want)
	}
	check(t, errors.Join(c.write(three, two), c.on("d").write(two)))
	done, err = s.Backup(t.Context(), backup, "c")
	if want := []Transfer{{"c", 3, 1, 5}}; err != nil || !slices.Equal(done, want) {
		t.Errorf("Backup = %v, %v; want %v", done, err, want)
	}
	backup.settle()
	local(t, backup).wantContents(t, three, two)
	local(t, backup).on("d").wantContents(t, one)
	for _, path := range []string{backup.objectFile(one), backup.file("tokens"), strings.Replace(tokenFile, s.file(), backup.file(), 1)} {
		if exists(path) {
			t.Errorf("the backup holds %s", path)
		}
	}
}

func TestDamageDoesNotSpreadToTheBackup(t *testing.T) {
	s, backup := newStore(t), newStore(t)
	c := local(t, s)
	check(t, errors.Join(c.write(one), errOf(s.Backup(t.Context(), backup))))
	check(t, errors.Join(c.write(two, three), c.on("d").write(one)))
	flipByte(t, s.objectFile(three))
	done, err := s.Backup(t.Context(), backup)
	if !errors.Is(err, storage.ErrDamaged) || len(done) != 1 || done[0].Collection != "d" {
		t.Errorf("Backup = %v, %v", done, err)
	}
	local(t, backup).wantContents(t, one)
}

func TestRestoreReplacesOnlyWhenAskedAndMends(t *testing.T) {
	s, backup := newStore(t), newStore(t)
	c := local(t, s)
	check(t, errors.Join(c.write(one, two, three), c.on("b").write(one), errOf(s.Backup(t.Context(), backup))))
	check(t, c.on("b").drop())
	s.settle()
	flipByte(t, s.file("collections", "c", "head"))
	flipByte(t, s.objectFile(one))
	check(t, os.Remove(s.objectFile(two)))

	if done, err := s.Restore(t.Context(), backup, false); !errors.Is(err, ErrExists) || len(done) > 0 {
		t.Errorf("Restore = %v, %v", done, err)
	}
	check(t, errOf(s.Restore(t.Context(), backup, false, "b")))
	c.on("b").wantContents(t, one)
	if done, err := s.Restore(t.Context(), backup, true, "c"); err != nil || done[0].Copied != 2 {
		t.Errorf("Restore = %v, %v", done, err)
	}
	c.wantContents(t, one, two, three)
}

func TestRestoreOutrunsAPendingSweep(t *testing.T) {
	s, backup := newStore(t), newStore(t)
	c := local(t, s)
	check(t, errors.Join(c.write(one, two), errOf(s.Backup(t.Context(), backup))))
	s.settle()
	reader := c.mustBegin(t)
	check(t, c.drop())
	pause()
	// This lease stops the sweep just before it deletes.
	late := c.mustBegin(t)
	check(t, reader.end(false))
	for range 5 {
		pause()
	}
	check(t, errors.Join(errOf(s.Restore(t.Context(), backup, false)), late.end(false)))
	s.settle()
	c.wantContents(t, one, two)
}

func TestBadTransfersAreRefused(t *testing.T) {
	s, nowhere, ctx := newStore(t), newStore(t), t.Context()
	check(t, local(t, s).write(one))
	for words, err := range map[string]error{
		"both the source and":     errOf(s.Backup(ctx, openStore(t, s.file()))),
		"not a Sotto store":       errOf(Open(s.file("collections"))),
		"looks like a server":     errOf(Open("host:7400")),
		"invalid collection name": errOf(s.Backup(ctx, nowhere, "../x")),
		"x does not exist":        errOf(s.Backup(ctx, nowhere, "c", "x")),
		"there is no store":       errOf(s.Restore(ctx, nowhere, true)),
	} {
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error about %q", err, words)
		}
	}
	if exists(nowhere.file()) {
		t.Error("a refused backup made its folder")
	}
}

func TestBackupBesideAWriter(t *testing.T) {
	s, backup := newStore(t), newStore(t)
	version := func(n string) [][]byte { return [][]byte{[]byte(n), []byte(n + "a"), []byte(n + "b")} }
	writer := local(t, openStore(t, s.file()))
	check(t, writer.write(version("0")...))
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for n := 1; n <= 30; n++ {
			if err := writer.write(version(strconv.Itoa(n))...); err != nil {
				t.Error(err)
			}
		}
	})
	for seen := ""; seen != "30" && !t.Failed(); {
		check(t, errOf(s.Backup(t.Context(), backup)))
		got, err := local(t, backup).read()
		check(t, err)
		if seen = string(got[0]); !same(got, version(seen)) {
			t.Fatalf("the backup holds %q", got)
		}
	}
}

func TestAFaultAtAnyStepLeavesAWholeBackup(t *testing.T) {
	older, newer := newStore(t), newStore(t)
	check(t, errors.Join(local(t, older).write(one), local(t, newer).write(two, three)))
	for n, reached := 1, true; reached; n++ {
		backup := newStore(t)
		check(t, errOf(older.Backup(t.Context(), backup)))
		var err error
		reached = failAt(n, func() { _, err = newer.Backup(t.Context(), backup) })
		got, readErr := local(t, backup).read()
		failedCleanly := errors.Is(err, syscall.ENOSPC) && same(got, [][]byte{one})
		if readErr != nil || !same(got, [][]byte{two, three}) && !failedCleanly || !reached && n < 10 {
			t.Fatalf("step %d: Backup returned %v and left %q, %v", n, err, got, readErr)
		}
	}
}
