package overview

import (
	"fmt"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/report"
	"github.com/punctual-cron/punctual/internal/words"
)

// shades differ in shape too, so that the map can be read without colour.
var shades = [report.DarkestShade + 1]terminal.Cell{
	{Text: "·", Style: terminal.Faint}, {Text: "░", Style: terminal.Green}, {Text: "▒", Style: terminal.Yellow},
	{Text: "▓", Style: terminal.Yellow}, {Text: "█", Style: terminal.Red},
}

func loadText(load *report.Load, paint terminal.Painter) string {
	text := terminal.Wrap("", load.Summary())
	if load.Starts == 0 {
		return text
	}
	if load.WithSpread == nil {
		return text + draw(&load.Profile, load.From, load.Peak(), paint)
	}
	// One scale for both maps, or they could not be compared.
	scale := max(load.Peak(), load.WithSpread.Peak())
	change := fmt.Sprintf("With a spread of %s, the worst minute would have %s in place of %d.",
		time.Duration(load.WithSpread.SpreadSeconds)*time.Second, words.Count(load.WithSpread.Peak(), "start"), load.Peak())
	return text + draw(&load.Profile, load.From, scale, paint) + "\n" + terminal.Wrap("", change) + draw(&load.WithSpread.Profile, load.From, scale, paint)
}

// draw gives each hour a line.
func draw(p *report.Profile, from time.Time, scale int, paint terminal.Painter) string {
	var out strings.Builder
	out.WriteString("\n       :00       :10       :20       :30       :40       :50         starts\n")
	for _, hour := range p.Hours(from) {
		first := hour.Minutes[0].Time
		out.WriteString(first.Format("15") + ":00  " + strings.Repeat(" ", first.Minute()))
		for _, minute := range hour.Minutes {
			shade := shades[minute.Shade(scale)]
			out.WriteString(paint.Paint(shade.Style, shade.Text))
		}
		fmt.Fprintf(&out, "%s%8d\n", strings.Repeat(" ", 60-first.Minute()-len(hour.Minutes)), hour.Starts)
	}

	out.WriteString("\nStarts in a minute:")
	low := 0
	for i, shade := range shades {
		switch high := i * scale / report.DarkestShade; {
		case high == low:
			fmt.Fprintf(&out, "  %s %d", paint.Paint(shade.Style, shade.Text), low)
			low = high + 1
		case high > low:
			fmt.Fprintf(&out, "  %s %d-%d", paint.Paint(shade.Style, shade.Text), low, high)
			low = high + 1
		}
	}
	var worst []string
	for _, m := range p.Worst {
		worst = append(worst, fmt.Sprintf("%s (%d)", m.Time.Format("15:04"), m.Starts))
	}
	return out.String() + "\n" + terminal.Wrap("Worst minutes: ", strings.Join(worst, ", "))
}
