package conformance

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestProbesAndMetricsShowARunAndAMiss(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		n := alone(t, d)
		slot := harness.MinutesAgo(10)
		started := n.createOwing(slot, cronJob().named("started"))
		late := n.createOwing(slot, cronJob().named("late").deadline(60))
		punctual := n.runController(harness.NoElection)
		started.await(lastSchedule(slot))
		late.awaitWarning("MissSchedule", "")

		for _, probe := range []string{"/healthz", "/readyz"} {
			if body := check.GetOK(t, punctual.HealthURL+probe); body != "ok\n" {
				t.Errorf("%s says %q", probe, body)
			}
		}

		metrics := punctual.Metrics()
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
		host := strconv.Quote(strings.TrimPrefix(n.Plane.Config.Host, "https://"))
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
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob())
		punctual := n.runController("--logging-format=json")
		c.await(lastSchedule(slot))
		check.NoError(t, punctual.Stop())

		namesTheJob := false
		for line := range strings.Lines(punctual.Log()) {
			var entry struct{ Msg, Job string }
			if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Msg == "" {
				t.Errorf("not a JSON log entry (%v): %s", err, line)
			}
			namesTheJob = namesTheJob || entry.Job == harness.JobName(c.Name, slot)
		}
		if !namesTheJob {
			t.Errorf("no entry names the Job:\n%s", punctual.Log())
		}
	})
}
