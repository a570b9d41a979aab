package plan_test

import (
	"testing"
	"time"

	"github.com/punctual-cron/punctual/internal/plan"
)

func BenchmarkMake(b *testing.B) {
	for _, c := range []struct {
		name, now string
		jobs      int
	}{
		{"steady", "09:00:30", 3},
		{"ten-minute outage", "09:10", 3},
		{"ten-year outage", "2037-01-12 09:00", 3},
		{"10000 Jobs", "09:00:30", 10_000},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := newScene(b, "* * * * *", "2027-01-01 00:00", inZone("Europe/Berlin"), keeps(3, 1))
			for i := range c.jobs {
				slot := short(at("09:00").Add(-time.Duration(i) * time.Minute))
				s.add(succeed(scheduledJob(slot), slot))
			}
			s.sync("09:00:30")
			in, now := s.input(), at(c.now)
			b.ReportAllocs()
			for b.Loop() {
				plan.Make(in, now)
			}
		})
	}
}
