package projection

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/durable"
	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/internal/testkit"
)

func TestSavedRolesGiveTheSameResults(t *testing.T) {
	for _, p := range []Params{small, {Basic: true, Operation: Dot, Features: 3, Examples: 100}} {
		trusted, folder := train(t, p), filepath.Join(t.TempDir(), "roles")
		dealt := trusted.Deal(NewRand(2))
		if err := Save(folder, trusted, dealt); err != nil {
			t.Fatal(err)
		}
		testkit.WantError(t, Save(folder, trusted, dealt), "never overwritten")
		loaded, err := Load(folder)
		if err != nil {
			t.Fatal(err)
		}
		var again TrustedParty
		data, err := os.ReadFile(filepath.Join(folder, "trusted"))
		if err := errors.Join(err, Unmarshal(data, &again)); err != nil {
			t.Fatal(err)
		}
		vectors := Synthetic(10, 3, NewRand(3))
		want, _ := dealt.Compute(t.Context(), vectors, vectors, NewRand(4))
		for _, s := range []System{loaded, again.Deal(NewRand(2))} {
			if got, err := s.Compute(t.Context(), vectors, vectors, NewRand(4)); err != nil || !slices.Equal(got, want) {
				t.Errorf("got %v and %v, want %v", got, err, want)
			}
		}
		if info, _ := os.Stat(filepath.Join(folder, "user")); runtime.GOOS != "windows" && info.Mode() != 0o600 {
			t.Errorf("the user's file has the mode %v", info.Mode())
		}

		if err := os.WriteFile(filepath.Join(folder, "owner"), Marshal(train(t, p).Deal(NewRand(2)).Owner), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err = Load(folder)
		testkit.WantError(t, err, "different trainings")
	}
}

func TestAFailedSaveLeavesNothing(t *testing.T) {
	trusted, parent := train(t, small), t.TempDir()
	defer durable.SetFault(func(_, path string) error {
		if filepath.Base(path) == "cloud" {
			return errors.New("the disk is full")
		}
		return nil
	})()
	testkit.WantError(t, Save(filepath.Join(parent, "roles"), trusted, trusted.Deal(NewRand(2))), "the disk is full")
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestEachRoleHoldsOnlyItsOwnSecrets(t *testing.T) {
	trusted := train(t, small)
	s := trusted.Deal(NewRand(2))
	wantHolders := func(what string, secret tensor.Matrix, holders ...Role) {
		row, _ := binary.Append(nil, binary.LittleEndian, secret.Row(0))
		for _, r := range []Role{s.User, s.Owner, s.Cloud} {
			if holds := bytes.Contains(Marshal(r), row); holds != slices.Contains(holders, r) {
				t.Errorf("the %s holds %s: %t", r.name(), what, holds)
			}
		}
	}
	for i := range small.SVRs {
		var user []Role
		if i == int(s.User.assigned) {
			user = append(user, s.User)
		}
		wantHolders("a Ψ", trusted.cloud.psi(i), append(user, s.Cloud)...)
		for key := range small.Keys {
			wantHolders("a user's key", trusted.userSets[i][key], user...)
			wantHolders("an owner's key", trusted.owner.sets[i][key], s.Owner)
		}
	}
}

func withChecksum(body []byte) []byte {
	sum := sha256.Sum256(body)
	return slices.Concat(body, sum[:])
}

func TestDamagedRolesAreRefused(t *testing.T) {
	s := train(t, small).Deal(NewRand(2))
	good := Marshal(s.User)
	body := good[:len(good)-sha256.Size]
	changed := func(at int, to ...byte) []byte { return withChecksum(slices.Concat(body[:at], to, body[at+len(to):])) }
	const sizes = len(magic+"user\n") + 8 + 2
	for want, data := range map[string][]byte{
		"not a saved role":       []byte("{}"),
		"checksum is wrong":      good[:len(good)-1],
		`role "cloud", not "use`: Marshal(s.Cloud),
		"shorter than":           withChecksum(body[:len(body)-4]),
		"longer than":            withChecksum(slices.Concat(body, []byte{0})),
		"features must be":       changed(sizes, 0),
		"not in the bank":        changed(sizes+20, 3),
		"not orthonormal":        changed(sizes+24, 0x40),
		"not finite":             changed(len(body)-2, 0xff, 0x7f),
	} {
		testkit.WantError(t, Unmarshal(data, s.User), want)
	}
	if !bytes.Equal(Marshal(s.User), good) {
		t.Error("an error changed the role")
	}
}

func FuzzUnmarshal(f *testing.F) {
	trusted := train(f, Params{Features: 1, Expansion: 2, Keys: 2, Examples: 20})
	s := trusted.Deal(NewRand(2))
	for _, r := range []Role{trusted, s.User, s.Owner, s.Cloud} {
		data := Marshal(r)
		f.Add(data[:len(data)-sha256.Size])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, r := range []Role{new(TrustedParty), new(User), new(Owner), new(Cloud)} {
			if Unmarshal(withChecksum(body), r) != nil {
				continue
			}
			if err := Unmarshal(Marshal(r), r); err != nil {
				t.Fatal(err)
			}
			if trusted, ok := r.(*TrustedParty); ok {
				zero := make([]float32, r.Params().Features)
				if _, err := trusted.Deal(NewRand(1)).Compute(t.Context(), zero, zero, NewRand(1)); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}
