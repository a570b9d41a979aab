package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/punctual-cron/punctual/internal/cronjob"
)

// RowsInPage also bounds how many histories one request reads.
const RowsInPage = 50

// Selection is the part of a fleet that a query asks for, with trouble first.
type Selection struct {
	fleet *Fleet
	// query has a page that exists.
	query Query
	axis  Axis
	// counts are those of each group before the filter by state.
	counts  [fine + 1]int
	matches []*Entry
}

// Select gives the last page for a number beyond it, since a refresh may find fewer CronJobs.
func (f *Fleet) Select(q Query) *Selection {
	s := &Selection{fleet: f, query: q, axis: newAxis(q.Period, f.At)}
	var groups [fine + 1][]*Entry
	for _, e := range f.Entries {
		if !e.matches(q.Filter) {
			continue
		}
		group := e.groupSince(s.axis.from)
		s.counts[group]++
		if q.State == "" || q.State == string(e.State) || q.State == group.Key() {
			groups[group] = append(groups[group], e)
		}
	}
	for _, entries := range groups {
		// By name, so that a refresh does not shuffle the rows.
		slices.SortFunc(entries, func(a, b *Entry) int {
			return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
		})
		s.matches = append(s.matches, entries...)
	}
	s.query.Page = min(q.Page, s.pages())
	return s
}

func (s *Selection) pages() int { return max(1, (len(s.matches)+RowsInPage-1)/RowsInPage) }

func (s *Selection) skipped() int { return (s.query.Page - 1) * RowsInPage }

// Shown returns the CronJobs of the page.
func (s *Selection) Shown() []*Entry {
	return s.matches[s.skipped():min(s.skipped()+RowsInPage, len(s.matches))]
}

// Views returns those of every page.
func (s *Selection) Views() []cronjob.View {
	views := make([]cronjob.View, len(s.matches))
	for i, e := range s.matches {
		views[i] = *e.View
	}
	return views
}
