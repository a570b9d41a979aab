package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// missTexts has every reason that a plan can give.
var missTexts = map[v1alpha1.Reason]string{
	v1alpha1.ReasonSuspended:         "the CronJob was suspended",
	v1alpha1.ReasonBlocked:           "an unfinished Job was in the way",
	v1alpha1.ReasonFrozen:            "a freeze held it",
	v1alpha1.ReasonRefused:           "the Job could not be created",
	v1alpha1.ReasonInvalidSchedule:   "the schedule or time zone was invalid",
	v1alpha1.ReasonSuperseded:        "a later slot was due before a controller could start it",
	v1alpha1.ReasonDeadlineExceeded:  "startingDeadlineSeconds passed before a controller could start it",
	v1alpha1.ReasonScheduleChanged:   "the schedule was changed and no longer has this slot",
	v1alpha1.ReasonScheduleUncertain: "it may have been owed, but the schedule was changed at an unknown time while no controller was running",
	v1alpha1.ReasonNameTaken:         "another Job had the slot's name",
	v1alpha1.ReasonSkipped:           "no controller was running, and the policy says missedRuns: Skip",
	v1alpha1.ReasonCatchUpLimit:      "more slots were owed than the policy's maxCatchUp",
	v1alpha1.ReasonTooManyFailures:   "too many Jobs failed in a row (stopAfterFailures)",
	v1alpha1.ReasonInvalidPolicy:     "the policy was invalid",
	v1alpha1.ReasonPolicyRequired:    "a policy that it requires was missing",
}

// Reasons lists every reason that a plan can give.
var Reasons = slices.Sorted(maps.Keys(missTexts))

// MissText says what a reason for a miss means.
func MissText(reason v1alpha1.Reason) string { return cmp.Or(missTexts[reason], "it was held") }

// HeldBy says which Job holds a slot.
func (in *Input) HeldBy(name string, now time.Time) string {
	if i := slices.IndexFunc(in.Jobs, func(job Job) bool { return job.Name == name && job.Active() }); i >= 0 {
		return "held by " + in.Jobs[i].Describe(now)
	}
	return "held by Job " + name
}

// reportMisses makes one event for all the misses of this plan.
func reportMisses(in *Input, slots *account, out *Plan) {
	out.Misses = slots.misses
	if len(out.Misses) == 0 {
		return
	}
	newEvent := Normal
	var sentences []string
	var topic strings.Builder
	for _, miss := range out.Misses {
		enterRun(in, out, RunOfMiss(miss))
		if !askedFor(in, miss.Reason) {
			newEvent = Warning
			notify(in, out, v1alpha1.WhenMissed, RunOfMiss(miss))
		}
		which := "the slot " + Stamp(miss.Last)
		if miss.Count > 1 {
			which = fmt.Sprintf("%d slots from %s to %s", miss.Count, Stamp(miss.First), Stamp(miss.Last))
		}
		sentences = append(sentences, fmt.Sprintf("Missed %s (%s): %s", which, miss.Reason, missDetail(in, slots, miss.Reason)))
		topic.WriteString(string(miss.Reason))
	}
	out.report(newEvent(EventMissSchedule, strings.Join(sentences, ". ")).About(topic.String()))
}

// askedFor reports whether the CronJob's owner wanted such slots skipped.
func askedFor(in *Input, reason v1alpha1.Reason) bool {
	switch reason {
	case v1alpha1.ReasonSuspended, v1alpha1.ReasonFrozen, v1alpha1.ReasonSkipped, v1alpha1.ReasonCatchUpLimit, v1alpha1.ReasonTooManyFailures:
		return true
	default:
		return reason == v1alpha1.ReasonBlocked && in.Settings().WhenBlocked == v1alpha1.WhenBlockedSkip
	}
}

// missDetail adds what is known only at the time of the miss.
func missDetail(in *Input, slots *account, reason v1alpha1.Reason) string {
	switch hold := slots.missedFor[reason]; {
	case reason == v1alpha1.ReasonBlocked && hold.By != "":
		return "the maxActiveTotal of " + hold.By + " was reached"
	case reason == v1alpha1.ReasonBlocked:
		return in.HeldBy(hold.Job, slots.now)
	case reason == v1alpha1.ReasonFrozen && hold.By != "":
		return strings.TrimSuffix("held by "+hold.By+": "+hold.Note, ": ")
	case reason == v1alpha1.ReasonRefused && in.Refusal.Message != "":
		return MissText(reason) + ": " + in.Refusal.Message
	case reason == v1alpha1.ReasonNameTaken:
		return in.Refusal.Message
	default:
		return MissText(reason)
	}
}
