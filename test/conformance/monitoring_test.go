package conformance

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestProbesAndMetricsShowARunAndAMiss(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		n := alone(t, d)
		slot := minutesAgo(10)
		started := n.createOwing(slot, cronJob().named("started"))
		late := n.createOwing(slot, cronJob().named("late").deadline(60))
		punctual := n.runController(noElection)
		started.await(lastSchedule(slot))
		late.awaitWarning("MissSchedule", "")

		for _, probe := range []string{"/healthz", "/readyz"} {
			if body := fetch(t, punctual.HealthURL+probe); body != "ok\n" {
				t.Errorf("%s says %q", probe, body)
			}
		}

		metrics := parseMetrics(t, fetch(t, punctual.MetricsURL+"/metrics"))
		const skew, lateness = "cronjob_controller_job_creation_skew_duration_seconds", "punctual_start_lateness_seconds"
		for series, want := range map[string]float64{
			"punctual_runs_total":                              1,
			`punctual_misses_total{reason="DeadlineExceeded"}`: 1,
			`punctual_misses_total{reason="Superseded"}`:       0,
			skew + "_count":                                    1,
			skew + `_bucket{le="512"}`:                         0,
			lateness + "_count":                                1,
			lateness + `_bucket{le="0.1"}`:                     0,
			lateness + `_bucket{le="3600"}`:                    1,
		} {
			if got, ok := metrics[series]; !ok || got != want {
				t.Errorf("%s is %v (present: %t), want %v", series, got, ok, want)
			}
		}
		host := strconv.Quote(strings.TrimPrefix(n.plane.Config.Host, "https://"))
		for series, least := range map[string]float64{
			skew + "_sum":                                                                (10 * time.Minute).Seconds(),
			`workqueue_adds_total{name="cronjob"}`:                                       2,
			`workqueue_depth{name="cronjob"}`:                                            0,
			`workqueue_queue_duration_seconds_count{name="cronjob"}`:                     2,
			`workqueue_work_duration_seconds_count{name="cronjob"}`:                      2,
			`rest_client_requests_total{code="200",host=` + host + `,method="PATCH"}`:    1,
			`rest_client_request_duration_seconds_count{host=` + host + `,verb="PATCH"}`: 1,
		} {
			if got, ok := metrics[series]; !ok || got < least {
				t.Errorf("%s is %v (present: %t), want at least %v", series, got, ok, least)
			}
		}
	})
}

func TestEveryLineOfAJSONLogIsJSON(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		n := alone(t, d)
		slot := minutesAgo(10)
		c := n.createOwing(slot, cronJob())
		punctual := n.runController(append([]string{"--logging-format=json"}, patientLease...)...)
		c.await(lastSchedule(slot))
		must(t, punctual.Stop())

		namesTheJob := false
		for line := range strings.Lines(punctual.Log()) {
			var entry struct{ Msg, Job string }
			if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Msg == "" {
				t.Errorf("not a JSON log entry (%v): %s", err, line)
			}
			namesTheJob = namesTheJob || entry.Job == jobName(c.Name, slot)
		}
		if !namesTheJob {
			t.Errorf("no entry names the Job:\n%s", punctual.Log())
		}
	})
}

func fetch(t *testing.T, url string) string {
	t.Helper()
	response, err := (&http.Client{Timeout: patience}).Get(url)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body)
}

// parseMetrics returns the value of each series, by its name and labels as written.
func parseMetrics(t *testing.T, text string) map[string]float64 {
	t.Helper()
	values := map[string]float64{}
	for line := range strings.Lines(text) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			must(t, err)
			values[line[:space]] = value
		}
	}
	return values
}
