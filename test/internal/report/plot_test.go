package report_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/report"
)

func TestABurstStaysLegibleBesideACurveOfMinutes(t *testing.T) {
	r := report.Report{Runs: []report.Run{
		{Contender: "burst", Curve: []report.Point{{Count: 1}, {Seconds: 5, Count: 5000}}},
		{Contender: "spread", Curve: []report.Point{{Count: 1}, {Seconds: 300, Count: 5000}}},
	}}
	svg := r.Plot(report.Case{})
	burst := regexp.MustCompile(`<polyline points="64.0,\S+ ([\d.]+),`).FindStringSubmatch(svg)
	if burst == nil {
		t.Fatalf("no curve begins at the left edge:\n%s", svg)
	}
	if end, err := strconv.ParseFloat(burst[1], 64); err != nil || end < 240 {
		t.Errorf("the burst ends at x=%s:\n%s", burst[1], svg)
	}
}
