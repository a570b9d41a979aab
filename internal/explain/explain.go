package explain

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/schedule"
)

// Explanation is what the controller makes of a CronJob at one time. Its
// sentences are for people, and their wording may change.
type Explanation struct {
	// Summary says what the controller does next, and why.
	Summary string
	// Advice says what to do about it, if anything.
	Advice string
	// Warnings are the standing faults of the schedule, zone and policy.
	Warnings []string
	// Misses describes Ledger.Misses, newest first.
	Misses []string

	// Ledger is what the controller would store.
	Ledger v1alpha1.Ledger
	// Starting is the slot that starts now, if any.
	Starting time.Time
	// InTheWay names the unfinished Jobs that leave no room for a manual one
	// under the concurrency policy and maxActive, oldest first.
	InTheWay []string
	// Runs has one entry for each of the CronJob's Jobs, newest first.
	Runs []Run
	// Zone is the one in which the schedule is read, or UTC if that is invalid.
	Zone *time.Location
	// Policies names the CronJobPolicies that apply, best first.
	Policies []string
	// Policy has the name of the best, and their specs added up. It is nil if there is none.
	Policy *v1alpha1.CronJobPolicy
	// Conflicts are the values of theirs that are not used.
	Conflicts []Conflict
	// LacksPolicy means that the CronJob's label asks for a policy that does not choose it.
	// Otherwise PolicyProblem says why the policies cannot be applied, if so.
	LacksPolicy   bool
	PolicyProblem string
	// Settings are that spec, with the cluster's defaults, limits and dates applied.
	Settings v1alpha1.CronJobPolicySpec
	// MaxTimeout is the cluster's limit on how long a Job may run, or 0.
	MaxTimeout time.Duration
	// Sources names the ClusterCronJobPolicies behind a field of Settings, as KIND/NAME, by the
	// field's name in JSON. MaxTimeout's is under "limits.timeout". For the other fields, see SetBy.
	Sources map[string]string
	// Freezes are those that select the CronJob: past, present and to come.
	Freezes []Freeze
	// SharedLimits are those that the CronJob counts toward. FullLimit is the By of one that is reached.
	SharedLimits []SharedLimit
	FullLimit    string

	choice   plan.Choice
	cronJob  *batchv1.CronJob
	decision *decision
}

// Conflict is a value of one policy that cannot go with a better policy's.
type Conflict = plan.Conflict

// Run is how the controller reads a Job.
type Run struct {
	// Job points into the slice that Explain was given.
	Job *batchv1.Job
	// Slot is unset unless the Job is a scheduled one, and Finished until it ends.
	Slot, Finished time.Time
	Manual, Failed bool
	// Unclaimed means that the controller has yet to claim the Job.
	Unclaimed bool
}

// Explain makes the controller's own decision about a CronJob, and acts on none
// of it. Jobs that are not the CronJob's are ignored. For a CronJob that
// names no zone, the one in its ledger comes before defaultZone (UTC if nil).
func Explain(cronJob *batchv1.CronJob, jobs []batchv1.Job, policies PolicySet, defaultZone *time.Location, now time.Time) *Explanation {
	fields := plan.NewCronJob(cronJob)
	// A template that cannot be encoded did not come from an API server.
	template, _ := cronJob.Spec.JobTemplate.Marshal()
	fields.Template = plan.TemplateChecksum(template)
	// A controller that is running has seen any edit.
	fields.UneditedAt = now
	in := plan.Input{
		CronJob:     &fields,
		Choice:      policies.choose(cronJob, &fields.Stored.Ledger),
		DefaultZone: cmp.Or(defaultZone, time.UTC),
	}
	if name := fields.Stored.Ledger.TimeZone; name != "" {
		if zone, err := schedule.LoadZone(name); err == nil {
			in.DefaultZone = zone
		}
	}
	var runs []Run
	for i := range jobs {
		if owner := plan.Owner(&jobs[i]); owner != "" && owner == cronJob.UID && jobs[i].Namespace == cronJob.Namespace {
			job := plan.NewJob(&jobs[i])
			in.Jobs = append(in.Jobs, job)
			runs = append(runs, Run{Job: &jobs[i], Slot: job.Slot, Finished: job.Finished, Manual: job.Manual, Unclaimed: job.Unclaimed, Failed: job.Outcome == plan.Failed})
		}
	}
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(b.Job.CreationTimestamp.Compare(a.Job.CreationTimestamp.Time), strings.Compare(b.Job.Name, a.Job.Name))
	})

	var limits []SharedLimit
	limits, in.FullLimit = policies.sharedLimits(in.Choice, fields.Stored.Ledger.Hold)

	decision := decide(in, now)
	e := &Explanation{
		Warnings: decision.Warnings, Misses: decision.DescribeMisses(), Ledger: decision.Plan.Record.Ledger,
		InTheWay: decision.InTheWay(), Runs: runs, Zone: decision.Zone(), cronJob: cronJob, decision: decision,
		Settings: *in.Settings().DeepCopy(), MaxTimeout: in.Choice.MaxTimeout(), SharedLimits: limits, FullLimit: in.FullLimit, choice: in.Choice,
		Conflicts: slices.Clone(in.Choice.Conflicts()), LacksPolicy: !in.Choice.Satisfies(fields.RequiredPolicy), PolicyProblem: decision.PolicyProblem,
	}
	if fleet := in.Choice.Fleet; fleet != nil {
		e.Sources = fleet.Sources
		for _, freeze := range fleet.Freezes {
			e.Freezes = append(e.Freezes, describeFreeze(freeze))
		}
	}
	e.Summary, e.Advice = decision.Describe()
	if start := decision.Plan.Start; start != nil && !start.AfterPods {
		e.Starting = start.Slot
	}
	for _, policy := range in.Choice.Policies() {
		e.Policies = append(e.Policies, policy.Name)
	}
	if policy := in.Choice.Policy; policy != nil {
		e.Policy = &v1alpha1.CronJobPolicy{Spec: *policy.Spec.DeepCopy()}
		e.Policy.Namespace, e.Policy.Name = cronJob.Namespace, e.Policies[0]
	}
	return e
}

// SetBy names the Policies whose value of a field is in Policy, best first. The field is given by its name in JSON.
func (e *Explanation) SetBy(field string) []string { return e.choice.SetBy(field) }

// Slots yields each slot that is due after a time, past or future, and then its
// due time. It goes by the present schedule and policy, whatever holds the
// CronJob. A spread other than 0 stands in where the policy has none.
func (e *Explanation) Slots(after time.Time, spread time.Duration) iter.Seq2[time.Time, time.Time] {
	return e.decision.Slots(after, spread)
}

// FreezeAt returns the freeze that holds the CronJob at a time, if any. Of several, it is the one that ends last.
func (e *Explanation) FreezeAt(at time.Time) (Freeze, bool) {
	if freeze := e.choice.FreezeAt(at); freeze != nil {
		return describeFreeze(freeze), true
	}
	return Freeze{}, false
}

// Owes reports whether the controller is still to start a slot, or would be if a
// suspension, a freeze or a stop after failures ended now.
func (e *Explanation) Owes(slot time.Time) bool { return e.decision.Owes(slot) }

// ManualJob returns the Job that the controller would make for a slot, under
// another name and marked as manual, so that it never moves the schedule.
func (e *Explanation) ManualJob(name string, slot time.Time) *batchv1.Job {
	job, _ := plan.NewStart(e.choice, name, slot.In(e.Zone)).Job(e.cronJob, e.cronJob.Spec.JobTemplate.DeepCopy())
	plan.MarkManual(job)
	// Blocking needs a right to cronjobs/finalizers, which the edit role lacks.
	job.OwnerReferences[0].BlockOwnerDeletion = nil
	return job
}
