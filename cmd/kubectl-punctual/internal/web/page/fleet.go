package page

import (
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/internal/report"
)

// Fleet is the CronJobs at one time. Nothing changes it, so requests can share it.
type Fleet struct {
	At      time.Time
	Entries []*Entry
}

// Entry is one CronJob, as list sees it.
type Entry struct {
	report.Line
	View        *cronjob.View
	explanation *explain.Explanation
}

// NewFleet needs no whole history, which would be too much to keep for every CronJob.
func NewFleet(views []cronjob.View, now time.Time) *Fleet {
	fleet := &Fleet{At: now}
	for i := range views {
		e := views[i].Explain(now)
		fleet.Entries = append(fleet.Entries, &Entry{Line: report.LineOf(&views[i], e, now), View: &views[i], explanation: e})
	}
	return fleet
}

// Find returns nil if there is no such CronJob.
func (f *Fleet) Find(namespace, name string) *Entry {
	if i := slices.IndexFunc(f.Entries, func(e *Entry) bool { return e.Namespace == namespace && e.Name == name }); i >= 0 {
		return f.Entries[i]
	}
	return nil
}

// matches takes the words of the text in any order. It does not look at the filter's state.
func (e *Entry) matches(filter Filter) bool {
	if filter.Namespace != "" && filter.Namespace != e.Namespace {
		return false
	}
	text := strings.ToLower(e.Namespace + "/" + e.Name + " " + e.Schedule + " " + strings.Join(e.Policies, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(filter.Text)), func(word string) bool { return !strings.Contains(text, word) })
}

// Group is a part of the overview. The lower ones come first.
type Group int

const (
	inTrouble Group = iota
	hadTrouble
	held
	fine
)

// Key names the group in addresses and in the style sheet.
func (g Group) Key() string { return [...]string{"trouble", "earlier", "held", "fine"}[g] }

// Title names the group for people.
func (g Group) Title() string {
	return [...]string{"In trouble now", "Failed or missed earlier", "Held", "Fine"}[g]
}

// groupOf goes by the present alone.
func groupOf(line *report.Line) Group {
	switch line.Health() {
	case report.InTrouble:
		return inTrouble
	case report.Held:
		return held
	default:
		return fine
	}
}

func (e *Entry) groupSince(from time.Time) Group {
	if e.LastMishap.Before(from) {
		return groupOf(&e.Line)
	}
	return min(groupOf(&e.Line), hadTrouble)
}
