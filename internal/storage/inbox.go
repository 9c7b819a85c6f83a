package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/sottodb/sotto/internal/wire"
)

// ErrFull reports an inbox that takes no more parcels.
var ErrFull = errors.New("is full")

// A Tray is where a backend keeps the parcels of one inbox.
type Tray interface {
	// Names are in byte order.
	Names(ctx context.Context) ([]string, error)
	// Read fails with ErrNotFound if the parcel is gone.
	Read(ctx context.Context, name string) ([]byte, error)
	Write(ctx context.Context, name string, parcel []byte) error
	// Remove succeeds if the parcel is gone, whoever removed it.
	Remove(ctx context.Context, name string) error
}

// An Inbox holds the parcels that wait for one collection. Each is put once, under
// a name that starts with its time of arrival.
type Inbox struct {
	collection string
	tray       Tray
}

// NewInbox is for backends.
func NewInbox(collection string, tray Tray) Inbox { return Inbox{collection, tray} }

var parcelName = regexp.MustCompile(`^[0-9a-f]{16}-[A-Z2-7]{16}$`)

// Names lists the parcels in order.
func (in Inbox) Names(ctx context.Context) ([]string, error) {
	names, err := in.tray.Names(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return !parcelName.MatchString(name) }), err
}

// Add stores a parcel durably. Racing writers may each pass the limit by one.
func (in Inbox) Add(ctx context.Context, parcel []byte) error {
	names, err := in.Names(ctx)
	if err != nil {
		return err
	} else if len(names) >= wire.MaxInboxParcels {
		return fmt.Errorf("the inbox of %s %w, with %d parcels: a key holder must take them in", in.collection, ErrFull, len(names))
	}
	return in.tray.Write(ctx, fmt.Sprintf("%016x-%.16s", time.Now().UnixNano(), rand.Text()), parcel)
}

// Each calls use with the parcels whose names follow after, for as long as it returns true.
func (in Inbox) Each(ctx context.Context, after string, use func(name string, parcel []byte) bool) error {
	names, err := in.Names(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name <= after }) {
		parcel, err := in.tray.Read(ctx, name)
		if errors.Is(err, ErrNotFound) {
			continue // someone has just taken it in
		} else if err != nil || !use(name, parcel) {
			return err
		}
	}
	return nil
}

// Remove deletes parcels, and passes over names that are none's.
func (in Inbox) Remove(ctx context.Context, names []string) error {
	for _, name := range names {
		if !parcelName.MatchString(name) {
			continue
		}
		if err := in.tray.Remove(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// CopyTo puts every parcel in another inbox too, and names those that only the other has.
func (in Inbox) CopyTo(ctx context.Context, other Inbox) (extra []string, err error) {
	if extra, err = other.Names(ctx); err != nil {
		return nil, err
	}
	copied := map[string]bool{}
	failure := in.Each(ctx, "", func(name string, parcel []byte) bool {
		err, copied[name] = other.tray.Write(ctx, name, parcel), true
		return err == nil
	})
	return slices.DeleteFunc(extra, func(name string) bool { return copied[name] }), errors.Join(failure, err)
}
