package flow

import (
	"strconv"
	"strings"
)

// A Path leads from a value to a part that is secret throughout. Its steps are "*",
// through a pointer, and "name.", to a field. One "!" may stand for "*": the secret
// was written there, so whatever shares that pointer holds it too.
type Path string

const (
	slotPrefix = "("
	// Hidden names a field that, like a slot, is not used by using all of a value.
	Hidden = slotPrefix + "hidden"
)

// Slot names a field of a function value, through which its callers and its body
// exchange one parameter or result.
func Slot(p Port) string { return slotPrefix + strconv.Itoa(int(p)) }

func inside(field string) Path { return Path(field + ".") }

func (p Path) has(s string) bool { return strings.Contains(string(p), s) }

func (p Path) written() bool { return p.has("!") }

func (p Path) unwritten() Path { return Path(strings.Replace(string(p), "!", "*", 1)) }

// exposed reports whether using all of a value uses the secret. One that only passes
// through a function that the value holds is not exposed.
func (p Path) exposed() bool { return !p.has(slotPrefix) && !p.has(perhaps) }

func (p Path) pointer() bool { return p != "" && (p[0] == '*' || p[0] == '!') }

func (p Path) field(name string) (Path, bool) {
	rest, ok := strings.CutPrefix(string(p), name+".")
	return Path(rest), ok || p == ""
}

// forward says where a secret in an edge's From lies in its To.
func (e *Edge) forward(p Path, yield func(Path)) {
	switch {
	case e.Op == Move || e.Op == Copy:
		yield(p)
	case e.Op == Mix || e.Op == Tag:
		if p.exposed() {
			yield("")
		}
	case p.deep():
		e.forwardDeep(p, yield)
	case e.Op == Wrap:
		yield((inside(e.Name) + p).bounded())
	case e.Op == Store:
		yield(("!" + p.unwritten()).bounded())
	case p == "":
		yield(p)
	case e.Op == Field:
		if rest, ok := p.field(e.Name); ok {
			yield(rest)
		}
	case e.Op == Load && p.pointer():
		yield(p[1:])
	case e.Op == Offset && p.pointer():
		if rest, ok := p[1:].field(e.Name); ok {
			yield(p[:1] + rest)
		}
	}
}

// backward says where a secret that was written under an edge's To lies in its From.
func (e *Edge) backward(p Path) (_ Path, ok bool) {
	switch {
	case e.Op > Store:
		return "", false
	case e.Op == Move:
		return p, true
	case p.deep():
		return e.backwardDeep(p), true
	case e.Op == Field:
		return (inside(e.Name) + p).bounded(), true
	case e.Op == Load:
		return ("*" + p).bounded(), true
	case e.Op == Offset && p.pointer():
		return (p[:1] + inside(e.Name) + p[1:]).bounded(), true
	case e.Op == Store && p[0] == '*':
		return p[1:], true
	}
	return "", false
}
