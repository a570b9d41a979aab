package page

import (
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/when"
	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/internal/plan"
)

// Fleet is the CronJobs at one time. Nothing changes it, so requests can share it.
type Fleet struct {
	At      time.Time
	Entries []*Entry
}

// Entry is one CronJob, as list sees it.
type Entry struct {
	cronjob.Status
	View        *cronjob.View
	explanation *explain.Explanation
	// lastMishap is the latest failure, or miss that no suspension or freeze asked for.
	lastMishap time.Time
}

// NewFleet needs no history, which would be too much to read for every CronJob.
func NewFleet(views []cronjob.View, now time.Time) *Fleet {
	fleet := &Fleet{At: now}
	for i := range views {
		e := views[i].Explain(now)
		fleet.Entries = append(fleet.Entries, &Entry{Status: cronjob.StatusOf(&views[i], e, now), View: &views[i], explanation: e, lastMishap: lastMishap(e)})
	}
	return fleet
}

func lastMishap(e *explain.Explanation) time.Time {
	last := e.Ledger.LastFailure.Time
	for _, run := range e.Jobs {
		if run.Outcome == plan.Failed {
			last = when.Later(last, run.Finished)
		}
	}
	for _, miss := range e.Ledger.Misses {
		if miss.Reason != v1alpha1.ReasonSuspended && miss.Reason != v1alpha1.ReasonFrozen {
			last = when.Later(last, miss.Last)
		}
	}
	return last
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
func groupOf(status *cronjob.Status) Group {
	switch {
	case status.State == string(v1alpha1.ReasonFrozen) && !status.NoRecentSuccess:
		return held
	case cronjob.IsTrouble(status.State), status.NoRecentSuccess:
		return inTrouble
	case cronjob.StyleOf(status.State) == terminal.Yellow:
		return held
	default:
		return fine
	}
}

func (e *Entry) groupSince(from time.Time) Group {
	if e.lastMishap.Before(from) {
		return groupOf(&e.Status)
	}
	return min(groupOf(&e.Status), hadTrouble)
}
