package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxNPYTextLength = 1 << 16

// texts returns a function that reads a 1-D array of ids or labels, one by one.
func (h npyHeader) texts(src *source) (func() (string, error), error) {
	kind, digits := h.code[:min(1, len(h.code))], h.code[min(1, len(h.code)):]
	size, _ := strconv.Atoi(digits)
	isNumber := numberTypes[h.code].size > 0 && (kind != "f" || size == 4 || size == 8)
	isText := (kind == "U" || kind == "S") && size > 0 && size <= maxNPYTextLength
	if !isNumber && !isText || len(h.shape) != 1 {
		return nil, errors.New("it must be a 1-D array of numbers or strings: convert it with ravel().astype(str)")
	}
	if kind == "U" {
		size *= 4
	}
	raw := make([]byte, size)
	return func() (string, error) {
		if err := src.fill(raw); err != nil {
			return "", err
		}
		if isNumber {
			return numberText(kind, raw, h.order), nil
		}
		text := bytes.TrimRight(raw, "\x00")
		if kind == "U" {
			text = nil
			for char := range slices.Chunk(raw, 4) {
				text = utf8.AppendRune(text, rune(h.order.Uint32(char)))
			}
		}
		value := strings.TrimRight(string(text), "\x00")
		if value == "" || !utf8.ValidString(value) {
			return "", fmt.Errorf("%.40q is empty or not UTF-8", value)
		}
		return value, nil
	}, nil
}

func numberText(kind string, raw []byte, order binary.ByteOrder) string {
	if order == binary.BigEndian {
		slices.Reverse(raw)
	}
	var word [8]byte
	copy(word[:], raw)
	bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*len(raw)
	switch {
	case kind == "i":
		return strconv.FormatInt(int64(bits<<unused)>>unused, 10)
	case kind == "b":
		return strconv.FormatBool(bits != 0)
	case kind == "f" && len(raw) == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'f', -1, 32)
	case kind == "f":
		return strconv.FormatFloat(math.Float64frombits(bits), 'f', -1, 64)
	}
	return strconv.FormatUint(bits, 10)
}
