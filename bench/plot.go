package main

import (
	"bufio"
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// drawSweeps writes a PNG with a panel for each sweep, all on one scale of time.
func drawSweeps(path string, sweeps []*sweep) {
	var panels []*plot.Plot
	least, most := math.Inf(1), 0.0
	for i, s := range sweeps {
		p := s.panel(i == len(sweeps)-1)
		panels, least, most = append(panels, p), min(least, p.Y.Min), max(most, p.Y.Max)
	}
	for _, p := range panels {
		p.Y.Min, p.Y.Max = least/1.5, most*1.5
	}
	const margin = 12
	picture := vgimg.NewWith(vgimg.UseWH(12*vg.Inch, 4*vg.Inch), vgimg.UseDPI(130))
	tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 2 * margin, PadLeft: margin, PadRight: margin, PadTop: margin, PadBottom: margin}
	for i, canvas := range plot.Align([][]*plot.Plot{panels}, tiles, draw.New(picture))[0] {
		panels[i].Draw(canvas)
	}
	writeFile(path, func(w *bufio.Writer) { must(vgimg.PngCanvas{Canvas: picture}.WriteTo(w)) })
}

func (s *sweep) panel(legend bool) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "One prediction: "+s.fixed, s.varied, "ms"
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.X.Tick.Marker, p.Y.Tick.Marker = ticks(s.values...), ticks(0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)
	p.Legend.Top, p.Legend.Left, p.Legend.Padding = true, true, 3
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{Y: 220}
	p.Add(grid)
	for i, name := range classifierNames {
		var points plotter.XYs
		for j, value := range s.values {
			points = append(points, plotter.XY{X: float64(value), Y: ms(s.times[j][i])})
		}
		line, marks, err := plotter.NewLinePoints(points)
		check(err)
		line.Color, line.Width = plotutil.DarkColors[i], 1.5
		marks.Color, marks.Shape, marks.Radius = line.Color, plotutil.Shape(i), 3.5
		p.Add(line, marks)
		if legend {
			p.Legend.Add(name, line, marks)
		}
	}
	return p
}

func ticks[T int | float64](values ...T) (all plot.ConstantTicks) {
	for _, value := range values {
		all = append(all, plot.Tick{Value: float64(value), Label: fmt.Sprint(value)})
	}
	return all
}
