package plan

import (
	"fmt"
	"time"
)

// expectSuccess warns once when expectSuccessWithin has passed. A hold does not stop
// that time, since a suspension that was forgotten is one of the things to catch.
func expectSuccess(in *Input, out *Plan, now time.Time) {
	ledger, within := &out.Record.Ledger, in.Settings().ExpectSuccessWithin
	warned := ledger.NoRecentSuccess
	ledger.NoRecentSuccess = false
	if within == nil || in.CronJob.Deleting {
		return
	}
	since := out.Record.SuccessOrCreation(in.CronJob)
	out.SuccessDue = since.Add(within.Duration)
	out.wakeBy(out.SuccessDue, now)
	ledger.NoRecentSuccess = !out.SuccessDue.After(now)
	if ledger.NoRecentSuccess && !warned {
		out.report(Warning(EventNoRecentSuccess, fmt.Sprintf("No Job has succeeded since %s, and a policy expects one within %s", Stamp(since), within.Duration)))
	}
}

// SuccessOrCreation is the time that expectSuccessWithin counts from.
func (r *Record) SuccessOrCreation(cronJob *CronJob) time.Time {
	return Latest(r.Status.LastSuccess, cronJob.Created)
}
