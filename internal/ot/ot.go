// Package ot is oblivious transfer between two parties that follow the protocol.
// In each transfer the sender gets two random pads, and the receiver gets the one
// that it chose. The sender does not learn which, nor the receiver the other.
//
// 128 transfers on P-256 (Chou and Orlandi) are extended to any number with AES
// alone (Ishai, Kilian, Nissim and Petrank).
package ot

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"io"
	"slices"
)

const (
	// security is the number of base transfers, and of bits in a block.
	security  = 128
	blockSize = security / 8
	// chunk is how many transfers are extended at once, within the cache.
	chunk = 4096
	// Slack is how far a caller may read past the end of the pads.
	Slack = 8
)

type block = [blockSize]byte

// A Receiver chooses. Its calls must mirror those of its Sender.
type Receiver struct {
	columns [security][2]cipher.Stream //secretflow:secret
	queue
	pads []byte //secretflow:secret
}

// A Sender gets both pads of each transfer.
type Sender struct {
	delta   block                   //secretflow:secret // between the two keys of every transfer
	columns [security]cipher.Stream //secretflow:secret
	queue
	pads [2][]byte //secretflow:secret
}

// A queue has the keys of transfers that are waiting to become pads.
type queue struct {
	keys, waiting, matrix []byte //secretflow:secret
	hash                  hasher
}

func (q *queue) reset(n int) {
	q.keys = sized(q.keys, (n+63)/64*64*blockSize)
	q.waiting, q.matrix = q.keys, sized(q.matrix, 2*chunk*blockSize)
}

func (q *queue) take(n int) (keys []byte) {
	keys, q.waiting = q.waiting[:n*blockSize], q.waiting[n*blockSize:]
	q.hash.rekey()
	return keys
}

// Connect prepares transfers in both directions, in one round trip. Exactly one
// party must be first.
func Connect(channel io.ReadWriter, first bool) (*Sender, *Receiver, error) {
	s, r := new(Sender), new(Receiver)
	_, _ = rand.Read(s.delta[:]) // It never fails.
	connect := connectSecond
	if first {
		connect = connectFirst
	}
	return s, r, connect(channel, s, r)
}

// connectFirst makes r from base transfers, and then s from transfers to r.
func connectFirst(channel io.ReadWriter, s *Sender, r *Receiver) error {
	zero, one, salt, err := offerSeeds(channel)
	if err != nil {
		return err
	}
	r.seed(zero, one, salt[:blockSize])
	delta := []uint64{binary.LittleEndian.Uint64(s.delta[:]), binary.LittleEndian.Uint64(s.delta[8:])}
	if err := r.Choose(channel, delta); err != nil {
		return err
	}
	s.seed(r.Pads(security, blockSize), salt[blockSize:])
	return nil
}

func connectSecond(channel io.ReadWriter, s *Sender, r *Receiver) error {
	seeds, salt, err := chooseSeeds(channel, s.delta)
	if err != nil {
		return err
	}
	s.seed(seeds, salt[:blockSize])
	if err := s.Accept(channel, security); err != nil {
		return err
	}
	zero, one := s.Pads(security, blockSize)
	r.seed(zero, one, salt[blockSize:])
	return nil
}

func (r *Receiver) seed(zero, one, salt []byte) {
	for i := range r.columns {
		r.columns[i] = [2]cipher.Stream{expand(zero[i*blockSize:]), expand(one[i*blockSize:])}
	}
	r.hash.keys = expand(salt)
}

func (s *Sender) seed(seeds, salt []byte) {
	for i := range s.columns {
		s.columns[i] = expand(seeds[i*blockSize:])
	}
	s.hash.keys = expand(salt)
}

func expand(seed []byte) cipher.Stream {
	c, _ := aes.NewCipher(seed[:blockSize]) // The size is right.
	return cipher.NewCTR(c, make([]byte, blockSize))
}

// Choose starts 64 transfers for each word of choices, lowest bit first, and drops
// any that were left. It sends 16 bytes for each.
//
//secretflow:accepts choices
func (r *Receiver) Choose(w io.Writer, choices []uint64) error {
	r.reset(64 * len(choices))
	keys := r.keys
	var buffer [chunk / 8]byte
	for words := range slices.Chunk(choices, chunk/64) {
		bits := buffer[:0]
		for _, word := range words {
			bits = binary.LittleEndian.AppendUint64(bits, word)
		}
		size := len(bits)
		own, request := r.matrix[:security*size], r.matrix[security*size:][:security*size]
		clear(own)
		for i, streams := range r.columns {
			column, masked := own[i*size:][:size], request[i*size:][:size]
			streams[0].XORKeyStream(column, column)
			streams[1].XORKeyStream(masked, bits)
		}
		subtle.XORBytes(request, request, own)
		//secretflow:declassify send: the choices are under both of a column's streams, and the sender knows only one
		if _, err := w.Write(request); err != nil {
			return err
		}
		transpose(keys, own)
		keys = keys[len(own):]
	}
	return nil
}

// Accept starts the n transfers that the receiver's Choose did.
func (s *Sender) Accept(r io.Reader, n int) error {
	s.reset(n)
	for keys := range slices.Chunk(s.keys, chunk*blockSize) {
		request, size := s.matrix[:len(keys)], len(keys)/security
		if _, err := io.ReadFull(r, request); err != nil {
			return err
		}
		for i, stream := range s.columns {
			column, keep := request[i*size:][:size], -uint64(s.delta[i/8]>>(i%8)&1)
			for rest := column; len(rest) >= 8; rest = rest[8:] {
				binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)&keep)
			}
			stream.XORKeyStream(column, column)
		}
		transpose(keys, request)
	}
	return nil
}

// Stride is the distance between pads of a given size.
func Stride(size int) int { return (size + blockSize - 1) / blockSize * blockSize }

// Batch is the most pads of a given size to take at once. More would leave the
// cache, and hash more blocks under one key.
func Batch(size int) int { return max(1, 32<<10/Stride(size)) }

// Pads returns the chosen pads of the next n transfers, valid until the next call.
func (r *Receiver) Pads(n, size int) []byte {
	r.pads = r.hash.pads(r.pads, r.take(n), block{}, Stride(size))
	return r.pads
}

// Pads returns both pads of the next n transfers, valid until the next call.
func (s *Sender) Pads(n, size int) (zero, one []byte) {
	keys := s.take(n)
	s.pads[0] = s.hash.pads(s.pads[0], keys, block{}, Stride(size))
	s.pads[1] = s.hash.pads(s.pads[1], keys, s.delta, Stride(size))
	return s.pads[0], s.pads[1]
}

// sized reuses a buffer, whose contents it does not keep.
func sized(buffer []byte, n int) []byte { return slices.Grow(buffer[:0], n)[:n] }
