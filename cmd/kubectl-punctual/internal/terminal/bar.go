package terminal

import (
	"fmt"
	"io"
	"strings"
)

const (
	barWidth  = 20
	clearLine = "\r\x1b[K"
)

// Bar shows progress. A terminal has one line redrawn; anything else gets a
// line for each new remark.
type Bar struct {
	out    io.Writer
	total  int
	redraw bool
	last   string
}

// NewBar returns a bar for a number of steps, which must not be 0.
func NewBar(out io.Writer, total int) *Bar { return &Bar{out: out, total: total, redraw: Is(out)} }

// Advance draws the bar with no remark.
func (b *Bar) Advance(done int) { b.Show(done, "") }

// Show draws the bar with a remark on what it waits for.
func (b *Bar) Show(done int, remark string) {
	filled := done * barWidth / b.total
	line := []rune(fmt.Sprintf("[%s%s] %d/%d %s", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), done, b.total, Safe(remark)))
	if b.redraw {
		// A line that wrapped could not be redrawn.
		fmt.Fprint(b.out, clearLine+string(line[:min(len(line), Width-1)]))
	} else if remark != "" && string(line) != b.last {
		fmt.Fprintln(b.out, string(line))
	}
	b.last = string(line)
}

// Clear makes way for other output.
func (b *Bar) Clear() {
	if b.redraw && b.last != "" {
		fmt.Fprint(b.out, clearLine)
		b.last = ""
	}
}
