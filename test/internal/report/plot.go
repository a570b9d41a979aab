package report

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

const (
	plotWidth, plotHeight = 720, 400
	plotLeft, plotRight   = 64.0, 696.0
	plotTop, plotBottom   = 44.0, 348.0
	keyWidth              = 240.0

	// A curve this many times longer than another would squash it against a linear axis.
	logarithmicFrom = 15

	// The plot has no background, so every colour must show on both white and near black.
	ink = "#7d8590"
)

// Dashes tell the lines apart where colour cannot.
var strokes = []struct{ colour, dashes string }{
	{ink, "2 4"}, {"#d9730d", "8 4"}, {"#2f81f7", "none"}, {"#2da44e", "12 3 2 3"}, {"#bf5af2", "4 3"}, {"#e5484d", "16 4"},
}

// Plot draws the count against time, with the median repeat of each contender.
func (r *Report) Plot(c Case) string {
	var runs []Run
	var end Point
	soonest := math.Inf(1)
	for _, group := range r.byContender(c) {
		slices.SortFunc(group, func(a, b Run) int { return cmp.Compare(a.end().Seconds, b.end().Seconds) })
		run := group[len(group)/2]
		runs = append(runs, run)
		soonest = min(soonest, run.end().Seconds)
		end = Point{max(end.Seconds, run.end().Seconds), max(end.Count, run.end().Count)}
	}
	across, up := newAxis(end.Seconds, plotLeft, plotRight), newAxis(float64(end.Count), plotBottom, plotTop)
	// Rising curves leave the lower right corner free for the key.
	caption, keyRight, keyBottom := "seconds after the scheduled time", plotRight, plotBottom
	if soonest > 0 && end.Seconds > logarithmicFrom*soonest {
		// Two decades before the first curve ends leave the upper left corner free instead.
		across.least = math.Pow(10, math.Floor(math.Log10(soonest))-2)
		caption, keyRight, keyBottom = caption+" (logarithmic)", plotLeft+keyWidth, plotTop+20*float64(len(runs))+12
	}

	var svg strings.Builder
	label := func(x, y float64, anchor, colour, text string) {
		fmt.Fprintf(&svg, `<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, colour, html.EscapeString(text))
	}
	title := fmt.Sprintf("%s: %s, all due at once", r.Plotted, c)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="14" role="img">`+"\n", plotWidth, plotHeight)
	fmt.Fprintf(&svg, "<title>%s</title>\n", html.EscapeString(title))
	label(plotLeft, 22, "start", ink, title)
	label((plotLeft+plotRight)/2, plotHeight-8, "middle", ink, caption)
	for _, tick := range up.ticks() {
		fmt.Fprintf(&svg, `<path d="M%g %.1fH%g" stroke="%s" stroke-opacity="0.3"/>`+"\n", plotLeft, up.at(tick), plotRight, ink)
		label(plotLeft-8, up.at(tick)+5, "end", ink, fmt.Sprintf("%.6g", tick))
	}
	for _, tick := range across.ticks() {
		label(across.at(tick), plotBottom+20, "middle", ink, fmt.Sprintf("%.6g", tick))
	}
	for i, run := range runs {
		stroke := strokes[i%len(strokes)]
		line := func(points string) {
			fmt.Fprintf(&svg, `<polyline points="%s" fill="none" stroke="%s" stroke-width="2.5" stroke-dasharray="%s"/>`+"\n", points, stroke.colour, stroke.dashes)
		}
		var points []string
		for _, point := range run.Curve {
			points = append(points, fmt.Sprintf("%.1f,%.1f", across.at(point.Seconds), up.at(float64(point.Count))))
		}
		line(strings.Join(points, " "))
		y := keyBottom - 20*float64(len(runs)-i) + 4
		line(fmt.Sprintf("%g,%g %g,%[2]g", keyRight-36, y, keyRight))
		label(keyRight-44, y+5, "end", stroke.colour, fmt.Sprintf("%s, %s s", run.Contender, Number(run.end().Seconds)))
	}
	return svg.String() + "</svg>\n"
}

func (r Run) end() Point {
	if len(r.Curve) == 0 {
		return Point{}
	}
	return r.Curve[len(r.Curve)-1]
}

// axis maps values from 0 to limit onto pixels, with a tick at each round step.
type axis struct {
	step, limit float64
	from, to    float64
	// least, if set, is where the axis begins, and makes it logarithmic.
	least float64
}

func newAxis(largest, from, to float64) axis {
	const maxSteps = 7
	largest = max(largest, 0.001)
	step := math.Pow(10, math.Floor(math.Log10(largest/maxSteps)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor*maxSteps >= largest {
			step *= factor
			break
		}
	}
	return axis{step: step, limit: largest, from: from, to: to}
}

func (a axis) at(value float64) float64 {
	if a.least > 0 {
		return a.from + (a.to-a.from)*math.Log(max(value/a.least, 1))/math.Log(a.limit/a.least)
	}
	return a.from + (a.to-a.from)*value/a.limit
}

func (a axis) ticks() (ticks []float64) {
	if a.least > 0 {
		for tick := a.least; tick <= a.limit; tick *= 10 {
			ticks = append(ticks, tick)
		}
		return ticks
	}
	for i := range int(a.limit/a.step) + 1 {
		ticks = append(ticks, float64(i)*a.step)
	}
	return ticks
}
