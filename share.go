package sotto

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sottodb/sotto/internal/identity"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
)

// Share lets the holder of another key read and write the collection. The
// recipient is an age or SSH public key. Its holder opens the store with the
// owner's [Key.Fingerprint] in [Options.Owners]. Only the owner can share.
func (c *Collection) Share(ctx context.Context, recipient string) error {
	recipient, err := identity.CanonicalRecipient(recipient)
	if err != nil {
		return err
	}
	w, err := c.begin(ctx, intent{})
	if err != nil {
		return err
	}
	defer w.end()
	return w.commit(ctx, func(n *next) (err error) {
		if err := c.checkOwner(n.keys); err != nil {
			return err
		}
		if slices.Contains(n.keys.Recipients, recipient) {
			return errUnchanged
		}
		n.keys, err = n.keys.Share(c.db.user, append(slices.Clone(n.keys.Recipients), recipient))
		return err
	})
}

// Rekey rebuilds the collection under a new key, which the given recipients do
// not get. The new key opens none of the old objects, so it does not open
// deleted records either. Only the owner can rekey.
func (c *Collection) Rekey(ctx context.Context, remove ...string) error {
	return c.rebuildNow(ctx, func(s *segment.Scheme) (err error) {
		keys := s.Keys
		if err := c.checkOwner(keys); err != nil {
			return err
		}
		recipients := slices.Clone(keys.Recipients)
		for _, text := range remove {
			recipient, err := identity.CanonicalRecipient(text)
			switch {
			case err != nil:
				return err
			case recipient == keys.Recipients[0]:
				return errors.New("the owner cannot be removed")
			case !slices.Contains(keys.Recipients, recipient):
				return fmt.Errorf("the collection is not shared with %s", recipient)
			}
			recipients = slices.DeleteFunc(recipients, func(r string) bool { return r == recipient })
		}
		s.Keys, err = keys.Rotate(c.db.user, recipients)
		return err
	})
}

func (c *Collection) checkOwner(keys *seal.Keys) error {
	if keys.Fingerprint() != c.db.owners[0] {
		return fmt.Errorf("%w: only the owner of collection %s can change who has its key", ErrWrongKey, c.name)
	}
	return nil
}
