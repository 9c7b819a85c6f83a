package filter

import "github.com/tidwall/gjson"

// members visits the names and JSON texts in an object or array until visit
// returns false. An array's names are empty.
//
// Extracting a column is mostly skipping other members, which this does faster
// than gjson. It validates nothing, but ends safely on any text.
func members(raw string, visit func(name, raw string) bool) {
	for i := 1; ; {
		var name string
		start, end := nextValue(raw, i)
		if raw[0] == '{' && start < end {
			name = unquote(raw[start:end])
			start, end = nextValue(raw, end)
		}
		if start == end || !visit(name, raw[start:end]) {
			return
		}
		i = end
	}
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

// nextValue finds the first value at or after i. It is empty if there is none.
func nextValue(raw string, i int) (start, end int) {
	for i < len(raw) && isSeparator(raw[i]) {
		i++
	}
	start = i
	for depth := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '"':
			for i++; i < len(raw) && raw[i] != '"'; i++ {
				if raw[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth < 0 {
				return start, i
			}
		case depth == 0 && isSeparator(c):
			return start, i
		}
	}
	return start, len(raw)
}

func unquote(raw string) string {
	for i := 1; i < len(raw) && raw[i] != '\\'; i++ {
		if raw[i] == '"' {
			return raw[1:i]
		}
	}
	return gjson.Parse(raw).Str
}
