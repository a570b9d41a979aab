package report

import (
	"fmt"
	"slices"
)

// Subject picks out the runs of one contender under one load.
type Subject struct {
	Case      Case
	Contender string
}

// Target is an upper limit on a figure.
type Target struct {
	Of     Subject
	Figure Figure
	// Against, if set, makes it a limit on the ratio to that subject's figure in the same repeat.
	Against Subject
	AtMost  float64
}

// Verdict is a target with what was measured.
type Verdict struct {
	Case      Case      `json:"case"`
	Contender string    `json:"contender"`
	Target    string    `json:"target"`
	AtMost    float64   `json:"atMost"`
	Measured  float64   `json:"measured"`
	Repeats   []float64 `json:"repeats"`
	Met       bool      `json:"met"`
}

// Judge replaces the verdicts. A target whose figures were not measured gets none.
// Ratios are judged by their median, which sheds the machine's noise. A plain
// limit is a promise, so it must hold in the worst repeat.
func (r *Report) Judge(targets []Target) {
	r.Verdicts = nil
	for _, target := range targets {
		values := r.measure(target)
		if len(values) == 0 {
			continue
		}
		text, measured := string(target.Figure), slices.Max(values)
		if target.isRatio() {
			against := target.Against.Contender
			if target.Against.Case != target.Of.Case {
				against = target.Against.Case.String()
			}
			text, measured = fmt.Sprintf("%s, ratio to %s", text, against), Median(values)
		}
		r.Verdicts = append(r.Verdicts, Verdict{
			Case: target.Of.Case, Contender: target.Of.Contender, Target: text,
			AtMost: target.AtMost, Measured: measured, Repeats: values, Met: measured <= target.AtMost,
		})
	}
}

func (t Target) isRatio() bool { return t.Against != Subject{} }

func (r *Report) measure(target Target) (values []float64) {
	for _, run := range r.Runs {
		value, ok := run.Figures[target.Figure]
		if !ok || run.subject() != target.Of {
			continue
		}
		if !target.isRatio() {
			values = append(values, value)
			continue
		}
		for _, other := range r.Runs {
			if base := other.Figures[target.Figure]; other.subject() == target.Against && other.Repeat == run.Repeat && base > 0 {
				values = append(values, value/base)
			}
		}
	}
	return values
}

func (r Run) subject() Subject { return Subject{r.Case, r.Contender} }
