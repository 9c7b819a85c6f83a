// Package frame sends lists of byte strings over a stream.
package frame

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// maxParts bounds the strings of one frame.
const maxParts = 64

// ErrTooLarge is the cause when a frame exceeds what its reader allows.
var ErrTooLarge = errors.New("the message is too large")

// Write sends one frame. A small one takes a single write, and a large part is not copied.
func Write(w io.Writer, parts ...[]byte) error {
	buffer := bufio.NewWriter(w) // It keeps its first error for Flush.
	_ = buffer.WriteByte(byte(len(parts)))
	for _, part := range parts {
		_, _ = buffer.Write(binary.BigEndian.AppendUint32(nil, uint32(len(part))))
		_, _ = buffer.Write(part)
	}
	return buffer.Flush()
}

// Read returns the parts of a frame of up to limit bytes, or io.EOF if the stream ends before
// one. It takes memory only for what arrives.
func Read(r io.Reader, limit int) ([][]byte, error) {
	var count [1]byte
	if _, err := io.ReadFull(r, count[:]); err != nil {
		return nil, err
	}
	if count[0] > maxParts {
		return nil, fmt.Errorf("%w: it has %d parts", ErrTooLarge, count[0])
	}
	parts, left := make([][]byte, count[0]), int64(limit)
	for i := range parts {
		var size uint32
		err := binary.Read(r, binary.BigEndian, &size)
		if left -= int64(size); left < 0 {
			return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
		}
		if err == nil {
			parts[i], err = io.ReadAll(io.LimitReader(r, int64(size)))
		}
		if errors.Is(err, io.EOF) || err == nil && len(parts[i]) < int(size) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// Digest is the SHA-256 of a part, which a party sends in its place to name it or commit to it.
func Digest(part []byte) []byte {
	sum := sha256.Sum256(part)
	return sum[:]
}
