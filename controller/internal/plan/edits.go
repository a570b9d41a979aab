package plan

import (
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// followEdits makes a changed schedule count from when it was changed.
func (p *planner) followEdits(current schedule.Schedule) timeline {
	text, zone := p.CronJob.Schedule, current.Zone().String()
	if p.ledger.Schedule != text || p.ledger.TimeZone != zone {
		if old, known := p.recordedSchedule(); !known {
			p.guessEdit(current)
		} else if !old.Equal(current) {
			p.applyEdit(old, current)
		}
		p.ledger.Schedule, p.ledger.TimeZone = text, zone
	}
	return p.timeline(current)
}

func (p *planner) timeline(s schedule.Schedule) timeline {
	return timeline{schedule: s, since: p.ledger.Since, carried: p.ledger.Carried}
}

// applyEdit closes the old schedule's account.
func (p *planner) applyEdit(old, current schedule.Schedule) {
	var written []time.Time
	if p.ledger.Schedule != p.CronJob.Schedule {
		written = append(written, p.CronJob.ScheduleWritten)
	}
	if p.ledger.TimeZone != current.Zone().String() && !current.HasZonePrefix() {
		written = append(written, p.CronJob.TimeZoneWritten)
	}
	edited := p.dateEdit(written...)

	before := p.timeline(old)
	p.recordStarts(&before, edited)
	p.ledger.Carried = time.Time{}
	switch slot, owed := p.latestOwed(&before, edited); {
	case !owed:
	case names(current, slot):
		p.ledger.Carried = slot
	case p.hold.Reason == v1alpha1.ReasonSuspended:
		p.miss(span{slot, slot, 1}, v1alpha1.ReasonSuspended)
	default:
		p.miss(span{slot, slot, 1}, v1alpha1.ReasonScheduleChanged)
	}
	p.ledger.Since = edited
}

// guessEdit stands in for the ledger. A CronJob that was never changed, or whose
// last run fits its schedule, is taken to have had that schedule all along.
func (p *planner) guessEdit(current schedule.Schedule) {
	if p.CronJob.Generation <= 1 {
		return
	}
	if last := p.status.LastSchedule; !last.IsZero() && (current.Interval() > 0 || names(current, last)) {
		return
	}
	written := []time.Time{p.CronJob.ScheduleWritten}
	if p.CronJob.TimeZone != "" {
		written = append(written, p.CronJob.TimeZoneWritten)
	}
	// A schedule written at creation was not edited, whatever else was.
	if edited := p.dateEdit(written...); edited.After(p.CronJob.Created) {
		p.ledger.Since = edited
	}
}

// dateEdit returns the latest of the times at which the changed fields were
// written. A field with no believable time was written now.
func (p *planner) dateEdit(written ...time.Time) time.Time {
	edited := p.ledger.Since
	for _, t := range written {
		if t.IsZero() || t.After(p.now) {
			t = p.now
		}
		edited = later(edited, t)
	}
	if len(written) == 0 {
		return later(edited, p.now)
	}
	return edited
}
