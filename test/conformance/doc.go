// Package conformance tests bin/punctual as a user sees it: on a real control
// plane, under the role in deploy/rbac.yaml, with the CronJobControllerV2 gate
// on and off. Run it with `make test-conformance`.
//
// Each case has its own namespace, and all run at once. A case gets its
// controller in one of three ways:
//
//   - onEachDriver shares one that always runs, beside the Job controller;
//   - withOutages shares one that the case can stop and start;
//   - alone lets the case run its own, with any flags.
//
// Whatever else a case checks, it fails if a CronJob gets a Warning that the
// case did not expect, or if a Job's name is used twice.
//
// The clock is real. Rather than wait for a slot, most cases backdate
// status.lastScheduleTime so that one is owed.
package conformance
