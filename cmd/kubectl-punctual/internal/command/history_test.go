package command

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

var diskFull = v1alpha1.Cause{Reason: v1alpha1.CauseExitCode, Container: "main", ExitCode: 3, Message: "disk full"}

// ranAt is today's run at an hour. It took 90 seconds, and failed if it has a cause.
func ranAt(hour int, cause v1alpha1.Cause) v1alpha1.Run {
	slot := metav1.NewTime(noon.Add(time.Duration(hour-12) * time.Hour))
	run := v1alpha1.Run{
		ID: fmt.Sprint("id", hour), Job: fmt.Sprint("run-", hour), Slot: slot, Start: slot, End: metav1.NewTime(slot.Add(90 * time.Second)),
		Outcome: v1alpha1.OutcomeSucceeded, Cause: cause,
	}
	if cause.Reason != "" {
		run.Outcome = v1alpha1.OutcomeFailed
	}
	return run
}

func succeededAt(hour int) v1alpha1.Run { return ranAt(hour, v1alpha1.Cause{}) }

func missedHours(first, last int) v1alpha1.Run {
	return v1alpha1.Run{
		Outcome: v1alpha1.OutcomeMissed, Slot: succeededAt(first).Slot, End: succeededAt(last).Slot, Missed: int64(last - first + 1),
		Cause: v1alpha1.Cause{Reason: string(v1alpha1.ReasonSuperseded)},
	}
}

// historyOf was made a week ago.
func historyOf(name string, runs ...v1alpha1.Run) *v1alpha1.CronJobHistory {
	return &v1alpha1.CronJobHistory{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "CronJobHistory"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, CreationTimestamp: metav1.NewTime(noon.AddDate(0, 0, -7))},
		Runs:       runs,
	}
}

func (s *scene) encoded(history *v1alpha1.CronJobHistory) *unstructured.Unstructured {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(history)
	s.must(err)
	return &unstructured.Unstructured{Object: object}
}

func (s *scene) withHistories(histories ...*v1alpha1.CronJobHistory) *scene {
	for _, history := range histories {
		s.must(s.policies.Tracker().Create(v1alpha1.HistoryResource, s.encoded(history), history.Namespace))
	}
	return s.installed()
}

// onHistoryLists answers each list of histories with the next of some pages or errors.
func (s *scene) onHistoryLists(answers ...func() (runtime.Object, error)) {
	s.policies.PrependReactor("list", v1alpha1.HistoryResource.Resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		page, err := answers[0]()
		answers = answers[1:]
		return true, page, err
	})
}

func pageOf(next string, items ...*unstructured.Unstructured) func() (runtime.Object, error) {
	page := &unstructured.UnstructuredList{}
	page.SetContinue(next)
	for _, item := range items {
		page.Items = append(page.Items, *item)
	}
	return func() (runtime.Object, error) { return page, nil }
}

func refusal(err error) func() (runtime.Object, error) {
	return func() (runtime.Object, error) { return nil, err }
}

// result leaves out the sentences that go to standard error, after an empty line.
func (o output) result() string {
	result, _, _ := strings.Cut(o.text, "\n\n")
	return result
}

func TestHistoryMergesTheStoreTheLedgerAndTheJobs(t *testing.T) {
	waiting, err := json.Marshal([]v1alpha1.Run{ranAt(10, diskFull), succeededAt(11)})
	cronJob := hourly("report", ledger(`"runs":`+string(waiting)))
	s := newScene(t, cronJob, finished(unfinished(cronJob), batchv1.JobComplete, noon.Add(time.Minute))).
		withHistories(historyOf("report", succeededAt(7), missedHours(8, 9), ranAt(10, diskFull)))
	s.must(err)
	out := s.run(0, "history report -o wide").says("07:00 UTC 90s Succeeded run-7", "08:00 UTC - Missed - 2 slots, to 2026-06-15 09:00 UTC",
		"10:00 UTC 90s Failed run-10 container main exited with code 3: disk full", "Succeeded run-11", "Succeeded report-1", "complete from 2026-06-08 12:00 UTC")
	if strings.Count(out.text, "run-10") != 1 {
		t.Error("a run on its way to the history shows twice")
	}
	s.columns = 80
	s.run(0, "history report").says("Failed container main exited with code 3: disk full").lacks("run-10")
}

func TestHistoryChoosesByTimeAndOutcome(t *testing.T) {
	tokyo := hourly("report", func(c *batchv1.CronJob) { c.Spec.TimeZone = new("Asia/Tokyo") })
	s := newScene(t, tokyo).withHistories(historyOf("report", succeededAt(6), missedHours(7, 9), ranAt(10, diskFull), succeededAt(11)))
	for flags, want := range map[string][]string{
		"--failed":                             {"run-10"},
		"--from today_19:00":                   {"run-10", "run-11"},
		"--to today_15:00":                     {"run-6"},
		"--from today_17:00 --to today_17:00":  {""},
		"--from today_11:00 --time-zone UTC":   {"run-11"},
		"--from today_15:00 --to today_19:00 ": {"run-6", "", "run-10"},
	} {
		var entries []struct{ Runs []v1alpha1.Run }
		s.must(json.Unmarshal([]byte(s.run(0, "history report -o json "+flags).result()), &entries))
		var got []string
		for _, run := range entries[0].Runs {
			got = append(got, run.Job)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gave %q", flags, got)
		}
	}
}

func TestHistoryRefusesBadInput(t *testing.T) {
	s := newScene(t, hourly("report")).installed()
	for line, want := range map[string]string{
		"a b": "one CronJob", "report -A": "not both", "absent": "not found", "-o xml": "json, yaml, csv or wide",
		"--from 03/04/2026": "--from: \"03/04/2026\" is ambiguous", "--from today --to yesterday": "--to is before --from",
		"--by-day --time-zone Asia/Tokyo": "days in UTC",
	} {
		s.run(1, "history "+line).says(want)
	}
	s.run(1, "why report -o csv").says("json or yaml")
}

func TestHistorySaysWhereItsRecordsEnd(t *testing.T) {
	trimmed := historyOf("report", ranAt(2, diskFull), succeededAt(11))
	trimmed.DroppedThrough = succeededAt(10).End
	failing := historyOf("failing")
	for hour := -9; hour <= 10; hour++ {
		failing.Runs = append(failing.Runs, ranAt(hour, diskFull))
	}
	failing.DroppedThrough = succeededAt(-5).End
	s := newScene(t, hourly("report"), hourly("failing"), hourly("new")).withHistories(failing, trimmed)
	s.columns = 80
	s.run(0, "history report").says("records are complete from 2026-06-15 10:01:30 UTC. Earlier runs may be missing")
	s.run(0, "history report --from today_11:00").says("cover the time asked for")
	s.run(0, "history report --failed").says("records of failures are complete from 2026-06-08 12:00 UTC")
	s.run(0, "history failing --failed").says("records of failures are complete from 2026-06-14 15:01:30 UTC")
	s.run(0, "history new").says("No runs found", "no history for this CronJob")
	s.run(0, "history --from today").says("1 CronJob with no stored history", "the records of 1 CronJob begin after --from. Those of shop/report")

	newScene(t, hourly("report")).run(0, "history report").says("the CronJobHistory CRD is not installed")
	s.onHistoryLists(refusal(apierrors.NewForbidden(v1alpha1.HistoryResource.GroupResource(), "", errors.New("no"))), refusal(errors.New("timed out")))
	s.run(0, "history").says("you may not read CronJobHistories")
	s.run(1, "history").says("timed out")
}

func TestHistoryAndWhyTellOfGaps(t *testing.T) {
	cronJob := hourly("report")
	history := historyOf("report", succeededAt(7), succeededAt(10))
	history.Observed = v1alpha1.Observed{UID: cronJob.UID, Through: succeededAt(10).Slot}
	history.Gaps = []v1alpha1.Gap{{From: succeededAt(8).Slot, Until: succeededAt(9).Slot, Reason: v1alpha1.GapNotRecorded}}
	s := newScene(t, cronJob).withHistories(history)
	s.columns = 80

	const stored = "Runs from 2026-06-15 08:00 UTC to 2026-06-15 09:00 UTC may be missing."
	// Status shows that 12:00 started, and it has no Job.
	s.run(0, "history report").says(stored, "Runs from 2026-06-15 11:00 UTC to 2026-06-15 12:00 UTC may be missing.", "complete from 2026-06-15 12:00 UTC")
	s.run(0, "history report --from today_09:30 --to today_10:00").says("cover the time asked for").lacks("may be missing")
	s.run(0, "history report -o json").says(`"gaps"`, `"reason": "NotRecorded"`)
	s.run(0, "history").says("The records of 1 CronJob have gaps")
	s.run(0, "why report --at today_09:00").says(stored)
}

func TestHistoryByDayShowsGapsAndSlowdowns(t *testing.T) {
	history := historyOf("report")
	for date, seconds := range map[string]int64{"09": 60, "10": 60, "11": 60, "13": 300, "14": 300, "15": 300} {
		history.Days = append(history.Days, v1alpha1.Day{Date: "2026-06-" + date, Succeeded: 2, Deleted: 4, Seconds: 2 * seconds, Longest: seconds})
	}
	slices.SortFunc(history.Days, func(a, b v1alpha1.Day) int { return strings.Compare(a.Date, b.Date) })
	history.Days[0].Failed = 1
	s := newScene(t, hourly("report")).withHistories(history)
	s.run(0, "history report --by-day").says("2026-06-09 2 1 0 40s 60s", "2026-06-12 0 0 0 - -", "2026-06-13 2 0 0 5m 5m 4",
		"shop/report is getting slower: from 60s to 5m").lacks("2026-06-08 0")
	s.run(0, "history --by-day --failed").says("report 2026-06-09").lacks("2026-06-10")
	s.run(0, "history --by-day -o csv").says("shop,report,2026-06-15,2,0,0,300,300,true,4")
}

func TestHistoryOfManyHasDeletedCronJobsUnlessItSelects(t *testing.T) {
	billing := hourly("report", func(c *batchv1.CronJob) { c.Labels = map[string]string{"team": "billing"} })
	s := newScene(t, hourly("audit"), billing, hourly("sync")).
		withHistories(historyOf("gone", succeededAt(8)), historyOf("report", succeededAt(9)), historyOf("sync", succeededAt(10)))
	s.run(0, "history -A").says("shop gone", "shop report", "shop sync", "includes 1 deleted CronJob")
	s.run(0, "history gone").says("run-8", "has been deleted")
	selected := s.run(0, "history -l team=billing").says("run-9")
	selected.lacks("run-8")
	selected.lacks("run-10")

	var entries []struct{ Name string }
	s.must(yaml.Unmarshal([]byte(s.run(0, "history -o yaml").result()), &entries))
	if fmt.Sprint(entries) != "[{audit} {gone} {report} {sync}]" {
		t.Errorf("the YAML has %v", entries)
	}
	newScene(t).installed().run(0, "history -o json").says("[]", "No CronJobs found")
}

func TestHistoryGoesOnPastABadHistoryAndAnExpiredPage(t *testing.T) {
	s := newScene(t, hourly("a"), hourly("bad"), hourly("c")).installed()
	bad := s.encoded(historyOf("bad"))
	bad.Object["droppedThrough"] = "2026-06-15t10:00:00z"
	expired := apierrors.NewResourceExpired("too old")
	expired.ErrStatus.Continue = "fresh"
	s.onHistoryLists(pageOf("old", s.encoded(historyOf("a", succeededAt(8))), bad), refusal(expired), pageOf("", s.encoded(historyOf("c", succeededAt(9)))))
	s.run(1, "history").says("run-8", "run-9", "cannot be decoded: shop/bad")
}

func TestAContainersMessageStaysText(t *testing.T) {
	cause := diskFull
	cause.Message = "=1+1,\"x\"\n\x1b[2J\u009b\u202e"
	s := newScene(t, hourly("report")).withHistories(historyOf("report", ranAt(11, cause)))
	s.columns = 80
	for _, line := range []string{"history", "history -o wide", "history -o json", "history -o yaml", "history -o csv", "why report", "logs report"} {
		if text := s.run(0, line).says("=1+1").text; strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%s printed %q", line, text)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(s.run(0, "history report -o csv").result())).ReadAll()
	if s.must(err); len(rows) != 2 || rows[0][13] != "message" || !strings.HasPrefix(rows[1][13], `'=1+1,"x" `) {
		t.Errorf("the CSV has %q", rows)
	}
}
