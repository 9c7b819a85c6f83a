package flow

import (
	"hash/crc32"
	"strings"
)

// Fields is a Bloom filter of the names of the fields that can be reached from a value.
// It keeps a deep path out of values where that can lead nowhere. Its first bit is set if
// anything is known, so the zero value admits every name.
type Fields [4]uint64

// FieldsOf returns the filter of some names.
func FieldsOf(names []string) Fields {
	f := Fields{1}
	for _, name := range names {
		word, bit := hashField(name)
		f[word] |= bit
	}
	return f
}

func hashField(name string) (word int, bit uint64) {
	h := 1 + crc32.ChecksumIEEE([]byte(name))%255
	return int(h / 64), 1 << (h % 64)
}

func (f Fields) admits(p Path) bool {
	if f == (Fields{}) || !p.deep() {
		return true
	}
	_, kept := p.split()
	name, _, _ := strings.Cut(string(kept), ".")
	word, bit := hashField(name)
	return f[word]&bit != 0
}
