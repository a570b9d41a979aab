package schedule_test

import (
	"math"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

var (
	yearOne        = time.Time{}
	endOfYear9999  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	farPast        = time.Unix(math.MinInt64, 0)
	farFuture      = time.Unix(math.MaxInt64, 0)
	supportedYears = endOfYear9999.Unix() + 1 - yearOne.Unix()
)

func TestSchedulesThatNeverFire(t *testing.T) {
	never := []schedule.Schedule{{}}
	for _, expression := range []string{"0 0 31 2 *", "0 0 31 4,6 ?", ", * * * *", "* , * * *", "* * , * *", "* * * , *", "* * * * ,", "* * , * ,"} {
		never = append(never, mustParse(t, expression, "Europe/Berlin"))
	}
	for _, s := range never {
		wantNoNext(t, s, yearOne)
		wantNoPrevious(t, s, endOfYear9999)
		wantCount(t, s, yearOne, endOfYear9999, 0)
	}
}

func TestScheduleThatNamesOnlySkippedTimes(t *testing.T) {
	// From 2000 on, this zone skips 02:00 to 03:00 on every 1 March.
	data := zoneFile(t, "TST0TDT,J60/2,J300/2", change{instant: at(t, "2000-01-01T00:00:00Z").Unix()})
	zone, err := time.LoadLocationFromTZData("MadeUp", data)
	if err != nil {
		t.Fatal(err)
	}
	now := at(t, "2026-01-01T00:00:00Z")
	following := mustParseIn(t, "* 2 1 3 *", zone)
	wantNoNext(t, following, now)
	wantPrevious(t, following, endOfYear9999, at(t, "1999-03-01T02:59:00Z"))
	wantCount(t, following, now, endOfYear9999, 0)

	fixed := mustParseIn(t, "0-59 2 1 3 *", zone)
	wantNext(t, fixed, now, at(t, "2026-03-01T02:00:00Z"))
	wantCount(t, fixed, now, endOfYear9999, 9999-2025)
}

func TestYearsOfOutage(t *testing.T) {
	s := mustParse(t, "* * * * *", "America/New_York")
	down, back := at(t, "2016-07-01T00:00:00Z"), at(t, "2026-01-01T00:00:30Z")
	wantPrevious(t, s, back, at(t, "2026-01-01T00:00:00Z"))
	wantCount(t, s, down, back, int64(back.Sub(down)/time.Minute))
}

func TestSlotsEndWithTheSupportedYears(t *testing.T) {
	for _, tc := range []struct {
		expression, zone, first, last string
		count                         int64
	}{
		{"* * * * *", "UTC", "0001-01-01T00:00:00Z", "9999-12-31T23:59:00Z", supportedYears / 60},
		{"0 0 29 2 *", "UTC", "0004-02-29T00:00:00Z", "9996-02-29T00:00:00Z", 9999/4 - 9999/100 + 9999/400},
		// New York began 4:56:02 behind UTC, and Sydney 10:04:52 ahead.
		{"30 2 * * *", "America/New_York", "0001-01-01T07:26:02Z", "9999-12-31T07:30:00Z", supportedYears / 86400},
		{"0,30 12 * * *", "Australia/Sydney", "0001-01-01T01:55:08Z", "9999-12-31T01:30:00Z", supportedYears / 86400 * 2},
		{"@yearly", "Australia/Sydney", "0001-12-31T13:55:08Z", "9999-12-31T13:00:00Z", 9999},
		{"@every 10s", "UTC", "0001-01-01T00:00:10Z", "9999-12-31T23:59:50Z", supportedYears/10 - 1},
	} {
		t.Run(tc.expression, func(t *testing.T) {
			s := mustParse(t, tc.expression, tc.zone).From(yearOne)
			first, last := at(t, tc.first), at(t, tc.last)
			wantNext(t, s, farPast, first)
			wantNoPrevious(t, s, farPast)
			wantNoPrevious(t, s, first.Add(-1))
			wantPrevious(t, s, farFuture, last)
			wantNoNext(t, s, last)
			wantNoNext(t, s, farFuture)
			wantCount(t, s, farPast, farFuture, tc.count)
			wantCount(t, s, farFuture, farPast, 0)
		})
	}
}

func TestIntervalsDoNotOverflow(t *testing.T) {
	longest := mustParse(t, "@every 2562047h", "UTC")
	first := time.Unix(0, 0).Add(2562047 * time.Hour)
	wantNext(t, longest, first, first.Add(2562047*time.Hour))
	wantCount(t, longest, farPast, farFuture, 27)

	shortest := mustParse(t, "@every 10s", "UTC")
	wantNoNext(t, shortest.From(farFuture), yearOne)
	wantCount(t, shortest.From(farFuture), farPast, farFuture, 0)
	wantCount(t, shortest.From(farPast), farPast, farFuture, supportedYears/10)
}

func TestLastDayOfALeapYearUnderAYearlyRule(t *testing.T) {
	s := mustParse(t, "0 * * * *", "Europe/Berlin")
	wantNext(t, s, at(t, "2040-12-31T12:00:00Z"), at(t, "2040-12-31T13:00:00Z"))
	wantPrevious(t, s, at(t, "2040-12-31T12:30:00Z"), at(t, "2040-12-31T12:00:00Z"))
	wantCount(t, s, at(t, "2040-12-30T00:00:00Z"), at(t, "2041-01-02T00:00:00Z"), 72)
}
