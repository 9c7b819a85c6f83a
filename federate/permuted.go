package federate

import (
	"bytes"
	"cmp"
	crypto "crypto/rand"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/mpc/paillier"
)

// permuted is doubly permuted homomorphic encryption. A site encrypts only its values that are
// not zero, in shards of one size, and sends their places under two permutations. The sites
// share the global one with the key service, and each shares a local one with the aggregator.
// An update's stub is only a ticket, from which the key service derives the local one.
type permuted struct {
	capacity float64
	keyBits  int
}

const (
	seedBytes, placeBytes = 32, 4
	maxCiphertextBytes    = 2 * 8192 / 8
)

func (permuted) maxBytes(n int) int { return seedBytes + n*(placeBytes+maxCiphertextBytes) }

func newSeed() []byte {
	seed := make([]byte, seedBytes)
	_, _ = crypto.Read(seed) // It never fails.
	return seed
}

func generator(seed []byte) *rand.Rand { return rand.New(rand.NewChaCha8([seedBytes]byte(seed))) }

// An offer is a nonce, and the public key.
func offeredKey(k roundKeys) (*paillier.PublicKey, error) {
	if len(k.Offers) != 2 || len(k.Offers[1]) < seedBytes {
		return nil, malformed("the scheme needs the key of one key service")
	}
	return paillier.ParsePublicKey(k.Offers[1][seedBytes:])
}

func (p permuted) seal(k roundKeys, steps []int64, pledge func([]byte) ([][]byte, error)) (stub, body []byte, err error) {
	key, err := offeredKey(k)
	if err != nil {
		return nil, nil, err
	}
	stub = newSeed()
	told, err := pledge(stub)
	if err != nil {
		return nil, nil, err
	}
	if len(told[0]) != 2*seedBytes {
		return nil, nil, malformed("the key service sent no permutations")
	}
	global, local := generator(told[0][:seedBytes]).Perm(len(steps)), generator(told[0][seedBytes:]).Perm(len(steps))
	entries, size := p.shards(steps), placeBytes+key.Size()
	body = make([]byte, len(entries)*size)
	parallel.Each(len(entries), func(i int) {
		entry := binary.BigEndian.AppendUint32(body[i*size:i*size], uint32(local[global[entries[i].place]]))
		key.Append(entry, key.Encrypt([]uint64{uint64(entries[i].value) & (1<<sumBits - 1)}))
	})
	return stub, body, nil
}

type entry struct {
	place int
	value int64
}

// shards pads the values that are not zero to whole shards, with zeros at other random places,
// and shuffles them. So their number shows only to within a shard.
func (p permuted) shards(steps []int64) (entries []entry) {
	random, size := generator(newSeed()), int(math.Ceil(p.capacity*float64(len(steps)-1)))+1
	var zeros []entry
	for place, value := range steps {
		if value != 0 {
			entries = append(entries, entry{place, value})
		} else {
			zeros = append(zeros, entry{place, 0})
		}
	}
	shuffle := func(e []entry) { random.Shuffle(len(e), func(i, j int) { e[i], e[j] = e[j], e[i] }) }
	shuffle(zeros)
	entries = append(entries, zeros[:min(len(zeros), (size-len(entries)%size)%size)]...)
	shuffle(entries)
	return entries
}

type permutedHolder struct {
	private             *paillier.PrivateKey
	n                   int
	nonce, global, salt []byte
}

func (p permuted) holders() (func(int) holder, error) {
	key, err := paillier.GenerateKey(cmp.Or(p.keyBits, paillier.DefaultBits))
	return func(n int) holder { return permutedHolder{key, n, newSeed(), newSeed(), newSeed()} }, err
}

func (h permutedHolder) offer() []byte { return slices.Concat(h.nonce, h.private.Bytes()) }

func (h permutedHolder) key() []byte { return nil }

func (h permutedHolder) local(receipt []byte) []byte {
	return frame.Digest(slices.Concat(h.salt, receipt))
}

func (h permutedHolder) tell(receipt []byte) []byte { return slices.Concat(h.global, h.local(receipt)) }

func (h permutedHolder) add(stub []byte) ([]byte, error) { return h.local(frame.Digest(stub)), nil }

// slots is how many sums, of a word each, are decrypted at once.
func slots(key *paillier.PublicKey) int { return key.Capacity() / 64 }

func (h permutedHolder) reveal(request []byte) ([]byte, error) {
	slots := slots(h.private.PublicKey)
	packed, err := parseCiphertexts(h.private.PublicKey, request, 0)
	if err != nil || len(packed) != (h.n+slots-1)/slots {
		return nil, malformed("the sum is not %d values under this key", h.n)
	}
	sums := make([]uint64, len(packed)*slots)
	parallel.Each(len(packed), func(i int) { copy(sums[i*slots:], h.private.Decrypt(packed[i])[:slots]) })
	var reply []byte
	for _, place := range generator(h.global).Perm(h.n) {
		// The bits above a sum would count its negative terms.
		reply = binary.BigEndian.AppendUint64(reply, sums[place]<<(64-sumBits))
	}
	return reply, nil
}

// parseCiphertexts reads records that each have a ciphertext after some other bytes.
func parseCiphertexts(key *paillier.PublicKey, data []byte, skip int) ([]paillier.Ciphertext, error) {
	size := skip + key.Size()
	if len(data) == 0 || len(data)%size != 0 {
		return nil, malformed("the update has the wrong length for this key")
	}
	cs, failures := make([]paillier.Ciphertext, len(data)/size), make([]error, len(data)/size)
	parallel.Each(len(cs), func(i int) { cs[i], failures[i] = key.Parse(data[i*size+skip : (i+1)*size]) })
	if err := cmp.Or(failures...); err != nil {
		return nil, malformed("%v", err)
	}
	return cs, nil
}

// A permutedTally has its sums in the global order, which it does not know.
type permutedTally struct {
	public *paillier.PublicKey
	sums   []paillier.Ciphertext
}

func (permuted) newTally(n int) tally { return &permutedTally{sums: make([]paillier.Ciphertext, n)} }

func (t *permutedTally) offer() []byte { return nil }

func (t *permutedTally) key() []byte { return nil }

func (t *permutedTally) start(k roundKeys) (err error) {
	if t.public, err = offeredKey(k); err == nil {
		t.sums = slices.Repeat([]paillier.Ciphertext{t.public.Encrypt(nil)}, len(t.sums))
	}
	return err
}

func (t *permutedTally) parse(_, body []byte) (func([][]byte) error, error) {
	cs, err := parseCiphertexts(t.public, body, placeBytes)
	if err != nil {
		return nil, err
	}
	at, seen := make([]*paillier.Ciphertext, len(t.sums)), 0
	for record := range slices.Chunk(body, placeBytes+t.public.Size()) {
		place := binary.BigEndian.Uint32(record)
		if uint64(place) >= uint64(len(at)) || at[place] != nil {
			return nil, malformed("the update has the wrong length: a place is beyond %d, or comes twice", len(at))
		}
		at[place], seen = &cs[seen], seen+1
	}
	return func(replies [][]byte) error {
		if len(replies[0]) != seedBytes {
			return malformed("the key service sent no permutation")
		}
		local := generator(replies[0]).Perm(len(at))
		parallel.Each(len(at), func(i int) {
			if c := at[local[i]]; c != nil {
				t.sums[i] = t.public.Add(t.sums[i], *c)
			}
		})
		return nil
	}, nil
}

// request packs the sums by Horner's rule, which costs a tenth of decrypting each.
func (t *permutedTally) request() []byte {
	groups := slices.Collect(slices.Chunk(t.sums, slots(t.public)))
	packed := make([][]byte, len(groups))
	parallel.Each(len(groups), func(i int) {
		all := groups[i][len(groups[i])-1]
		for _, c := range slices.Backward(groups[i][:len(groups[i])-1]) {
			for range 64 {
				all = t.public.Add(all, all)
			}
			all = t.public.Add(all, c)
		}
		packed[i] = t.public.Append(nil, t.public.Add(all, t.public.Encrypt(nil)))
	})
	return bytes.Join(packed, nil)
}

func (t *permutedTally) finish(replies [][]byte) (sums []int64, _ error) {
	if len(replies[0]) != 8*len(t.sums) {
		return nil, malformed("the key service sent a sum of the wrong length")
	}
	for word := range slices.Chunk(replies[0], 8) {
		sums = append(sums, int64(binary.BigEndian.Uint64(word))>>(64-sumBits))
	}
	return sums, nil
}
