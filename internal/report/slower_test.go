package report

import "testing"

func TestOnlyALastingAndLargeChangeIsASlowdown(t *testing.T) {
	for name, c := range map[string]struct {
		means []int64
		want  Slowdown
	}{
		"twice as long":        {[]int64{60, 60, 60, 120, 120, 120}, Slowdown{60, 120}},
		"only the last 7 days": {[]int64{60, 60, 60, 60, 60, 60, 60, 60, 60, 60, 60, 60, 60, 60, 60, 60, 90, 90, 90, 90}, Slowdown{60, 90}},
		"too few days":         {means: []int64{60, 60, 120, 120, 120}},
		"one bad day":          {means: []int64{60, 60, 60, 60, 60, 6000}},
		"a short Job":          {means: []int64{1, 1, 1, 9, 9, 9}},
		"a small share":        {means: []int64{600, 600, 600, 700, 700, 700}},
		"faster":               {means: []int64{120, 120, 120, 60, 60, 60}},
	} {
		var days []Day
		for _, mean := range c.means {
			// The days of failures count for nothing.
			days = append(days, Day{Succeeded: 1, MeanSeconds: mean}, Day{Failed: 1, MeanSeconds: 3600})
		}
		var got Slowdown
		if found := slowdownOf(days); found != nil {
			got = *found
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
