package input

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

func encode(order binary.ByteOrder, values any) string {
	data, err := binary.Append(nil, order, values)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func little(values any) string { return encode(binary.LittleEndian, values) }

func fvecs(rows ...[]float32) (data string) {
	for _, row := range rows {
		data += little(int32(len(row))) + little(row)
	}
	return data
}

func npy(version byte, descr string, fortran bool, shape, array string) string {
	order := map[bool]string{false: "False", true: "True"}[fortran]
	return rawNPY(version, fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }  \n", descr, order, shape)) + array
}

func rawNPY(version byte, header string) string {
	length := little(uint32(len(header)))
	if version == 1 {
		length = length[:2]
	}
	return npyMagic + string([]byte{version, 0}) + length + header
}

func TestNPYTypesAndOrders(t *testing.T) {
	for code, c := range map[string]struct {
		stored any
		want   [4]float32
	}{
		"b1": {[]bool{true, false, true, true}, [4]float32{1, 0, 1, 1}},
		"u1": {[]uint8{1, 2, 3, 255}, [4]float32{1, 2, 3, 255}},
		"i1": {[]int8{1, 2, 3, -128}, [4]float32{1, 2, 3, -128}},
		"u2": {[]uint16{1, 2, 3, 1 << 15}, [4]float32{1, 2, 3, 1 << 15}},
		"i2": {[]int16{1, 2, 3, -300}, [4]float32{1, 2, 3, -300}},
		"u4": {[]uint32{1, 2, 3, 1 << 31}, [4]float32{1, 2, 3, 1 << 31}},
		"i4": {[]int32{1, 2, 3, -70000}, [4]float32{1, 2, 3, -70000}},
		"u8": {[]uint64{1, 2, 3, 1 << 63}, [4]float32{1, 2, 3, 1 << 63}},
		"i8": {[]int64{1, 2, 3, -1 << 40}, [4]float32{1, 2, 3, -1 << 40}},
		"f2": {[]uint16{0x3e00, 0, 0x8001, 0x7bff}, [4]float32{1.5, 0, -0x1p-24, 65504}},
		"f4": {[]float32{0.1, -2, 1e-45, 3e38}, [4]float32{0.1, -2, 1e-45, 3e38}},
		"f8": {[]float64{0.1, -2, 1e-300, 3.4028235e38}, [4]float32{0.1, -2, 0, math.MaxFloat32}},
	} {
		w := c.want
		for mark, order := range map[string]binary.ByteOrder{"<": binary.LittleEndian, ">": binary.BigEndian} {
			descr, array := mark+code, encode(order, c.stored)
			rows, err := readPiped(npy(1, descr, false, "2, 2", array))
			wantRows(t, descr, rows, err, vectors(w[:2], w[2:]))
			rows, err = readPiped(npy(2, descr, true, "2L, 2L", array))
			wantRows(t, descr+" Fortran", rows, err, vectors([]float32{w[0], w[2]}, []float32{w[1], w[3]}))
			rows, err = readPiped(npy(3, descr, false, "4,", array))
			wantRows(t, descr+" 1-D", rows, err, vectors(w[:]))
		}
	}
}

func TestNPYHeaderOfAnotherWriter(t *testing.T) {
	rows, err := readPiped(rawNPY(1, `{"shape":(1,1),"fortran_order" : False,"descr":"|u1"}`) + "\x07")
	wantRows(t, "compact", rows, err, vectors([]float32{7}))
	rows, err = readPiped(npy(1, "<f4", true, "0, 3", ""))
	wantRows(t, "no rows", rows, err, nil)
}

func TestFortranFileOfSeveralBands(t *testing.T) {
	const height, dim = 1100, 1000
	stored, want := make([]float32, height*dim), make([]float32, height*dim)
	for i := range want {
		want[i], stored[i%dim*height+i/dim] = float32(i), float32(i)
	}
	rows, err := readFile(t, "a.npy", npy(1, "<f4", true, "1100, 1000", little(stored)))
	wantRows(t, "rows", rows, err, vectors(slices.Collect(slices.Chunk(want, dim))...))
	r, _ := Open([]string{"a.npy"}, Options{})
	for _, err := range r.Rows() {
		if read, total := r.Progress(); err != nil || (read == total) != (r.Position().Index >= fortranBandBytes/(4*dim)|1) {
			t.Fatalf("progress %d of %d at %v: %v", read, total, r.Position(), err)
		}
	}
}

func TestBinaryErrors(t *testing.T) {
	four := little([]float32{1, 2, 3, float32(math.NaN())})
	for _, c := range [][3]string{
		{"a.npy", "[1,2,3,4]", "a.npy: not a .npy file"},
		{"a.npy", npyMagic, "truncated"},
		{"a.npy", rawNPY(4, ""), "version 4"},
		{"a.npy", npyMagic + "\x02\x00\xff\xff\xff\xff", "claims a length"},
		{"a.npy", rawNPY(1, "{'descr': '<f4'}"), "damaged .npy header"},
		{"a.npy", rawNPY(1, "{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (1,)}"), "named fields"},
		{"a.npy", npy(1, "|O", false, "2,", ""), "Python objects"},
		{"a.npy", npy(1, "<c8", false, "2,", four), "complex"},
		{"a.npy", npy(1, "<f4", false, "1, 2, 2", four), "3 axes"},
		{"a.npy", npy(1, "<f4", false, "1, 0", ""), "dimension 0"},
		{"a.npy", npy(1, "<f4", false, "1, 8193", ""), "dimension 8193"},
		{"a.npy", npy(1, "<f4", false, "4611686018427387905, 4", four), "a size of"},
		{"a.npy", npy(1, "<f4", true, "1000000000000, 2", four), "truncated: it has data for 2 of"},
		{"a.npy", npy(1, "<f4", false, "1, 2", four), "more data follows"},
		{"a.npy", npy(1, "<f4", false, "2, 2", four), "a.npy, row 1: vector[1] is NaN"},
		{"a.npy", npy(1, "<f2", false, "1,", little(uint16(0xfc00))), "infinite"},
		{"a.npy", npy(1, "<f8", false, "1,", little(-1e39)), "-1e+39, too large for float32"},
		{"-", npy(1, "<f4", false, "2, 3", four), "standard input, row 1: the file is truncated"},
		{"-", npy(1, "<f4", false, "1, 2", four), "more data follows"},
		{"-", npy(1, "<f4", true, "1000000000, 2", four), "it has data for 2 of"},
		{"a.fvecs", fvecs([]float32{1}) + "\x01", "a.fvecs, row 1: the file is truncated"},
		{"a.fvecs", little(int32(2)), "row 0: the file is truncated"},
		{"a.fvecs", little(int32(-1)), "dimension -1"},
		{"a.fvecs", fvecs([]float32{1}, []float32{1, 2}), "row 1: the vector has 2 values"},
	} {
		inFolder(t, map[string]string{c[0]: c[1]})
		_, err := readAll(Options{Stdin: strings.NewReader(c[1])}, c[0])
		testkit.WantError(t, err, c[2])
	}
}

func FuzzNPY(f *testing.F) {
	f.Add("{'descr': '>f2', 'fortran_order': True, 'shape': (2, 2)}", "12345678")
	f.Fuzz(func(t *testing.T, header, array string) {
		rows, err := readPiped(rawNPY(2, header) + array)
		if err != nil {
			return
		}
		parsed, _ := parseNPYHeader(header)
		if h, _ := parsed.matrix(); int64(len(rows)) != h.rows || int64(len(array)) != h.arrayBytes() {
			t.Errorf("%d rows from %d bytes", len(rows), len(array))
		}
	})
}

func FuzzFvecs(f *testing.F) {
	f.Add(fvecs([]float32{1, 2}, []float32{3, 4}))
	f.Fuzz(func(t *testing.T, data string) {
		rows, err := readFile(t, "a.fvecs", data)
		again := ""
		for _, row := range rows {
			again += fvecs(row.Vector)
		}
		if !strings.HasPrefix(data, again) || (err == nil) != (again == data) {
			t.Errorf("read %v, %v", rows, err)
		}
	})
}

// NumPy writes only this processor's long double, so the other kind is spelled out.
func TestLongDoubleLayouts(t *testing.T) {
	quadruple := little([]uint64{1, 0xc000_8000_0000_0000}) // just beyond -3
	if top, significand := splitQuadruple([]byte(quadruple)); top != 0xc000 || significand != 3<<62|1 {
		t.Errorf("got %#x, %#x", top, significand)
	}
	rows, err := readPiped(npy(1, "<f12", false, "1,", little(uint64(3<<62))+"\x00\xc0??"))
	wantRows(t, "extended", rows, err, vectors([]float32{-3}))
}
