package projection

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/research/svr"
)

// A stored role is a line with the magic and its name, the setup, its keys and models in
// little-endian numbers, and the SHA-256 of all that.
const (
	magic = "sotto-projection-1 "
	// maxFileBytes leaves room for the keys beside the largest bank.
	maxFileBytes = 2 * maxBytes
)

// A Role is a [TrustedParty], a [User], an [Owner] or a [Cloud].
type Role interface {
	Params() Params
	name() string
	// fields passes everything that the role holds through a codec.
	fields(*codec)
}

// Marshal returns a role's stored form, which holds its secrets in the clear.
func Marshal(r Role) []byte {
	c := &codec{data: []byte(magic + r.name() + "\n")}
	r.fields(c)
	sum := sha256.Sum256(c.data)
	return append(c.data, sum[:]...)
}

// Unmarshal reads a stored form into a role of the same kind, which an error leaves as it was.
func Unmarshal(data []byte, r Role) error {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	name, ours := bytes.CutPrefix(line, []byte(magic))
	end := len(data) - sha256.Size
	switch {
	case !ours:
		return errors.New("not a saved role of the projection scheme, in format 1")
	case end <= len(line) || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]):
		return errors.New("the file is damaged or cut short: its checksum is wrong")
	case string(name) != r.name():
		return fmt.Errorf("the file is for the role %.20q, not %q", name, r.name())
	}
	c, fresh := &codec{data: data[len(line)+1 : end], reading: true}, reflect.New(reflect.TypeOf(r).Elem())
	if fresh.Interface().(Role).fields(c); c.err != nil {
		return c.err
	} else if len(c.data) > 0 {
		return errors.New("the file is longer than its parameters allow")
	}
	reflect.ValueOf(r).Elem().Set(fresh.Elem())
	return nil
}

func (*TrustedParty) name() string { return "trusted" }
func (*User) name() string         { return "user" }
func (*Owner) name() string        { return "owner" }
func (*Cloud) name() string        { return "cloud" }

func (t *TrustedParty) fields(c *codec) {
	c.setup(&t.setup)
	c.keySets(&t.userSets, t.params)
	if !t.params.Basic {
		c.model(&t.decoder, codeLength)
	}
	t.owner.fields(c)
	t.cloud.fields(c)
	if c.err == nil && (t.owner.setup != t.setup || t.cloud.setup != t.setup) {
		c.err = errors.New("the parts of the file come from different trainings")
	}
}

func (u *User) fields(c *codec) {
	c.setup(&u.setup)
	if c.values(&u.assigned); c.err == nil && int(u.assigned) >= u.params.SVRs {
		c.err = errors.New("the user's SVR is not in the bank")
	}
	c.keySet(&u.keys, u.params)
	if !u.params.Basic {
		c.orthonormal(&u.psi, codeLength, u.params.AnswerWidth())
		c.model(&u.decoder, codeLength)
	}
}

func (o *Owner) fields(c *codec) {
	c.setup(&o.setup)
	c.keySets(&o.sets, o.params)
}

func (cloud *Cloud) fields(c *codec) {
	c.setup(&cloud.setup)
	p := cloud.params
	each(c, &cloud.bank, p.SVRs, func(m **svr.Model) { c.model(m, 2*p.Width()) })
	if !p.Basic {
		c.orthonormal(&cloud.psis, codeLength*p.SVRs, p.AnswerWidth())
	}
}

// A codec writes values or reads them, so that one description serves for both. It does
// nothing after its first error.
type codec struct {
	data    []byte
	reading bool
	err     error
}

var errShort = errors.New("the file is shorter than its parameters require")

// values takes pointers to numbers, and slices of them.
func (c *codec) values(values ...any) {
	for _, v := range values {
		if c.err != nil {
			return
		} else if !c.reading {
			c.data, c.err = binary.Append(c.data, binary.LittleEndian, v)
		} else if n, err := binary.Decode(c.data, binary.LittleEndian, v); err != nil {
			c.err = errShort
		} else {
			c.data = c.data[n:]
		}
	}
}

// numbers reserves no memory for more than the data could hold.
func numbers[T float32 | float64](c *codec, s *[]T, count int64) {
	if c.reading && c.err == nil {
		if count > int64(len(c.data)/binary.Size(T(0))) {
			c.err = errShort
			return
		}
		*s = make([]T, count)
	}
	c.values(*s)
}

func each[S ~[]T, T any](c *codec, s *S, count int, field func(*T)) {
	if c.reading && c.err == nil {
		*s = make(S, count)
	}
	for i := range *s {
		field(&(*s)[i])
	}
}

func (c *codec) setup(s *setup) {
	read := *s
	p := &read.params
	c.values(&read.id, &p.Basic, (*uint8)(&p.Operation))
	for _, size := range []*int{&p.Features, &p.Expansion, &p.SVRs, &p.Keys, &p.Examples} {
		word := int32(*size)
		c.values(&word)
		*size = int(word)
	}
	if c.reading && c.err == nil {
		if c.err = p.check(); c.err == nil {
			*s = read
		}
	}
}

func (c *codec) keySets(sets *[]keySet, p Params) {
	each(c, sets, p.SVRs, func(set *keySet) { c.keySet(set, p) })
}

func (c *codec) keySet(set *keySet, p Params) {
	each(c, set, p.Keys, func(key *tensor.Matrix) { c.orthonormal(key, p.Features, p.Width()) })
}

func (c *codec) orthonormal(m *tensor.Matrix, rows, cols int) {
	if c.reading && c.err == nil {
		*m = newKey(rows, cols)
	}
	for i := range m.Rows {
		c.values(m.Row(i))
	}
	if !c.reading || c.err != nil {
		return
	}
	for i := range rows {
		for j := range i + 1 {
			off := float64(tensor.Dot(m.Row(i), m.Row(j)))
			if i == j {
				off--
			}
			if !(math.Abs(off) < 1e-4) {
				c.err = errors.New("a key is not orthonormal")
			}
		}
	}
}

func (c *codec) model(m **svr.Model, dimension int) {
	t := svr.Terms{Dimension: dimension}
	if !c.reading {
		t = (*m).Terms()
	}
	count := uint32(len(t.Weights))
	c.values(&count, &t.Offset, &t.Bias)
	numbers(c, &t.Weights, int64(count))
	numbers(c, &t.Vectors, int64(count)*int64(dimension))
	if c.reading && c.err == nil {
		*m, c.err = svr.New(t)
	}
}
