package command

import (
	"errors"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// byBuiltIn leaves no trace of Punctual.
func byBuiltIn(c *batchv1.CronJob) { written("kube-controller-manager", noon, lastScheduleTime)(c) }

// badMorning has lost all its Jobs.
func badMorning() *v1alpha1.CronJobHistory {
	missed := missedHours(9, 10)
	missed.Cause.Reason = string(v1alpha1.ReasonNoJob)
	return historyOf("report", ranAt(6, diskFull), succeededAt(7), ranAt(8, diskFull), missed, ranAt(11, diskFull), ranAt(12, diskFull))
}

func TestAWatchedCronJobsFailuresAndMissesComeFromItsHistory(t *testing.T) {
	for _, mode := range []string{"shadow", "alongside"} {
		s := newScene(t, liveLease("punctual", mode), hourly("report", byBuiltIn), hourly("well", byBuiltIn)).withHistories(badMorning())
		s.run(0, "list").says("report", "failed 3 0 Failing BuiltIn", "well", "0 0 Waiting BuiltIn")
		s.run(0, "why report").says("Failing", "disk full", "3 Jobs have failed in a row", "Missed 2 slots", "(NoJob)", "Punctual watches it")
		s.run(0, "why report --at today_09:00").says("was missed (NoJob)", "backfill")
		s.run(0, "why report --at today_05:00").says("has no run or miss in the history").lacks("keeps no record")
		s.run(0, "status").says("Jobs fail or cannot start for shop/report.")
	}
}

func TestATeamThatCannotReadTheLeasesStillGetsTheHistorysCount(t *testing.T) {
	s := newScene(t, liveLease("punctual", "shadow"), hourly("report", byBuiltIn)).withHistories(badMorning())
	s.forbidLeaseLists("shop")
	s.run(0, "list -o json").says(`"state": "Failing"`, `"runBy": "Unknown"`, `"failuresInARow": 3`)
}

func TestFailuresOfAnEarlierCronJobOrBeforeAnUnrecordedSuccessAreNotInARow(t *testing.T) {
	halfPastEleven := metav1.NewTime(noon.Add(-30 * time.Minute))
	for _, change := range []func(*batchv1.CronJob){
		func(c *batchv1.CronJob) { c.CreationTimestamp = halfPastEleven },
		func(c *batchv1.CronJob) { c.Status.LastSuccessfulTime = &halfPastEleven },
	} {
		s := newScene(t, liveLease("punctual", "shadow"), hourly("report", byBuiltIn, change)).withHistories(badMorning())
		s.run(0, "list -o json").says(`"failuresInARow": 1`)
	}
}

func TestWhySaysWhichSettingsNeedATakeOver(t *testing.T) {
	s := newScene(t, liveLease("punctual", "alongside"), hourly("report", byBuiltIn)).withHistories(badMorning())
	s.addNamedPolicy("tell", `{"selector":{},"expectSuccessWithin":"4h","notify":[{"receiver":"ops"}]}`)
	s.run(0, "why report").says("No Job has succeeded for 5h", "4h0m0s, has run out", "tell selects it.", "notify: [{receiver: ops}] (from CronJobPolicy/tell)").lacks("take-over")
	s.run(0, "list -o json").says(`"noRecentSuccess": true`)
	s.run(0, "next report").lacks("no effect")

	s.addPolicy(`{"selector":{},"spread":"5m","missedRuns":"RunAll"}`)
	s.run(0, "why report").says("Without a take-over, missedRuns and spread have no effect", "take-over namespace/shop").lacks("maxCatchUp")
	s.run(0, "why report -o json").says(`"needTakeOver": [ "missedRuns", "spread" ]`)
}

func TestListSaysWhenItCannotReadTheHistories(t *testing.T) {
	s := newScene(t, liveLease("punctual", "shadow"), hourly("report", byBuiltIn))
	s.onHistoryLists(refusal(apierrors.NewForbidden(v1alpha1.HistoryResource.GroupResource(), "", errors.New("no"))))
	s.run(0, "list").says("Waiting", "may be incomplete: you may not read CronJobHistories")
}
