package plan

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/policy"
)

var pingWhen = []v1alpha1.When{v1alpha1.WhenStarted, v1alpha1.WhenSucceeded, v1alpha1.WhenFailed}

// Receivers is what a plan needs to know of the operator's receivers.
type Receivers interface {
	// Check returns an error if a namespace cannot use a receiver. takesPings
	// means that it must hear of every start and end, and of nothing else.
	Check(receiver, namespace string) (takesPings bool, err error)
}

// Delivery is one notice for one receiver.
type Delivery struct {
	Receiver string
	When     v1alpha1.When
	// Subject tells the notice from the CronJob's others of that kind.
	Subject string
}

// DeliveryOf is the same for a notice in every plan, and under every leader.
func DeliveryOf(notice *v1alpha1.Notice, receiver string) Delivery {
	subject := notice.Run.ID
	if subject == "" {
		subject = fmt.Sprint(notice.Run.End.Unix())
	}
	return Delivery{Receiver: receiver, When: notice.When, Subject: subject}
}

// notify puts a notice in the ledger, if a receiver wants it.
func notify(in *Input, out *Plan, when v1alpha1.When, run v1alpha1.Run) {
	if in.Receivers == nil {
		return
	}
	var to []string
	for _, wanted := range in.Settings().Notify {
		takesPings, err := in.Receivers.Check(wanted.Receiver, in.CronJob.Namespace)
		whens := policy.WantedBy(wanted)
		if takesPings {
			whens = pingWhen
		}
		if err == nil && slices.Contains(whens, when) {
			to = append(to, wanted.Receiver)
		}
	}
	if len(to) > 0 {
		out.Record.Ledger.Notices = append(slices.Clip(out.Record.Ledger.Notices), v1alpha1.Notice{When: when, To: to, Run: run})
	}
}

// expectSuccess warns once when expectSuccessWithin has passed. A hold does not stop
// that time, since a suspension that was forgotten is one of the things to catch.
func expectSuccess(in *Input, out *Plan, now time.Time) {
	ledger, within := &out.Record.Ledger, in.Settings().ExpectSuccessWithin
	warned := ledger.NoRecentSuccess
	ledger.NoRecentSuccess = false
	if within == nil || in.CronJob.Deleting {
		return
	}
	since := Latest(out.Record.Status.LastSuccess, in.CronJob.Created)
	due := since.Add(within.Duration)
	out.SuccessDue = due
	out.wakeBy(due, now)
	ledger.NoRecentSuccess = !due.After(now)
	if ledger.NoRecentSuccess && !warned {
		out.report(Warning(EventNoRecentSuccess, fmt.Sprintf("No Job has succeeded since %s, and a policy expects one within %s", Stamp(since), within.Duration)))
		notify(in, out, v1alpha1.WhenNoRecentSuccess, v1alpha1.Run{Start: metav1.NewTime(since), End: metav1.NewTime(due)})
	}
}

// noticeRecovery tells of the success that ends a CronJob's trouble. It compares ledgers and does not
// wait for the Job, since the built-in controller may store the success before our watch shows it.
func noticeRecovery(in *Input, before *previous, out *Plan) {
	was, is, success := &before.record.Ledger, &out.Record.Ledger, out.Record.Status.LastSuccess
	hasFailed := was.FailuresInARow > 0 || before.record.HasLedger() && is.LastFailure != was.LastFailure
	if !hasFailed && !was.NoRecentSuccess || is.FailuresInARow > 0 || is.NoRecentSuccess {
		return
	}
	jobs := in.JobsWhere(func(job *Job) bool { return job.Outcome == Succeeded && job.Finished.Equal(success) })
	// An edit of expectSuccessWithin can end the trouble too, and is no recovery.
	isNew := was.FailuresInARow > 0 || slices.ContainsFunc(jobs, func(job *Job) bool { return !counted(was, job) }) ||
		in.Remembered != nil && success.After(in.Remembered.Status.LastSuccess)
	if !isNew {
		return
	}
	run := v1alpha1.Run{Outcome: v1alpha1.OutcomeSucceeded, End: metav1.NewTime(success)}
	if len(jobs) > 0 {
		run = RunOf(jobs[0])
	}
	notify(in, out, v1alpha1.WhenRecovered, run)
}

// followNotices drops what has been delivered or is no longer wanted, and gives failures their causes.
func followNotices(in *Input, out *Plan) {
	var notices []v1alpha1.Notice
	for _, notice := range out.Record.Ledger.Notices {
		if lacksCause(&notice.Run) {
			notice.Run = withCause(in, notice.Run)
		}
		// Anyone who can edit the CronJob can write a notice, so the policy has to name its receiver.
		notice.To = slices.DeleteFunc(slices.Clone(notice.To), func(receiver string) bool {
			named := slices.ContainsFunc(in.Settings().Notify, func(n v1alpha1.Notification) bool { return n.Receiver == receiver })
			return !named || slices.Contains(in.Delivered, DeliveryOf(&notice, receiver))
		})
		if len(notice.To) > 0 {
			notices = append(notices, notice)
		}
	}
	kept, lost := fit(slices.Clone(notices), maxNoticesBytes, func(notice *v1alpha1.Notice) *v1alpha1.Run { return &notice.Run })
	out.Record.Ledger.Notices, out.LostNotices, out.Send = kept, lost, sendable(notices, kept)
}

// sendable keeps the order of notices, so those behind a failure wait for its cause. One that
// is not kept cannot wait, or a receiver that is down would cost the others their news.
func sendable(notices, kept []v1alpha1.Notice) (send []v1alpha1.Notice) {
	waiting := false
	for _, notice := range notices {
		waiting = waiting || lacksCause(&notice.Run)
		if waiting && slices.ContainsFunc(kept, func(k v1alpha1.Notice) bool { return DeliveryOf(&k, "") == DeliveryOf(&notice, "") }) {
			continue
		}
		if lacksCause(&notice.Run) {
			notice.Run.Cause = v1alpha1.Cause{Reason: v1alpha1.CauseUnknown, Message: "Too many notifications were waiting to read its Pods first"}
		}
		send = append(send, notice)
	}
	return send
}
