package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

var fireTimes = []struct {
	expression, zone, after, next string
}{
	{"0 2 * * *", "Europe/Berlin", "2023-10-27T12:00:00Z",
		"2023-10-28T00:00:00Z 2023-10-29T00:00:00Z 2023-10-30T01:00:00Z 2023-10-31T01:00:00Z"},
	{"0 2 * * *", "America/Los_Angeles", "2025-03-07T12:00:00Z",
		"2025-03-08T10:00:00Z 2025-03-09T10:00:00Z 2025-03-10T09:00:00Z 2025-03-11T09:00:00Z"},
	{"0,30 2 * * *", "America/New_York", "2026-03-07T12:00:00Z",
		"2026-03-08T07:00:00Z 2026-03-09T06:00:00Z 2026-03-09T06:30:00Z 2026-03-10T06:00:00Z"},
	{"30 2,3 * * *", "America/New_York", "2026-03-07T12:00:00Z",
		"2026-03-08T07:00:00Z 2026-03-08T07:30:00Z 2026-03-09T06:30:00Z 2026-03-09T07:30:00Z"},
	{"*/30 * * * *", "America/New_York", "2026-11-01T04:45:00Z",
		"2026-11-01T05:00:00Z 2026-11-01T05:30:00Z 2026-11-01T06:00:00Z 2026-11-01T06:30:00Z"},
	{"*/30 1 * * *", "America/New_York", "2026-11-01T04:45:00Z",
		"2026-11-01T05:00:00Z 2026-11-01T05:30:00Z 2026-11-01T06:00:00Z 2026-11-01T06:30:00Z"},
	{"30 1 * * *", "America/New_York", "2026-11-01T06:10:00Z",
		"2026-11-02T06:30:00Z 2026-11-03T06:30:00Z 2026-11-04T06:30:00Z 2026-11-05T06:30:00Z"},
	{"0 */2 * * *", "Europe/Berlin", "2026-03-28T21:30:00Z",
		"2026-03-28T23:00:00Z 2026-03-29T02:00:00Z 2026-03-29T04:00:00Z 2026-03-29T06:00:00Z"},
	{"0 0-23 * * *", "Europe/Berlin", "2026-10-24T22:30:00Z",
		"2026-10-24T23:00:00Z 2026-10-25T00:00:00Z 2026-10-25T01:00:00Z 2026-10-25T02:00:00Z"},
	{"@daily", "America/Santiago", "2026-09-04T12:00:00Z",
		"2026-09-05T04:00:00Z 2026-09-06T04:00:00Z 2026-09-07T03:00:00Z 2026-09-08T03:00:00Z"},
	{"0 9 * * 4", "Africa/Cairo", "2026-04-20T00:00:00Z",
		"2026-04-23T07:00:00Z 2026-04-30T06:00:00Z 2026-05-07T06:00:00Z 2026-05-14T06:00:00Z"},
	{"0 9 * * 5", "Africa/Cairo", "2026-04-20T00:00:00Z",
		"2026-04-24T06:00:00Z 2026-05-01T06:00:00Z 2026-05-08T06:00:00Z 2026-05-15T06:00:00Z"},
	{"0 12 * * *", "Australia/Lord_Howe", "2026-10-02T12:00:00Z",
		"2026-10-03T01:30:00Z 2026-10-04T01:00:00Z 2026-10-05T01:00:00Z 2026-10-06T01:00:00Z"},
	{"50 3 * * *", "Pacific/Chatham", "2027-04-02T00:00:00Z",
		"2027-04-02T14:05:00Z 2027-04-03T15:05:00Z 2027-04-04T15:05:00Z 2027-04-05T15:05:00Z"},
	{"0 0 * * 1", "Pacific/Apia", "2011-12-27T00:00:00Z",
		"2012-01-01T10:00:00Z 2012-01-08T10:00:00Z 2012-01-15T10:00:00Z 2012-01-22T10:00:00Z"},
	{"0 1 4 11 *", "America/Sao_Paulo", "2018-11-04T02:00:00Z",
		"2018-11-04T03:00:00Z 2019-11-04T04:00:00Z 2020-11-04T04:00:00Z 2021-11-04T04:00:00Z"},
	{"30 6-16/4 * * 1-5", "UTC", "2023-06-09T10:30:00Z",
		"2023-06-09T14:30:00Z 2023-06-12T06:30:00Z 2023-06-12T10:30:00Z 2023-06-12T14:30:00Z"},
	{"*/90 * * * *", "UTC", "2026-01-01T00:00:00Z",
		"2026-01-01T01:00:00Z 2026-01-01T02:00:00Z 2026-01-01T03:00:00Z 2026-01-01T04:00:00Z"},
	{"*/120 4-22 * * *", "UTC", "2026-01-01T20:30:00Z",
		"2026-01-01T21:00:00Z 2026-01-01T22:00:00Z 2026-01-02T04:00:00Z 2026-01-02T05:00:00Z"},
	{"0 1 */32,1-7 * 3", "UTC", "2026-01-06T12:00:00Z",
		"2026-01-07T01:00:00Z 2026-01-14T01:00:00Z 2026-01-21T01:00:00Z 2026-01-28T01:00:00Z"},
	{"0 0 */2 * 3", "UTC", "2024-08-16T00:00:00Z",
		"2024-08-17T00:00:00Z 2024-08-19T00:00:00Z 2024-08-21T00:00:00Z 2024-08-23T00:00:00Z"},
	{"0 18 1-7,15-21 * TUE", "UTC", "2026-01-06T00:00:00Z",
		"2026-01-06T18:00:00Z 2026-01-07T18:00:00Z 2026-01-13T18:00:00Z 2026-01-15T18:00:00Z"},
	{"*/1 * * * ?", "UTC", "2026-01-01T00:00:59Z",
		"2026-01-01T00:01:00Z 2026-01-01T00:02:00Z 2026-01-01T00:03:00Z 2026-01-01T00:04:00Z"},
	{"50/5 1,,2, * * *", "Asia/Kathmandu", "2026-01-01T00:00:00Z",
		"2026-01-01T20:05:00Z 2026-01-01T20:10:00Z 2026-01-01T21:05:00Z 2026-01-01T21:10:00Z"},
	// Both times pass in one day, and the search must not lose the second.
	{"0,1 3 * * *", "UTC", "2026-05-04T03:01:00Z",
		"2026-05-05T03:00:00Z 2026-05-05T03:01:00Z 2026-05-06T03:00:00Z 2026-05-06T03:01:00Z"},
	// 2100 is not a leap year.
	{"0 0 29 2 *", "UTC", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z 2108-02-29T00:00:00Z"},
	{"* 0 29 2 *", "Europe/Berlin", "2096-03-01T00:00:00Z", "2104-02-28T23:00:00Z 2104-02-28T23:01:00Z"},
	// Samoa skipped 30 December 2011.
	{"0 9,18 * * *", "Pacific/Apia", "2011-12-30T00:00:00Z", "2011-12-30T04:00:00Z 2011-12-30T10:00:00Z 2011-12-30T19:00:00Z"},
	{"0 */12 30 12 *", "Pacific/Apia", "2011-01-01T00:00:00Z", "2012-12-29T10:00:00Z 2012-12-29T22:00:00Z"},
	// ? follows the clock as * does, and the same minutes as a list do not.
	{"?/30 1 * * *", "America/New_York", "2026-11-01T05:15:00Z", "2026-11-01T05:30:00Z 2026-11-01T06:00:00Z"},
	{"0/30 1 * * *", "America/New_York", "2026-11-01T05:15:00Z", "2026-11-01T05:30:00Z 2026-11-02T06:00:00Z"},
	{"@hourly", "America/New_York", "2026-11-01T04:15:00Z", "2026-11-01T05:00:00Z 2026-11-01T06:00:00Z"},
}

func TestFireTimes(t *testing.T) {
	for _, tc := range fireTimes {
		t.Run(tc.expression+" in "+tc.zone, func(t *testing.T) {
			s := mustParse(t, tc.expression, tc.zone)
			start := at(t, tc.after)
			last := start
			for i, text := range strings.Fields(tc.next) {
				slot := at(t, text)
				wantNext(t, s, last, slot)
				wantNext(t, s, slot.Add(-time.Nanosecond), slot)
				wantPrevious(t, s, slot, slot)
				if i > 0 {
					wantPrevious(t, s, slot.Add(-time.Nanosecond), last)
				}
				wantCount(t, s, start, slot, int64(i+1))
				wantCount(t, s, start, slot.Add(-time.Nanosecond), int64(i))
				last = slot
			}
		})
	}
}

func mustLoadZone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := schedule.LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func mustParse(t testing.TB, expression, zone string) schedule.Schedule {
	t.Helper()
	return mustParseIn(t, expression, mustLoadZone(t, zone))
}

func mustParseIn(t testing.TB, expression string, zone *time.Location) schedule.Schedule {
	t.Helper()
	s, err := schedule.Parse(expression, zone)
	if err != nil {
		t.Fatalf("Parse(%q): %v", expression, err)
	}
	return s
}

func at(t testing.TB, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func wantNext(t *testing.T, s schedule.Schedule, after, want time.Time) {
	t.Helper()
	if got, ok := s.Next(after); !ok || !got.Equal(want) || got.Location() != time.UTC {
		t.Errorf("Next(%v) = %v, %t; want %v", after, got, ok, want)
	}
}

func wantPrevious(t *testing.T, s schedule.Schedule, through, want time.Time) {
	t.Helper()
	if got, ok := s.Previous(through); !ok || !got.Equal(want) || got.Location() != time.UTC {
		t.Errorf("Previous(%v) = %v, %t; want %v", through, got, ok, want)
	}
}

func wantNoNext(t *testing.T, s schedule.Schedule, after time.Time) {
	t.Helper()
	if got, ok := s.Next(after); ok {
		t.Errorf("Next(%v) = %v; want none", after, got)
	}
}

func wantNoPrevious(t *testing.T, s schedule.Schedule, through time.Time) {
	t.Helper()
	if got, ok := s.Previous(through); ok {
		t.Errorf("Previous(%v) = %v; want none", through, got)
	}
}

func wantCount(t *testing.T, s schedule.Schedule, after, through time.Time, want int64) {
	t.Helper()
	if got := s.Count(after, through); got != want {
		t.Errorf("Count(%v, %v) = %d; want %d", after, through, got, want)
	}
}
