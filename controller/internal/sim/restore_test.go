package sim

import "time"

// runRestore puts etcd back by some minutes. At most one replica outlives that.
func (w *world) runRestore() {
	for len(w.replicas) < 2 {
		w.startReplica()
	}
	restore := w.server.BackUp()
	w.runPromptly(w.upTo(3 * time.Minute))
	w.server.EditCronJob(pick(w, w.server.CronJobs()), w.relabel)
	w.runCalmly(time.Second)

	survivor := pick(w, []*replica{w.replicas[0], w.replicas[1], nil})
	w.inject("restore of etcd")
	// With the gate off, a standby knows nothing.
	restore(survivor != nil && (survivor.leading || !w.sweep))
	for _, r := range w.replicas {
		if r != survivor {
			w.crash(r)
		}
	}
	switch {
	case survivor == nil:
	case survivor.leading && w.sweep:
		survivor.sweep()
	case survivor.leading:
		survivor.startAfresh() // the program does, when its watches connect again
	default:
		survivor.cronJobs.silent, survivor.jobs.silent = true, true
	}
	for w.leader() == nil && len(w.replicas) > 0 {
		if w.replicas[0].takeCharge() {
			w.markResumed()
		}
	}
	w.endFaults()
	w.runPromptly(2 * time.Minute)
}

func (r *replica) startAfresh() {
	r.w.crash(r)
	r.w.startReplica().table.Inherit(r.table)
}
