package plan

import (
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

// parseSchedule returns the CronJob's schedule, with a Warning for whatever is
// wrong with it.
func (p *planner) parseSchedule() (schedule.Schedule, bool) {
	zone := p.DefaultZone
	if name := p.CronJob.TimeZone; name != "" {
		var err error
		if zone, err = schedule.LoadZone(name); err != nil {
			p.warnOnce(EventUnknownTimeZone, "No Job will start: %v", err)
			return schedule.Schedule{}, false
		}
	}
	s, err := schedule.Parse(p.CronJob.Schedule, zone)
	if err != nil {
		p.warnOnce(EventUnparseableSchedule, "No Job will start: %v", err)
		return schedule.Schedule{}, false
	}

	if s.HasZonePrefix() {
		p.warnOnce(EventUnsupportedSchedule, "The schedule runs in %s because of its TZ prefix; move the zone to spec.timeZone", s.Zone())
	}
	if s.Raised() {
		p.warnOnce(EventUnsupportedSchedule, "The interval is too short, so Jobs start every %s", schedule.MinInterval)
	}
	return s, true
}

// warnIfNever excepts a window that has closed, which is how a one-off run ends.
func (p *planner) warnIfNever(current *calendared) {
	if _, fires := current.From(p.now).Next(p.now); fires || current.calendar.NotAfter != nil {
		return
	}
	if _, fires := current.base.Next(p.now); fires {
		p.warnOnce(EventInvalidSchedule, "The policy leaves the schedule %q no slot in the next ten years", p.CronJob.Schedule)
	} else {
		p.warnOnce(EventInvalidSchedule, "The schedule %q never fires", p.CronJob.Schedule)
	}
}

// recordedSchedule returns the schedule that the ledger last saw, if any.
func (p *planner) recordedSchedule() (calendared, bool) {
	zone, err := time.UTC, error(nil)
	if name := p.ledger.TimeZone; name != zone.String() {
		zone, err = schedule.LoadZone(name)
	}
	if err != nil {
		return calendared{}, false
	}
	base, err := schedule.Parse(p.ledger.Schedule, zone)
	if err != nil {
		return calendared{}, false
	}
	s, ok := p.withRecordedCalendar(base)
	return calendared{s, base, p.ledger.Calendar}, ok
}

func (p *planner) withRecordedCalendar(base schedule.Schedule) (schedule.Schedule, bool) {
	calendar, err := parseCalendar(&p.ledger.Calendar)
	if err != nil {
		return schedule.Schedule{}, false
	}
	s, err := base.With(calendar)
	return s, err == nil
}
