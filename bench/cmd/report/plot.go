package main

import (
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/quarry/quarry/bench/internal/figure"
)

// A chart plots some impls of a table on a logarithmic axis. Along the other axis
// lie the rows that match cases or, if there are several, the units.
type chart struct {
	file, title  string
	benchmark    string
	cases, units string
	impls        string
	joined       bool // whether those are in an order, so that lines may join them
}

// Okabe and Ito's colours, which colour-blind readers can tell apart.
var (
	palette = []color.Color{
		color.RGBA{0, 114, 178, 255}, color.RGBA{0, 158, 115, 255}, color.RGBA{213, 94, 0, 255},
		color.RGBA{204, 121, 167, 255}, color.RGBA{230, 159, 0, 255}, color.Gray{90},
	}
	glyphs = []draw.GlyphDrawer{
		draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}, draw.CrossGlyph{},
	}
)

// errorBars are points with their spread.
type errorBars struct {
	plotter.XYs
	plotter.YErrors
}

// draw returns the chart as SVG, or "" if nothing was measured.
func (c chart) draw(t *table) (string, error) {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	pl, legend, grid := plot.New(), plot.NewLegend(), plotter.NewGrid()
	pl.Title.Text, pl.Title.Padding = c.title, 8
	legend.Top, legend.Left, legend.Padding, legend.TextStyle.Font.Size = true, true, 4, 10
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{225}, nil
	pl.Add(grid)

	var places []cell
	var labels []string
	units, impls := list(c.units), list(c.impls)
	for _, row := range t.matching(c.cases) {
		for _, u := range units {
			label, _, _ := strings.Cut(row, " ")
			if len(units) > 1 {
				label = strings.TrimSuffix(u, "-ns")
			}
			places, labels = append(places, cell{unit: unit(u), row: row}), append(labels, label)
		}
	}
	for i, impl := range impls {
		shift := 0.0 // points that no line joins stand side by side
		if !c.joined {
			shift = (float64(i) - float64(len(impls)-1)/2) / 12
		}
		var points errorBars
		for x, at := range places {
			if s := t.get(at.unit, []string{at.row}, impl); s != nil && s.median() > figure.Summarize(s).Spread {
				y := figure.Summarize(s)
				points.XYs = append(points.XYs, plotter.XY{X: float64(x) + shift, Y: y.Median})
				points.YErrors = append(points.YErrors, struct{ Low, High float64 }{y.Spread, y.Spread})
			}
		}
		if points.XYs == nil {
			continue
		}
		line, marks, err := plotter.NewLinePoints(points.XYs)
		if err != nil {
			return "", err
		}
		bars, err := plotter.NewYErrorBars(points)
		if err != nil {
			return "", err
		}
		line.Color, marks.Color, bars.Color = palette[i], palette[i], palette[i]
		line.Width, marks.Shape, marks.Radius = 1.5, glyphs[i], 3
		if pl.Add(marks, bars); c.joined {
			pl.Add(line)
		}
		legend.Add(impl, marks)
	}
	if pl.Y.Min > pl.Y.Max {
		return "", nil
	}
	pl.NominalX(labels...)
	ticks := logTicks(pl.Y.Min, pl.Y.Max, unit(units[0]))
	pl.Y.Scale, pl.Y.Tick.Marker = plot.LogScale{}, ticks
	pl.Y.Min, pl.Y.Max = ticks[0].Value, ticks[len(ticks)-1].Value

	// The legend lies beside the plot, where it can hide nothing.
	const width, height, legendWidth, margin = 580, 300, 130, 10
	svg := vgsvg.New(width, height)
	canvas := draw.New(svg)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	pl.Draw(draw.Crop(canvas, margin, -legendWidth-margin, margin, -margin))
	legend.Draw(draw.Crop(canvas, width-legendWidth, 0, 0, -3*margin))
	var text strings.Builder
	_, err := svg.WriteTo(&text)
	// Few readers have the font that the text was measured in. These are as wide.
	return strings.ReplaceAll(text.String(), "Liberation Sans", "Liberation Sans,Arial,Helvetica,sans-serif"), err
}

// logTicks returns round values that enclose least and most.
func logTicks(least, most float64, u unit) (ticks plot.ConstantTicks) {
	base, steps := 10.0, []float64{1}
	if u.kind() == "B" {
		base = 2
	} else if most/least < 100 {
		steps = []float64{1, 2, 5}
	}
	for power := math.Floor(math.Log(least)/math.Log(base)) - 1; ; power++ {
		for _, step := range steps {
			y := step * math.Pow(base, power)
			if y <= least {
				ticks = nil
			}
			if ticks = append(ticks, plot.Tick{Value: y, Label: u.format(y)}); y > most {
				return ticks
			}
		}
	}
}
