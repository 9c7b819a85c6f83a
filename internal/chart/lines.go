package chart

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// A Style is how a series is drawn.
type Style int

// The styles.
const (
	Solid Style = iota
	Dashed
	Marks
)

// A Series is some (x, y) points.
type Series struct {
	Name   string
	Style  Style
	Points [][2]float64
}

// Lines is a picture of a few series.
type Lines struct {
	Title, X, Y string
	// Categories, if any, name the x values 0, 1 and so on. The y axis is then logarithmic.
	Categories []string
	// Falling moves the legend from the top left to the top right.
	Falling bool
	Series  []Series
}

// Save draws the picture.
func (l Lines) Save(path string) error {
	p, grid := newPlot(l.Title, l.X, l.Y), plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{Y: 225}
	p.Add(grid)
	p.Legend.Top, p.Legend.Left, p.Legend.Padding = true, !l.Falling, 3
	for i, s := range l.Series {
		line, marks, err := plotter.NewLinePoints(xysOf(s.Points...))
		if err != nil {
			return err
		}
		line.Color, line.Width = plotutil.Color(i), vg.Points(1.5)
		marks.Color, marks.Shape, marks.Radius = line.Color, plotutil.Shape(i), vg.Points(4)
		if s.Style == Dashed {
			line.Dashes = []vg.Length{6, 4}
		}
		if s.Style == Marks {
			p.Add(marks)
			p.Legend.Add(s.Name, marks)
		} else {
			p.Add(line)
			p.Legend.Add(s.Name, line)
		}
	}
	if l.Categories != nil {
		p.NominalX(l.Categories...)
		p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = p.X.Min-0.5, p.X.Max+0.5, p.Y.Min/2, p.Y.Max*8
	} else {
		p.Y.Max += (p.Y.Max - p.Y.Min) / 4 // room for the legend
	}
	return save(p, path, 15*vg.Centimeter)
}
