package mpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/bits"
	"slices"

	"github.com/sottodb/sotto/internal/ot"
)

// Connect starts a party on oblivious transfer, in one round trip and with no keys to keep.
func Connect(side Side, channel io.ReadWriter) (*Party, error) {
	sender, receiver, err := ot.Connect(channel, side == Client)
	if errors.Is(err, ot.ErrPoint) {
		err = fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err != nil {
		return nil, err
	}
	return NewParty(side, channel, &transfers{sender: sender, receiver: receiver}, nil), nil
}

// transfers multiplies as Gilboa does. Each bit of a left number chooses between a random
// pad and that pad plus a right row. The left party adds up what it gets, and the right
// one subtracts the pads. The highest bits go first, and the sums double in between.
type transfers struct {
	sender   *ot.Sender
	receiver *ot.Receiver
	message  []byte
}

func (t *transfers) Dot(p *Party, s Shape, mine Numbers) (Numbers, error) {
	total := 0
	for _, width := range s.Widths {
		total += s.lines() * min(width, s.Bits)
	}
	share := Zeros(s.Bits, s.lines()*s.Columns)
	play := t.offer
	if p.side == s.Left {
		play = t.choose
	}
	err := play(p.channel, s, total, mine, share)
	return share.reduce(), err
}

// A run is some transfers for one place of the left numbers.
type run struct {
	place int
	// columns are the left ones that have this place. The run covers count of their
	// numbers, line by line, after the first.
	columns      []int
	first, count int
	// size is the bytes of a number: what doubling will push out is not sent.
	size int
}

// runs doubles sums before each new place.
func (s Shape) runs(sums Numbers) iter.Seq[run] {
	return func(yield func(run) bool) {
		var columns []int
		for place := min(slices.Max(s.Widths), s.Bits) - 1; place >= 0; place-- {
			if len(columns) > 0 {
				sums.double()
			}
			columns = columns[:0]
			for j, width := range s.Widths {
				if width > place {
					columns = append(columns, j)
				}
			}
			size, total := bytesFor(s.Bits-place), s.lines()*len(columns)
			for first, most := 0, ot.Batch(size*s.Columns); first < total; first += most {
				if !yield(run{place, columns, first, min(most, total-first), size}) {
					return
				}
			}
		}
	}
}

func (x Numbers) double() {
	for at := 0; at < len(x.words); {
		var carry uint64
		for end := at + x.size; at < end; at++ {
			x.words[at], carry = x.words[at]<<1|carry, x.words[at]>>63
		}
	}
}

// cells yields the line and the column of each of a run's left numbers.
func (r run) cells(yield func(line, j int) bool) {
	line, at := r.first/len(r.columns), r.first%len(r.columns)
	for range r.count {
		if !yield(line, r.columns[at]) {
			return
		}
		if at++; at == len(r.columns) {
			line, at = line+1, 0
		}
	}
}

// choose is the left party's half. Numbers are read as whole words, whatever their size:
// the bytes after a number only reach bits of its sum that are dropped.
func (t *transfers) choose(channel io.ReadWriter, s Shape, total int, left, share Numbers) error {
	choices, n := make([]uint64, wordsFor(total)), 0
	for r := range s.runs(Numbers{}) {
		for line, j := range r.cells {
			choices[n>>6] |= left.bit(line*len(s.Widths)+j, r.place) << (n & 63)
			n++
		}
	}
	if err := t.receiver.Choose(channel, choices); err != nil {
		return err
	}
	n = 0
	for r := range s.runs(share) {
		size, width := r.size*s.Columns, share.size*s.Columns
		t.message = slices.Grow(t.message[:0], r.count*size+ot.Slack)[:r.count*size+ot.Slack]
		pads, sent := t.receiver.Pads(r.count, size), t.message
		if _, err := io.ReadFull(channel, sent[:r.count*size]); err != nil {
			return err
		}
		for line := range r.cells {
			take(share.words[line*width:][:width], share.size, r.size, pads, sent, -(choices[n>>6] >> (n & 63) & 1))
			pads, sent, n = pads[ot.Stride(size):], sent[size:], n+1
		}
	}
	return nil
}

// take adds a pad to sums or, where chosen is all ones, the message that the pad opens.
// A number has size bytes in those, and stride words in sums.
func take(sums []uint64, stride, size int, pad, sent []byte, chosen uint64) {
	if stride == 1 { // the same, without carries
		for i := range sums {
			sums[i] += word(pad, i*size) ^ word(sent, i*size)&chosen
		}
		return
	}
	words := (size + 7) / 8
	for i, at := 0, 0; i < len(sums); i, at = i+stride, at+size {
		var carry uint64
		for w, sum := range sums[i : i+words] {
			sums[i+w], carry = bits.Add64(sum, word(pad, at+8*w)^word(sent, at+8*w)&chosen, carry)
		}
	}
}

// offer is the right party's half.
func (t *transfers) offer(channel io.ReadWriter, s Shape, total int, right, share Numbers) error {
	if err := t.sender.Accept(channel, total); err != nil {
		return err
	}
	const enough = 64 << 10 // for the other party to start on
	t.message = t.message[:0]
	for r := range s.runs(share) {
		if len(t.message) >= enough {
			//secretflow:declassify send: each row is masked by both pads of a transfer, and the other party has only one
			if _, err := channel.Write(t.message); err != nil {
				return err
			}
			t.message = t.message[:0]
		}
		size, width, start := r.size*s.Columns, share.size*s.Columns, len(t.message)
		t.message = slices.Grow(t.message, r.count*size+ot.Slack)[:start+r.count*size]
		sent := t.message[start : len(t.message)+ot.Slack]
		zero, one := t.sender.Pads(r.count, size)
		for line, j := range r.cells {
			give(share.words[line*width:][:width], share.size, r.size, right.words[s.rightRow(line, j)*right.size:], zero, one, sent)
			zero, one, sent = zero[ot.Stride(size):], one[ot.Stride(size):], sent[size:]
		}
	}
	//secretflow:declassify send: each row is masked by both pads of a transfer, and the other party has only one
	_, err := channel.Write(t.message)
	return err
}

// give takes the pad zero from sums, and writes it plus row under the pad one. It writes
// whole words, and the next number overwrites what spills.
func give(sums []uint64, stride, size int, row []uint64, zero, one, sent []byte) {
	if stride == 1 {
		for i, at := 0, 0; i < len(sums); i, at = i+1, at+size {
			pad := word(zero, at)
			sums[i] -= pad
			binary.LittleEndian.PutUint64(sent[at:at+8], (pad+row[i])^word(one, at))
		}
		return
	}
	words := (size + 7) / 8
	for i, at := 0, 0; i < len(sums); i, at = i+stride, at+size {
		var borrow, carry, padded uint64
		for w, sum := range sums[i : i+words] {
			pad := word(zero, at+8*w)
			sums[i+w], borrow = bits.Sub64(sum, pad, borrow)
			padded, carry = bits.Add64(pad, row[i+w], carry)
			binary.LittleEndian.PutUint64(sent[at+8*w:at+8*w+8], padded^word(one, at+8*w))
		}
	}
}

func word(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at : at+8]) }
