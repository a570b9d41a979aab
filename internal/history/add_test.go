package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

var midnight = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

func ran(id int, outcome v1alpha1.Outcome, start time.Time, length time.Duration) v1alpha1.Run {
	return v1alpha1.Run{
		ID: fmt.Sprint(id), Job: fmt.Sprint("report-", id), Outcome: outcome,
		Slot: metav1.NewTime(start), Start: metav1.NewTime(start), End: metav1.NewTime(start.Add(length)),
	}
}

func missed(first, last time.Time, count int64) v1alpha1.Run {
	return v1alpha1.Run{Outcome: v1alpha1.OutcomeMissed, Slot: metav1.NewTime(first), End: metav1.NewTime(last), Missed: count}
}

func add(h *v1alpha1.CronJobHistory, runs []v1alpha1.Run, now time.Time) bool {
	var entries []Entry
	for _, run := range runs {
		entries = append(entries, NewEntry(run))
	}
	return Add(h, entries, now)
}

func TestAddingARunAgainChangesNothing(t *testing.T) {
	h := &v1alpha1.CronJobHistory{}
	runs := []v1alpha1.Run{
		ran(1, v1alpha1.OutcomeSucceeded, midnight, time.Minute),
		ran(2, v1alpha1.OutcomeFailed, midnight.Add(time.Hour), 2*time.Minute),
		missed(midnight.Add(2*time.Hour), midnight.Add(3*time.Hour), 2),
	}
	if first, again := add(h, runs, midnight), add(h, runs, midnight); !first || again {
		t.Errorf("changed = %t and then %t, want true and then false", first, again)
	}
	want := []v1alpha1.Day{{Date: "2027-03-01", Succeeded: 1, Failed: 1, Missed: 2, Seconds: 180, Longest: 120}}
	if !slices.Equal(h.Runs, runs) || !slices.Equal(h.Days, want) {
		t.Errorf("the history has the runs %+v and the days %+v", h.Runs, h.Days)
	}
}

func TestAJobThatFinishesWhileItIsDeletedIsThereOnce(t *testing.T) {
	h := &v1alpha1.CronJobHistory{}
	deleted, succeeded := ran(1, v1alpha1.OutcomeDeleted, midnight, time.Second), ran(1, v1alpha1.OutcomeSucceeded, midnight, time.Minute)
	add(h, []v1alpha1.Run{deleted, succeeded, deleted}, midnight)
	if !slices.Equal(h.Runs, []v1alpha1.Run{succeeded}) {
		t.Errorf("the runs are %+v", h.Runs)
	}
	add(h, []v1alpha1.Run{ran(2, v1alpha1.OutcomeDeleted, midnight, time.Hour)}, midnight)
	if want := []v1alpha1.Day{{Date: "2027-03-01", Succeeded: 1, Deleted: 1, Seconds: 60, Longest: 60}}; !slices.Equal(h.Days, want) {
		t.Errorf("the days are %+v", h.Days)
	}
}

func TestSlotsThatAreFoundAgainAreThereOnce(t *testing.T) {
	hour := func(n time.Duration) time.Time { return midnight.Add(n * time.Hour) }
	h := &v1alpha1.CronJobHistory{}
	add(h, []v1alpha1.Run{missed(hour(1), hour(2), 2), missed(hour(1), hour(5), 5), missed(hour(1), hour(5), 5)}, hour(6))
	if want := []v1alpha1.Run{missed(hour(1), hour(2), 2), missed(hour(3), hour(5), 3)}; !slices.Equal(h.Runs, want) || h.Days[0].Missed != 5 {
		t.Errorf("the history has the runs %+v and the days %+v", h.Runs, h.Days)
	}
}

func TestDays(t *testing.T) {
	for _, tc := range []struct {
		name string
		run  v1alpha1.Run
		want []v1alpha1.Day
	}{
		{
			"a Job counts on the day that it began", ran(1, v1alpha1.OutcomeSucceeded, midnight.Add(-time.Minute), time.Hour),
			[]v1alpha1.Day{{Date: "2027-02-28", Succeeded: 1, Seconds: 3600, Longest: 3600}},
		},
		{
			"an outage's hourly slots count on their own days", missed(midnight.Add(-26*time.Hour), midnight.Add(2*time.Hour), 29),
			[]v1alpha1.Day{{Date: "2027-02-27", Missed: 2}, {Date: "2027-02-28", Missed: 24}, {Date: "2027-03-01", Missed: 3}},
		},
		{"a run of 62 days ago does not count", ran(1, v1alpha1.OutcomeFailed, midnight.Add(-62*day), time.Minute), nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := &v1alpha1.CronJobHistory{}
			add(h, []v1alpha1.Run{tc.run}, midnight.Add(3*time.Hour))
			if !slices.Equal(h.Days, tc.want) {
				t.Errorf("the days are %+v, want %+v", h.Days, tc.want)
			}
		})
	}
}

func TestAnOutageOfYearsFillsOnlyTheDaysThatAreKept(t *testing.T) {
	h := &v1alpha1.CronJobHistory{}
	add(h, []v1alpha1.Run{missed(midnight.Add(-3650*day), midnight, 3651)}, midnight)
	if len(h.Days) != 62 || slices.ContainsFunc(h.Days, func(d v1alpha1.Day) bool { return d.Missed != 1 }) {
		t.Errorf("the days are %+v, want 62 with one miss each", h.Days)
	}
}

// fill adds 30 failures and then 150 successes, 9 hours apart.
func fill(change func(*v1alpha1.Run)) *v1alpha1.CronJobHistory {
	h := &v1alpha1.CronJobHistory{}
	for i := range 180 {
		run := ran(i, v1alpha1.OutcomeSucceeded, midnight.Add(time.Duration(i)*9*time.Hour), time.Minute)
		if i < 30 {
			run.Outcome = v1alpha1.OutcomeFailed
		}
		change(&run)
		add(h, []v1alpha1.Run{run}, run.End.Time)
		Trim(h)
	}
	return h
}

func TestOldFailuresOutliveLaterSuccesses(t *testing.T) {
	h := fill(func(*v1alpha1.Run) {})
	if len(h.Runs) != 120 || h.Runs[0].ID != "10" || h.Runs[19].ID != "29" || h.Runs[20].ID != "80" {
		t.Fatalf("the runs are %+v, want 10 to 29 and 80 to 179", h.Runs)
	}
	if want := midnight.Add(79*9*time.Hour + time.Minute); !h.DroppedThrough.Time.Equal(want) {
		t.Errorf("droppedThrough = %v, want %v", h.DroppedThrough, want)
	}
}

func TestTheLongestNamesAndMessagesStayWithinTheSize(t *testing.T) {
	h := fill(func(run *v1alpha1.Run) {
		// JSON takes six bytes for each of the message's characters.
		run.Job, run.Outcome = strings.Repeat("j", 63), v1alpha1.OutcomeFailed
		run.Cause = v1alpha1.Cause{Reason: v1alpha1.CauseExitCode, Container: strings.Repeat("c", 63), ExitCode: 1, Message: strings.Repeat("<", 256)}
	})
	if size(h) > maxBytes || len(h.Runs) < failuresKept || h.Runs[len(h.Runs)-1].ID != "179" {
		t.Errorf("the history has %d bytes and %d runs, and the last is %s", size(h), len(h.Runs), h.Runs[len(h.Runs)-1].ID)
	}
}
