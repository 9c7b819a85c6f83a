package autoencoder

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

// known has two words, a first layer of INT8 and a second one that swaps the two values.
const known = "sottoAE1" + "\x02\x00\x00\x00" + "\x02\x00" + "\x02\x08\x01" +
	"\x00\x00\x40\x40" + "\x00\x00\x80\x40" + // the weights 3 and 4
	"\x00\x00\x80\x3f" + "\x00\x00\x00\x3f" + "\x01\x00" + "\x00\xfe" + // 1 × (1, 0) and ½ × (0, −2)
	"\x00\x00\x80\x3f" + "\x00\x00\x80\x3f" + "\x00\x00\x00\x01" + "\x00\x01\x00\x00" + // (0, 256) and (256, 0)
	"cat\ndog\n"

func TestTheStoredFormKeepsItsMeaning(t *testing.T) {
	model := testkit.Must(Unmarshal([]byte(known)))
	x, y := math.Tanh(-0.8), math.Tanh(0.6)
	if got, want := fmt.Sprintf("%.5f", model.Encode("Cats and dogs")), fmt.Sprintf("[%.5f %.5f]", x/math.Hypot(x, y), y/math.Hypot(x, y)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if string(testkit.Must(model.MarshalBinary())) != known {
		t.Error("the model is stored differently")
	}
}

func TestDamageIsRefused(t *testing.T) {
	damaged := [][]byte{[]byte(known + "x"), []byte(known + "x\n")}
	for size := range len(known) {
		damaged = append(damaged, []byte(known[:size]))
	}
	for _, change := range [][2]string{
		{"AE1", "AE2"}, {"1\x02", "1\x00"}, {"\x02\x08", "\x00\x08"}, {"\x08\x01", "\x04\x01"}, {"\x08\x01", "\x08\x02"},
		{"\x40\x40", "\xc0\x7f"}, {"\x40\x40", "\x00\x00"}, {"\x80\x3f", "\x80\x7f"}, {"\x80\x3f", "\x80\xbf"},
		{"dog", "cat"}, {"dog", ""}, {"dog", "\xff"},
	} {
		damaged = append(damaged, bytes.Replace([]byte(known), []byte(change[0]), []byte(change[1]), 1))
	}
	for _, data := range damaged {
		if _, err := Unmarshal(data); err == nil {
			t.Errorf("%q was read", data)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add([]byte(known), "cat dog")
	f.Add(testkit.Must(TrainLSI(f.Context(), []string{"a b", "b"}, Options{Width: 3})).stored, "a")
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		model, err := Unmarshal(data)
		if err != nil {
			return
		}
		for _, x := range model.Encode(text) {
			if !(math.Abs(float64(x)) < 1.5) {
				t.Errorf("a vector has the value %g", x)
			}
		}
	})
}
