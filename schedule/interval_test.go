package schedule_test

import (
	"testing"
	"time"
)

func TestIntervalIsWholeSecondsAndAtLeastTheMinimum(t *testing.T) {
	for _, tc := range []struct {
		expression string
		interval   time.Duration
		raised     bool
	}{
		{"@every 1h30m", 90 * time.Minute, false},
		{"@every 10s", 10 * time.Second, false},
		{"@every 11.9s", 11 * time.Second, false},
		{"@every 9.9s", 10 * time.Second, true},
		{"@every 0s", 10 * time.Second, true},
		{"@every -5m", 10 * time.Second, true},
		{"@hourly", 0, false},
	} {
		s := mustParse(t, tc.expression, "UTC").From(at(t, "2026-01-01T00:00:00Z"))
		if s.Interval() != tc.interval || s.Raised() != tc.raised {
			t.Errorf("%q: interval %v, raised %t; want %v, %t", tc.expression, s.Interval(), s.Raised(), tc.interval, tc.raised)
		}
	}
}

func TestEveryTenSecondsHasSixSlotsAMinute(t *testing.T) {
	start := at(t, "2026-01-01T00:00:03Z")
	wantCount(t, mustParse(t, "@every 10s", "UTC").From(start), start, start.Add(time.Minute), 6)
}

func TestIntervalCountsFromItsAnchor(t *testing.T) {
	unanchored := mustParse(t, "@every 6h", "Europe/Berlin")
	anchor := at(t, "2026-03-28T20:17:05.9Z") // the clocks change five hours later
	s := unanchored.From(anchor)
	first, second := at(t, "2026-03-29T02:17:05Z"), at(t, "2026-03-29T08:17:05Z")

	// Whenever it is asked, as after a restart, the slots stay where they are.
	for _, now := range []time.Time{{}, anchor.Add(-7 * time.Hour), anchor, anchor.Add(3 * time.Hour), first.Add(-1)} {
		wantNext(t, s, now, first)
		wantNoPrevious(t, s, now)
		wantCount(t, s, now, second, 2)
	}
	wantNext(t, s, first, second)
	wantPrevious(t, s, first, first)
	wantPrevious(t, s, second.Add(-1), first)
	wantCount(t, s, first, second, 1)
	wantCount(t, s, second, first, 0)

	wantNext(t, unanchored, anchor, at(t, "2026-03-29T00:00:00Z"))
	wantNext(t, unanchored, time.Time{}, at(t, "1970-01-01T06:00:00Z"))
}

func TestAnchorDoesNotMoveACalendarSchedule(t *testing.T) {
	s := mustParse(t, "@daily", "UTC").From(at(t, "2030-01-01T12:34:00Z"))
	wantNext(t, s, at(t, "2026-01-01T00:00:00Z"), at(t, "2026-01-02T00:00:00Z"))
}
