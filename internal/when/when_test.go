package when_test

import (
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/internal/when"
	"github.com/punctual-cron/punctual/schedule"
)

// It is already 16 June in Berlin.
var now = time.Date(2026, 6, 15, 23, 0, 0, 0, time.UTC)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := schedule.LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"2026-01-02T03:04:05Z":        "2026-01-02 03:04:05",
		"2026-01-02t03:04:05.5-05:00": "2026-01-02 08:04:05",
		"2026-01-02 03:04 +0530":      "2026-01-01 21:34:00",
		" 2026-1-2   3:04 ":           "2026-01-02 02:04:00",
		"2026-07-02T03:04":            "2026-07-02 01:04:00",
		"2026-07-02 03:04 UTC":        "2026-07-02 03:04:00",
		"2026-10-25 02:30 CEST":       "2026-10-25 00:30:00",
		"2026-10-25 02:30 CET":        "2026-10-25 01:30:00",
		"yesterday 02:30":             "2026-06-15 00:30:00",
		"now":                         "2026-06-15 23:00:00",
	} {
		got, err := when.Parse(text, zone(t, "Europe/Berlin"), now)
		if err != nil || got.First.UTC().Format(time.DateTime) != want || !got.Last.Equal(got.First) {
			t.Errorf("%q gave %v, %v; want %s UTC", text, got, err, want)
		}
	}
}

func TestADateCoversItsDayEvenWithNoMidnight(t *testing.T) {
	got, err := when.Parse("2026-09-06", zone(t, "America/Santiago"), now)
	if err != nil || got.First.Format(time.DateTime) != "2026-09-06 01:00:00" || got.Last.Format(time.DateTime) != "2026-09-06 23:59:59" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestDoubtfulTimesGetAMessage(t *testing.T) {
	for text, want := range map[string]string{
		"2026-10-25 02:30":     "2026-10-25T02:30:00+02:00 or 2026-10-25T02:30:00+01:00",
		"2026-03-29 02:30":     "does not exist",
		"03/04/2026":           "ambiguous",
		"02:30":                "ambiguous without a day",
		"2026-02-30":           "not a date",
		"2026-02-03 25:00":     "not a date and time",
		"2026-02-03 02:00 PST": "give an offset",
		"soon":                 "not a time",
		"":                     "not a time",
	} {
		if _, err := when.Parse(text, zone(t, "Europe/Berlin"), now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}
