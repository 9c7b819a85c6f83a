package trust

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
)

// at is a version of one collection under its second key, with some changes.
func at(version uint64, changes ...func(*State)) State {
	s := State{ID: "id", Owner: "owner", Epoch: 2, Key: []byte("key 2"), Version: version, Digest: fmt.Append(nil, version)}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func forked(s *State)     { s.Digest = []byte("fork") }
func otherID(s *State)    { s.ID = "other" }
func otherOwner(s *State) { s.Owner = "other" }
func otherKey(s *State)   { s.Key = []byte("another key 2") }
func olderKey(s *State)   { s.Epoch, s.Key = 1, []byte("key 1") }
func newerKey(s *State)   { s.Epoch, s.Key = 3, []byte("key 3") }
func dropped(s *State)    { s.ID = "dropped" }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFile(t *testing.T) Files { return Files{filepath.Join(t.TempDir(), "state", "c.json")} }

func expectMemory(t *testing.T, f Files, want State, gone ...string) {
	t.Helper()
	got, err := f.Read()
	if check(t, err); !reflect.DeepEqual(got.State, want) || !reflect.DeepEqual(got.Gone, gone) {
		t.Errorf("remembers %+v, want %+v and %q gone", got, want, gone)
	}
}

func TestCheck(t *testing.T) {
	known := Memory{State: at(5), Gone: []string{"dropped"}}
	for name, c := range map[string]struct {
		seen    State
		history string
		refusal string
	}{
		"same":                       {at(5), "4 3", ""},
		"next":                       {at(6), "5 4", ""},
		"later":                      {at(8), "7 6 5", ""},
		"rekeyed":                    {at(6, newerKey), "5", ""},
		"later than history reaches": {at(8), "7 6", ""},
		"earlier":                    {at(4), "3", "went back"},
		"earlier under a newer key":  {at(4, newerKey), "3", "went back"},
		"fork":                       {at(5, forked), "4", "version 5 is a different one"},
		"later on a fork":            {at(8), "7 6 fork", "version 5 is a different one"},
		"older key":                  {at(1000, olderKey), "", "back under key 1"},
		"another key of the epoch":   {at(6, otherKey), "5", "key 2 is a different one"},
		"another collection":         {at(6, otherID), "5", "another collection"},
		"another owner":              {at(6, otherOwner), "5", "another collection"},
		"nothing":                    {State{}, "", "disappeared"},
		"dropped":                    {at(6, dropped), "5", "come back"},
	} {
		var history [][]byte
		for digest := range strings.FieldsSeq(c.history) {
			history = append(history, []byte(digest))
		}
		err := known.Check(c.seen, history)
		if c.refusal == "" && err != nil || c.refusal != "" && (!errors.Is(err, ErrRollback) || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %v, want the refusal %q", name, err, c.refusal)
		}
	}
	check(t, Memory{}.Check(at(5), nil))
	check(t, Memory{}.Check(State{}, nil))
}

// Each of these passed Check against an earlier memory, and arrives after version 5.
func TestAdvanceAfterARace(t *testing.T) {
	for name, c := range map[string]struct {
		seen, remembered State
		err              error
	}{
		"later":                             {at(6), at(6), nil},
		"same":                              {at(5), at(5), nil},
		"overtaken":                         {at(4), at(5), nil},
		"overtaken by a rekey":              {at(4, olderKey), at(5), nil},
		"overtaken by a drop":               {at(9, dropped), at(5), nil},
		"fork":                              {at(5, forked), at(5), ErrRollback},
		"older key, higher version":         {at(1000, olderKey), at(5), ErrRollback},
		"newer key, lower version":          {at(4, newerKey), at(5), ErrRollback},
		"another key of the epoch":          {at(6, otherKey), at(5), ErrRollback},
		"another key of the epoch, earlier": {at(4, otherKey), at(5), ErrRollback},
		"another collection":                {at(4, otherID), at(5), ErrRollback},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFile(t)
			check(t, f.Advance(at(1, dropped), nil))
			check(t, f.Replace(at(5)))
			if err := f.Advance(c.seen, nil); !errors.Is(err, c.err) {
				t.Errorf("got %v, want %v", err, c.err)
			}
			expectMemory(t, f, c.remembered, "dropped")
		})
	}
}

func TestConcurrentAdvancesKeepTheLatest(t *testing.T) {
	f := newFile(t)
	var all sync.WaitGroup
	for version := range uint64(8) {
		all.Go(func() {
			if err := f.Advance(at(8-version), nil); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	expectMemory(t, f, at(8))
}

func TestReplace(t *testing.T) {
	f := newFile(t)
	expectMemory(t, f, State{})
	check(t, f.Advance(at(5), nil))
	check(t, f.Replace(State{}))
	expectMemory(t, f, State{}, "id")
	check(t, f.Replace(at(1, otherID)))
	expectMemory(t, f, at(1, otherID), "id")
	check(t, f.Replace(at(3, olderKey)))
	expectMemory(t, f, at(3, olderKey), "other")
}

func TestStoredForm(t *testing.T) {
	const stored = `{"id":"id","owner":"owner","epoch":2,"key":"a2V5IDI=","version":5,"digest":"NQ==","gone":["dropped"]}`
	f := Files{filepath.Join(t.TempDir(), "c.json")}
	check(t, os.WriteFile(f[0], []byte(stored), 0o600))
	expectMemory(t, f, at(5), "dropped")

	check(t, os.WriteFile(f[0], []byte(stored[:20]), 0o600))
	if _, err := f.Read(); err == nil || f.Advance(at(1), nil) == nil {
		t.Error("a damaged file was taken for an empty memory")
	}
}

func TestAChangeOfAddressesForgetsNothing(t *testing.T) {
	dir := t.TempDir()
	a, b, c, d, e := filepath.Join(dir, "a"), filepath.Join(dir, "b"), filepath.Join(dir, "c"), filepath.Join(dir, "d"), filepath.Join(dir, "e")
	check(t, Files{a}.Replace(at(5)))
	check(t, Files{b}.Advance(at(7), nil))
	check(t, Files{c}.Advance(at(6), nil))
	for _, f := range []Files{{a, b, c}, {c}, {c, d}, {d}} {
		expectMemory(t, f, at(7))
	}
	// An accepted restore is the latest word, though its version is lower.
	check(t, Files{a}.Replace(at(2)))
	expectMemory(t, Files{a, b, c}, at(2))

	// What a new address showed on its own does not overrule the others.
	impostor := State{ID: "impostor", Version: 9}
	check(t, Files{e}.Advance(impostor, nil))
	if m, err := (Files{a, e}).Read(); err != nil || !errors.Is(m.Check(impostor, nil), ErrRollback) {
		t.Errorf("remembers %+v, %v", m, err)
	}
}
