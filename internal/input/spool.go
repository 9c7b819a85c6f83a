package input

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"os"
)

const maxSpoolBytes = 16 << 30

// A spool is a copy of a stream that can be read at any offset. It is encrypted
// with a key that only this process has, so neither a crash nor the disk's free
// blocks can show what it held.
type spool struct {
	file  *os.File
	block cipher.Block
	named bool // Windows cannot remove a file while it is open
}

func newSpool() (*spool, error) {
	key := make([]byte, 32)
	rand.Read(key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "sotto-")
	if err != nil {
		return nil, err
	}
	return &spool{file: file, block: block, named: os.Remove(file.Name()) != nil}, nil
}

// fill copies all of r, which may hold at most limit bytes. Call it once.
func (s *spool) fill(r io.Reader, limit int64) (*io.SectionReader, error) {
	size, err := io.Copy(cipher.StreamWriter{S: s.keystream(0), W: s.file}, io.LimitReader(r, limit+1))
	if size > limit {
		err = fmt.Errorf("this format cannot be streamed, and more than %d GiB is not copied: name an uncompressed file", limit>>30)
	}
	return io.NewSectionReader(s, 0, size), err
}

func (s *spool) keystream(offset int64) cipher.Stream {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(s.block, counter[:])
	stream.XORKeyStream(skipped[:], skipped[:offset%aes.BlockSize])
	return stream
}

func (s *spool) ReadAt(buf []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(buf, offset)
	if n > 0 {
		s.keystream(offset).XORKeyStream(buf, buf[:n])
	}
	return n, err
}

func (s *spool) Close() error {
	if s.named {
		defer os.Remove(s.file.Name())
	}
	return s.file.Close()
}
