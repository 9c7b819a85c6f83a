package flows

import (
	"bytes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"log"
	"slices"
	"strings"
	"sync/atomic"
)

var pin int //secretflow:secret

type pair struct{ left, right int }

func fields() {
	p := &pair{left: pin}
	copied := *p
	println(copied.left) // want `a log`
	println(copied.right)
}

func aliases() {
	var x int
	first, holder := &x, struct{ p *int }{&x}
	*holder.p = pin
	println(*first) // want `a log`
}

func containers(c chan int) {
	whole, copied, byName := make([]int, 4), make([]int, 4), map[string]int{}
	whole[1:][0] = pin
	println(whole[1]) // want `a log`
	copy(copied, whole)
	println(append([]int{1}, copied...)[1]) // want `a log`
	byName["pin"] = pin
	for name, value := range byName {
		println(name)
		println(value) // want `a log`
	}
	c <- pin
	select {
	case got := <-c:
		println(got) // want `a log`
	default:
	}
}

var stash int

func hide()   { stash = pin }
func recall() { println(stash) } // want `a log`

type link struct {
	next  *link
	value int
}

func recursiveType(n int) {
	list := &link{value: pin}
	for range n {
		list = &link{next: list}
	}
	println(list.next.next.next.next.value) // want `a log`
}

type nest struct {
	a     struct{ b struct{ c *struct{ d pair } } }
	other pair
}

func deepInside(n *nest) {
	n.a.b.c.d.left = pin
	println(n.a.b.c.d.left) // want `a log`
	log.Print(n)            // want `a log`
	log.Print(n.other, n.a.b.c.d.right)
}

type chain []chain

func withoutFields(n int, c chain) {
	c = c[pin:] // want `a slice bound`
	for range n {
		c = chain{c}
	}
	log.Print(c) // want `a log`
}

func libraries(aead cipher.AEAD) {
	encoded := make([]byte, 8)
	binary.BigEndian.PutUint64(encoded, uint64(pin))
	println(encoded[0])                           // want `a log`
	println(sha256.Sum256(encoded)[0])            // want `a log`
	println(slices.Clone(encoded)[0])             // want `a log`
	println(aead.Seal(encoded, nil, nil, nil)[0]) // want `a log`
	var buffer bytes.Buffer
	buffer.Write(encoded)
	println(buffer.String()) // want `a log`
	var text strings.Builder
	text.WriteByte(encoded[0])
	println(text.String()) // want `a log`
	var shared atomic.Pointer[pair]
	shared.Store(&pair{left: pin})
	println(shared.Load().left) // want `a log`
}

type account struct {
	name  string
	token []byte //secretflow:secret
}

type unmarked struct {
	name  string
	token []byte
}

type namer interface{ Name() string }

func (a account) Name() string { return a.name }

func show[T any](v T) { log.Print(v) } // want `a log.* field token`

func showFirst[T any](all []T) { log.Print(all[0]) } // want `a log.* field token`

func wholeValues(a *account) {
	showFirst([]account{*a})
	log.Print(a)        // want `a log.* field token`
	log.Print(namer(a)) // want `a log.* field token`
	show(a)
	log.Print(unmarked(*a)) // want `a log.* field token`
}

func sharedWithAField(token []byte) account {
	println(token[0]) // want `a log.* field token`
	return account{token: token}
}

type credential struct {
	code [4]byte //secretflow:secret
}

func compared(a, b credential) bool { return a == b } // want `a comparison that stops`
