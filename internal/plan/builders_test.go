package plan_test

import "github.com/punctual-cron/punctual/internal/plan/plantest"

type option = plantest.Option

// The tables read better without the package's name.
var (
	at           = plantest.At
	short        = plantest.Short
	stamp        = plantest.Stamp
	forbid       = plantest.Forbid
	replace      = plantest.Replace
	suspend      = plantest.Suspend
	resume       = plantest.Resume
	wiped        = plantest.Wiped
	scheduled    = plantest.Scheduled
	inZone       = plantest.InZone
	deadline     = plantest.Deadline
	keeps        = plantest.Keeps
	lastRan      = plantest.LastRan
	annotated    = plantest.Annotated
	managed      = plantest.Managed
	owns         = plantest.Owns
	scheduledJob = plantest.ScheduledJob
	manualJob    = plantest.ManualJob
	succeed      = plantest.Succeed
	fail         = plantest.Fail
	mark         = plantest.Mark
)
