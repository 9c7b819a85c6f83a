package storage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/sottodb/sotto/internal/wire"
)

// ErrFull reports an inbox that takes no more parcels.
var ErrFull = errors.New("is full")

// An Inbox holds the parcels that wait for one collection. Each is put once, under
// a name that starts with its time of arrival.
type Inbox struct {
	folder          *Folder
	collection, dir string
}

var parcelName = regexp.MustCompile(`^[0-9a-f]{16}-[A-Z2-7]{16}$`)

// Inbox returns a collection's.
func (f *Folder) Inbox(collection string) Inbox {
	return Inbox{f, collection, f.path(inboxesDir, escape(collection))}
}

// Inboxes names, in byte order, the collections that have ever had a parcel.
func (f *Folder) Inboxes() ([]string, error) { return f.namesIn(inboxesDir) }

// Names lists the parcels in order.
func (in Inbox) Names() (names []string, _ error) {
	entries, err := readDir(in.dir)
	for _, entry := range entries {
		if parcelName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Add stores a parcel durably. Racing writers may each pass the limit by one.
func (in Inbox) Add(parcel []byte) error {
	names, err := in.Names()
	if err != nil {
		return err
	} else if len(names) >= wire.MaxInboxParcels {
		return fmt.Errorf("the inbox of %s %w, with %d parcels: a key holder must take them in", in.collection, ErrFull, len(names))
	}
	return in.put(fmt.Sprintf("%016x-%.16s", time.Now().UnixNano(), rand.Text()), parcel)
}

func (in Inbox) put(name string, parcel []byte) error {
	file, err := in.folder.create(filepath.Join(in.dir, name))
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(parcel); err != nil {
		return err
	}
	return file.Replace()
}

// Each calls use with the parcels whose names follow after, for as long as it returns true.
func (in Inbox) Each(after string, use func(name string, parcel []byte) bool) error {
	names, err := in.Names()
	if err != nil {
		return err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name <= after }) {
		parcel, err := os.ReadFile(filepath.Join(in.dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // someone has just taken it in
		} else if err != nil || !use(name, parcel) {
			return err
		}
	}
	return nil
}

// Remove deletes parcels, and passes over names that are none's.
func (in Inbox) Remove(names []string) (err error) {
	for _, name := range names {
		if parcelName.MatchString(name) {
			err = errors.Join(err, remove(filepath.Join(in.dir, name)))
		}
	}
	return err
}

// Empty deletes every parcel.
func (in Inbox) Empty() error {
	names, err := in.Names()
	return errors.Join(err, in.Remove(names))
}

// CopyTo puts every parcel in another inbox too, and names those that only the other has.
func (in Inbox) CopyTo(other Inbox) (extra []string, err error) {
	if extra, err = other.Names(); err != nil {
		return nil, err
	}
	copied := map[string]bool{}
	failure := in.Each("", func(name string, parcel []byte) bool {
		err, copied[name] = other.put(name, parcel), true
		return err == nil
	})
	return slices.DeleteFunc(extra, func(name string) bool { return copied[name] }), errors.Join(failure, err)
}
