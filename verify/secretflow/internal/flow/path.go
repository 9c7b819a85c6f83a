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
	// Past these limits, a path is cut and all that lies below it counts as secret.
	maxSteps, maxRepeats = 24, 2

	slotPrefix = "("
)

// Slot names a field of a function value, through which its callers and its body
// exchange one parameter or result.
func Slot(p Port) string { return slotPrefix + strconv.Itoa(int(p)) }

func inside(field string) Path { return Path(field + ".") }

func (p Path) written() bool { return strings.Contains(string(p), "!") }

// inCall reports whether the secret only passes through a function that the value holds.
func (p Path) inCall() bool { return strings.Contains(string(p), slotPrefix) }

func (p Path) pointer() bool { return p != "" && (p[0] == '*' || p[0] == '!') }

func (p Path) field(name string) (Path, bool) {
	rest, ok := strings.CutPrefix(string(p), name+".")
	return Path(rest), ok || p == ""
}

// forward says where a secret in an edge's From lies in its To.
func (e *Edge) forward(p Path) (_ Path, ok bool) {
	switch e.Op {
	case Move, Copy:
		return p, true
	case Field:
		return p.field(e.Name)
	case Wrap:
		return (inside(e.Name) + p).bounded(), true
	case Store:
		return ("!" + Path(strings.Replace(string(p), "!", "*", 1))).bounded(), true
	case Mix, Tag:
		return "", !p.inCall()
	}
	if !p.pointer() {
		return "", p == ""
	}
	if e.Op == Load {
		return p[1:], true
	}
	rest, ok := p[1:].field(e.Name)
	return p[:1] + rest, ok
}

// backward says where a secret that was written under an edge's To lies in its From.
func (e *Edge) backward(p Path) (_ Path, ok bool) {
	switch {
	case e.Op == Move:
		return p, true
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

// bounded cuts a path that a recursive type would let grow for ever.
func (p Path) bounded() Path {
	var fields []Path
	for at, steps := 0, 0; at < len(p); steps++ {
		size, repeats := 1, 0
		if !p[at:].pointer() {
			size += strings.IndexByte(string(p[at:]), '.')
			for _, earlier := range fields {
				if earlier == p[at:at+size] {
					repeats++
				}
			}
			fields = append(fields, p[at:at+size])
		}
		if steps == maxSteps || repeats == maxRepeats {
			return p.cut(at)
		}
		at += size
	}
	return p
}

func (p Path) cut(at int) Path {
	if last := strings.LastIndexByte(string(p[:at]), '*'); last >= 0 && p[at:].written() {
		return p[:last] + "!" + p[last+1:at]
	}
	return p[:at]
}
