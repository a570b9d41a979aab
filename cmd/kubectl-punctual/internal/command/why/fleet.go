package why

import (
	"fmt"
	"time"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/explain"
)

// longestValue keeps a long calendar from filling the screen. The JSON has it whole.
const longestValue = 120

// addFleet adds the settings, freezes and shared limits.
func (a *answer) addFleet(v *cronjob.View, e *explain.Explanation, now time.Time) {
	a.Settings, a.Freezes, a.SharedLimits = cronjob.Settings(v, e), cronjob.Freezes(e, a.At), cronjob.SharedLimits(v, e)
	a.clusterTimeout, a.startTimeout = cronjob.ClusterTimeout(v, e), e.Settings().StartTimeout
	a.timeoutBy = cronjob.Policies(e.Own().Sources("timeout").Names()).Best()
	for _, limit := range a.SharedLimits {
		if limit.By == a.HeldBy && len(limit.Jobs) > 0 {
			a.Summary += " The Jobs that fill the limit: " + terminal.Some(limit.Jobs) + "."
		}
	}
	if unused := v.UnusedFleetObjects(now); len(unused) > 0 {
		a.Warnings = append(a.Warnings, cronjob.UnusedFleetText(unused))
	}
}

func (a *answer) settingLines() (lines []string) {
	for _, s := range a.Settings {
		if runes := []rune(s.Value); len(runes) > longestValue {
			s.Value = string(runes[:longestValue]) + "…"
		}
		lines = append(lines, fmt.Sprintf("%s: %s (from %s)", s.Name, s.Value, s.Source))
	}
	return lines
}

func (a *answer) freezeLines() (lines []string) {
	for _, freeze := range a.Freezes {
		lines = append(lines, freeze.Text(a.At.Location(), a.At)+".")
	}
	return lines
}

func (a *answer) limitLines() (lines []string) {
	for _, limit := range a.SharedLimits {
		lines = append(lines, "The "+limit.Text()+".")
	}
	return lines
}

func (a *answer) unfreezeAdvice() (commands []string) {
	for _, freeze := range a.Freezes {
		if freeze.InForce(a.At) {
			commands = append(commands, "kubectl punctual unfreeze "+freeze.Name)
		}
	}
	return commands
}
