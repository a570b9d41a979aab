package plan_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/runner"
)

// knownReceivers says of each whether it takes pings.
type knownReceivers map[string]bool

func (k knownReceivers) Check(receiver, _ string) (bool, error) {
	takesPings, known := k[receiver]
	if !known {
		return false, errors.New("there is no such receiver")
	}
	return takesPings, nil
}

// audience is a scene with receivers, and a controller that reads Pods and delivers.
type audience struct {
	*scene
	runner runner.Runner
	// unread keeps the Pods of failed Jobs from being read, and down names a receiver that takes nothing.
	unread bool
	down   string

	inspections map[types.UID]plan.Inspection
	delivered   []plan.Delivery
}

var diskFull = v1alpha1.Cause{Reason: v1alpha1.CauseExitCode, Container: "main", ExitCode: 3, Message: strings.Repeat("disk full ", 25)}

func telling(receivers ...string) (in spec) {
	for _, receiver := range receivers {
		in.Notify = append(in.Notify, v1alpha1.Notification{Receiver: receiver})
	}
	return in
}

func expecting(within time.Duration) spec {
	in := telling("ops")
	in.ExpectSuccessWithin = &metav1.Duration{Duration: within}
	return in
}

// newAudience has an hourly CronJob, made at 08:30.
func newAudience(t *testing.T, in spec, options ...option) *audience {
	return &audience{scene: governed(t, everyHour, "08:30", in, options...), inspections: map[types.UID]plan.Inspection{}}
}

// settle follows plans until nothing is left to do. It returns what was delivered, with
// one receiver in each notice, and the last plan with the news of all.
func (a *audience) settle(when string) (sent []v1alpha1.Notice, _ plan.Plan) {
	a.t.Helper()
	var news plan.Plan
	for {
		in := a.input()
		in.Runner, in.Inspections, in.Delivered = a.runner, a.inspections, a.delivered
		in.Receivers = knownReceivers{"ops": false, "audit": false, "pings": true}
		p := makeChecked(a.t, in, at(when))
		a.remembered, a.restarted = &p.Record, false
		news.Events, news.LostNotices = append(news.Events, p.Events...), news.LostNotices+p.LostNotices

		sentBefore, busy := len(sent), p.Start != nil
		if busy {
			a.add(scheduledJob(short(p.Start.Slot)))
		}
		for _, job := range p.Inspect {
			if !a.unread {
				a.inspections[job.UID], busy = plan.Inspection{Cause: diskFull}, true
			}
		}
		for _, notice := range p.Send {
			for _, receiver := range slices.DeleteFunc(slices.Clone(notice.To), func(name string) bool { return name == a.down }) {
				a.delivered = append(a.delivered, plan.DeliveryOf(&notice, receiver))
				sent = append(sent, v1alpha1.Notice{When: notice.When, To: []string{receiver}, Run: notice.Run})
			}
		}
		if !busy && len(sent) == sentBefore {
			a.store(p.Record)
			a.delivered, p.Events, p.LostNotices = nil, news.Events, news.LostNotices
			return sent, p
		}
	}
}

// hears expects each delivery as its receiver, its kind, and its Job or else its end.
func (a *audience) hears(when string, want ...string) plan.Plan {
	a.t.Helper()
	sent, p := a.settle(when)
	var got []string
	for _, notice := range sent {
		about := notice.Run.Job
		if about == "" {
			about = "at " + short(notice.Run.End.Time)
		}
		got = append(got, fmt.Sprint(notice.To[0], " ", notice.When, " ", about))
	}
	if !slices.Equal(got, want) {
		a.t.Errorf("at %s:\n got %q\nwant %q", when, got, want)
	}
	return p
}

func TestByDefaultOnlyTroubleAndItsEndAreNews(t *testing.T) {
	a := newAudience(t, telling("ops"))
	a.hears("09:00")
	succeed(a.newest(), "09:05")
	a.hears("10:00")
	fail(a.newest(), "10:05")
	a.hears("11:00", "ops Failed 10:00")
	fail(a.newest(), "11:05")
	a.hears("13:00", "ops Failed 11:00", "ops Missed at 12:00")
	succeed(a.newest(), "13:05")
	a.hears("14:00", "ops Recovered 13:00")
	succeed(a.newest(), "14:05")
	equal(t, "the notices left", len(a.hears("14:05").Record.Ledger.Notices), 0)
}

func TestEachReceiverGetsWhatItAskedForAndPingsGetEveryStartAndEnd(t *testing.T) {
	a := newAudience(t, spec{Notify: []v1alpha1.Notification{
		{Receiver: "unknown"},
		{Receiver: "audit", When: []v1alpha1.When{v1alpha1.WhenSucceeded}},
		{Receiver: "pings", When: []v1alpha1.When{v1alpha1.WhenMissed}},
	}})
	a.hears("10:00", "pings Started 10:00")
	fail(a.newest(), "10:05")
	a.hears("10:05", "pings Failed 10:00")
	a.add(manualJob("10:10"))
	a.hears("10:10", "pings Started manual")
	a.restartAt("10:12")
	a.hears("10:12")
	succeed(a.newest(), "10:15")
	a.hears("10:15", "audit Succeeded manual", "pings Succeeded manual")
}

func TestMissesThatWereAskedForAreNoNews(t *testing.T) {
	with := func(edit func(*spec)) spec {
		in := telling("ops")
		edit(&in)
		return in
	}
	for reason, c := range map[v1alpha1.Reason]struct {
		in     spec
		option option
	}{
		v1alpha1.ReasonSuspended: {telling("ops"), suspend},
		v1alpha1.ReasonBlocked:   {with(func(in *spec) { in.WhenBlocked = v1alpha1.WhenBlockedSkip }), forbid},
	} {
		a := newAudience(t, c.in, c.option)
		for _, when := range []string{"09:00", "10:00", "11:00"} {
			a.hears(when)
		}
		a.edit("11:10", resume)
		if misses := a.hears("11:10").Record.Ledger.Misses; len(misses) == 0 || misses[0].Reason != reason {
			t.Errorf("the misses are %+v, want %s", misses, reason)
		}
	}

	a := newAudience(t, with(func(in *spec) { in.MissedRuns = v1alpha1.MissedRunsSkip }))
	a.restartAt("11:30")
	equal(t, "the misses", describe(a.hears("11:30").Record.Ledger.Misses), "Skipped 09:00 to 11:00 (3)")

	a = newAudience(t, telling("ops"), forbid)
	a.hears("09:00")
	a.hears("10:00")
	a.hears("11:00", "ops Missed at 10:00")
}

func TestNoRecentSuccessIsSentOnceAndOnTime(t *testing.T) {
	a := newAudience(t, expecting(80*time.Minute))
	equal(t, "the timer", short(a.hears("09:00").WakeAt), "09:50")
	a.hears("09:49:59")
	mentions(t, a.hears("09:50", "ops NoRecentSuccess at 09:50"), "since 2027-01-12T08:30:00Z", "1h20m")
	a.restartAt("09:52")
	equal(t, "the Warnings", reasons(a.hears("09:52"), true), "")

	succeed(a.newest(), "09:55")
	equal(t, "the next limit", short(a.hears("09:55", "ops Recovered 09:00").SuccessDue), "11:15")
	// A suspension that was forgotten is trouble too.
	a.edit("09:56", suspend)
	equal(t, "the timer", short(a.hears("09:56").WakeAt), "11:15")
	a.hears("11:15", "ops NoRecentSuccess at 11:15")
}

func TestOnlyARecentSuccessIsARecovery(t *testing.T) {
	for name, edited := range map[string]spec{"a longer limit": expecting(24 * time.Hour), "no limit": telling("ops")} {
		t.Run(name, func(t *testing.T) {
			a := newAudience(t, expecting(40*time.Minute))
			a.hears("09:00")
			succeed(a.newest(), "09:05")
			a.hears("09:45", "ops NoRecentSuccess at 09:45")
			a.govern("09:50", edited)
			equal(t, "the flag", a.hears("09:50").Record.Ledger.NoRecentSuccess, false)
		})
	}

	a := newAudience(t, expecting(30*time.Minute))
	a.hears("09:00", "ops NoRecentSuccess at 09:00")
	succeed(a.newest(), "09:05")
	a.restartAt("09:50")
	a.hears("09:50", "ops NoRecentSuccess at 09:35")
}

func TestARecoveryIsNewsEvenIfTheBuiltInControllerStoresItFirst(t *testing.T) {
	troubles := map[string]func(*testing.T) *audience{
		"a failure": func(t *testing.T) *audience {
			a := newAudience(t, telling("ops"))
			a.hears("09:00")
			fail(a.newest(), "09:05")
			a.hears("10:00", "ops Failed 09:00")
			return a
		},
		"no recent success": func(t *testing.T) *audience {
			a := newAudience(t, expecting(80*time.Minute))
			a.hears("09:00")
			a.hears("10:00", "ops NoRecentSuccess at 09:50")
			return a
		},
	}
	for name, trouble := range troubles {
		t.Run(name+", and the watch of Jobs lags", func(t *testing.T) {
			a := trouble(t)
			a.runner, a.cronJob.Status.LastSuccessfulTime = runner.PunctualBesideBuiltIn, stamp("10:05")
			a.hears("10:05", "ops Recovered at 10:05")
			succeed(a.newest(), "10:05")
			a.hears("10:06")
		})
		t.Run(name+", and a restart", func(t *testing.T) {
			a := trouble(t)
			a.runner, a.cronJob.Status.LastSuccessfulTime = runner.PunctualBesideBuiltIn, stamp("10:05")
			succeed(a.newest(), "10:05")
			a.restartAt("10:10")
			a.hears("10:10", "ops Recovered 10:00")
		})
	}
}

func TestTheLastWordIsTrueAfterAnOutage(t *testing.T) {
	type end = func(*batchv1.Job, string) *batchv1.Job
	for _, c := range []struct {
		ends []end
		want []string
	}{
		{[]end{fail, succeed}, []string{"ops Failed 09:00", "ops Recovered 10:00"}},
		{[]end{succeed, fail}, []string{"ops Failed 10:00"}},
	} {
		a := newAudience(t, telling("ops"))
		a.hears("09:00")
		a.hears("10:00")
		c.ends[0](a.jobs[0], "10:05")
		c.ends[1](a.jobs[1], "10:06")
		a.restartAt("10:10")
		a.hears("10:10", c.want...)
	}
}

func TestAFailureWaitsForItsCauseAndLaterNewsWaitsBehindIt(t *testing.T) {
	a := newAudience(t, telling("pings"), keeps(0, 0))
	a.hears("09:00", "pings Started 09:00")
	fail(a.newest(), "09:05")
	a.unread = true
	equal(t, "the Jobs to prune", names(a.hears("10:00").Prune), "")
	a.unread = false
	sent, p := a.settle("10:00:01")
	if len(sent) != 2 || sent[0].Run.Cause != diskFull || sent[1].When != v1alpha1.WhenStarted {
		t.Errorf("sent %+v", sent)
	}
	equal(t, "the Jobs to prune", names(p.Prune), "09:00")
}

func TestAFailureWhoseJobIsGoneIsStillSent(t *testing.T) {
	a := newAudience(t, telling("ops"))
	a.hears("09:00")
	a.unread = true
	job := fail(a.newest(), "09:05")
	a.hears("09:05")
	a.remove(job)
	a.restartAt("09:10")
	if sent, _ := a.settle("09:10"); len(sent) != 1 || sent[0].Run.Cause.Reason != v1alpha1.CauseUnknown {
		t.Errorf("sent %+v", sent)
	}
}

func TestANoticeOutlastsARestartForAsLongAsThePolicyNamesItsReceiver(t *testing.T) {
	for _, stillNamed := range []bool{true, false} {
		a := newAudience(t, telling("ops", "audit"))
		a.down = "audit"
		a.hears("09:00")
		fail(a.newest(), "09:05")
		a.hears("09:05", "ops Failed 09:00")
		a.restartAt("09:10")
		a.down = ""
		if stillNamed {
			a.hears("09:10", "audit Failed 09:00")
		} else {
			a.govern("09:10", telling("ops"))
		}
		equal(t, "the notices left", len(a.hears("09:10").Record.Ledger.Notices), 0)
	}
}

func TestAReceiverThatIsDownFillsNoLedgerAndCostsTheOthersNothing(t *testing.T) {
	a := newAudience(t, telling("ops", "audit"))
	a.down = "audit"
	const failures = 40
	lost, slot := 0, at("09:00")
	a.hears("09:00")
	for range failures {
		fail(a.newest(), short(slot.Add(time.Minute)))
		slot = slot.Add(time.Hour)
		sent, p := a.settle(short(slot))
		if lost += p.LostNotices; len(sent) != 1 || sent[0].Run.Cause != diskFull {
			t.Fatalf("at %s, sent %+v", short(slot), sent)
		}
	}
	succeed(a.newest(), short(slot.Add(time.Minute)))
	p := a.hears(short(slot.Add(time.Minute)), "ops Recovered "+short(slot))

	notices := p.Record.Ledger.Notices
	text, err := json.Marshal(notices)
	if err != nil || len(text) > 5<<10 || len(notices) < 12 {
		t.Errorf("%d notices take %d bytes: %v", len(notices), len(text), err)
	}
	equal(t, "the notices that are kept or counted", len(notices)+lost+p.LostNotices, failures+1)
	if !slices.ContainsFunc(notices, func(notice v1alpha1.Notice) bool { return notice.Run.Job == short(slot.Add(-time.Hour)) }) {
		t.Error("the latest failure was not kept")
	}
}

func TestMoreFailuresAtOnceThanALedgerHoldsAreAllSent(t *testing.T) {
	a := newAudience(t, telling("ops"))
	a.hears("09:00")
	const failures = 200
	for i := range failures {
		when := short(at("09:01").Add(time.Duration(i) * time.Second))
		fail(a.add(manualJob(when)), when)
	}
	sent, _ := a.settle("09:10")
	ids := map[string]bool{}
	for _, notice := range sent {
		ids[notice.Run.ID] = true
		if notice.When != v1alpha1.WhenFailed || notice.Run.Cause.Reason == "" {
			t.Fatalf("sent %+v", notice)
		}
	}
	equal(t, "the notices and their runs", [2]int{len(sent), len(ids)}, [2]int{failures, failures})
	equal(t, "the cause of the last", sent[failures-1].Run.Cause, diskFull)
}

func TestOnlyWhoeverRunsACronJobTellsOfIt(t *testing.T) {
	a := newAudience(t, telling("ops"))
	a.down = "ops"
	a.hears("09:00")
	fail(a.newest(), "09:05")
	a.hears("09:05")
	in := a.input()
	in.Runner, in.Receivers = runner.OtherPunctual, knownReceivers{"ops": false}
	equal(t, "the notices to send", len(plan.Make(in, at("09:06")).Send), 0)
}
