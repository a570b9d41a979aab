package report_test

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/report"
)

const lateness report.Figure = "lateness (s)"

var load = report.Case{CronJobs: 100, Namespaces: 10}

func TestStatistics(t *testing.T) {
	var values []float64
	for i := 1000; i > 0; i-- {
		values = append(values, float64(i))
	}
	for percent, want := range map[float64]float64{0: 1, 50: 500, 99: 990, 100: 1000} {
		if got := report.Percentile(values, percent); got != want {
			t.Errorf("percentile %v is %v, want %v", percent, got, want)
		}
	}
	if even, odd := report.Median(values), report.Median(values[1:]); even != 500.5 || odd != 500 {
		t.Errorf("medians are %v and %v, want 500.5 and 500", even, odd)
	}
	curve := report.Curve(values)
	if ends := []report.Point{curve[0], curve[len(curve)-1]}; !slices.Equal(ends, []report.Point{{1, 1}, {1000, 1000}}) {
		t.Errorf("the curve ends at %v, want the first and the last value", ends)
	}
}

func TestNumbersKeepThreeDigits(t *testing.T) {
	for value, want := range map[float64]string{0: "0", 5001: "5001", 390.4: "390", 24.44: "24.4", 1.254: "1.25", 0.004321: "0.00432"} {
		if got := report.Number(value); got != want {
			t.Errorf("%v is shown as %s, want %s", value, got, want)
		}
	}
}

func threeRepeats() *report.Report {
	r := &report.Report{Scenario: "burst", Columns: []report.Figure{lateness, "unmeasured"}, Plotted: "Jobs started"}
	add := func(contender string, seconds ...float64) {
		for i, value := range seconds {
			r.Runs = append(r.Runs, report.Run{
				Case: load, Contender: contender, Repeat: i + 1,
				Figures:  map[report.Figure]float64{lateness: value},
				Requests: map[string]int{"POST jobs 201": 100},
				Curve:    report.Curve([]float64{0.1, value}),
			})
		}
	}
	add("floor", 10, 20, 5)
	add("a & b", 11, 24, 15)
	subject := report.Subject{Case: load, Contender: "a & b"}
	r.Judge([]report.Target{
		{Of: subject, Figure: lateness, Against: report.Subject{Case: load, Contender: "floor"}, AtMost: 1.25},
		{Of: subject, Figure: lateness, Against: report.Subject{Case: load, Contender: "absent"}, AtMost: 1},
		{Of: subject, Figure: lateness, AtMost: 20},
	})
	return r
}

func TestRatiosAreTakenWithinARepeatAndLimitsHoldForTheWorst(t *testing.T) {
	verdicts := threeRepeats().Verdicts
	if len(verdicts) != 2 {
		t.Fatalf("got %+v, want no verdict against the absent contender", verdicts)
	}
	// The ratio of the medians would be 1.5.
	if ratio := verdicts[0]; ratio.Measured != 1.2 || !ratio.Met {
		t.Errorf("got %+v, want 1.2, met", ratio)
	}
	if limit := verdicts[1]; limit.Measured != 24 || limit.Met {
		t.Errorf("got %+v, want 24, not met", limit)
	}
}

func TestWriteSavesATableJSONAndAPlot(t *testing.T) {
	dir := t.TempDir()
	if err := threeRepeats().Write(dir); err != nil {
		t.Fatal(err)
	}
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	page := strings.Join(strings.Fields(string(read("burst.md"))), " ")
	for _, want := range []string{"| lateness (s) | 10 | 15 |", "| POST jobs 201 | 100 | 100 |", "| 1.25 | 1.20 | 1.10, 1.20, 3 | met |", "**not met**"} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is not in %s", want, page)
		}
	}
	if strings.Contains(page, "unmeasured") {
		t.Errorf("an empty row is in %s", page)
	}
	var saved report.Report
	if err := json.Unmarshal(read("burst.json"), &saved); err != nil || len(saved.Runs) != 6 {
		t.Errorf("the JSON has %d runs (%v), want 6", len(saved.Runs), err)
	}
	var plot struct {
		Labels []string `xml:"text"`
	}
	if err := xml.Unmarshal(read("burst-100-10.svg"), &plot); err != nil || !slices.Contains(plot.Labels, "a & b, 15 s") {
		t.Errorf("the plot has the labels %q (%v), want the median repeat's", plot.Labels, err)
	}
}
