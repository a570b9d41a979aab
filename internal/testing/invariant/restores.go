package invariant

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// undoRestored tells the time from a backup to its restore as an outage, in which someone else
// ran the slots that got a Job then, and deleted those Jobs. Each change keeps its index.
func undoRestored(changes []Change) []Change {
	if !slices.ContainsFunc(changes, func(change Change) bool { return change.Kind == Restored }) {
		return changes
	}
	changes = slices.Clone(changes)
	inBackup, isLost := sets.New[types.UID](), false
	for at, change := range changes {
		switch {
		case change.Kind == BackedUp, change.Kind == Restored:
			isLost = change.Kind == BackedUp
		case !isLost:
			if change.Job != nil {
				inBackup.Insert(change.Job.UID)
			}
		case change.Job != nil && !inBackup.Has(change.Job.UID):
			changes[at] = Change{Kind: change.Kind, Time: change.Time, Job: &batchv1.Job{ObjectMeta: change.Job.ObjectMeta}}
		case change.CronJob != nil && change.Kind == Deleted:
			changes[at] = Change{Kind: undeleted, Time: change.Time, Target: types.NamespacedName{Namespace: change.CronJob.Namespace, Name: change.CronJob.Name}}
		case change.Kind != ClockStepped:
			changes[at] = Change{Kind: undone, Time: change.Time}
		}
	}
	return changes
}

// witnessed reports whether the leader after a restore knew what a CronJob had run. No replica remembers one that was deleted.
func witnessed(s *subject, lost span) bool {
	return s.history.Changes[lost.to].Witnessed && !slices.ContainsFunc(s.history.Changes[lost.from:lost.to], func(change Change) bool {
		return change.Kind == undeleted && change.Target == s.cronJob.key
	})
}
