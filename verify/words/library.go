package words

import "github.com/sottodb/sotto/verify/words/internal/smt"

// maxExactBits bounds a big.Int.
const maxExactBits = 1 << 13

// A definition stands for a function of the standard library.
type definition func(m *machine, args aggregate) value

// library has the functions whose source is unsafe, is replaced by the compiler, or would
// hide a sum or a product from the solver.
var library = map[string]definition{
	"math.Float64bits":     identity,
	"math.Float64frombits": identity,

	"crypto/internal/constanttime.boolToUint8": identity,

	"math/bits.Add64": func(m *machine, args aggregate) value {
		sum := smt.Add(smt.Add(m.term(args[0]), m.term(args[1])), m.carry(args[2]))
		return aggregate{lowWord(sum), highWord(sum)}
	},
	"math/bits.Sub64": func(m *machine, args aggregate) value {
		difference := smt.Sub(smt.Sub(m.term(args[0]), m.term(args[1])), m.carry(args[2]))
		return aggregate{lowWord(difference), isNegative(difference)}
	},
	"math/bits.Mul64": func(m *machine, args aggregate) value {
		product := smt.Mul(m.term(args[0]), m.term(args[1]))
		return aggregate{highWord(product), lowWord(product)}
	},
	"math/bits.Len64": func(m *machine, args aggregate) value {
		length := smt.Int(64)
		for n := int64(63); n >= 0; n-- {
			length = smt.If(smt.Less(m.term(args[0]), smt.ShiftLeft(smt.Int(1), smt.Int(n))), smt.Int(n), length)
		}
		return length
	},

	"math/big.NewInt":           func(m *machine, args aggregate) value { return m.allocate(exact{m.term(args[0])}) },
	"(*math/big.Int).Set":       setOne(func(x *smt.Term) *smt.Term { return x }),
	"(*math/big.Int).SetInt64":  setWord,
	"(*math/big.Int).SetUint64": setWord,
	"(*math/big.Int).Neg":       setOne(smt.Neg),
	"(*math/big.Int).Abs":       setOne(smt.Abs),
	"(*math/big.Int).Add":       setTwo(smt.Add),
	"(*math/big.Int).Sub":       setTwo(smt.Sub),
	"(*math/big.Int).Mul":       setTwo(smt.Mul),
	"(*math/big.Int).Mod": func(m *machine, args aggregate) value {
		modulus := m.exact(args[2])
		m.panicsIf(smt.Equal(modulus, smt.Int(0)), byZero)
		return m.set(args[0], smt.Mod(m.exact(args[1]), smt.Abs(modulus)))
	},
	"(*math/big.Int).Lsh": func(m *machine, args aggregate) value {
		count := m.term(args[2])
		if !smt.Less(count, smt.Int(maxExactBits)).Is(1) {
			panic(m.refusal("a shift that may be by %d or more: bound it with & or min", maxExactBits))
		}
		return m.set(args[0], smt.ShiftLeft(m.exact(args[1]), count))
	},
	"(*math/big.Int).Rsh": func(m *machine, args aggregate) value {
		return m.set(args[0], smt.ShiftRight(m.exact(args[1]), m.term(args[2])))
	},
	"(*math/big.Int).Cmp":  func(m *machine, args aggregate) value { return compare(m.exact(args[0]), m.exact(args[1])) },
	"(*math/big.Int).Sign": func(m *machine, args aggregate) value { return compare(m.exact(args[0]), smt.Int(0)) },
}

func identity(_ *machine, args aggregate) value { return args[0] }

func lowWord(x *smt.Term) *smt.Term { return smt.Wrap(x, smt.Word{Bits: 64}) }

func highWord(x *smt.Term) *smt.Term { return smt.ShiftRight(x, smt.Int(64)) }

func (m *machine) carry(v value) *smt.Term {
	m.undefinedIf(smt.Less(smt.Int(1), m.term(v)), "a carry is neither 0 nor 1")
	return smt.Min(m.term(v), smt.Int(1))
}

func compare(x, y *smt.Term) *smt.Term {
	return smt.If(smt.Equal(x, y), smt.Int(0), smt.If(smt.Less(x, y), smt.Int(-1), smt.Int(1)))
}

func (m *machine) bigCell(pointer value) *cell {
	c := as[*cell](m, pointer)
	if c == nil {
		panic(m.refusal("a nil *big.Int"))
	}
	return c
}

func (m *machine) exact(pointer value) *smt.Term { return as[exact](m, m.bigCell(pointer).value).Term }

// set stores the result of a method of big.Int, and returns its receiver.
func (m *machine) set(receiver value, x *smt.Term) value {
	if x.Width() > maxExactBits {
		panic(m.refusal("a big.Int that may have more than %d bits", maxExactBits))
	}
	m.store(m.bigCell(receiver), exact{x})
	return receiver
}

func setWord(m *machine, args aggregate) value { return m.set(args[0], m.term(args[1])) }

func setOne(f func(x *smt.Term) *smt.Term) definition {
	return func(m *machine, args aggregate) value { return m.set(args[0], f(m.exact(args[1]))) }
}

func setTwo(f func(x, y *smt.Term) *smt.Term) definition {
	return func(m *machine, args aggregate) value { return m.set(args[0], f(m.exact(args[1]), m.exact(args[2]))) }
}
