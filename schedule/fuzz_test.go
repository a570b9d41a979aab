package schedule_test

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/robfig/cron/v3"

	"github.com/punctual-cron/punctual/schedule"
)

// validForAPIServer uses the API server's parser, which can panic.
func validForAPIServer(expression string) (valid bool) {
	defer func() { _ = recover() }()
	_, err := cron.ParseStandard(expression)
	return err == nil
}

func FuzzParse(f *testing.F) {
	for _, expression := range commonSchedules {
		f.Add(expression, int64(1793511000))
	}
	for expression := range refused {
		f.Add(expression, int64(0))
	}
	for _, tc := range fireTimes {
		f.Add("TZ="+tc.zone+" "+tc.expression, at(f, tc.after).Unix())
	}
	zone := mustLoadZone(f, "America/New_York")
	f.Fuzz(func(t *testing.T, expression string, unix int64) {
		s, err := schedule.Parse(expression, zone)
		if valid := len(expression) <= schedule.MaxLength && validForAPIServer(expression); valid != (err == nil) {
			t.Fatalf("valid for the API server: %t, but Parse returned %v", valid, err)
		}
		if err != nil {
			if len(err.Error()) > 320 || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("the error is not one short line: %q", err)
			}
			return
		}
		if again := mustParseIn(t, expression, zone); !s.Equal(again) {
			t.Error("the schedule differs from itself")
		}
		now := time.Unix(unix%(1<<40), 0)
		if next, ok := s.Next(now); ok {
			wantCount(t, s, now, next, 1)
			wantCount(t, s, now, next.Add(-time.Second), 0)
			wantPrevious(t, s, next, next)
		}
		if previous, ok := s.Previous(now); ok {
			wantCount(t, s, previous.Add(-time.Second), now, 1)
			wantCount(t, s, previous, now, 0)
			wantNext(t, s, previous.Add(-time.Second), previous)
		}
	})
}
