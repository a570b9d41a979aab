package command

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
)

func (a *answer) text(paint terminal.Painter) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s\n", paint.Paint(terminal.Bold, a.Namespace+"/"+a.Name), paint.Paint(styleOf(a.State), a.State))
	out.WriteString(terminal.Wrap("", fmt.Sprintf("Schedule %q in %s", a.Schedule, a.TimeZone)))
	if a.Asked != "" {
		out.WriteString("\n" + terminal.Wrap("", a.Asked))
	}
	out.WriteString("\n" + terminal.Wrap("", a.Summary))

	section := func(title string, paragraphs ...string) {
		if len(paragraphs) > 0 {
			out.WriteString("\n" + paint.Paint(terminal.Bold, title) + "\n")
		}
		for _, paragraph := range paragraphs {
			switch {
			case strings.HasPrefix(paragraph, "kubectl "):
				// Unbroken, so that it can be pasted.
				out.WriteString("      " + terminal.Safe(paragraph) + "\n")
			case len(paragraphs) > 1:
				out.WriteString(terminal.Wrap("  - ", paragraph))
			default:
				out.WriteString(terminal.Wrap("  ", paragraph))
			}
		}
	}
	section("Warnings", a.Warnings...)
	if b := a.Blocker; b != nil {
		warning := "It has no Warning."
		if b.Warning != "" {
			warning = "Its latest Warning is " + b.Warning
		}
		section("In the way", fmt.Sprintf("Job %s is %s old. %s", b.Job, age(b.Created, a.At), warning))
	}
	section("Recent runs", a.runLines()...)
	section("Recent misses", a.missSentences...)
	section("Policy", a.policyLine())
	section("Controller", a.Lease.Summary)
	section("What to do", a.Advice...)
	return out.String()
}

func (a *answer) runLines() (lines []string) {
	for _, r := range a.Runs {
		name := r.Job
		if r.Manual {
			name += " (manual)"
		}
		if r.Outcome == outcomeUnfinished {
			lines = append(lines, fmt.Sprintf("%s started %s ago and is unfinished.", name, age(r.Created, a.At)))
		} else {
			lines = append(lines, fmt.Sprintf("%s %s %s ago, after %s.", name, strings.ToLower(r.Outcome), age(r.Finished, a.At), age(r.Created, r.Finished)))
		}
	}
	switch {
	case len(lines) == 0 && a.LastOutcome != "":
		lines = append(lines, fmt.Sprintf("No Job is left. The last one %s %s ago.", strings.ToLower(a.LastOutcome), age(a.LastFinished, a.At)))
	case len(lines) == 0:
		lines = append(lines, "None.")
	}
	if a.FailuresInARow > 1 {
		lines = append(lines, fmt.Sprintf("%d Jobs have failed in a row.", a.FailuresInARow))
	}
	return lines
}

// policyLine gives the settings that differ from the defaults, in the policy's own words.
func (a *answer) policyLine() string {
	switch {
	case a.unusedPolicy != "":
		return a.unusedPolicy + " selects it, but has no effect: the built-in controller knows no policies."
	case a.RunBy == runByBuiltIn:
		return "None. The built-in controller knows no policies."
	case a.PolicySpec == nil:
		return "None selects it, so the defaults apply."
	}
	spec := *a.PolicySpec
	spec.CronJobNames, spec.Selector = nil, nil
	if spec.MissedRuns != v1alpha1.MissedRunsRunAll {
		spec.MaxCatchUp = 0
	}
	text, err := yaml.Marshal(spec)
	if err != nil {
		return a.Policy + "."
	}
	var settings []string
	for line := range strings.Lines(string(text)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case line == "{}", line == "missedRuns: RunLatest", line == "onResume: CatchUp", line == "whenBlocked: Wait",
			line == "replace: Immediately", line == "manualJobs: Count":
		case strings.HasPrefix(line, "-"), strings.HasPrefix(line, " "):
			settings[len(settings)-1] += " " + strings.TrimLeft(line, "- ")
		default:
			settings = append(settings, line)
		}
	}
	if len(settings) == 0 {
		return a.Policy + ", which keeps the defaults."
	}
	return a.Policy + ", with " + strings.Join(settings, "; ") + "."
}
