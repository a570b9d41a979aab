package schedule_test

import (
	"testing"
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

// BenchmarkGap asks what a controller asks after an outage: which slot came
// next, which is the latest, and how many there were.
func BenchmarkGap(b *testing.B) {
	last := at(b, "2026-06-10T12:00:00Z")
	for _, tc := range []struct{ name, expression, zone string }{
		{"minutely-UTC", "* * * * *", "UTC"},
		{"minutely-New_York", "* * * * *", "America/New_York"},
		{"nightly-New_York", "30 2 * * 1-5", "America/New_York"},
		{"leap-day-New_York", "0 0 29 2 *", "America/New_York"},
		{"every-10s", "@every 10s", "UTC"},
	} {
		s := mustParse(b, tc.expression, tc.zone)
		for _, gap := range []struct {
			name string
			now  time.Time
		}{{"10m", last.Add(10 * time.Minute)}, {"10y", last.AddDate(10, 0, 0)}} {
			b.Run(tc.name+"/Next/"+gap.name, func(b *testing.B) {
				for b.Loop() {
					s.Next(gap.now)
				}
			})
			b.Run(tc.name+"/Previous/"+gap.name, func(b *testing.B) {
				for b.Loop() {
					s.Previous(gap.now)
				}
			})
			b.Run(tc.name+"/Count/"+gap.name, func(b *testing.B) {
				for b.Loop() {
					s.Count(last, gap.now)
				}
			})
		}
	}
}

// No schedule waits longer for its next slot than the eight years around 2100.
func BenchmarkLongestWait(b *testing.B) {
	s := mustParse(b, "0 0 29 2 *", "America/New_York")
	after := at(b, "2096-03-01T12:00:00Z")
	for b.Loop() {
		s.Next(after)
	}
}

func BenchmarkParse(b *testing.B) {
	zone := mustLoadZone(b, "Europe/Berlin")
	for name, expression := range map[string]string{
		"fields": "*/5 9-17 * * MON-FRI",
		"prefix": "CRON_TZ=America/New_York 0 9 * * *",
		"every":  "@every 5m",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := schedule.Parse(expression, zone); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkParseInNewZone(b *testing.B) {
	zone := mustLoadZone(b, "Europe/Berlin")
	for b.Loop() {
		unseen := *zone
		mustParseIn(b, "@daily", &unseen)
	}
}
