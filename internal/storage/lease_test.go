package storage

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/wire"
)

func acquire(t *testing.T, f *Folder, collection string) Lease {
	t.Helper()
	lease, err := f.Acquire(t.Context(), collection)
	check(t, err)
	return lease
}

func honours(t *testing.T, f *Folder, lease Lease) bool {
	t.Helper()
	leases, err := f.Leases(t.Context(), lease.Collection)
	check(t, err)
	return slices.Contains(leases, lease)
}

func TestALeaseLapsesForItsHolderFirst(t *testing.T) {
	f := open(t, t.TempDir())
	check(t, f.init())
	other := open(t, f.root)
	for _, test := range []struct {
		age              time.Duration
		usable, honoured bool
	}{
		{wire.LeaseTerm - time.Minute, true, true},
		{wire.LeaseTerm + time.Second, false, true},
		{2*wire.LeaseTerm + time.Second, false, false},
	} {
		lease := acquire(t, f, "Some-Name")
		age(t, f.leasePath(lease), test.age)
		if got := honours(t, other, lease); got != test.honoured {
			t.Errorf("at %v, honoured is %v", test.age, got)
		}
		if err := f.Renew(t.Context(), lease); errors.Is(err, ErrLapsed) == test.usable {
			t.Errorf("at %v, Renew = %v", test.age, err)
		}
		if info, err := os.Stat(f.leasePath(lease)); test.usable && (err != nil || time.Since(info.ModTime()) > 30*time.Second) {
			t.Errorf("Renew did not extend the lease: %v", err)
		}
	}
}

func TestALeaseOnAMissingStoreIsWrittenOnceHeld(t *testing.T) {
	f := open(t, filepath.Join(t.TempDir(), "store"))
	lease := acquire(t, f, "c")
	check(t, f.Renew(t.Context(), lease))
	if exists(f.root) || !honours(t, f, lease) {
		t.Fatal("a reader's lease should live in memory")
	}
	check(t, f.Hold(t.Context(), lease))
	if !honours(t, open(t, f.root), lease) {
		t.Error("a writer's lease is hidden from other processes")
	}
}

func TestAnUnwritableLeaseServesOnlyReaders(t *testing.T) {
	f := open(t, t.TempDir())
	check(t, f.init())
	// Unlike a permission, a file in the way also stops the superuser.
	check(t, os.WriteFile(f.path(leasesDir), nil, 0o600))
	lease := acquire(t, f, "c")
	check(t, f.Renew(t.Context(), lease))
	if f.Hold(t.Context(), lease) == nil {
		t.Error("Hold accepted a lease that others cannot see")
	}
	f.unwritten.renewed[lease] = time.Now().Add(-wire.LeaseTerm - time.Second)
	if err := f.Renew(t.Context(), lease); !errors.Is(err, ErrLapsed) {
		t.Errorf("Renew = %v", err)
	}
}
