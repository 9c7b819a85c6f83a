package paillier

import (
	"bufio"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

func TestPythonPaillierInteroperates(t *testing.T) {
	if err := exec.Command("python3", "-c", "import phe").Run(); err != nil {
		t.Skip("needs python3 with phe:", err)
	}
	python := exec.Command("python3", "testdata/peer.py")
	python.Stderr = os.Stderr
	requests, answers := testkit.Must(python.StdinPipe()), bufio.NewReader(testkit.Must(python.StdoutPipe()))
	if err := python.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = python.Wait() }()
	defer requests.Close()
	ask := func(request ...any) *big.Int {
		answer := new(big.Int)
		testkit.Must(fmt.Fprintln(requests, request...))
		testkit.Must(fmt.Fscanln(answers, answer))
		return answer
	}

	r := rand.New(rand.NewPCG(9, 10))
	exchange := func(k *PrivateKey) {
		public := testkit.Must(NewPublicKey(k.Modulus()))
		send := func(c Ciphertext) *big.Int { return number(k.Append(nil, c)) }
		receive := func(c *big.Int) Ciphertext { return testkit.Must(k.Parse(c.FillBytes(make([]byte, k.Size())))) }
		for i, encrypt := range []func([]uint64) Ciphertext{public.Encrypt, k.Encrypt, k.PublicKey.Encrypt} {
			width := []int{k.Capacity() - 1, 64, 0}[i]
			a, b := toBig(draw(r, width)), toBig(draw(r, width))
			ours, theirs, sum := encrypt(toWords(a)), receive(ask("encrypt", b)), new(big.Int).Add(a, b)
			for _, c := range []struct {
				Ciphertext
				want *big.Int
			}{{ours, a}, {theirs, b}, {k.Add(ours, theirs), sum}, {receive(ask("add", send(ours), send(theirs))), sum}} {
				expectPlain(t, k, c.Ciphertext, c.want)
				if got := ask("decrypt", send(c.Ciphertext)); got.Cmp(c.want) != 0 {
					t.Errorf("Python got %x, want %x", got, c.want)
				}
			}
		}
	}
	exchange(testkit.Must(NewPrivateKey(ask("p").Bytes(), ask("q").Bytes())))

	p, q := oddKey().Primes()
	if n := ask("adopt", number(p), number(q)); n.Cmp(number(oddKey().Modulus())) != 0 {
		t.Fatalf("Python's modulus is %x", n)
	}
	exchange(oddKey())
}
