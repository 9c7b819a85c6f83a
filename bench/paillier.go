package main

import (
	"encoding/hex"
	"fmt"

	"github.com/sottodb/sotto/mpc/paillier"
)

// paillier times the scheme beside python-paillier, under the same primes.
//
//secretflow:declassify send, error, timing: the key is made for this comparison, and protects nothing
func (b *bench) paillier() {
	const plain = 1 << 30
	key := must(paillier.GenerateKey(paillier.DefaultBits))
	p, q := key.Primes()
	python := b.startPeer("paillier_peer.py", hex.EncodeToString(p), hex.EncodeToString(q))
	defer python.stop()
	b.heading("Paillier at %d bits on one core, beside %s", paillier.DefaultBits, python.name)

	_, answer := python.ask("encrypt", plain)
	public, words := key.PublicKey, []uint64{plain}
	sum := public.Add(public.Encrypt(words), must(public.Parse(must(hex.DecodeString(answer[0])))))
	if got := key.Decrypt(sum)[0]; got != 2*plain {
		check(fmt.Errorf("a ciphertext of ours and one of theirs add up to %d, want %d", got, 2*plain))
	}

	perTurn := max(10/b.shrink, 1)
	times := b.race(perTurn,
		whole(func(int) { public.Encrypt(words) }),
		python.contender("encrypt", plain),
		whole(func(int) { key.Encrypt(words) }),
		whole(func(int) { must(paillier.ParsePublicKey(public.Bytes())).Encrypt(words) }),
	)
	b.figure("encryption with the public key", "%.1f ms, python-paillier %.1f ms", ms(times[0]), ms(times[1]))
	b.atLeast("speed against python-paillier", ratio(times[1], times[0]), 2, "×")
	b.figure("encryption with the private key", "%.1f ms", ms(times[2]))
	b.figure("checking a new key, and its first encryption", "%.1f ms", ms(times[3]))

	times = b.race(perTurn, whole(func(int) { key.Decrypt(sum) }), python.contender("decrypt", 1))
	b.figure("decryption", "%.1f ms, python-paillier %.1f ms", ms(times[0]), ms(times[1]))
}
