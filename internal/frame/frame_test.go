package frame

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestFramesSurviveAndLimitsHold(t *testing.T) {
	parts := [][]byte{[]byte("a"), {}, bytes.Repeat([]byte("b"), 10_000)}
	var stream bytes.Buffer
	if err := Write(&stream, parts...); err != nil {
		t.Fatal(err)
	}
	sent := stream.Bytes()
	if got, err := Read(bytes.NewReader(sent), 10_001); err != nil || !slices.EqualFunc(got, parts, bytes.Equal) {
		t.Errorf("got %d parts, and %v", len(got), err)
	}
	if _, err := Read(bytes.NewReader(sent), 10_000); !errors.Is(err, ErrTooLarge) {
		t.Errorf("over the limit, got %v", err)
	}
	for cut := range 20 {
		if _, err := Read(bytes.NewReader(sent[:cut]), 1<<20); !errors.Is(err, map[bool]error{true: io.EOF, false: io.ErrUnexpectedEOF}[cut == 0]) {
			t.Errorf("%d bytes gave %v", cut, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00\x01a\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again bytes.Buffer
		if parts, err := Read(bytes.NewReader(stream), 100); err == nil && (Write(&again, parts...) != nil || !bytes.HasPrefix(stream, again.Bytes())) {
			t.Errorf("%x became %x", stream, again.Bytes())
		}
	})
}
