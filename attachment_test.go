package sotto

import (
	"bytes"
	"strings"
	"testing"
)

func TestEncoderIsSealedWithTheCollection(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		ctx, c := t.Context(), s.open(t).Collection("c")
		add := func(encoder []byte) error {
			_, err := c.AddFrom(ctx, Settings{Encoder: encoder}, func(yield func(Record, error) bool) {
				yield(Record{Vector: []float32{1}}, nil)
			})
			return err
		}
		expect := func(want []byte) {
			t.Helper()
			info, err := s.open(t).Collection("c").Info(ctx)
			if err != nil || !bytes.Equal(info.Encoder, want) {
				t.Fatalf("the encoder has %d bytes, want %d: %v", len(info.Encoder), len(want), err)
			}
		}
		check(t, c.Create(ctx, Settings{}))
		expect(nil)

		weights := bytes.Repeat([]byte("weights "), 20_000)
		check(t, add(weights))
		check(t, add(weights))
		check(t, add(nil))
		if err := add([]byte("other")); err == nil || !strings.Contains(err.Error(), "another encoder") {
			t.Errorf("another encoder: %v", err)
		}
		expect(weights)
		check(t, c.Compact(ctx))
		check(t, c.Rekey(ctx))
		expect(weights)
	})
}
