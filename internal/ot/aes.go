package ot

import (
	"crypto/aes"
	"crypto/cipher"
	"math/bits"
)

// groupSize is how many bytes the assembly encrypts side by side.
const groupSize = 8 * blockSize

func wholeGroups(size int) int { return (size + groupSize - 1) / groupSize * groupSize }

// A permutation is AES-128 on separate blocks, under a public key. The standard
// library takes them one call at a time, which is several times slower.
type permutation struct {
	rounds [11 * blockSize]byte
	plain  cipher.Block // where the processor has no AES
}

func (p *permutation) setKey(key block) {
	if !hasAES {
		p.plain, _ = aes.NewCipher(key[:]) // The size is right.
		return
	}
	// The key expansion of FIPS 197.
	w, constant := &p.rounds, byte(1)
	copy(w[:], key[:])
	for at := blockSize; at < len(w); at += 4 {
		word := [4]byte(w[at-4:])
		if at%blockSize == 0 {
			word = [4]byte{sbox[word[1]] ^ constant, sbox[word[2]], sbox[word[3]], sbox[word[0]]}
			constant = double(constant)
		}
		for i, b := range word {
			w[at+i] = w[at+i-blockSize] ^ b
		}
	}
}

// apply encrypts whole groups in place.
func (p *permutation) apply(data []byte) {
	if p.plain == nil {
		encryptGroups(&p.rounds, data)
		return
	}
	for ; len(data) > 0; data = data[blockSize:] {
		p.plain.Encrypt(data, data)
	}
}

// double multiplies by x in the field of AES.
func double(b byte) byte { return b<<1 ^ b>>7*0x1b }

var sbox = func() (box [256]byte) {
	powers := [256]byte{1} // of the generator x + 1
	for i := range 255 {
		powers[i+1] = powers[i] ^ double(powers[i])
	}
	box[0] = 0x63
	for i := range 255 {
		box[powers[i]] = 0x63
		for turn := range 5 {
			box[powers[i]] ^= bits.RotateLeft8(powers[255-i], turn)
		}
	}
	return box
}()
