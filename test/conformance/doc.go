// Package conformance tests bin/punctual as a user sees it: on a real control
// plane, under the role in deploy/rbac.yaml, with the CronJobControllerV2 gate
// on and off. `make test` has it on, `make test-all` off, and `make test-conformance` both.
//
// Each case has its own namespace, and all run at once. A case gets its
// controller in one of three ways:
//
//   - onEachDriver shares one that always runs, beside the Job controller;
//   - withOutages gives it one for its namespace, which it stops and starts;
//   - alone lets it run one for its namespace, with any flags.
//
// Whatever else a case checks, it fails if a CronJob gets a Warning that the
// case did not expect, or if a Job's name is used twice.
//
// The clock is real. Rather than wait for a slot, most cases backdate
// status.lastScheduleTime so that one is owed.
package conformance
