// Package chart draws the pictures of an evaluation.
package chart

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var blue = color.NRGBA{R: 30, G: 90, B: 170, A: 255}

func formatOf(path string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
}

// CheckName reports why a picture cannot be saved under this name.
func CheckName(path string) error {
	if !slices.Contains([]string{"png", "svg", "pdf"}, formatOf(path)) {
		return fmt.Errorf("%q does not end in .png, .svg or .pdf", path)
	}
	return nil
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	p.Title.Padding = vg.Points(8)
	return p
}

// save writes a square picture that only its owner can read, since labels are private.
func save(p *plot.Plot, path string, side vg.Length) error {
	canvas, err := draw.NewFormattedCanvas(side, side, formatOf(path))
	if err != nil {
		return err
	}
	const margin = 4 * vg.Millimeter
	p.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
	var picture bytes.Buffer
	if _, err := canvas.WriteTo(&picture); err != nil {
		return err
	}
	return os.WriteFile(path, picture.Bytes(), 0o600)
}

// Agreement draws each (true, predicted) point, and the line where they are equal.
func Agreement(path, title string, points [][2]float64) error {
	dots, err := plotter.NewScatter(xysOf(points...))
	if err != nil {
		return err
	}
	dots.Shape, dots.Color = draw.CircleGlyph{}, color.NRGBA{blue.R, blue.G, blue.B, 150}
	equal := plotter.NewFunction(func(x float64) float64 { return x })
	equal.Color = color.Gray{Y: 150}
	p := newPlot(title, "true", "predicted")
	p.Add(equal, dots)
	low, high := min(p.X.Min, p.Y.Min), max(p.X.Max, p.Y.Max)
	p.X.Min, p.Y.Min, p.X.Max, p.Y.Max = low, low, high, high
	return save(p, path, 15*vg.Centimeter)
}

// ErrorCurve draws each (false match rate, false non-match rate), the first on a
// logarithmic axis, and marks the chosen point. False match rates must be above 0.
func ErrorCurve(path, title string, points [][2]float64, chosen [2]float64) error {
	line, err := plotter.NewLine(xysOf(points...))
	if err != nil {
		return err
	}
	mark, err := plotter.NewScatter(xysOf(chosen))
	if err != nil {
		return err
	}
	line.Color, line.Width = blue, vg.Points(1.5)
	mark.Shape, mark.Radius = draw.CircleGlyph{}, vg.Points(4)
	p := newPlot(title, "false match rate", "false non-match rate")
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid, line, mark)
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = p.X.Min/2, p.X.Max*2, 0, max(1.05*p.Y.Max, 0.001)
	return save(p, path, 15*vg.Centimeter)
}

func xysOf(points ...[2]float64) plotter.XYs {
	xys := make(plotter.XYs, len(points))
	for i, point := range points {
		xys[i] = plotter.XY{X: point[0], Y: point[1]}
	}
	return xys
}

// Confusion draws counts[true][predicted], shaded by their share of each true label.
func Confusion(path, title string, labels []string, counts [][]int) error {
	short := make([]string, len(labels))
	for i, label := range labels {
		short[i] = fmt.Sprintf("%.24s", label)
	}
	p := newPlot(title, "predicted", "true")
	p.Add(matrix{counts, p.X.Tick.Label})
	p.NominalX(short...)
	if slices.ContainsFunc(short, func(label string) bool { return len(label)*len(short) > 60 }) {
		p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/2, draw.XRight, draw.YCenter
	}
	slices.Reverse(short)
	p.NominalY(short...)
	return save(p, path, vg.Length(12+0.7*float64(len(labels)))*vg.Centimeter)
}

// A matrix plots counts, with the first line at the top.
type matrix struct {
	counts [][]int
	style  text.Style
}

func (m matrix) DataRange() (xmin, xmax, ymin, ymax float64) {
	end := float64(len(m.counts)) - 0.5
	return -0.5, end, -0.5, end
}

func (m matrix) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	for i, row := range m.counts {
		total := 0
		for _, count := range row {
			total += count
		}
		for j, count := range row {
			at := func(dx, dy float64) vg.Point {
				return vg.Point{X: toX(float64(j) + dx), Y: toY(float64(len(row)-1-i) + dy)}
			}
			shade, style := blue, m.style
			shade.A = uint8(15 + 240*count/max(total, 1))
			c.FillPolygon(shade, []vg.Point{at(-0.48, -0.48), at(0.48, -0.48), at(0.48, 0.48), at(-0.48, 0.48)})
			if style.XAlign, style.YAlign = draw.XCenter, draw.YCenter; shade.A > 150 {
				style.Color = color.White
			}
			if count > 0 {
				c.FillText(style, at(0, 0), strconv.Itoa(count))
			}
		}
	}
}
