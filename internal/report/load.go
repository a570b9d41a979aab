package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/internal/when"
	"github.com/punctual-cron/punctual/internal/words"
)

const (
	minutesInDay = 24 * 60
	worstShown   = 5
	// DarkestShade is that of the busiest minute.
	DarkestShade = 4
)

// Load is the starts of the next 24 hours.
type Load struct {
	// From is the first minute of StartsPerMinute.
	From     time.Time `json:"from"`
	TimeZone string    `json:"timeZone"`
	// CronJobs counts those in the forecast, and Held those left out of it.
	CronJobs   int            `json:"cronJobs"`
	Held       int            `json:"held"`
	Profile                   // embedded, so that its JSON fields are at this level
	WithSpread *SpreadProfile `json:"withSpread,omitempty"`
}

// Profile says how the starts fall.
type Profile struct {
	Starts          int      `json:"starts"`
	Worst           []Minute `json:"worstMinutes"`
	StartsPerMinute []int    `json:"startsPerMinute"`
	// Frozen counts the slots that are left out because a freeze will hold them.
	Frozen int `json:"frozen,omitempty"`
}

// SpreadProfile is the Profile if every CronJob had a spread.
type SpreadProfile struct {
	SpreadSeconds int64 `json:"spreadSeconds"`
	Profile
}

// Minute counts the starts in one.
type Minute struct {
	Time   time.Time `json:"time"`
	Starts int       `json:"starts"`
}

// NewLoad gives its times in the zone of now. With a spread, it also says what that would change.
func NewLoad(views []cronjob.View, spread time.Duration, now time.Time) *Load {
	l := &Load{From: now.Truncate(time.Minute).Add(time.Minute), TimeZone: now.Location().String()}
	var running []*explain.Explanation
	for i := range views {
		if e := views[i].Explain(now); heldWithNoEnd(e, now) || views[i].CronJob.DeletionTimestamp != nil {
			l.Held++
		} else {
			running = append(running, e)
		}
	}
	l.CronJobs, l.Profile = len(running), profileOf(running, l.From, 0)
	if spread > 0 {
		l.WithSpread = &SpreadProfile{int64(spread / time.Second), profileOf(running, l.From, spread)}
	}
	return l
}

// heldWithNoEnd is false for a freeze whose end is known, since the slots after that start.
func heldWithNoEnd(e *explain.Explanation, now time.Time) bool {
	if e.Ledger.Hold.Reason != v1alpha1.ReasonFrozen {
		return cronjob.AllSlotsHeld(e)
	}
	freeze := e.FreezeAt(now)
	return freeze != nil && freeze.Until.IsZero()
}

func profileOf(running []*explain.Explanation, from time.Time, spread time.Duration) Profile {
	out := Profile{StartsPerMinute: make([]int, minutesInDay), Worst: []Minute{}}
	for _, e := range running {
		for _, due := range e.Slots(from.Add(-time.Second), spread) {
			i := due.Sub(from) / time.Minute
			if i >= minutesInDay {
				break
			}
			if e.FreezeAt(due) != nil {
				out.Frozen++
				continue
			}
			out.StartsPerMinute[i]++
			out.Starts++
		}
	}
	for i, starts := range out.StartsPerMinute {
		if starts > 0 {
			out.Worst = append(out.Worst, Minute{from.Add(time.Duration(i) * time.Minute), starts})
		}
	}
	slices.SortStableFunc(out.Worst, func(a, b Minute) int { return b.Starts - a.Starts })
	out.Worst = out.Worst[:min(len(out.Worst), worstShown)]
	return out
}

// Peak is the most starts in a minute.
func (p *Profile) Peak() int { return slices.Max(p.StartsPerMinute) }

// Summary counts the starts, and what is left out.
func (l *Load) Summary() string {
	text := fmt.Sprintf("%s of %s in the 24 hours from %s.", words.Count(l.Starts, "start"), words.Count(l.CronJobs, "CronJob"), when.Format(l.From, l.From.Location()))
	if l.Held > 0 {
		text += fmt.Sprintf(" Left out as suspended or held: %d.", l.Held)
	}
	if l.Frozen > 0 {
		text += fmt.Sprintf(" Left out as frozen: %s. The owed starts at the end of a freeze are not drawn.", words.Count(l.Frozen, "slot"))
	}
	return text
}

// Hour is a line of a heat map. The first and the last may be partial.
type Hour struct {
	Starts  int
	Minutes []Minute
}

// Hours takes the Load's From. Across a clock change, an hour comes twice or not at all.
func (p *Profile) Hours(from time.Time) (hours []Hour) {
	for i, starts := range p.StartsPerMinute {
		t := from.Add(time.Duration(i) * time.Minute)
		if i == 0 || t.Minute() != t.Add(-time.Minute).Minute()+1 {
			hours = append(hours, Hour{})
		}
		hour := &hours[len(hours)-1]
		hour.Starts, hour.Minutes = hour.Starts+starts, append(hour.Minutes, Minute{t, starts})
	}
	return hours
}

// Shade is 0 for no start, and DarkestShade for as many as the peak, which must not be 0.
func (m Minute) Shade(peak int) int { return (m.Starts*DarkestShade + peak - 1) / peak }
