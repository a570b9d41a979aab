package page

import (
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/command/history"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/command/why"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/when"
	"github.com/punctual-cron/punctual/internal/plan"
)

// Detail is a CronJob's page. Its times are in the CronJob's zone, as those of why are.
type Detail struct {
	*why.Story
	Query     Query
	Tone      Group
	Next      string
	Timeline  Timeline
	Freezes   []string
	Steps     []Step
	Commands  []Step
	Durations *Durations
	Remarks   []string
	// Runs are newest first.
	Runs []RunLine
}

// Step is a sentence, a command, or a command with what it does.
type Step struct{ Text, Command string }

// RunLine is a row in the table of runs.
type RunLine struct{ When, Took, Kind, Outcome, Job, Details string }

// NewDetail puts flags into each command, so that it reaches the cluster that the page shows.
func NewDetail(e *Entry, story *why.Story, q Query, flags string, now time.Time) *Detail {
	zone := e.explanation.Zone
	now = now.In(zone)
	lines := history.Lines(story.History, zone)
	d := &Detail{
		Story: story, Query: q, Tone: groupOf(&story.Status), Timeline: newTimeline(e, story.History, newAxis(q.Period, now)),
		Commands: commands(e, flags), Durations: newDurations(lines, zone), Remarks: history.Remarks(e.Namespace, e.Name, story.History, now),
	}
	if !e.NextRun.IsZero() {
		d.Next = when.Format(e.NextRun, zone) + ", in " + timeUntil(e.NextRun, now)
	}
	for _, freeze := range e.explanation.Freezes() {
		if freeze.Until.IsZero() || freeze.Until.After(d.Timeline.Axis.from) {
			d.Freezes = append(d.Freezes, describeFreeze(freeze, zone))
		}
	}
	for _, advice := range story.Advice {
		if strings.HasPrefix(advice, "kubectl ") {
			d.Steps = append(d.Steps, Step{Command: withFlags(advice, flags)})
		} else {
			d.Steps = append(d.Steps, Step{Text: advice})
		}
	}
	for _, run := range cronjob.Runs(e.explanation) {
		if run.Outcome == cronjob.Unfinished {
			d.Runs = append(d.Runs, RunLine{
				when.Format(run.Created, zone), when.Age(run.Created, now), kindRunning, run.Outcome, run.Job, plan.DescribeCause(story.Troubles[run.Job].Cause),
			})
		}
	}
	for _, line := range slices.Backward(lines) {
		d.Runs = append(d.Runs, RunLine{when.Format(line.When, zone), line.Took, kindOf(line.Outcome), string(line.Outcome), line.Job, line.Details})
	}
	return d
}

// Over returns the query with another period.
func (d *Detail) Over(period Period) Query {
	return Query{Filter: d.Query.Filter, Period: period, Page: d.Query.Page}
}

func commands(e *Entry, flags string) []Step {
	command := func(verb string) string {
		return withFlags("kubectl punctual "+verb+" -n "+e.Namespace+" "+e.Name, flags)
	}
	pause := Step{"Suspend it", command("suspend")}
	if cronjob.IsPaused(e.View.CronJob) {
		pause = Step{"Resume it", command("resume")}
	}
	return []Step{{"Read the log", command("logs")}, {"Run it now", command("trigger")}, pause, {"List its runs", command("history")}}
}

// withFlags puts them beside -n, since kubectl takes none before a plugin's name.
func withFlags(command, flags string) string {
	if flags == "" {
		return command
	}
	if before, after, found := strings.Cut(command, " -n "); found {
		return before + " " + flags + " -n " + after
	}
	return command + " " + flags
}
