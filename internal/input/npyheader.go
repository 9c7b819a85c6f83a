package input

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

const (
	npyMagic          = "\x93NUMPY"
	maxNPYHeaderBytes = 1 << 20
)

// An npyHeader describes the array that follows it.
type npyHeader struct {
	code    string // such as "f4"; empty for records
	order   binary.ByteOrder
	fortran bool
	shape   []int64
	offset  int64 // of the array in the file
}

// An npyMatrix is an array of vectors. rows × dim × size fits an int64.
type npyMatrix struct {
	npyHeader
	numberType
	rows int64
	dim  int
}

func (m npyMatrix) arrayBytes() int64 { return m.rows * int64(m.dim*m.size) }

func readNPYHeader(src *source) (npyHeader, error) {
	start := make([]byte, len(npyMagic)+2)
	err := src.fill(start)
	if err != nil && !errors.Is(err, errTruncated) {
		return npyHeader{}, err
	}
	if !strings.HasPrefix(string(start), npyMagic) {
		return npyHeader{}, errors.New("not a .npy file: write it with numpy.save")
	}
	if err != nil {
		return npyHeader{}, err
	}
	version, width := start[len(npyMagic)], 4
	if version < 1 || version > 3 {
		return npyHeader{}, fmt.Errorf("unsupported .npy version %d", version)
	}
	if version == 1 {
		width = 2
	}
	var field [4]byte
	if err := src.fill(field[:width]); err != nil {
		return npyHeader{}, err
	}
	length := binary.LittleEndian.Uint32(field[:])
	if length > maxNPYHeaderBytes {
		return npyHeader{}, fmt.Errorf("damaged .npy header: it claims a length of %d bytes", length)
	}
	text := make([]byte, length)
	if err := src.fill(text); err != nil {
		return npyHeader{}, err
	}
	h, err := parseNPYHeader(string(text))
	h.offset = int64(len(start) + width + len(text))
	return h, err
}

// The header is a Python dict of these three entries, in any order and spacing.
var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:\[|['"]([<>|=]?)([^'"]*)['"])`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

func parseNPYHeader(text string) (h npyHeader, err error) {
	descr := npyDescr.FindStringSubmatch(text)
	fortran := npyFortran.FindStringSubmatch(text)
	shape := npyShape.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return h, errors.New("damaged .npy header: it needs descr, fortran_order and shape")
	}
	h = npyHeader{code: descr[2], order: binary.LittleEndian, fortran: fortran[1] == "True"}
	if descr[1] == ">" {
		h.order = binary.BigEndian
	}
	h.shape, err = parseShape(shape[1])
	return h, err
}

func (h npyHeader) matrix() (m npyMatrix, err error) {
	t, known := numberTypes[h.code]
	if !known {
		return m, fmt.Errorf(`the array holds %s: save a 2-D array of real numbers, as with astype("float32")`, describeType(h.code))
	}
	if len(h.shape) == 1 {
		h.shape = []int64{1, h.shape[0]}
	}
	if len(h.shape) != 2 {
		return m, fmt.Errorf("the array has %d axes: reshape it to (rows, dimension)", len(h.shape))
	}
	h.fortran = h.fortran && h.shape[0] > 1 // one row is the same in either order
	return npyMatrix{h, t, h.shape[0], int(h.shape[1])}, checkDim(h.shape[1])
}

func describeType(code string) string {
	if code == "" {
		return "records with named fields"
	}
	switch code[0] {
	case 'O':
		return "Python objects (perhaps rows of unequal length)"
	case 'U', 'S':
		return "strings"
	case 'c':
		return "complex numbers, which have no one value to compare"
	}
	return fmt.Sprintf("values of type %.20q", code)
}

func parseShape(text string) (sizes []int64, err error) {
	for field := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		size, err := strconv.ParseInt(strings.TrimSuffix(field, "L"), 10, 64) // Python 2 wrote 3L
		if err != nil || size < 0 || size > math.MaxInt64/(16*maxDim) {
			return nil, fmt.Errorf("damaged .npy header: a size of %.40q", field)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}
