package words

import (
	"context"
	"errors"
	"fmt"
	"go/token"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

// Limits that turn an endless translation into an error.
const (
	maxSteps    = 1 << 21
	maxBranches = 1 << 12
	maxDepth    = 200
	maxLength   = 1 << 16
)

// A machine runs a function on terms, down every path at once.
type machine struct {
	ctx    context.Context
	source *source

	// guard and at say which path is running, and where.
	guard *guard
	at    token.Position

	steps, branches, depth int

	// result is nil if every path has a fault.
	result value
	faults []fault
}

// A fault is a panic, or behaviour that Go leaves undefined. A path may go on after one with
// meaningless values, since the claim has failed there already.
type fault struct {
	when      *smt.Term
	reason    string
	undefined bool
}

// An abort ends a translation. Only execute recovers it.
type abort struct{ err error }

// unsupported is the error for Go that has no translation.
type unsupported string

func (u unsupported) Error() string { return string(u) }

func (unsupported) Unwrap() error { return errors.ErrUnsupported }

func (s *source) execute(ctx context.Context, f *ssa.Function, next supply) (m *machine, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		default:
			panic(r)
		}
	}()
	m = &machine{ctx: ctx, source: s, guard: &guard{holds: smt.Int(1)}, at: f.Prog.Fset.Position(f.Pos())}
	var arguments []value
	for _, parameter := range f.Params {
		arguments = append(arguments, m.argument(parameter.Type(), next))
	}
	m.result = m.call(closure{function: f}, arguments)
	return m, nil
}

// fails is the truth that a claim has a fault or returns false.
func (m *machine) fails() *smt.Term {
	if m.result == nil {
		return smt.Int(1)
	}
	return smt.Either(m.faulty(), smt.Not(m.result.(*smt.Term)))
}

func (m *machine) faulty() *smt.Term {
	some := smt.Int(0)
	for _, f := range m.faults {
		some = smt.Either(f.when, some)
	}
	return some
}

// refusal is what to panic with on meeting Go that has no translation.
func (m *machine) refusal(format string, args ...any) abort {
	return abort{unsupported(fmt.Sprintf("%s: cannot translate %s", m.at, fmt.Sprintf(format, args...)))}
}

func (m *machine) panicsIf(condition *smt.Term, why string) {
	m.addFault(condition, fault{reason: fmt.Sprintf("panics at %s: %s", m.at, why)})
}

func (m *machine) undefinedIf(condition *smt.Term, why string) {
	m.addFault(condition, fault{reason: fmt.Sprintf("is undefined at %s: %s", m.at, why), undefined: true})
}

func (m *machine) addFault(condition *smt.Term, f fault) {
	if f.when = smt.Both(m.guard.holds, condition); !f.when.Is(0) {
		m.faults = append(m.faults, f)
	}
}

// panics records that the running path always panics, and returns the nil that ends it.
func (m *machine) panics(why string) value {
	m.panicsIf(smt.Int(1), why)
	return nil
}
