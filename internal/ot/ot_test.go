package ot

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"testing"
)

func TestTheReceiverGetsOnlyItsChoice(t *testing.T) {
	a, b := net.Pipe()
	var senders [2]*Sender
	var receivers [2]*Receiver
	both := func(first, second func() error) {
		failed := make(chan error)
		go func() { failed <- second() }()
		if err := errors.Join(first(), <-failed); err != nil {
			t.Fatal(err)
		}
	}
	both(func() (err error) { senders[1], receivers[0], err = Connect(a, true); return err },
		func() (err error) { senders[0], receivers[1], err = Connect(b, false); return err })

	random, seen := rand.New(rand.NewPCG(1, 1)), map[block]bool{}
	for round, n := range []int{1, 1, 64, 65, chunk, 2*chunk + 3} {
		s, r, size := senders[round%2], receivers[round%2], 1+random.IntN(50)
		choices := make([]uint64, (n+63)/64)
		for i := range choices {
			choices[i] = random.Uint64()
		}
		both(func() error { return r.Choose(a, choices) }, func() error { return s.Accept(b, n) })
		for first := 0; first < n; first += Batch(size) {
			count := min(Batch(size), n-first)
			zero, one := s.Pads(count, size)
			got, want := r.Pads(count, size), [2][]byte{zero, one}
			for i := range count {
				choice := choices[(first+i)/64] >> ((first + i) % 64) & 1
				if at := i * Stride(size); !bytes.Equal(got[at:][:size], want[choice][at:][:size]) {
					t.Fatalf("transfer %d of %d gave another pad than the chosen", first+i, n)
				}
			}
			for at := 0; at < count*Stride(size); at += blockSize {
				var apart block
				for i := range apart {
					apart[i] = zero[at+i] ^ one[at+i]
				}
				if seen[apart] || seen[block(zero[at:])] {
					t.Fatal("a pad, or the difference of two, came twice")
				}
				seen[apart], seen[block(zero[at:])] = true, true
			}
		}
	}
}

func TestTransposeMovesEachBit(t *testing.T) {
	const size = 24
	columns, rows := make([]byte, security*size), make([]byte, security*size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(columns)
	transpose(rows, columns)
	for column := range security {
		for row := range 8 * size {
			if columns[column*size+row/8]>>(row%8)&1 != rows[row*blockSize+column/8]>>(column%8)&1 {
				t.Fatalf("column %d, row %d", column, row)
			}
		}
	}
}

func TestAssemblyMatchesTheStandardAES(t *testing.T) {
	defer func(had bool) { hasAES = had }(hasAES)
	random, available := rand.NewChaCha8([32]byte{1}), hasAES
	for groups := range 20 {
		var key block
		fast := make([]byte, groups*groupSize)
		_, _ = random.Read(key[:])
		_, _ = random.Read(fast)
		original, plain := bytes.Clone(fast), bytes.Clone(fast)
		for i, data := range [][]byte{fast, plain} {
			var p permutation
			hasAES = available && i == 0
			p.setKey(key)
			p.apply(data)
		}
		if !bytes.Equal(fast, plain) || groups > 0 && bytes.Equal(fast, original) {
			t.Fatalf("%d groups under %x", groups, key)
		}
	}
}
