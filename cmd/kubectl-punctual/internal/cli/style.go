package cli

import (
	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/report"
)

// HealthStyle is the colour of a CronJob's state.
func HealthStyle(health report.Health) terminal.Style {
	return map[report.Health]terminal.Style{report.Working: terminal.Green, report.Held: terminal.Yellow, report.InTrouble: terminal.Red}[health]
}

// OutcomeStyle is the colour of how a run ended.
func OutcomeStyle(outcome v1alpha1.Outcome) terminal.Style {
	switch outcome {
	case "":
		return ""
	case v1alpha1.OutcomeSucceeded:
		return terminal.Green
	case v1alpha1.OutcomeFailed:
		return terminal.Red
	default:
		return terminal.Yellow
	}
}
