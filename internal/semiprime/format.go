package semiprime

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/modular"
)

// A Format is the line that opens an encoded key, and names its kind and version.
// Big-endian numbers follow it, each after two bytes that give its length.
type Format string

// Join encodes a key's numbers.
func (f Format) Join(numbers ...[]byte) []byte {
	b := []byte(f + "\n")
	for _, number := range numbers {
		b = append(binary.BigEndian.AppendUint16(b, uint16(len(number))), number...)
	}
	return b
}

// Split returns the count numbers that [Format.Join] encoded.
func (f Format) Split(b []byte, count int) ([][]byte, error) {
	b, ok := bytes.CutPrefix(b, []byte(f+"\n"))
	if !ok {
		return nil, fmt.Errorf("it does not start with %q", f)
	}
	numbers := make([][]byte, count)
	for i := range numbers {
		end := 2
		if len(b) >= end {
			end += int(binary.BigEndian.Uint16(b))
		}
		if len(b) < end {
			return nil, errors.New("it is cut short")
		}
		numbers[i], b = b[2:end], b[end:]
	}
	if len(b) > 0 {
		return nil, errors.New("it has trailing bytes")
	}
	return numbers, nil
}

// SplitPublic reads a public key: a modulus, which it checks, and one more number.
func (f Format) SplitPublic(b []byte) (n *modular.Modulus, other []byte, err error) {
	numbers, err := f.Split(b, 2)
	if err != nil {
		return nil, nil, err
	}
	n, err = FromModulus(numbers[0])
	return n, numbers[1], err
}
