package compat

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
)

// day is the nth of March 2026, so that no two fields need share a value.
func day(n int) time.Time { return time.Date(2026, time.March, n, 2, 30, 0, 0, time.UTC) }

// at is a time in the hour in which f66803f stored its files.
func at(minute, second int) metav1.Time {
	return metav1.Date(2027, time.January, 1, 1, minute, second, 0, time.UTC)
}

var fullCalendar = v1alpha1.Calendar{
	AlsoAt:    []string{"0 12 * * *"},
	OnlyOn:    []string{"LW", "TUE#1"},
	Except:    []v1alpha1.Exception{{Date: "2026-12-25"}, {From: "2026-08-01", To: "2026-08-14"}, {Cron: "* * 1 1 *"}},
	NotBefore: &metav1.Time{Time: day(1)},
	NotAfter:  &metav1.Time{Time: day(1).AddDate(10, 0, 0)},
}

// ledgerMeanings says what some of the stored ledgers mean.
var ledgerMeanings = map[string]v1alpha1.Ledger{
	"7088210-ledger.json": {
		UID: "6f1c2a9e-0b7d-4c53-9a41-d2e8f5b30c17", Revision: 41,
		Schedule: "30 2 * * *", TimeZone: "Europe/Berlin", Calendar: fullCalendar,
		Since: day(4), Carried: []time.Time{day(2), day(3)},
		LatestSlot: day(12), OthersSlot: day(13), NextRun: day(15),
		Hold: v1alpha1.Hold{Reason: v1alpha1.ReasonBlocked, Slot: day(14), Job: "report-29554710"},
		Misses: []v1alpha1.Miss{
			{Reason: v1alpha1.ReasonSuperseded, First: day(5), Last: day(7), Count: 3},
			{Reason: v1alpha1.ReasonDeadlineExceeded, First: day(8), Last: day(9), Count: 2},
		},
		LastFailure: v1alpha1.Failure{Job: "report-29551830", Time: day(10)}, FailuresInARow: 5,
		Template: 4_000_000_000, Excused: 4,
		CountedThrough: day(11), Counted: []string{"1a2b3c4d"}, Warned: []string{"5e6f7a8b"},
	},
	"7088210-ledger-least.json": {UID: "0d9e4b72-35c8-4f06-8e1a-7c64b9a2f503", Revision: 1},
	"f66803f-ledger-frozen.json": {
		UID: "2d10f0c2-aaa1-4994-8128-283cbfa752ef", Revision: 1, Schedule: "@every 20s", TimeZone: "Europe/Berlin",
		Hold: v1alpha1.Hold{Reason: v1alpha1.ReasonFrozen, By: "CronJobFreeze/disks", Note: "New disks"},
	},
	"f66803f-ledger-deleted-run.json": {
		UID: "4843b926-f499-4ccc-af54-f533895a13f5", Revision: 10, Schedule: "@every 30s", TimeZone: "Europe/Berlin",
		LatestSlot: at(11, 12).Time, NextRun: at(11, 42).Time,
		Runs: []v1alpha1.Run{{ID: "2zkjtubkwd3ny", Job: "mixed-1798765842", Slot: at(10, 42), Start: at(10, 42), End: at(11, 12), Outcome: v1alpha1.OutcomeDeleted}},
	},
	"f66803f-ledger-blocked-by-job.json": {
		UID: "75511901-8a14-437b-8656-93a56db161c8", Revision: 10, Schedule: "* * * 1-11 *", TimeZone: "Europe/Berlin",
		Since: at(12, 34).Time, Carried: []time.Time{at(11, 0).Time, at(12, 0).Time}, LatestSlot: at(10, 0).Time, NextRun: at(13, 0).Time,
		Hold:    v1alpha1.Hold{Reason: v1alpha1.ReasonBlocked, Slot: at(11, 0).Time, Job: "export-29979427"},
		Misses:  []v1alpha1.Miss{{Reason: v1alpha1.ReasonBlocked, First: at(8, 0).Time, Last: at(10, 0).Time, Count: 3}},
		Notices: []v1alpha1.Notice{missNotice(at(8, 0)), missNotice(at(9, 0)), missNotice(at(10, 0))},
	},
}

func missNotice(slot metav1.Time) v1alpha1.Notice {
	return v1alpha1.Notice{When: v1alpha1.WhenMissed, To: []string{"chat"}, Run: v1alpha1.Run{
		Slot: slot, End: slot, Outcome: v1alpha1.OutcomeMissed, Missed: 1, Cause: v1alpha1.Cause{Reason: "Blocked"},
	}}
}

func readLedger(t *testing.T, file string) v1alpha1.Ledger {
	ledger, err := v1alpha1.ParseLedger(string(readFile(t, file)))
	check.NoError(t, err)
	return ledger
}

func TestStoredLedgersOpenWhole(t *testing.T) {
	for _, file := range storedFiles(t, "ledger") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			written, err := readLedger(t, file).Encode()
			check.NoError(t, err)
			checkSameJSON(t, readFile(t, file), []byte(written))
		})
	}
}

func TestStoredLedgersKeepTheirMeaning(t *testing.T) {
	for name, want := range ledgerMeanings {
		if diff := cmp.Diff(want, readLedger(t, filepath.Join(storedDir, name))); diff != "" {
			t.Errorf("%s is read differently (-want +got):\n%s", name, diff)
		}
	}
}
