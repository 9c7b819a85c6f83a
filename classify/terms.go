package classify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/mpc"
)

// The services, and the requests that open a session with the owner's.
const (
	ownerService, hostService = "classify/1", "hosted-model/1"

	// describe gets the rows that the token has left, and the terms.
	describe = 'D'
	// begin is followed by the terms' digest, the scheme's setup, and then any number of
	// batches: a count of rows, and the protocol.
	begin = 'B'
)

// A Scheme is the cryptography under the protocol. The owner chooses it.
type Scheme string

// The schemes. With keys of the default size, they are about equally secure.
const (
	// Transfer is oblivious transfer, and the default.
	Transfer Scheme = "transfer"
	// Paillier is the paper's pair of Paillier and Goldwasser–Micali.
	Paillier Scheme = "paillier"
)

// terms are all that a client is told.
type terms struct {
	Form
	// Trees come in Pieces of as many Splits each.
	Pieces int    `json:"pieces,omitempty"`
	Splits int    `json:"splits,omitempty"`
	Scheme Scheme `json:"scheme,omitempty"`
	// If a host keeps the model, Key is the public key that it is under, and Hosted its digest.
	Key    []byte `json:"key,omitempty"`
	Hosted []byte `json:"hosted,omitempty"`
}

const (
	// maxPieces is above what the largest forest needs.
	maxPieces = 1 << 14
	// maxTermsBytes leaves 400 bytes for each name in the widest model.
	maxTermsBytes = 4 << 20
)

func parseTerms(encoded []byte) (t terms, err error) {
	if err := json.Unmarshal(encoded, &t); err != nil {
		return t, err
	}
	switch {
	case t.Scheme != Transfer && t.Scheme != Paillier:
		return t, fmt.Errorf("unknown scheme %.40q", t.Scheme)
	case t.hasTrees() && (t.Pieces < 1 || t.Pieces > maxPieces || t.Splits < 1 || t.Splits > maxSplits || t.Key != nil):
		return t, fmt.Errorf("no forest has %d pieces of %d splits", t.Pieces, t.Splits)
	}
	return t, t.validate()
}

// connect starts a party under the terms. keys is called only if the scheme has any.
func (t terms) connect(side mpc.Side, channel io.ReadWriter, keys func() (*mpc.Keys, error)) (*mpc.Party, error) {
	if t.Scheme == Transfer {
		return mpc.Connect(side, channel)
	}
	k, err := keys()
	if err != nil {
		return nil, err
	}
	return mpc.ConnectPaillier(side, channel, k)
}

// batchRows is how many rows share their rounds: enough to hide a network's delay, within
// a few tens of megabytes of memory.
func (t terms) batchRows(c circuit) int {
	most := 1024
	if t.Scheme == Paillier || t.Key != nil {
		most = 32
	}
	return min(most, max(1, c.batchRows()))
}

// Traffic under oblivious transfer: that of a batch, and of one choice before its payload.
const batchBytes, transferBytes = 4 << 20, 16

func compareTraffic(bits int) int { return 3 * (bits - 1) * (transferBytes + 1) }

func argmaxTraffic(k, bits int) int { return k*k*(transferBytes+bits/8) + (k-1)*compareTraffic(bits) }

// readBlobs reads a frame of n parts.
func readBlobs(r io.Reader, n, limit int) ([][]byte, error) {
	parts, err := frame.Read(r, limit)
	if errors.Is(err, frame.ErrTooLarge) || err == nil && len(parts) != n {
		return nil, errors.Join(mpc.ErrMalformed, err)
	}
	return parts, err
}
