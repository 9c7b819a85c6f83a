package filter

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
)

// A key is a byte for the kind of a value, then the value. Two keys are equal
// exactly when their values are, and numbers and strings sort as their keys do.
const (
	kindMissing byte = iota
	kindNull
	kindFalse
	kindTrue
	kindNumber
	kindString
	kindArray
	kindObject
	kinds
)

// kindOf takes the JSON text of one value.
func kindOf(raw string) byte {
	if raw == "" {
		return kindMissing
	}
	switch raw[0] {
	case 'n':
		return kindNull
	case 'f':
		return kindFalse
	case 't':
		return kindTrue
	case '"':
		return kindString
	case '[':
		return kindArray
	case '{':
		return kindObject
	}
	return kindNumber
}

func isContainer(raw string) bool { return kindOf(raw) >= kindArray }

func appendKey(key []byte, raw string) []byte {
	kind := kindOf(raw)
	key = append(key, kind)
	switch kind {
	case kindNumber:
		return appendNumber(key, raw)
	case kindString:
		return append(key, unquote(raw)...)
	case kindArray, kindObject:
		return appendMembers(key, raw)
	}
	return key
}

// appendMembers sorts an object's members, since Go maps keep no order.
func appendMembers(key []byte, raw string) []byte {
	var parts []string
	members(raw, func(name, raw string) bool {
		parts = append(parts, string(appendKey(appendSized(nil, name), raw)))
		return true
	})
	if kindOf(raw) == kindObject {
		slices.Sort(parts)
	}
	for _, part := range parts {
		key = appendSized(key, part)
	}
	return key
}

func appendSized(key []byte, s string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(s))), s...)
}

// appendNumber writes ±0.digits × 10^exponent as the exponent and then the
// digits, so no number is ever rounded. Zero is 0x80, positive numbers start
// above it, and a negative number is the complement of its magnitude.
func appendNumber(key []byte, raw string) []byte {
	raw, negative := strings.CutPrefix(raw, "-")
	whole, fraction, exponent := splitNumber(raw)
	whole = strings.TrimLeft(whole, "0")
	exponent += int64(len(whole))
	if whole == "" {
		digits := strings.TrimLeft(fraction, "0")
		exponent -= int64(len(fraction) - len(digits))
		fraction = digits
	}
	if fraction = strings.TrimRight(fraction, "0"); fraction == "" {
		if whole = strings.TrimRight(whole, "0"); whole == "" {
			return append(key, 0x80)
		}
	}

	start := len(key)
	switch {
	case exponent < -62:
		key = binary.BigEndian.AppendUint64(append(key, 0x81), uint64(exponent))
	case exponent > 62:
		key = binary.BigEndian.AppendUint64(append(key, 0xff), uint64(exponent))
	default:
		key = append(key, byte(0xc0+exponent))
	}
	key = append(append(key, whole...), fraction...)
	if negative {
		key = append(key, 0) // so that -0.1 sorts after -0.12
		for i := start; i < len(key); i++ {
			key[i] = ^key[i]
		}
	}
	return key
}

// splitNumber returns what lies before the point, after it, and after the "e".
// The exponent saturates at 32 bits, far beyond any that a filter may hold.
func splitNumber(raw string) (whole, fraction string, exponent int64) {
	for i := range len(raw) {
		if raw[i] == 'e' || raw[i] == 'E' {
			exponent, _ = strconv.ParseInt(raw[i+1:], 10, 32)
			raw = raw[:i]
			break
		}
	}
	whole, fraction, _ = strings.Cut(raw, ".")
	return whole, fraction, exponent
}
