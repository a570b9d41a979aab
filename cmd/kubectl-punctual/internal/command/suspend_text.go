package command

import (
	"fmt"
	"strings"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
)

func (c *change) text(o *switchOptions) string {
	what := strings.ToLower(c.Result)
	switch {
	case c.Result == resultFailed:
		what += ": " + c.Error
	case c.Result == resultLeftAlone:
		what = "left alone: no bulk suspend suspended it"
	case c.Result == resultUnchanged && o.suspend:
		what = "was already suspended"
	case c.Result == resultUnchanged:
		what = "was not suspended"
	case c.StartsAtOnce:
		what += ", and starts a Job at once"
	}
	return terminal.Safe(c.Namespace + "/" + c.Name + " " + what + dryRunSuffix(o.dryRun))
}

func switchTotals(changes []change, o *switchOptions) string {
	if !o.bulk() {
		return ""
	}
	totals, starting := map[string]int{}, 0
	for _, c := range changes {
		if totals[c.Result]++; c.StartsAtOnce {
			starting++
		}
	}
	text := fmt.Sprintf("%d resumed, %d starting at once, %d left alone", totals[resultResumed], starting, totals[resultLeftAlone])
	if o.suspend {
		text = fmt.Sprintf("%d suspended, %d already suspended", totals[resultSuspended], totals[resultUnchanged])
	}
	return text + dryRunSuffix(o.dryRun) + ".\n"
}
