package transformer

import (
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/tensor"
)

// Pixels says what a DINO is shown: squares, with each colour standardised.
type Pixels struct {
	Side            int
	Mean, Deviation [3]float32
}

// A DINO turns pictures into vectors.
type DINO struct {
	*stack
	pixels Pixels
	patch  tensor.Packed
	// start is the class token and the patches' bias, each with its position.
	start tensor.Matrix
	last  norm
}

var dinoNames = layerNames{
	query: "attention.attention.query", key: "attention.attention.key", value: "attention.attention.value",
	merge: "attention.output.dense", mergeScale: "layer_scale1.lambda1", attentionNorm: "norm1",
	widen: "mlp.fc1", narrow: "mlp.fc2", narrowScale: "layer_scale2.lambda1", feedNorm: "norm2",
}

const maxPatchesASide = 64

// LoadDINO reads a DINOv2 model. With quantise, the layers' maps run in INT8.
func LoadDINO(c Config, pixels Pixels, safetensors []byte, quantise bool) (*DINO, error) {
	trained, shown := c.ImageSide/c.PatchSide, pixels.Side/c.PatchSide
	if trained < 1 || shown < 1 || shown > maxPatchesASide {
		return nil, fmt.Errorf("a picture must be 1 to %d patches of %d pixels wide", maxPatchesASide, c.PatchSide)
	}
	w, err := parseWeights(safetensors, "dinov2.")
	if err != nil {
		return nil, err
	}
	patch := w.values("embeddings.patch_embeddings.projection.weight", c.Width, 3, c.PatchSide, c.PatchSide)
	bias := w.values("embeddings.patch_embeddings.projection.bias", c.Width)
	class := w.values("embeddings.cls_token", 1, 1, c.Width)
	positions := w.values("embeddings.position_embeddings", 1, 1+trained*trained, c.Width)
	m := &DINO{pixels: pixels, last: w.norm("layernorm", c)}
	if m.stack, err = loadStack(c, w, dinoNames, quantise); err != nil {
		return nil, err
	}
	m.patch.PackTransposed(tensor.Of(patch, c.Width, len(patch)/c.Width))
	m.start = tensor.New(1+shown*shown, c.Width)
	m.start.Fill(bias)
	copy(m.start.Row(0), class)
	tensor.AddScaled(m.start.Row(0), positions[:c.Width], 1)
	addResampled(m.start.Slice(1, m.start.Rows), shown, tensor.Of(positions[c.Width:], trained*trained, c.Width), trained)
	return m, nil
}

// addResampled adds one square grid of vectors to another of a different side, as
// PyTorch's bicubic interpolation does: with no antialiasing, and the edges repeated.
func addResampled(dst tensor.Matrix, dstSide int, src tensor.Matrix, srcSide int) {
	eachTap := func(at int, use func(from int, weight float64)) {
		const a = -0.75
		centre := (float64(at)+0.5)*float64(srcSide)/float64(dstSide) - 0.5
		for from := math.Floor(centre) - 1; from < math.Floor(centre)+3; from++ {
			d := math.Abs(from - centre)
			weight := ((a+2)*d-(a+3))*d*d + 1
			if d > 1 {
				weight = a * (((d-5)*d+8)*d - 4)
			}
			use(min(max(int(from), 0), srcSide-1), weight)
		}
	}
	for i := range dst.Rows {
		eachTap(i/dstSide, func(y int, wy float64) {
			eachTap(i%dstSide, func(x int, wx float64) { tensor.AddScaled(dst.Row(i), src.Row(y*srcSide+x), float32(wy*wx)) })
		})
	}
}

// Embed returns the class token's state for an opaque square of the model's side.
func (m *DINO) Embed(square *image.RGBA) []float32 {
	p := passes.Get().(*pass)
	defer passes.Put(p)
	side, across := m.PatchSide, m.pixels.Side/m.PatchSide
	p.wide.Resize(across*across, 3*side*side)
	for n := range p.wide.Rows {
		patch, corner := p.wide.Row(n), square.Rect.Min.Add(image.Pt(n%across, n/across).Mul(side))
		for y := range side {
			line := square.Pix[square.PixOffset(corner.X, corner.Y+y):]
			for colour := range 3 {
				for x := range side {
					patch[(colour*side+y)*side+x] = (float32(line[4*x+colour])/255 - m.pixels.Mean[colour]) / m.pixels.Deviation[colour]
				}
			}
		}
	}
	p.x.Resize(m.start.Rows, m.Width)
	copy(p.x.Row(0), m.start.Row(0))
	m.patch.Mul(p.x.Slice(1, p.x.Rows), m.start.Slice(1, p.x.Rows), p.wide)
	m.run(p, []int{p.x.Rows}, true)
	return slices.Clone(p.normalised(m.last).Row(0))
}
