package flow

import "strings"

// A program's types allow very many paths, and recursive ones endlessly many. So a path
// through more than maxFields fields is deep: it keeps its last steps, from a field on,
// and one sign stands for any steps before those. A "!" among them comes before the sign.
const (
	maxFields, keptFields = 4, 2
	// maxSteps ends a path through types that recur without any field.
	maxSteps = 16

	// surely is the sign in a value that holds the secret.
	surely = "+"
	// perhaps is the sign in a part of such a value, since the secret may be in another part.
	perhaps = "~"
)

func (p Path) deep() bool { return p.has(surely) || p.has(perhaps) }

func (p Path) doubted() Path { return Path(strings.Replace(string(p), surely, perhaps, 1)) }

// split returns a deep path's sign, and the steps that it has kept.
func (p Path) split() (sign, kept Path) {
	at := strings.IndexAny(string(p), surely+perhaps)
	return p[at : at+1], p[at+1:]
}

func (e *Edge) forwardDeep(p Path, yield func(Path)) {
	sign, kept := p.split()
	switch e.Op {
	case Store:
		yield("!" + sign + kept.unwritten())
	case Field, Offset:
		yield(p.doubted())
		if rest, ok := kept.field(e.Name); ok && e.Op == Field {
			yield(rest)
		} else if ok {
			yield("*" + rest)
		}
	default:
		yield(p.under(e.Name))
	}
}

func (e *Edge) backwardDeep(p Path) Path {
	if e.Op == Store {
		return p.doubted()
	}
	return p.under(e.Name)
}

// under is a deep path as it is seen from outside a field.
func (p Path) under(field string) Path {
	if inside(field).exposed() {
		return p
	}
	return p.doubted()
}

// bounded shortens a path that has just grown, if need be.
func (p Path) bounded() Path {
	fields := make([]int, 0, maxFields+1)
	for at, steps := 0, 0; at < len(p); at, steps = at+1, steps+1 {
		if steps == maxSteps {
			return p.cut(at)
		}
		if p[at:].pointer() {
			continue
		}
		// Slots and the parts of maps have the same names everywhere, so they do not count.
		if p[at] != slotPrefix[0] && p[at] != '[' {
			fields = append(fields, at)
		}
		at += strings.IndexByte(string(p[at:]), '.')
	}
	if len(fields) <= maxFields {
		return p
	}
	at := fields[len(fields)-keptFields]
	sign := Path(surely)
	if !p[:at].exposed() {
		sign = perhaps
	}
	if p[:at].written() {
		sign = "!" + sign
	}
	return sign + p[at:]
}

// cut makes all that lies below a step secret.
func (p Path) cut(at int) Path {
	if last := strings.LastIndexByte(string(p[:at]), '*'); last >= 0 && p[at:].written() {
		return p[:last] + "!" + p[last+1:at]
	}
	return p[:at]
}
