package input

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const maxDim = 8192

// ParseVector reads numbers separated by commas or else by spaces, with or
// without brackets: "1,2,3", "[1, 2, 3]" or "[1. 2. 3.]" as NumPy prints them.
func ParseVector(text string) ([]float32, error) {
	text = strings.TrimSpace(text)
	for _, pair := range []string{"[]", "()"} {
		if strings.HasPrefix(text, pair[:1]) && strings.HasSuffix(text, pair[1:]) {
			text = text[1 : len(text)-1]
		}
	}
	// Never both separators, or decimal commas in "1,5 2,5" would make four values.
	if !strings.Contains(text, ",") {
		text = strings.Join(strings.Fields(text), ",")
	}
	vector, err := appendValues(nil, text)
	if err == nil {
		err = checkVector(vector)
	}
	if err != nil {
		return nil, err
	}
	return vector, nil
}

// appendValues parses a list of numbers separated by commas.
func appendValues(vector []float32, list string) ([]float32, error) {
	if strings.TrimSpace(list) == "" {
		return vector, nil
	}
	if err := checkDim(int64(strings.Count(list, ",") + 1)); err != nil {
		return nil, err
	}
	for more := true; more; {
		value, n := plainDecimal(list)
		if n > 0 {
			list = list[n:]
		} else {
			var text string
			text, list, more = strings.Cut(list, ",")
			text = strings.TrimSpace(text)
			exact, err := strconv.ParseFloat(text, 32)
			if err != nil {
				return nil, badValue(len(vector), whyNotNumber(text, err))
			}
			value = float32(exact)
		}
		vector = append(vector, value)
	}
	return vector, nil
}

// plainDecimal is a fast path for text that starts like " -0.125,". It returns
// what strconv would and the length up to and including the comma, or length 0.
func plainDecimal(text string) (value float32, length int) {
	i := 0
	if i < len(text) && text[i] == ' ' {
		i++
	}
	var sign uint32
	if i < len(text) && text[i] == '-' {
		sign = 1 << 31
		i++
	}
	var digits int64
	start, point := i, -1
	for ; i < len(text) && digits < 9e17; i++ {
		if digit := text[i] - '0'; digit <= 9 {
			digits = digits*10 + int64(digit)
		} else if text[i] == '.' && point < 0 && i > start {
			point = i
		} else {
			break
		}
	}
	places := 0
	if point >= 0 {
		places = i - point - 1
	}
	if i == start || i == len(text) || text[i] != ',' || places > 22 {
		return 0, 0
	}
	// The power is exact, so x is within 2 units in its last place. That settles the
	// nearest float32 unless the 29 bits to be dropped are close to one half.
	x := float64(digits) / math.Pow10(places)
	if dropped := math.Float64bits(x) & (1<<29 - 1); dropped-(1<<28-4) <= 8 {
		return 0, 0
	}
	return math.Float32frombits(sign | math.Float32bits(float32(x))), i + 1
}

func whyNotNumber(text string, err error) string {
	switch {
	case errors.Is(err, strconv.ErrRange):
		return tooLarge(text)
	case text == "":
		return "empty"
	case text[0] == '[':
		return "an array: a vector is a flat list of numbers"
	case text[0] == '"':
		return "a string, not a number"
	case text == "null":
		return "null, not a number"
	}
	return fmt.Sprintf("%.40q, not a number", text)
}

func tooLarge(number string) string { return fmt.Sprintf("%.40s, too large for float32", number) }

func badValue(index int, why string) error { return fmt.Errorf("vector[%d] is %s", index, why) }

func checkDim(dim int64) error {
	if dim < 1 || dim > maxDim {
		return fmt.Errorf("dimension %d is outside 1 to %d", dim, maxDim)
	}
	return nil
}

func checkVector(vector []float32) error {
	if !allFinite(vector) {
		for i, value := range vector {
			if math.IsNaN(float64(value)) {
				return badValue(i, "NaN")
			}
			if math.IsInf(float64(value), 0) {
				return badValue(i, "infinite")
			}
		}
	}
	return checkDim(int64(len(vector)))
}

// allFinite is unrolled, as it would otherwise be the slow part of reading .npy.
func allFinite(v []float32) bool {
	// Adding 1 to an exponent of all ones carries into the top bit.
	carry := func(x float32) uint32 { return math.Float32bits(x)&(0xff<<23) + 1<<23 }
	var carries uint32
	for ; len(v) >= 4; v = v[4:] {
		carries |= carry(v[0]) | carry(v[1]) | carry(v[2]) | carry(v[3])
	}
	for _, x := range v {
		carries |= carry(x)
	}
	return carries>>31 == 0
}
