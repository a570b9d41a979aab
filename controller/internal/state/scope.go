package state

import "github.com/punctual-cron/punctual/internal/runner"

// runner needs the lock. The CronJobs that others run stay in the table, so that one
// which changes hands arrives with all that the watches have shown of its Jobs.
func (t *Table) runner(cronJob *CronJob) runner.Runner {
	fields := &cronJob.Fields
	in := runner.CronJob{Namespace: fields.Namespace, TakenOver: fields.TakenOver, Guarded: t.takeOvers[fields.Namespace].Guarded()}
	if t.scope.Selector != nil {
		// Parsing them on every watch event is worth it only for a shard.
		in.Labels = cronJob.labelSet()
	}
	return runner.Of(in, t.scope)
}
