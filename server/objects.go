package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

func (s *service) Put(ctx context.Context, stream wire.StorePutServerStream) (*wire.PutResponse, error) {
	first, err := stream.Receive()
	if errors.Is(err, io.EOF) {
		return nil, invalid("a put needs at least one message")
	} else if err != nil {
		return nil, err
	}
	lease, err := authorizeLease(ctx, RoleWrite, first.Collection, first.Lease)
	if err != nil {
		return nil, err
	}
	if err := checkNames(first.Object); err != nil {
		return nil, err
	}
	if first.Size > wire.MaxObjectBytes {
		return nil, invalid("an object may have %d bytes, not %d", wire.MaxObjectBytes, first.Size)
	}
	if err := s.backend.Hold(ctx, lease); err != nil {
		return nil, err
	}
	err = s.backend.Put(ctx, keyOf(first.Collection, first.Object), int64(first.Size), func(w io.Writer) error {
		return receiveObject(w, first, stream)
	})
	if err != nil {
		return nil, err
	}
	return &wire.PutResponse{}, nil
}

// receiveObject copies a put's data to w and holds it to the announced size.
func receiveObject(w io.Writer, first *wire.PutRequest, rest wire.StorePutServerStream) error {
	var received uint64
	for message := first; ; {
		if received += uint64(len(message.Data)); received > first.Size {
			return invalid("the object is longer than the %d bytes announced", first.Size)
		}
		_, err := w.Write(message.Data)
		if err != nil {
			return err
		}
		if message, err = rest.Receive(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	if received < first.Size {
		return invalid("the object ended after %d of the %d bytes announced", received, first.Size)
	}
	return nil
}

func (s *service) Get(ctx context.Context, req *wire.GetRequest, stream wire.StoreGetServerStream) error {
	if err := authorize(ctx, RoleRead, req.Collection); err != nil {
		return err
	}
	if err := checkNames(req.Object); err != nil {
		return err
	}
	key := keyOf(req.Collection, req.Object)
	object, err := s.backend.Get(ctx, key, storage.Range{Offset: req.Offset, Length: req.Length})
	if err != nil {
		return err
	}
	defer object.Close()
	var chunk []byte
	for left := object.Length; left > 0; left -= int64(len(chunk)) {
		chunk = s.nextBuffer(chunk, int(min(left, wire.ChunkBytes)))
		if _, err := io.ReadFull(object, chunk); err != nil && (ctx.Err() != nil || errors.Is(err, storage.ErrUnavailable)) {
			return cmp.Or(ctx.Err(), err)
		} else if err != nil {
			// Wrapping an io.EOF would look like the end of the stream to a caller in process.
			return fmt.Errorf("%v %w: %s", key, storage.ErrDamaged, err.Error())
		}
		if err := stream.Send(&wire.GetResponse{Data: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// nextBuffer returns n bytes for a message, reusing those of the last one sent if it may.
func (s *service) nextBuffer(sent []byte, n int) []byte {
	if s.sendCopies && cap(sent) >= n {
		return sent[:n]
	}
	return make([]byte, n)
}

func (s *service) Verify(ctx context.Context, req *wire.VerifyRequest) (*wire.VerifyResponse, error) {
	if err := authorize(ctx, RoleRead, req.Collection); err != nil {
		return nil, err
	}
	if len(req.Objects) > wire.MaxVerifyObjects {
		return nil, invalid("one call verifies up to %d objects, not %d", wire.MaxVerifyObjects, len(req.Objects))
	}
	if err := checkNames(req.Objects...); err != nil {
		return nil, err
	}
	res := &wire.VerifyResponse{}
	for _, name := range req.Objects {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := storage.Copy(ctx, io.Discard, s.backend, keyOf(req.Collection, name)); isLost(err) {
			res.Damaged = append(res.Damaged, name)
		} else if err != nil {
			return nil, err
		}
	}
	return res, nil
}

// isLost reports whether err condemns the object, rather than this attempt to read it.
func isLost(err error) bool {
	return errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrDamaged) || errors.Is(err, syscall.EIO)
}
