package mpc

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/sottodb/sotto/mpc/gm"
	"github.com/sottodb/sotto/mpc/paillier"
)

// Keys are one party's, for ConnectPaillier. They can serve many connections at once.
type Keys struct {
	numbers *paillier.PrivateKey
	bits    *gm.PrivateKey
}

// GenerateKeys makes keys whose moduli have from 2,048 to 8,192 bits. Use
// [paillier.DefaultBits] for the security of [Connect].
func GenerateKeys(bits int) (k *Keys, err error) {
	k = new(Keys)
	if k.numbers, err = paillier.GenerateKey(bits); err != nil {
		return nil, err
	}
	if k.bits, err = gm.GenerateKey(bits); err != nil {
		return nil, err
	}
	return k, nil
}

// ConnectPaillier starts a party on the paper's schemes: Goldwasser–Micali for bits, and
// Paillier for other numbers. The parties trade public keys, in one round trip.
func ConnectPaillier(side Side, channel io.ReadWriter, keys *Keys) (*Party, error) {
	s := twoSchemes{Homomorphic[paillier.Ciphertext]{Mine: keys.numbers}, Homomorphic[gm.Ciphertext]{Mine: keys.bits}}
	send := func() error {
		_, err := channel.Write(appendKey(appendKey(nil, keys.numbers.Bytes()), keys.bits.Bytes()))
		return err
	}
	receive := func() (err error) {
		if s.numbers.Theirs, err = readKey(channel, paillier.ParsePublicKey); err == nil {
			s.bits.Theirs, err = readKey(channel, gm.ParsePublicKey)
		}
		return err
	}
	for _, step := range [][]func() error{Client: {send, receive}, Owner: {receive, send}}[side] {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return NewParty(side, channel, s, nil), nil
}

func appendKey(message, key []byte) []byte {
	return append(binary.BigEndian.AppendUint16(message, uint16(len(key))), key...)
}

func readKey[K any](r io.Reader, parse func([]byte) (*K, error)) (*K, error) {
	var size uint16
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	encoded := make([]byte, size)
	if _, err := io.ReadFull(r, encoded); err != nil {
		return nil, err
	}
	key, err := parse(encoded)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return key, nil
}

type twoSchemes struct {
	numbers Homomorphic[paillier.Ciphertext]
	bits    Homomorphic[gm.Ciphertext]
}

func (t twoSchemes) Dot(p *Party, s Shape, mine Numbers) (Numbers, error) {
	if s.Bits == 1 {
		return t.bits.Dot(p, s, mine)
	}
	return t.numbers.Dot(p, s, mine)
}
