package mpc

import (
	"bytes"
	"errors"
	"io"
	"math/big"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"testing"
)

var testKeys = sync.OnceValue(func() (keys [2]*Keys) {
	for i := range keys {
		var err error
		if keys[i], err = GenerateKeys(2048); err != nil {
			panic(err)
		}
	}
	return keys
})

type connector func(Side, io.ReadWriter) (*Party, error)

func connectPaillier(side Side, channel io.ReadWriter) (*Party, error) {
	return ConnectPaillier(side, channel, testKeys()[side])
}

// onBoth runs a test on each scheme. Paillier's gets a smaller size.
func onBoth(t *testing.T, test func(t *testing.T, connect connector, size int)) {
	t.Run("transfers", func(t *testing.T) { test(t, Connect, 40) })
	t.Run("paillier", func(t *testing.T) {
		if testing.Short() {
			t.Skip("slow")
		}
		test(t, connectPaillier, 2)
	})
}

// A tap records what a party reads, and counts its turns.
type tap struct {
	net.Conn
	read    bytes.Buffer
	turns   int
	writing bool
}

func (c *tap) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.read.Write(b[:n])
	c.writing = false
	return n, err
}

func (c *tap) Write(b []byte) (int, error) {
	if !c.writing {
		c.turns, c.writing = c.turns+1, true
	}
	return c.Conn.Write(b)
}

// play runs a protocol on both sides of an unbuffered pipe, where they must take turns.
func play[T any](t testing.TB, connect connector, protocol func(*Party) T) (results [2]T) {
	t.Helper()
	client, owner := net.Pipe()
	var errs [2]error
	var wait sync.WaitGroup
	for side, conn := range []net.Conn{client, owner} {
		wait.Go(func() {
			defer conn.Close()
			var p *Party
			if p, errs[side] = connect(Side(side), &tap{Conn: conn}); errs[side] == nil {
				results[side] = protocol(p)
				errs[side] = p.Err()
			}
		})
	}
	wait.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		t.Fatal(err)
	}
	return results
}

func random(r *rand.Rand, bits, n int) Numbers {
	x := Uniform(r, bits, n)
	for i := range n {
		if r.IntN(4) == 0 { // the ends, where carries go furthest
			x.SetInt64(i, r.Int64N(3)-1)
		}
	}
	return x
}

func split(r *rand.Rand, x Numbers) [2]Numbers {
	share := random(r, x.bits, x.Len())
	return [2]Numbers{share, x.Sub(share)}
}

func unsigned(x Numbers, i int) *big.Int { return new(big.Int).Mod(x.Int(i), x.modulus()) }

// expect compares joined shares with plain arithmetic.
func expect(t *testing.T, what string, shares [2]Numbers, n int, want func(i int) *big.Int) {
	t.Helper()
	got := shares[Client].Add(shares[Owner])
	if got.Len() != n {
		t.Fatalf("%s: got %d numbers, want %d", what, got.Len(), n)
	}
	for i := range n {
		if want := new(big.Int).Mod(want(i), got.modulus()); unsigned(got, i).Cmp(want) != 0 {
			t.Fatalf("%s on %d bits: number %d is %v, want %v", what, got.bits, i, unsigned(got, i), want)
		}
	}
}

var ringSizes = []int{1, 2, 8, 13, 64, 65, 192, 320}

func TestLocalArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, bits := range ringSizes {
		x, y, none, factor := random(r, bits, 50), random(r, bits, 50), Zeros(bits, 50), r.Uint64()
		expect(t, "add", [2]Numbers{x, y}, 50, func(i int) *big.Int { return new(big.Int).Add(x.Int(i), y.Int(i)) })
		expect(t, "sub", [2]Numbers{x.Sub(y), none}, 50, func(i int) *big.Int { return new(big.Int).Sub(x.Int(i), y.Int(i)) })
		expect(t, "scale", [2]Numbers{x.Scale(factor), none}, 50, func(i int) *big.Int {
			return new(big.Int).Mul(x.Int(i), new(big.Int).SetUint64(factor))
		})
		var message bytes.Buffer
		if err := errors.Join(x.write(&message), y.read(&message)); err != nil || !slices.Equal(x.words, y.words) {
			t.Fatalf("%d bits do not survive a message: %v", bits, err)
		}
	}
	x := Zeros(130, 1)
	if x.Set(0, big.NewInt(-7)); x.Int(0).Int64() != -7 || !slices.Equal(x.words, Of(130, -7).words) {
		t.Errorf("-7 became %v", x.Int(0))
	}
}

func TestDotMatchesBigIntegers(t *testing.T) {
	onBoth(t, func(t *testing.T, connect connector, size int) {
		r := rand.New(rand.NewPCG(2, 2))
		for trial := range max(size, len(ringSizes)) {
			s := Shape{Left: Side(trial / 3 % 2), Count: 1 + r.IntN(2), Rows: 1 + r.IntN(size), Columns: 1 + r.IntN(5*size), Bits: ringSizes[trial%len(ringSizes)]}
			for range 1 + r.IntN(3) {
				s.Widths = append(s.Widths, []int{1, 1, 7, 64, 96, 192}[r.IntN(6)])
			}
			inner := len(s.Widths)
			left, right := Zeros(192, s.lines()*inner), random(r, s.Bits, s.Count*inner*s.Columns)
			for i := range left.Len() {
				left.SetWords(i, random(r, s.Widths[i%inner], 1).words...)
			}
			want := func(i int) *big.Int {
				line, sum := i/s.Columns, new(big.Int)
				for j := range inner {
					sum.Add(sum, new(big.Int).Mul(unsigned(left, line*inner+j), right.Int((line/s.Rows*inner+j)*s.Columns+i%s.Columns)))
				}
				return sum
			}
			n := s.lines() * s.Columns
			expect(t, "the clear product", [2]Numbers{s.Product(left, right), Zeros(s.Bits, n)}, n, want)
			expect(t, "dot", play(t, connect, func(p *Party) Numbers {
				return p.Dot(s, map[bool]Numbers{true: left, false: right}[p.Side() == s.Left])
			}), n, want)
		}
	})
}

func TestBlocksMatchBigIntegers(t *testing.T) {
	onBoth(t, func(t *testing.T, connect connector, n int) {
		r := rand.New(rand.NewPCG(3, 3))
		for _, bits := range ringSizes[:min(n+2, len(ringSizes))] {
			x, y, coefficients, flags := random(r, bits, n), random(r, bits, n), random(r, bits, 3), random(r, 1, 2*n)
			xs, ys, cs, fs := split(r, x), split(r, y), split(r, coefficients), split(r, flags)
			tables := random(r, bits, 2*2*3)
			got := play(t, connect, func(p *Party) []Numbers {
				me := p.Side()
				return []Numbers{
					p.Multiply(xs[me], ys[me]), p.Polynomial(cs[me], xs[me]), p.Negative(xs[me]), p.Widen(fs[me], bits),
					p.Lookup(Table{Rows: 2, Columns: 3, Bits: bits}, fs[me], p.Input(Owner, tables)), p.Reveal(Owner, xs[me]),
				}
			})
			result := func(i int) [2]Numbers { return [2]Numbers{got[Client][i], got[Owner][i]} }
			expect(t, "multiply", result(0), n, func(i int) *big.Int { return new(big.Int).Mul(x.Int(i), y.Int(i)) })
			expect(t, "polynomial", result(1), n, func(i int) *big.Int {
				sum := new(big.Int)
				for degree := range 3 {
					power := new(big.Int).Exp(x.Int(i), big.NewInt(int64(degree)), nil)
					sum.Add(sum, power.Mul(power, coefficients.Int(degree)))
				}
				return sum
			})
			expect(t, "negative", result(2), n, func(i int) *big.Int { return big.NewInt(int64(-min(0, x.Int(i).Sign()))) })
			expect(t, "widen", result(3), 2*n, func(i int) *big.Int { return unsigned(flags, i) })
			expect(t, "lookup", result(4), 3*n, func(i int) *big.Int {
				group, sum := i/3, new(big.Int)
				for row := range 2 {
					sum.Add(sum, new(big.Int).Mul(unsigned(flags, 2*group+row), tables.Int((group%2*2+row)*3+i%3)))
				}
				return sum
			})
			expect(t, "reveal", [2]Numbers{got[Owner][5], Zeros(bits, n)}, n, x.Int)
			expect(t, "reveal to the other", [2]Numbers{got[Client][5], Zeros(bits, n)}, n, Zeros(bits, n).Int)
		}
	})
}

func TestNegativeOnAllSmallShares(t *testing.T) {
	for bits := 1; bits <= 7; bits++ {
		n := 1 << (2 * bits)
		shares := [2]Numbers{Zeros(bits, n), Zeros(bits, n)}
		for i := range n {
			shares[Client].SetInt64(i, int64(i))
			shares[Owner].SetInt64(i, int64(i>>bits))
		}
		expect(t, "negative", play(t, Connect, func(p *Party) Numbers { return p.Negative(shares[p.Side()]) }), n,
			func(i int) *big.Int { return big.NewInt(int64((i + i>>bits) >> (bits - 1))) })
	}
}

func TestArgmaxTakesTheFirstOfEquals(t *testing.T) {
	onBoth(t, func(t *testing.T, connect connector, groups int) {
		r := rand.New(rand.NewPCG(4, 4))
		for _, k := range []int{1, 2, 3, 4, 5, 7, 8, 24, 33}[:min(2*groups, 9)] {
			const bits = 12
			reach := int64(1<<(bits-1)/k - 2)
			values, want := make([]int64, groups*k), make([]int, groups)
			for i := range values {
				values[i] = []int64{0, 1, reach - 1, reach}[r.IntN(4)] - 5
			}
			for i := range want {
				want[i] = slices.Index(values[i*k:], slices.Max(values[i*k:][:k]))
			}
			shares := split(r, Of(bits, values...))
			got := play(t, connect, func(p *Party) []int { return p.Argmax(shares[p.Side()], k) })
			if !slices.Equal(got[Client], want) || got[Owner] != nil {
				t.Errorf("among %d, got %v, want %v for the client alone", k, got, want)
			}
		}
	})
}

func TestArgmaxTakesLogarithmicRounds(t *testing.T) {
	turns := func(k int) int {
		return play(t, Connect, func(p *Party) int {
			p.Argmax(Zeros(64, 3*k), k)
			return p.channel.(*tap).turns
		})[Client]
	}
	if step := turns(8) - turns(4); step < 1 || step > 9 || turns(128)-turns(64) != step {
		t.Errorf("doubling the classes adds %d turns at 4, and %d at 64", step, turns(128)-turns(64))
	}
}

func TestSharesAndMessagesNeverRepeat(t *testing.T) {
	onBoth(t, func(t *testing.T, connect connector, _ int) {
		for _, bits := range []int{1, 64} {
			s := Shape{Left: Client, Count: 64 / bits, Rows: 1, Columns: 1, Widths: []int{1}, Bits: bits}
			for side, views := range play(t, connect, func(p *Party) (views [2][2]string) {
				for i := range views {
					read := &p.channel.(*tap).read
					read.Reset()
					var share bytes.Buffer
					_ = p.Dot(s, Zeros(bits, s.Count)).write(&share)
					views[i] = [2]string{share.String(), read.String()}
				}
				return views
			}) {
				if views[0][0] == views[1][0] || views[0][1] == views[1][1] {
					t.Errorf("side %d got the same share or message twice, on %d bits", side, bits)
				}
			}
		}
	})
}

// A script is a peer that sends fixed bytes.
type script struct {
	io.Reader
	io.Writer
}

func TestMalformedMessagesAreRefused(t *testing.T) {
	junk := func() script { return script{bytes.NewReader(bytes.Repeat([]byte{0xff}, 1<<17)), io.Discard} }
	keys := testKeys()[0]
	for side := range Side(2) {
		if _, err := Connect(side, junk()); !errors.Is(err, ErrMalformed) {
			t.Errorf("a point that is none gave %v", err)
		}
		if _, err := ConnectPaillier(side, junk(), keys); !errors.Is(err, ErrMalformed) {
			t.Errorf("a key that is none gave %v", err)
		}
		for _, bits := range []int{1, 64} {
			channel := junk()
			channel.Reader = io.MultiReader(bytes.NewReader(appendKey(appendKey(nil, keys.numbers.Bytes()), keys.bits.Bytes())), channel.Reader)
			p, err := ConnectPaillier(side, channel, keys)
			if err != nil {
				t.Fatal(err)
			}
			p.Multiply(Zeros(bits, 1), Zeros(bits, 1))
			if p.Argmax(Zeros(8, 3), 3); !errors.Is(p.Err(), ErrMalformed) {
				t.Errorf("a ciphertext that is none gave %v", p.Err())
			}
		}
	}
}

func BenchmarkNegative(b *testing.B) {
	play(b, Connect, func(p *Party) bool {
		for range b.N {
			p.Negative(Zeros(65, 1024))
			p.channel.(*tap).read.Reset()
		}
		return true
	})
}
