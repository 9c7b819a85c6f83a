package lattice

import (
	"math"
	"testing"

	"github.com/sottodb/sotto/internal/scan"
)

// The audit reads these words. If they were the wrong ones, it would find nothing in any index.
func TestMaskedWordsAreTheCoordinatesOnceTheSecretsAreZero(t *testing.T) {
	const dimension, noise = 7, 21.5
	rows, query := vectors("random", scan.Rows, dimension, RowScale), vectors("random", 1, dimension, QueryScale)[0]
	for _, masked := range []bool{true, false} {
		k := NewSecret(testKey, dimension)
		for i := 0; i < scan.Limbs && !masked; i++ {
			clear(k.s[i])
			clear(k.g[i])
		}
		block := make([]byte, scan.BlockBytes(dimension))
		k.NewIndexer().Index(block, k.NewTag(), len(rows), func(row int, dst []int32) { copy(dst, rows[row]) })
		for i, word := range MaskedRows(block, dimension) {
			if shows := math.Abs(word*modulus-float64(rows[i/dimension][i%dimension])) < noise; shows == masked {
				t.Fatalf("masked %t: word %d of the block is %g", masked, i, word*modulus)
			}
		}
		for i, word := range MaskedQuery(k.Ask(query).Bytes, dimension) {
			if shows := math.Abs(word*modulus-float64(query[i])*plainScale) < noise; shows == masked {
				t.Fatalf("masked %t: word %d of the query is %g", masked, i, word*modulus)
			}
		}
	}
}
