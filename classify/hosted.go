package classify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/mpc"
	"github.com/sottodb/sotto/mpc/paillier"
	"github.com/sottodb/sotto/server"
)

const (
	hostedFormat, releaseFormat = "sotto-hosted-model", "sotto-release-key"
	halfVersion                 = 1
	// maxHostedBytes leaves room for base64 in a file of model.MaxBytes.
	maxHostedBytes = model.MaxBytes / 2
)

// A half is the file of one of the two servers that a split model has.
type half struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Table is the host's: the weights under the owner's Paillier key.
	Table []byte `json:"table,omitempty"`
	// The rest is the owner's.
	Form   *Form  `json:"form,omitempty"`
	Key    []byte `json:"key,omitempty"`
	Hosted []byte `json:"hosted,omitempty"`
}

type sealing = mpc.Homomorphic[paillier.Ciphertext]

// Split encrypts a linear or Bayes model for an untrusted host, under a new Paillier key of
// keyBits, or 3,072 if that is 0. Clients fetch it there and compute their scores on it. The
// owner serves release, which has the key and no weights, and only helps to find the highest.
func (m *Model) Split(keyBits int) (hosted, release []byte, err error) {
	w, ok := m.circuit.(*weighted)
	if !ok {
		return nil, nil, fmt.Errorf("only linear and bayes models can be hosted, and this is a %s", m.terms.Kind)
	}
	key, err := paillier.GenerateKey(cmp.Or(keyBits, paillier.DefaultBits))
	if err != nil {
		return nil, nil, err
	}
	if size := (sealing{}).SealedSize(key, w.shape(1)); size > maxHostedBytes {
		return nil, nil, fmt.Errorf("the encrypted model would take %d MiB, and the limit is %d", size>>20, maxHostedBytes>>20)
	}
	var table bytes.Buffer
	_ = sealing{Mine: key}.Seal(&table, w.shape(1), w.table) // A buffer never fails.
	if hosted, err = json.Marshal(half{Format: hostedFormat, Version: halfVersion, Table: table.Bytes()}); err != nil {
		return nil, nil, err
	}
	//secretflow:declassify vartime: the owner's key file is encoded once, before it serves anyone
	release, err = json.Marshal(half{Format: releaseFormat, Version: halfVersion, Form: &m.terms.Form, Key: key.Secret(), Hosted: frame.Digest(table.Bytes())})
	return hosted, release, err
}

// parseHalf leaves any other file to Parse.
func parseHalf(file []byte) (h half, err error) {
	if err := model.CheckLengths(file); err != nil {
		return h, err
	}
	err = json.Unmarshal(file, &h)
	switch {
	case h.Format != hostedFormat && h.Format != releaseFormat:
		return half{}, nil
	case h.Version > halfVersion:
		return h, fmt.Errorf("the file has version %d, which needs a newer Sotto", h.Version)
	case err == nil && (h.Version != halfVersion || len(h.Table) == 0 && (h.Form == nil || h.Format == hostedFormat)):
		err = errors.New("parts are missing")
	}
	if err != nil {
		return h, fmt.Errorf("the file is damaged: %w", err)
	}
	return h, nil
}

func (h half) host(_ context.Context, s *server.Session) error {
	return frame.Write(s, h.Table)
}

// releaser returns a model that decrypts masked scores in place of multiplying.
func (h half) releaser() (*Model, error) {
	key, err := paillier.ParsePrivateKey(h.Key)
	if err == nil && (h.Form == nil || h.Form.hasTrees()) {
		err = errors.New("it describes no linear or bayes model")
	}
	if err == nil {
		err = h.Form.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the file is damaged: %w", err)
	}
	w := newWeighted(*h.Form)
	w.useSealed(sealing{Mine: key}, nil)
	return &Model{terms{Form: *h.Form, Key: key.Bytes(), Hosted: h.Hosted}, w}, nil
}

func (w *weighted) useSealed(keys sealing, table []paillier.Ciphertext) {
	w.dot = func(p *mpc.Party, s mpc.Shape, inputs mpc.Numbers) mpc.Numbers {
		return keys.DotSealed(p, s, inputs, table)
	}
}

// fetch makes a client's circuit use the table that a host sends, if the owner vouches for it.
func (w *weighted) fetch(host io.Reader, t terms) error {
	key, err := paillier.ParsePublicKey(t.Key)
	if err != nil {
		return fmt.Errorf("the owner's key: %w", err)
	}
	parts, err := readBlobs(host, 1, maxHostedBytes)
	if err != nil {
		return err
	}
	encoded, keys := parts[0], sealing{Theirs: key}
	if !bytes.Equal(frame.Digest(encoded), t.Hosted) || len(encoded) != keys.SealedSize(key, w.shape(1)) {
		return errors.New("the model there is not the one that the owner encrypted")
	}
	table, err := keys.ReadSealed(bytes.NewReader(encoded), w.shape(1))
	w.useSealed(keys, table)
	return err
}
