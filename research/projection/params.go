// Package projection is the scheme of Ibrahim, Farouk and Fakhr, "Privacy Preserving Image
// Retrieval Using Multi-Key Random Projection Encryption and Machine Learning Decryption".
//
// It protects nothing: each key's ciphertexts keep their distances, and a few known
// plaintexts give the key. It is here to be measured, as docs/research.md describes.
//
// [Train] makes a [TrustedParty], which deals a [User], an [Owner] and a [Cloud]. Each of
// those holds only its own secrets, and is safe for concurrent use with a generator for
// each goroutine. Vectors stand one after another in a flat slice.
package projection

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sottodb/sotto/research/svr"
)

// An Operation is what the cloud computes of two vectors.
type Operation uint8

// The operations.
const (
	// Distance is the squared Euclidean distance.
	Distance Operation = iota
	Dot
)

func (o Operation) String() string {
	if o == Dot {
		return "dot"
	}
	return "distance"
}

// Of computes the operation in the clear.
func (o Operation) Of(a, b []float32) (value float64) {
	for i := range a {
		if x, y := float64(a[i]), float64(b[i]); o == Dot {
			value += x * y
		} else {
			value += (x - y) * (x - y)
		}
	}
	return value
}

// All computes the operation in the clear, query by query, with each stored vector.
func (o Operation) All(queries, stored []float32, features int) (results []float32) {
	for query := range slices.Chunk(queries, features) {
		for vector := range slices.Chunk(stored, features) {
			results = append(results, float32(o.Of(query, vector)))
		}
	}
	return results
}

// bounds are those of the operation on vectors of length up to 1.
func (o Operation) bounds() (low, high float32) {
	if o == Dot {
		return -1, 1
	}
	return 0, 4
}

// The limits of [Params].
const (
	MaxKeys     = 16
	MaxSVRs     = 16
	maxFeatures = 64
	maxWidth    = 4096
	// maxBytes bounds the support vectors of a whole bank.
	maxBytes = 1 << 30
)

// Params shape a system. A field that is zero has the value of the paper's first experiment.
type Params struct {
	// Basic selects the first algorithm, where one SVR answers in the clear.
	Basic     bool
	Operation Operation
	// A vector has Features values (7), and its ciphertext Expansion times as many (60).
	Features, Expansion int
	// The cloud has a bank of SVRs (1). Each has two sets of Keys (1): the users' and the owner's.
	SVRs, Keys int
	// Examples are what each of those learns from: 5,000, or more if the keys need them.
	Examples int
}

// Complete fills in the defaults, and reports a value that is out of range.
func (p Params) Complete() (Params, error) {
	p.Features, p.Expansion = cmp.Or(p.Features, 7), cmp.Or(p.Expansion, 60)
	p.SVRs, p.Keys = cmp.Or(p.SVRs, 1), cmp.Or(p.Keys, 1)
	// Keys are drawn at random, so the rarest pair of them needs a margin.
	p.Examples = cmp.Or(p.Examples, min(max(5000, p.Unknowns()*8/5), svr.MaxExamples))
	return p, p.check()
}

func (p Params) check() error {
	for _, field := range []struct {
		name        string
		value, most int
	}{
		{"features", p.Features, maxFeatures},
		{"expansion", p.Expansion, maxWidth / max(p.Features, 1)},
		{"SVRs", p.SVRs, MaxSVRs},
		{"keys", p.Keys, MaxKeys},
		{"examples", p.Examples, svr.MaxExamples},
	} {
		if field.value < 1 || field.value > field.most {
			return fmt.Errorf("the %s must be from 1 to %d, not %d", field.name, field.most, field.value)
		}
	}
	switch {
	case p.Operation > Dot:
		return fmt.Errorf("unknown operation %d", p.Operation)
	case p.Basic && p.SVRs > 1:
		return fmt.Errorf("the basic algorithm has one SVR, not %d", p.SVRs)
	case p.Keys > p.Expansion:
		return fmt.Errorf("an SVR cannot tell %d keys apart at an expansion of %d", p.Keys, p.Expansion)
	case int64(p.SVRs)*int64(p.Examples)*int64(2*p.Width())*4 > maxBytes:
		return fmt.Errorf("%d SVRs of %d examples could take over 1 GiB", p.SVRs, p.Examples)
	}
	return nil
}

// Width is the length of a ciphertext.
func (p Params) Width() int { return p.Features * p.Expansion }

// AnswerWidth is the length of the cloud's answer for one pair.
func (p Params) AnswerWidth() int {
	if p.Basic {
		return 1
	}
	return codeExpansion * codeLength * p.SVRs
}

// Unknowns counts the coefficients that an SVR must find: a quadratic form for each key,
// a bilinear one for each pair of keys, and the bias. Fewer examples cannot fix them all.
func (p Params) Unknowns() int {
	return p.Keys*p.Features*(p.Features+1) + p.Keys*p.Keys*p.Features*p.Features + 1
}

// A setup is what every role knows.
type setup struct {
	params Params
	// id tells the roles of one training from those of another.
	id uint64
}

// Params returns the system's, complete.
func (s setup) Params() Params { return s.params }
