package cronjob

import (
	"fmt"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/when"
)

const (
	// recentWrite is how long a write shows that Punctual runs without a Lease. It covers a daily CronJob.
	recentWrite = 25 * time.Hour
	// switchGrace allows for the built-in controller's last writes before a switch.
	switchGrace = 2 * time.Second
)

// Runner says who runs a CronJob.
type Runner int

const (
	// Punctual runs it, as far as can be seen.
	Punctual Runner = iota
	// Nobody runs it: it is Punctual's, and no controller is alive for it.
	Nobody
	// BuiltIn runs it, as a Lease's mode says.
	BuiltIn
	// LikelyBuiltIn runs it, since Punctual seems to be gone.
	LikelyBuiltIn
)

// IsBuiltIn reports whether answers are to be the built-in controller's.
func (r Runner) IsBuiltIn() bool { return r == BuiltIn || r == LikelyBuiltIn }

func runnerOf(v *View) Runner { return runnerIf(v, v.NamespaceTakenOver()) }

// runnerIf is told whether the built-in controller is kept out of the namespace.
func runnerIf(v *View, guarded bool) Runner {
	takenOver := IsTakenOver(v.CronJob) || guarded
	gone := v.Leases.none() && !recentlyWritten(v)
	inNoShard := v.Lease == nil && len(v.Leases.all) > 0 && v.Leases.Unread == nil
	switch {
	case !takenOver && builtInIsOn(v):
		return BuiltIn
	case v.Lease.RunsNamespaces(), v.Lease.InCharge() && IsTakenOver(v.CronJob):
		return Punctual
	case guarded && v.OtherController() != "":
		return LikelyBuiltIn
	case !takenOver && (gone || otherWroteLast(v)):
		return LikelyBuiltIn
	case v.Lease != nil || inNoShard || gone:
		return Nobody
	default:
		return Punctual
	}
}

// NamespaceTakenOver goes by who wrote to the CronJob last, where the label or the guard cannot be read.
func (v *View) NamespaceTakenOver() bool {
	switch n := v.Namespace; {
	case n.unknown() == nil:
		return n.TakenOver()
	case n.Labelled():
		return !otherScheduler(v.CronJob).time.After(n.GuardedSince())
	default:
		// Beside the built-in controller, Punctual has no other reason to store the slot.
		return !IsTakenOver(v.CronJob) && builtInIsOn(v) && v.PunctualWroteLast()
	}
}

// PunctualWroteLast reports whether Punctual stored the CronJob's last slot.
func (v *View) PunctualWroteLast() bool {
	return slices.ContainsFunc(writersOf(v.CronJob, "status", "lastScheduleTime"), func(w write) bool { return w.manager == controllerManager })
}

// runnerGuessed reports whether the answer depends on a label or a guard that could not be read.
func (v *View) runnerGuessed() bool {
	return v.Namespace.unknown() != nil && runnerIf(v, true) != runnerIf(v, false)
}

// builtInIsOn goes by another shard's mode for a CronJob that is in none.
func builtInIsOn(v *View) bool {
	if v.Lease == nil {
		return len(v.Leases.all) > 0 && v.Leases.all[0].Mode != modeReplace
	}
	return v.Lease.Mode != modeReplace
}

func recentlyWritten(v *View) bool { return v.Leases.readAt.Sub(v.lastWrite) < recentWrite }

// otherWroteLast reports whether another controller stored a slot after the last sign of Punctual.
func otherWroteLast(v *View) bool {
	lastSign := punctualWrote(v.CronJob)
	if v.Lease != nil {
		lastSign = when.Later(lastSign, v.Lease.Renewed)
	}
	if lastSign.IsZero() {
		lastSign = v.lastWrite
	}
	return !lastSign.IsZero() && otherScheduler(v.CronJob).time.After(lastSign)
}

// OtherController names one that has stored a slot past the guard, or since Punctual took charge in replace mode.
func (v *View) OtherController() string {
	var since time.Time
	switch {
	case IsTakenOver(v.CronJob):
		return ""
	case v.Namespace.TakenOver():
		since = v.Namespace.GuardedSince()
	case v.Lease.Replacing():
		since = v.Lease.Acquired.Add(switchGrace)
	default:
		return ""
	}
	if other := otherScheduler(v.CronJob); other.time.After(since) {
		return other.manager
	}
	return ""
}

// DescribeRunner says who runs the CronJob, and how that is known.
func (v *View) DescribeRunner() string {
	var text string
	switch other := otherScheduler(v.CronJob).manager; {
	case v.Runner == BuiltIn && v.runnerGuessed():
		text = "This answer is for the built-in controller, since nothing shows that Punctual runs this CronJob. "
	case v.Runner == BuiltIn:
		text = "The built-in controller runs this CronJob, which is not taken over. "
	case v.Runner == LikelyBuiltIn && other != "":
		text = "This answer is for the built-in controller, since " + other + " stored its last slot. "
	case v.Runner == LikelyBuiltIn:
		text = "This answer is for the built-in controller, since Punctual has written nothing here for a day. "
	case IsTakenOver(v.CronJob):
		text = "This CronJob is taken over, so only Punctual runs it. "
	case v.Namespace.TakenOver():
		text = "Its namespace is taken over, so only Punctual runs it. "
	case v.NamespaceTakenOver() && v.Namespace.Labelled():
		text = "This answer is for Punctual, since its namespace has the take-over label. "
	case v.NamespaceTakenOver():
		text = "This answer is for Punctual, since it stored the last slot. "
	case len(v.Leases.all) == 0 && recentlyWritten(v):
		text = "This answer is for Punctual, since it wrote here " + when.Age(v.lastWrite, v.Leases.readAt) + " ago. "
	}
	text += v.Leases.Describe(v.Lease)
	if v.Runner == Nobody && v.Lease.InCharge() {
		text += " " + v.Lease.whyNotNamespaces()
	}
	return text
}

// Alerts says what the user must know before believing an answer about some CronJobs.
func Alerts(views []View, now time.Time) (sentences []string) {
	var unattended, overdue, contested, bypassed, assumed int
	var other string
	for i := range views {
		v := &views[i]
		switch {
		case v.Runner == Nobody:
			unattended++
		case v.Lease == nil && v.Runner != BuiltIn && isOverdue(v, now):
			overdue++
		case v.OtherController() != "" && v.Namespace.TakenOver():
			bypassed, other = bypassed+1, v.OtherController()
		case v.OtherController() != "":
			contested, other = contested+1, v.OtherController()
		case v.Leases.none() && !v.Runner.IsBuiltIn() && len(v.Explain(now).Policies()) > 0:
			assumed++
		}
	}
	which := func(n int) string {
		if len(views) == 1 {
			return "this CronJob"
		}
		return fmt.Sprintf("%d of these CronJobs", n)
	}
	if unattended > 0 {
		sentences = append(sentences, "No controller is alive to run "+which(unattended)+".")
	}
	if overdue > 0 {
		sentences = append(sentences, "No controller seems to be alive: a slot is overdue for "+which(overdue)+", and no Lease of Punctual's is seen.")
	}
	if contested > 0 {
		sentences = append(sentences, fmt.Sprintf("Another controller, %s, also starts Jobs for %s. In replace mode the built-in controller must be off.", other, which(contested)))
	}
	if bypassed > 0 {
		sentences = append(sentences, fmt.Sprintf("Another controller, %s, gets past the guard and starts Jobs for %s. Run kubectl punctual status.", other, which(bypassed)))
	}
	if assumed > 0 {
		sentences = append(sentences, "Punctual has no Lease, but wrote here recently. If it has been uninstalled, this answer is wrong: no policy applies to "+which(assumed)+" any more.")
	}
	return slices.Concat(sentences, GuessAlert(views), FleetAlert(views...))
}

// GuessAlert is the one of Alerts that says what could not be read of namespaces' take-overs.
func GuessAlert(views []View) []string {
	for i := range views {
		if v := &views[i]; v.runnerGuessed() {
			return []string{fmt.Sprintf("Cannot tell whether namespace %s is taken over: %v. The answer goes by who stored the last slot.", v.Namespace.Name, v.Namespace.unknown())}
		}
	}
	return nil
}
