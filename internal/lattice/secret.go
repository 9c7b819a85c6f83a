// Package lattice is the key holder's half of encrypted search: it builds index
// blocks and shelves, asks queries, and checks and unmasks the answers. Names
// follow docs/scheme.md and docs/private-reads.md.
//
// Matrices are flat slices of int32. A line of columns has the 48 helpers
// first, digit by digit, then the vector's coordinates, then padding up to a
// whole kernel row. Row 16·p + i of a block is coefficient p of class i.
package lattice

import (
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

const (
	// RowScale turns a stored unit vector into fixed point.
	RowScale = 1 << 14
	// QueryScale does the same for a query.
	QueryScale = 1 << 15

	lanes   = kernel.Lanes
	groups  = scan.Groups
	helpers = scan.Helpers

	modulus = scan.Q0 * scan.Q1
	// plainScale is P, which lifts a product of unit vectors just short of Q/2.
	plainScale = modulus * 10 / (21 * RowScale * QueryScale)

	// rank is the number of polynomials z in a query.
	rank      = 16
	digits    = helpers / rank
	digitBits = 18

	// checks is the number of independent checks of each limb.
	checks = 3
)

// A Seed determines all the randomness of one block or shelf.
//
//secretflow:secret
type Seed [32]byte

func freshSeed() (seed Seed) {
	rand.Read(seed[:])
	return seed
}

// A Secret is a collection's key, expanded. It is safe for concurrent use.
type Secret struct {
	checker
	dimension int
	// padded is the dimension in whole rows, and width adds the helpers.
	padded, width int

	s [scan.Limbs][]int32 //secretflow:secret // [group][15 − coefficient][width]
	g [scan.Limbs][]int32 //secretflow:secret // [group][t][padded]
	// gByColumn is g as [group][coordinate][t], which only indexing needs.
	gByColumn func() [scan.Limbs][]int32 //secretflow:secret
}

// NewSecret expands a 32-byte key for vectors of one dimension.
//
//secretflow:accepts key
func NewSecret(key []byte, dimension int) *Secret {
	source, padded := newPRF(key, fmt.Sprint("secrets ", dimension)), kernel.Padded(dimension)
	k := &Secret{checker: newChecker(key, source, scan.Limbs), dimension: dimension, padded: padded, width: helpers + padded}
	eachLimb(func(i int, _ *limb) {
		k.s[i] = expand(source, labelS, i, scan.Rows*k.width)
		k.g[i] = expand(source, labelG, i, groups*rank*padded)
	})
	k.gByColumn = sync.OnceValue(func() (byColumn [scan.Limbs][]int32) {
		for i := range byColumn {
			byColumn[i] = make([]int32, groups*dimension*rank)
			for group := range groups {
				transpose(line(byColumn[i], group, dimension*rank), line(k.g[i], group, rank*k.padded))
			}
		}
		return byColumn
	})
	return k
}

// NewTag is the tag of no blocks.
func (k *Secret) NewTag() Tag { return newTag(scan.Limbs, groups*k.width) }

// eachLimb works on the limbs side by side.
func eachLimb(work func(i int, l *limb)) {
	var wait sync.WaitGroup
	wait.Go(func() { work(1, limbs()[1]) })
	work(0, limbs()[0])
	wait.Wait()
}

// line is the i-th run of n words.
func line(matrix []int32, i, n int) []int32 { return matrix[i*n:][:n:n] }

// transpose fills dst, in rows of 16, with the first columns of a matrix of 16 lines.
func transpose(dst, matrix []int32) {
	columns, width := len(dst)/lanes, len(matrix)/lanes
	for i := 0; i < lanes; i += 4 {
		from := matrix[i*width:]
		a, b, c, d := from[:columns], from[width:][:columns], from[2*width:][:columns], from[3*width:][:columns]
		for column := range a {
			to := (*[4]int32)(dst[column*lanes+i:])
			to[0], to[1], to[2], to[3] = a[column], b[column], c[column], d[column]
		}
	}
}
