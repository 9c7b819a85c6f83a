package identity

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/sottodb/sotto/internal/durable"
)

// Save writes the identity as age-keygen would or, given a passphrase, as
// "age -p -a" would encrypt that. The file is private to the user, appears whole
// or not at all, and is on disk when Save returns. If path exists it is left
// alone and the error wraps [fs.ErrExist].
//
//secretflow:accepts passphrase
func (id *Identity) Save(path, passphrase string) error {
	data, err := id.encode(passphrase)
	if err == nil {
		//secretflow:declassify send: this is the key file, which only the user can read
		err = createOnce(path, data)
	}
	if err != nil {
		return fmt.Errorf("key file %s: %w", path, err)
	}
	return nil
}

func (id *Identity) encode(passphrase string) ([]byte, error) {
	secret, isAge := id.key.(fmt.Stringer)
	if !isAge {
		return nil, errors.New("an SSH key cannot be saved as an age identity")
	}
	//secretflow:declassify vartime: age gives a key out only as text, which is written once
	plain := fmt.Appendf(nil, "# created: %s\n# public key: %s\n%s\n",
		time.Now().Format(time.RFC3339), id.recipient, secret)
	if passphrase == "" {
		return plain, nil
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	sealed, err := encrypt(plain, recipient)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	w := armor.NewWriter(&text)
	_, err = w.Write(sealed)
	err = errors.Join(err, w.Close())
	return text.Bytes(), err
}

// createOnce links a finished temporary file to path. Unlike a rename, a link
// fails if the name is taken. durable.WriteNewFile will not do: where there are no
// hard links it lets a racing writer replace the file, which would lose a key.
func createOnce(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := makeDir(dir); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, ".sotto-key-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Link(temp.Name(), path)
	}
	os.Remove(temp.Name())
	if errors.Is(err, fs.ErrExist) {
		return fs.ErrExist // without the temporary name
	}
	if err != nil {
		return err
	}
	return durable.SyncDir(dir)
}

// makeDir is os.MkdirAll with each new folder made durable, since a crash that
// loses one loses the key.
func makeDir(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(parent)
}
