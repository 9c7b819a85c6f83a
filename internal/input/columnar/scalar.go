package columnar

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const maxDecimalDigits = 100

// numberType is ListOf for one value.
func (c *Column) numberType() string {
	codes := map[parquet.Kind]string{
		parquet.Boolean: "b1", parquet.Int32: "i4", parquet.Int64: "i8", parquet.Float: "f4", parquet.Double: "f8",
	}
	code := codes[c.node.Type().Kind()]
	switch logical := c.logical.(type) {
	case nil:
		return code
	case *format.IntType:
		if !logical.IsSigned && code != "" {
			return "u" + code[1:]
		}
		return code
	case *format.Float16Type:
		if widthOf(c.node.Type()) == 2 {
			return "f2"
		}
	case *format.DecimalType:
		return "decimal"
	}
	return ""
}

func (c *Column) scalar(raw []byte) (any, error) {
	var word [8]byte
	copy(word[:], raw)
	bits := binary.LittleEndian.Uint64(word[:])
	switch c.node.Type().Kind() {
	case parquet.Boolean:
		return bits != 0, nil
	case parquet.Float:
		return float(float64(math.Float32frombits(uint32(bits))), 32), nil
	case parquet.Double:
		return float(math.Float64frombits(bits), 64), nil
	case parquet.Int32:
		return c.integer(int64(int32(bits)), bits)
	case parquet.Int64:
		return c.integer(int64(bits), bits)
	case parquet.Int96: // nanoseconds, then the Julian day
		const epochDay = 2440588
		day := int64(binary.LittleEndian.Uint32(raw[8:])) - epochDay
		return time.Unix(day*86400, int64(bits)).UTC().Format(time.RFC3339Nano), nil
	}
	switch logical := c.logical.(type) {
	case *format.Float16Type:
		return float(float64(Float16(uint16(bits))), 32), nil
	case *format.UUIDType:
		if len(raw) == 16 {
			return fmt.Sprintf("%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:]), nil
		}
	case *format.DecimalType:
		n := new(big.Int).SetBytes(raw)
		if len(raw) > 0 && raw[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		return decimal(n, logical.Scale)
	}
	if c.Binary || utf8.Valid(raw) {
		return string(raw), nil
	}
	return base64.StdEncoding.EncodeToString(raw), nil
}

func (c *Column) integer(n int64, unsigned uint64) (any, error) {
	switch logical := c.logical.(type) {
	case *format.IntType:
		if !logical.IsSigned {
			return json.Number(strconv.FormatUint(unsigned, 10)), nil
		}
	case *format.DecimalType:
		return decimal(big.NewInt(n), logical.Scale)
	case *format.DateType:
		return time.Unix(n*86400, 0).UTC().Format(time.DateOnly), nil
	case *format.TimeType:
		return instant(n, logical.Unit).Format("15:04:05.999999999"), nil
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return instant(n, logical.Unit).Format(time.RFC3339Nano), nil
		}
		return instant(n, logical.Unit).Format("2006-01-02T15:04:05.999999999"), nil
	}
	return json.Number(strconv.FormatInt(n, 10)), nil
}

func instant(n int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(n).UTC()
	case *format.MicroSeconds:
		return time.UnixMicro(n).UTC()
	}
	return time.Unix(0, n).UTC()
}

// float spells out an infinity, which JSON has no number for.
func float(x float64, size int) any {
	switch magnitude := math.Abs(x); {
	case math.IsNaN(x):
		return nil
	case math.IsInf(x, 0):
		return fmt.Sprint(x)
	case magnitude >= 1e21 || magnitude < 1e-6:
		return json.Number(strconv.FormatFloat(x, 'g', -1, size))
	}
	return json.Number(strconv.FormatFloat(x, 'f', -1, size))
}

func decimal(n *big.Int, scale int32) (any, error) {
	if scale < 0 || scale > maxDecimalDigits || n.BitLen() > 4*maxDecimalDigits {
		return nil, fmt.Errorf("a decimal has more than %d digits", maxDecimalDigits)
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return json.Number(new(big.Rat).SetFrac(n, power).FloatString(int(scale))), nil
}

// Float16 converts an IEEE half-precision number.
func Float16(half uint16) float32 {
	sign, exponent, fraction := uint32(half>>15), uint32(half>>10&31), uint32(half&1023)
	var magnitude uint32
	switch exponent {
	case 0: // zero or subnormal
		magnitude = math.Float32bits(float32(fraction) * 0x1p-24)
	case 31: // infinity or NaN
		magnitude = 0xff<<23 | fraction<<13
	default:
		magnitude = (exponent+127-15)<<23 | fraction<<13
	}
	return math.Float32frombits(sign<<31 | magnitude)
}
