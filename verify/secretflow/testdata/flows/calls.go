package flows // want package:"graphs"

import (
	"io"
	"iter"
	"log"
	"math/rand/v2"
	"slices"
	"sync"
)

func same(x int) int { return x }

func fill(dst *int, x int) { *dst = x }

func shout(x int) { println(x) } // want `a log, by println: it comes from variable pin \(flows/memory.go:\d+\), through the call at flows/calls.go:\d+`

func sum(n, x int) int {
	if n == 0 {
		return x
	}
	return sum(n-1, x) + 1
}

func calls() {
	println(same(pin)) // want `a log`
	println(same(1))
	var filled, other int
	fill(&filled, pin)
	fill(&other, 1)
	println(filled) // want `a log`
	println(other)
	println(sum(3, pin)) // want `a log`
	go shout(pin)
}

func deferred() (x int) {
	defer func() { x = pin }()
	return 0
}

func apply(f func(int) int, x int) int { return f(x) }

func closures() {
	println(deferred())                             // want `a log`
	println(apply(same, pin))                       // want `a log`
	println(apply(func(int) int { return pin }, 0)) // want `a log`
	println(apply(func(int) int { return 1 }, pin))
	apply(func(x int) int {
		println(x) // want `a log`
		return 0
	}, pin)
	println(sync.OnceValue(func() int { return pin })()) // want `a log`
	var out []int
	apply(func(x int) int { out = append(out, x); return 0 }, pin)
	println(out[0]) // want `a log`
}

func writtenThroughACallback() {
	buffer := make([]int, 1)
	func(write func([]int)) { write(buffer) }(func(dst []int) { dst[0] = pin })
	println(buffer[0]) // want `a log`
}

type box[T any] struct{ held T }

func (b *box[T]) put(v T) { b.held = v }

func (b *box[T]) with[U any](f func(T) U) U { return f(b.held) }

func first[S ~[]E, E any](s S) E { return s[0] }

type outer struct {
	pair
	other int
}

func generics() {
	var full, empty box[int]
	full.put(pin)
	println(full.with(same)) // want `a log`
	println(empty.with(same))
	bound := full.with[int]
	println(bound(same))       // want `a log`
	println(first([]int{pin})) // want `a log`
	promoted := outer{left: pin}
	println(promoted.pair.left) // want `a log`
	println(promoted.right)
}

type taker interface{ take(x int) int }

type loud struct{}

func (loud) take(x int) int {
	println(x) // want `a log`
	return x
}

type drawer interface{ Uint64N(n uint64) uint64 }

type fixed struct{}

func (fixed) Uint64N(uint64) uint64 { return 0 }

func interfaces(t taker, unknown interface{ mystery(int) int }) {
	println(t.take(pin))          // want `a log`
	println(unknown.mystery(pin)) // want `a log`
	println(any(pin).(int))       // want `a log`
	var d drawer = rand.New(rand.NewPCG(uint64(pin), 0))
	println(d.Uint64N(2)) // want `a log`
}

func constrained[T taker](t T) { println(t.take(pin)) } // want `a log`

func numbered(x int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) { _ = yield(0, x) && yield(1, x) }
}

func iterators() int {
	for part := range slices.Chunk([]int{pin}, 1) {
		println(part[0]) // want `a log`
	}
	for i, x := range numbered(pin) {
		if i == 1 {
			return x
		}
	}
	return 0
}

func returnedFromALoop() { println(iterators()) } // want `a log`

func anywhere(a, b []int)

//secretflow:writes dst
func onlyDst(dst, a, b []int)

type kernels struct {
	add func(dst, a, b []int) //secretflow:writes dst
}

func addFast(dst, a, b []int)

var active = kernels{addFast}

func assembly(a, b, c, d, e []int) {
	anywhere(a, []int{pin})
	println(a[0]) // want `a log`
	onlyDst(b, c, []int{pin})
	println(b[0]) // want `a log`
	active.add(d, c, []int{pin})
	println(d[0]) // want `a log`
	active.add(e, c, c)
	println(c[0], e[0])
}

type teller struct{ *account }

func (t teller) Read(b []byte) (int, error) { return copy(b, t.token), nil }

type connection struct {
	io.Reader
	user *account
}

func streams(a *account, socket io.Reader) {
	told, _ := io.ReadAll(teller{a})
	println(told[0]) // want `a log.* field token`
	var r io.Reader = connection{socket, a}
	heard, _ := io.ReadAll(r)
	println(heard[0])
	log.Print(r) // want `a log.* field token`
}
