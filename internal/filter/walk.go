package filter

import (
	"strconv"
	"strings"
	"unsafe"
)

// A field names the values that a condition looks at.
type field struct {
	path string
	// deep gives arrays and objects their full keys. Few filters compare them
	// whole, so otherwise their keys are just their kinds.
	deep bool
}

// A walker finds a field's keys in one record after another.
type walker struct {
	field
	emit func(key []byte) // must not keep key
	key  []byte
}

func (w *walker) record(metadata []byte) {
	// Nothing keeps the string, so it can share the caller's bytes.
	raw := strings.TrimSpace(unsafe.String(unsafe.SliceData(metadata), len(metadata)))
	if missing := w.descend(raw, w.path); missing {
		w.value("")
	}
}

// descend emits what path reaches inside raw, and reports whether it is missing.
func (w *walker) descend(raw, path string) (missing bool) {
	switch kindOf(raw) {
	case kindObject:
		return w.object(raw, path)
	case kindArray:
		return w.array(raw, path)
	}
	return true
}

// object follows every name that starts the path, since a name may hold dots.
func (w *walker) object(raw, path string) (missing bool) {
	missing = true
	dotted := strings.Contains(path, ".")
	members(raw, func(name, raw string) bool {
		rest, ok := strings.CutPrefix(path, name)
		if !ok || rest != "" && rest[0] != '.' {
			return true
		}
		missing = w.follow(raw, rest) && missing
		return dotted
	})
	return missing
}

// array takes a number as a position, and looks for any other name in each
// element that is an object.
func (w *walker) array(raw, path string) (missing bool) {
	name, _, _ := strings.Cut(path, ".")
	if name != "" && strings.Trim(name, "0123456789") == "" {
		position, _ := strconv.Atoi(name) // saturates
		element := ""
		members(raw, func(_, raw string) bool {
			if position--; position < 0 {
				element = raw
			}
			return position >= 0
		})
		return element == "" || w.follow(element, path[len(name):])
	}
	members(raw, func(_, raw string) bool {
		if kindOf(raw) == kindObject && w.object(raw, path) {
			missing = true
		}
		return true
	})
	return missing
}

// follow takes the rest of a path, which is empty or starts with a dot. An array
// at the path's end counts as itself and as each of its elements.
func (w *walker) follow(raw, rest string) (missing bool) {
	if rest != "" {
		return w.descend(raw, rest[1:])
	}
	w.value(raw)
	if kindOf(raw) == kindArray {
		members(raw, func(_, raw string) bool {
			w.value(raw)
			return true
		})
	}
	return false
}

func (w *walker) value(raw string) {
	if isContainer(raw) && !w.deep {
		w.key = append(w.key[:0], kindOf(raw))
	} else {
		w.key = appendKey(w.key[:0], raw)
	}
	w.emit(w.key)
}
