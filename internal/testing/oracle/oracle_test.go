package oracle_test

import (
	"slices"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/oracle"
)

// These answers were worked out by hand. The tests of package schedule compare the rest.
func TestTheOracleGivesKnownSlots(t *testing.T) {
	for _, tc := range []struct {
		expression, zone string
		calendar         v1alpha1.Calendar
		after            string
		want             []string
	}{
		{expression: "30 2 * * *", zone: "Europe/Berlin", after: "2026-03-28T12:00:00", want: []string{"2026-03-29T01:00:00", "2026-03-30T00:30:00"}},
		{expression: "30 2 * * *", zone: "Europe/Berlin", after: "2026-10-24T12:00:00", want: []string{"2026-10-25T00:30:00", "2026-10-26T01:30:00"}},
		{expression: "*/40 2 * * ?", zone: "Europe/Berlin", after: "2026-10-25T00:10:00", want: []string{"2026-10-25T00:40:00", "2026-10-25T01:00:00"}},
		{expression: "TZ=Asia/Kathmandu 0 6 13 jan FRI", zone: "UTC", after: "2027-01-09T00:00:00", want: []string{"2027-01-13T00:15:00", "2027-01-15T00:15:00"}},
		{
			expression: "@daily", zone: "UTC", calendar: v1alpha1.Calendar{AlsoAt: []string{"50/9 5 * * *"}, OnlyOn: []string{"LW"}},
			after: "2027-01-01T00:00:00", want: []string{"2027-01-29T00:00:00", "2027-01-29T05:50:00", "2027-01-29T05:59:00", "2027-02-26T00:00:00"},
		},
		{
			expression: "@daily", zone: "UTC",
			calendar: v1alpha1.Calendar{OnlyOn: []string{"lb", "2B"}, Except: []v1alpha1.Exception{{Date: "2026-12-31"}, {Cron: "* * 1 1 *"}, {Cron: "* 0-11 4 1 *"}}},
			after:    "2026-12-03T00:00:00", want: []string{"2026-12-30T00:00:00", "2027-01-05T00:00:00", "2027-01-29T00:00:00"},
		},
		{
			expression: "@every 45s", zone: "UTC", calendar: v1alpha1.Calendar{Except: []v1alpha1.Exception{{Cron: "1 * * * *"}}},
			after: "2027-01-01T00:00:00", want: []string{"2027-01-01T00:00:45", "2027-01-01T00:02:15"},
		},
	} {
		const layout = "2006-01-02T15:04:05"
		calendar, err := oracle.ParseCalendar(&tc.calendar)
		if err != nil {
			t.Fatal(err)
		}
		schedule, err := oracle.NewSchedule(tc.expression, tc.zone, calendar)
		if err != nil {
			t.Fatal(err)
		}
		slot, err := time.Parse(layout, tc.after)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for range tc.want {
			slot, _ = schedule.Next(slot, slot.AddDate(0, 2, 0))
			got = append(got, slot.Format(layout))
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%q in %s after %s: got %v, want %v", tc.expression, tc.zone, tc.after, got, tc.want)
		}
	}
}
