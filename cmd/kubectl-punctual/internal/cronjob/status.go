package cronjob

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/explain"
)

// The states, other than most of the holds' reasons, and the outcomes of a run.
const (
	StateWaiting  = "Waiting"
	StateRunning  = "Running"
	StateDue      = "Due"
	StatePaced    = "Paced"
	StateOverdue  = "Overdue"
	StateFailing  = "Failing"
	StateRetrying = "Retrying"
	StateStuck    = "Stuck"
	StateNoSlots  = "NoSlots"
	StateDeleting = "Deleting"

	StateFrozen = string(v1alpha1.ReasonFrozen)

	Unfinished = "Unfinished"
	Succeeded  = "Succeeded"
	Failed     = "Failed"

	RunByPunctual = "Punctual"
	RunByBuiltIn  = "BuiltIn"
)

// overdueAfter is longer than a working controller takes, even in a burst.
const overdueAfter = time.Minute

// Status is a line of list, and the start of why. Its JSON only ever gains fields.
type Status struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Schedule  string `json:"schedule"`
	TimeZone  string `json:"timeZone"`
	// Policy is the best of Policies, which all apply.
	Policy             string    `json:"policy,omitempty"`
	Policies           Policies  `json:"policies,omitempty"`
	State              string    `json:"state"`
	RunBy              string    `json:"runBy"`
	TakenOver          bool      `json:"takenOver,omitempty"`
	NamespaceTakenOver bool      `json:"namespaceTakenOver,omitempty"`
	NoController       bool      `json:"noController,omitempty"`
	NextRun            time.Time `json:"nextRun,omitzero"`
	LastOutcome        string    `json:"lastOutcome,omitempty"`
	LastFinished       time.Time `json:"lastFinished,omitzero"`
	FailuresInARow     int64     `json:"failuresInARow"`
	ActiveJobs         int       `json:"activeJobs"`
	// Cause says what is wrong with an unfinished Job.
	Cause v1alpha1.Cause `json:"cause,omitzero"`
	// HeldBy is the freeze, or the policy whose maxActiveTotal is reached, as KIND/NAME.
	HeldBy       string `json:"heldBy,omitempty"`
	FreezeReason string `json:"freezeReason,omitempty"`
	// Freeze is the one in force, even if the state is that of another hold.
	Freeze Freeze `json:"freeze,omitzero"`
	// NoRecentSuccess means that the policy's expectSuccessWithin has run out.
	NoRecentSuccess bool `json:"noRecentSuccess,omitempty"`
}

// StatusOf sums up an explanation that was made for the given time.
func StatusOf(v *View, e *explain.Explanation, now time.Time) Status {
	status := Status{
		Namespace: v.CronJob.Namespace, Name: v.CronJob.Name, Schedule: v.CronJob.Spec.Schedule, TimeZone: e.Zone.String(),
		RunBy: RunByPunctual, TakenOver: IsTakenOver(v.CronJob), NamespaceTakenOver: v.NamespaceTakenOver(), NoController: v.Runner == Nobody,
		NextRun: e.Ledger.NextRun.In(e.Zone), FailuresInARow: e.Ledger.FailuresInARow, NoRecentSuccess: e.Ledger.NoRecentSuccess,
		HeldBy: e.Ledger.Hold.By, FreezeReason: e.Ledger.Hold.Note,
	}
	if v.Runner.IsBuiltIn() {
		status.RunBy = RunByBuiltIn
	}
	status.Policy, status.Policies = Policies(e.PolicyNames()).Best(), e.PolicyNames()
	if freeze := e.FreezeAt(now); freeze != nil {
		status.Freeze = ShowFreeze(freeze)
	}
	// The stored times outlive the Jobs that they came from.
	status.addOutcome(Succeeded, ptr.Deref(v.CronJob.Status.LastSuccessfulTime, metav1.Time{}).In(e.Zone))
	status.addOutcome(Failed, e.Ledger.LastFailure.Time.In(e.Zone))
	for _, run := range Runs(e) {
		status.addOutcome(run.Outcome, run.Finished)
		if run.Outcome == Unfinished {
			status.ActiveJobs++
		}
	}

	trouble := worstTrouble(v, e, now)
	status.Cause = trouble.Cause

	switch {
	case v.CronJob.DeletionTimestamp != nil:
		status.State = StateDeleting
	case e.Ledger.Hold.Reason == v1alpha1.ReasonBlocked && trouble.State == StateStuck:
		// Blocked would suggest that waiting helps.
		status.State = StateStuck
	case e.Ledger.Hold.Reason != "":
		status.State = string(e.Ledger.Hold.Reason)
	case !e.Starting.IsZero() && !v.Runner.IsBuiltIn() && !status.NoController && v.Lease.PacedSlots() > 0:
		status.State = StatePaced
	case !e.Starting.IsZero() && (status.NoController || isOverdue(v, now)):
		status.State = StateOverdue
	case !e.Starting.IsZero():
		status.State = StateDue
	case trouble.State != "":
		status.State = trouble.State
	case status.FailuresInARow > 0:
		status.State = StateFailing
	case status.ActiveJobs > 0:
		status.State = StateRunning
	case status.NextRun.IsZero():
		status.State = StateNoSlots
	default:
		status.State = StateWaiting
	}
	return status
}

// addOutcome keeps the latest. Within one second, the count of failures says which that is.
func (s *Status) addOutcome(outcome string, finished time.Time) {
	winsTie := finished.Equal(s.LastFinished) && (outcome == Failed) == (s.FailuresInARow > 0)
	if !finished.IsZero() && (finished.After(s.LastFinished) || winsTie) {
		s.LastOutcome, s.LastFinished = outcome, finished
	}
}

// isOverdue looks at an earlier time, since the newest slot of a frequent schedule is never old.
func isOverdue(v *View, now time.Time) bool {
	return !v.Explain(now).Starting.IsZero() && !v.Explain(now.Add(-overdueAfter-time.Second)).Starting.IsZero()
}

// IsTrouble reports whether a state is one that somebody should look at.
func IsTrouble(state string) bool { return StyleOf(state) == terminal.Red }

// StyleOf returns the colour of a state or an outcome.
func StyleOf(state string) terminal.Style {
	switch state {
	case StateWaiting, "":
		return ""
	case StateRunning, StateDue, StatePaced, Succeeded, Unfinished:
		return terminal.Green
	case "Suspended", "Blocked", StateFrozen, StateNoSlots, StateDeleting:
		return terminal.Yellow
	default:
		return terminal.Red
	}
}
