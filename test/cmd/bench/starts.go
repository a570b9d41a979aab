package main

import (
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/punctual-cron/punctual/test/internal/report"
)

// A start is a Job, as far as the benchmark cares.
type start struct {
	namespace, cronJob string
	slot, created      time.Time
	lateness           float64 // seconds
	early              bool
}

func decodeStarts(jobs []write) ([]start, error) {
	starts := make([]start, len(jobs))
	for i, w := range jobs {
		var job batchv1.Job
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(w.value, nil, &job); err != nil {
			return nil, fmt.Errorf("decode Job %s: %w", w.key, err)
		}
		owner := metav1.GetControllerOf(&job)
		slot, err := time.Parse(time.RFC3339, job.Annotations[batchv1.CronJobScheduledTimestampAnnotation])
		if owner == nil || err != nil {
			return nil, errors.Join(fmt.Errorf("the Job %s lacks an owner or a scheduled time", w.key), err)
		}
		// The server's stamp is taken on arrival, so the time in flight hides no early start.
		starts[i] = start{job.Namespace, owner.Name, slot, job.CreationTimestamp.Time, w.at.Sub(slot).Seconds(), job.CreationTimestamp.Time.Before(slot)}
	}
	return starts, nil
}

// account checks starts against what was due: the slot of each CronJob, by name. It
// returns the figures and the lateness of each slot's first Job. Any further Job is a double.
func account(starts []start, total int, due func(cronJob string) time.Time) (figures, []float64) {
	f := figures{earlyStarts: 0, doubleStarts: 0}
	started := make(map[string]bool, total)
	var lateness []float64
	for _, s := range starts {
		if s.early {
			f[earlyStarts]++
		}
		if started[s.cronJob] || !s.slot.Equal(due(s.cronJob)) {
			f[doubleStarts]++
			continue
		}
		started[s.cronJob] = true
		lateness = append(lateness, s.lateness)
	}
	f[missedSlots] = float64(total - len(lateness))
	f[latenessP50], f[latenessP99], f[latenessMax] = percentiles(lateness)
	return f, lateness
}

func allAt(slot time.Time) func(string) time.Time {
	return func(string) time.Time { return slot }
}

func percentiles(values []float64) (p50, p99, largest float64) {
	return report.Percentile(values, 50), report.Percentile(values, 99), report.Percentile(values, 100)
}

func checkNoneMissed(f figures) error {
	if f[missedSlots] > 0 {
		return fmt.Errorf("MISSING JOBS: %.0f slots got none", f[missedSlots])
	}
	return nil
}

func checkStatuses(statuses []write, slot time.Time) error {
	for _, w := range statuses {
		var cronJob batchv1.CronJob
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(w.value, nil, &cronJob); err != nil {
			return fmt.Errorf("decode CronJob %s: %w", w.key, err)
		}
		if status := cronJob.Status; len(status.Active) == 0 || !status.LastScheduleTime.Equal(&metav1.Time{Time: slot}) {
			return fmt.Errorf("the write that was timed for %s does not record the start: %s", w.key, &status)
		}
	}
	return nil
}
