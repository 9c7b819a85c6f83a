// Package vault has the secrets that package importer leaks.
package vault

type Key struct {
	Name  string
	Bytes []byte //secretflow:secret
}

func (k *Key) First() byte { return k.Bytes[0] }

func (k *Key) Map[T any](f func(byte) T) T { return f(k.First()) }

type Auditor interface{ Audit(b []byte) }

func (k *Key) Show(a Auditor) { a.Audit(k.Bytes) }

func Ask(a interface{ Answer(question []byte) int }, question []byte) int { return a.Answer(question) }

var Last byte

func (k *Key) Remember() { Last = k.First() }

var Double = func(b byte) byte { return 2 * b }

func Lookup(table []int, i byte) int { return table[i] }
