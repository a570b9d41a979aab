package plan_test

import (
	"math"
	"testing"

	"github.com/punctual-cron/punctual/internal/plan"
)

func TestTheLatestOwedSlotStartsAndTheOthersAreMissed(t *testing.T) {
	for name, c := range map[string]struct {
		schedule, created, last, now string
		want                         want
		wake                         string
	}{
		"just before the slot":     {"0 9 * * *", "08:00", "", "08:59:59.999", want{}, "09:00"},
		"at the slot":              {"0 9 * * *", "08:00", "", "09:00", want{start: "09:00"}, "2027-01-13 09:00"},
		"created after the slot":   {"0 9 * * *", "09:00:01", "", "09:30", want{}, "2027-01-13 09:00"},
		"created at the slot":      {"0 9 * * *", "09:00", "", "09:00", want{}, "2027-01-13 09:00"},
		"the slot has already run": {"0 9 * * *", "08:00", "09:00", "09:30", want{}, "2027-01-13 09:00"},
		"an outage": {"0 * * * *", "05:30", "06:00", "09:30",
			want{"09:00", "Superseded 07:00 to 08:00 (2)", "MissSchedule"}, "10:00"},
		"uneven gaps": {"0,1 3 * * *", "2027-01-01 00:00", "2027-01-11 03:01", "05:10",
			want{"03:01", "Superseded 03:00", "MissSchedule"}, "2027-01-13 03:00"},
		// 3,652 days of 1,440 slots, less the one that starts.
		"a ten-year outage": {"* * * * *", "2017-01-01 00:00", "2017-01-12 09:00", "09:00:30",
			want{"09:00", "Superseded 2017-01-12 09:01 to 08:59 (5258879)", "MissSchedule"}, "09:01"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.schedule, c.created)
			if c.last != "" {
				lastRan(c.last)(s.cronJob)
			}
			p := s.expect(c.now, c.want)
			equal(t, "the timer", short(p.WakeAt), c.wake)
			equal(t, "the next run", short(p.Record.Ledger.NextRun), c.wake)
		})
	}
}

func TestOnlyAScheduledJobProvesThatItsSlotRan(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00")
	s.add(scheduledJob("09:00"))
	equal(t, "lastScheduleTime", short(s.expect("09:30", want{}).Record.Status.LastSchedule), "09:00")

	s = newScene(t, "0 9 * * *", "08:00")
	s.add(manualJob("09:00"))
	s.add(scheduledJob("09:10")).Annotations = nil
	s.expect("09:30", want{start: "09:00"})
}

func TestASlotMayStartUntilItsDeadlineInWholeSeconds(t *testing.T) {
	missed := want{misses: "DeadlineExceeded 09:00", warnings: "MissSchedule"}
	for name, c := range map[string]struct {
		seconds int64
		now     string
		want    want
		tooLate string
	}{
		"zero, punctual":      {0, "09:00:00.999", want{start: "09:00"}, "09:00:01"},
		"zero, a second late": {0, "09:00:01", missed, ""},
		"its last second":     {60, "09:01:00.999", want{start: "09:00"}, "09:01:01"},
		"just past":           {60, "09:01:01", missed, ""},
		"ten minutes late":    {60, "09:10", missed, ""},
		"past a Duration":     {math.MaxInt64/1_000_000_000 + 1, "23:00", want{start: "09:00"}, ""},
		"the largest":         {math.MaxInt64, "23:00", want{start: "09:00"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "0 9 * * *", "08:00", deadline(c.seconds))
			p := s.expect(c.now, c.want)
			equal(t, "lastScheduleTime", short(p.Record.Status.LastSchedule), c.want.start)
			if p.Start != nil {
				equal(t, "TooLate", short(p.Start.TooLate), c.tooLate)
			}
			s.restart()
			s.expect("23:30", want{})
		})
	}
}

func TestAMissedSlotStaysMissedWhenTheDeadlineIsRaised(t *testing.T) {
	s := newScene(t, "0 * * * *", "06:30", deadline(60))
	s.expect("09:10", want{misses: "Superseded 07:00 to 08:00 (2), DeadlineExceeded 09:00", warnings: "MissSchedule"})
	s.edit("09:11", deadline(3600))
	s.restart()
	s.expect("09:11", want{})
}

func TestResumingStartsTheLatestOwedSlotWithNoWarning(t *testing.T) {
	for name, c := range map[string]struct {
		options []option
		now     string
		want    want
	}{
		"before any slot":   {nil, "06:50", want{}},
		"after one slot":    {nil, "07:30", want{start: "07:00"}},
		"after three slots": {nil, "09:30", want{start: "09:00", misses: "Suspended 07:00 to 08:00 (2)"}},
		"past the deadline": {[]option{deadline(60)}, "09:30", want{misses: "Suspended 07:00 to 09:00 (3)"}},
		"after three years": {nil, "2030-01-12 07:30",
			want{start: "2030-01-12 07:00", misses: "Suspended 07:00 to 2030-01-12 06:00 (26304)"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "0 * * * *", "06:30", append(c.options, suspend)...)
			equal(t, "the timer", short(s.expect("06:30", want{}).WakeAt), "")
			equal(t, "the hold", s.expect(c.now, want{}).Record.Ledger.Hold.Reason, "Suspended")
			s.restart()
			s.edit(c.now, resume)
			equal(t, "the hold", s.expect(c.now, c.want).Record.Ledger.Hold.Reason, "")
		})
	}
}

func TestACronJobThatIsBeingDeletedStartsNothing(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00")
	s.cronJob.DeletionTimestamp = stamp("08:30")
	s.expect("09:00", want{})
}

func TestARefusedSlotIsOwedUntilItIsSupersededOrTooLate(t *testing.T) {
	for name, c := range map[string]struct {
		options   []option
		wake, now string
		want      want
	}{
		"accepted at last": {nil, "10:00", "09:30", want{start: "09:00"}},
		"superseded":       {nil, "10:00", "10:00", want{"10:00", "Refused 09:00", "MissSchedule"}},
		"too late":         {[]option{deadline(60)}, "09:01:01", "09:01:01", want{"", "Refused 09:00", "MissSchedule"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "0 * * * *", "08:30", c.options...)
			s.refusal = plan.Refusal{Slot: at("09:00"), Message: "exceeded quota"}
			p := s.plan("09:00")
			equal(t, "the Warnings", reasons(p, true), "FailedCreate")
			equal(t, "the timer", short(p.WakeAt), c.wake)
			mentions(t, p, "exceeded quota")
			s.expect(c.now, c.want)
		})
	}
}

func TestATakenNameIsOneMissAndTheNextSlotRuns(t *testing.T) {
	s := newScene(t, "* * * * *", "08:59:30")
	s.refusal = plan.Refusal{Slot: at("09:00"), Message: "taken", NameTaken: true}
	s.expect("09:00", want{misses: "NameTaken 09:00", warnings: "MissSchedule"})
	s.expect("09:01", want{start: "09:01"})
}
