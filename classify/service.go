package classify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/mpc"
	"github.com/sottodb/sotto/mpc/paillier"
	"github.com/sottodb/sotto/server"
)

// DefaultQuota is the rows a day that a token gets, unless it or the service says otherwise.
const DefaultQuota = 100_000

// ServiceOptions are the owner's choices. Zero means the default.
type ServiceOptions struct {
	Quota  int
	Scheme Scheme
	// KeyBits sizes the keys that the Paillier scheme makes: 3,072 by default, and at least 2,048.
	KeyBits int
}

// NewService returns what [server.Store.ServeSessions] needs to serve a file: a model, or
// either half from [Model.Split].
func NewService(file []byte, o ServiceOptions) (server.Service, error) {
	service := server.Service{Name: ownerService, Quota: cmp.Or(o.Quota, DefaultQuota)}
	var m *Model
	h, err := parseHalf(file)
	switch {
	case err != nil:
	case h.Format == hostedFormat:
		service.Name, service.Run = hostService, h.host
		return service, nil
	case h.Format == releaseFormat:
		m, err = h.releaser()
	default:
		m, err = Parse(file)
	}
	if err != nil {
		return service, err
	}
	w := &owner{Model: *m}
	switch w.terms.Scheme = cmp.Or(o.Scheme, Transfer); w.terms.Scheme {
	case Transfer:
	case Paillier:
		if w.keys, err = mpc.GenerateKeys(cmp.Or(o.KeyBits, paillier.DefaultBits)); err != nil {
			return service, err
		}
	default:
		return service, fmt.Errorf("unknown scheme %.40q: use %s or %s", o.Scheme, Transfer, Paillier)
	}
	if w.described, err = json.Marshal(w.terms); len(w.described) > maxTermsBytes {
		err = fmt.Errorf("the names of the classes, columns and categories take more than %d MiB", maxTermsBytes>>20)
	}
	w.digest, service.Run = frame.Digest(w.described), w.run
	return service, err
}

// An owner answers sessions.
type owner struct {
	Model
	described, digest []byte // the terms
	keys              *mpc.Keys
}

func (o *owner) run(_ context.Context, s *server.Session) error {
	var request [1]byte
	_, err := io.ReadFull(s, request[:])
	switch {
	case err != nil:
	case request[0] == describe:
		err = frame.Write(s, []byte(strconv.Itoa(s.Left())), o.described)
	case request[0] == begin:
		err = o.classify(s)
	default:
		err = fmt.Errorf("%w: request %d", mpc.ErrMalformed, request[0])
	}
	if errors.Is(err, mpc.ErrMalformed) {
		return connect.NewError(connect.CodeInvalidArgument, err.Error())
	}
	return err
}

// classify ends with io.EOF when the client has no more rows.
func (o *owner) classify(s *server.Session) error {
	agreed := make([]byte, len(o.digest))
	if _, err := io.ReadFull(s, agreed); err != nil {
		return err
	}
	if !bytes.Equal(agreed, o.digest) {
		return connect.NewError(connect.CodeFailedPrecondition, "another model is served here now: connect again")
	}
	p, err := o.terms.connect(mpc.Owner, s, func() (*mpc.Keys, error) { return o.keys, nil })
	for most := o.terms.batchRows(o.circuit); err == nil; {
		var rows uint64
		if err = binary.Read(s, binary.BigEndian, &rows); err != nil {
			break
		}
		if rows < 1 || rows > uint64(most) {
			return fmt.Errorf("%w: a batch of %d rows, where the limit is %d", mpc.ErrMalformed, rows, most)
		}
		if err = s.Spend(int(rows)); err == nil {
			_, err = o.circuit.classify(p, make([]Row, rows))
		}
	}
	return err
}
