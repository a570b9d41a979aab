package check_test

import (
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/check"
)

func TestSurprisingSchedules(t *testing.T) {
	run(t, []example{
		{"step past the hour", scheduled("*/90 * * * *"), "uneven-step:6", "once each hour"},
		{"step that does not divide", scheduled("*/45 * * * *"), "uneven-step:6", "last gap is 15"},
		{"step in hours", scheduled("0 */5 * * *"), "uneven-step:6", "last gap is 4"},
		{"even steps", scheduled("*/60 */8 */2 * *"), "", ""},
		{"step in a range", scheduled("0 9-17/5 * * *"), "", ""},
		{"either day", scheduled("0 9 1-7 * MON"), "either-day:6", "OR"},
		{"a step is no wildcard", scheduled("0 9 */2 * MON"), "either-day:6", ""},
		{"question mark", scheduled("0 9 ? * MON"), "", ""},
		{"never", scheduled("0 0 31 2 *"), "never-fires:6", "by hand"},
		{"leap day", scheduled("0 0 29 2 *"), "", ""},
		{"under a minute", scheduled("@every 30s"), "differs-interval:6", "every 30s"},
		{"raised", scheduled("@every 1s"), "differs-interval:6", "raises"},
		{"a minute", scheduled("@every 1m"), "", ""},
	})
}

func TestClockChanges(t *testing.T) {
	berlin := func(expression string) string { return scheduled(expression, "timeZone: Europe/Berlin") }
	run(t, []example{
		{"skipped", berlin("30 2 * * *"), "differs-clock-change:6", "skips 02:30 on 2030-03-31"},
		{"start of the gap", berlin("0 2 * * *"), "differs-clock-change:6", "skips 02:00"},
		{"end of the gap", berlin("0 3 * * *"), "", ""},
		{"repeated", berlin("30 2 * 10 *"), "differs-clock-change:6", "repeats 02:30 on 2030-10-27"},
		{"not on Sundays", berlin("30 2 * * 1-5"), "", ""},
		{"follows the clock", berlin("*/15 2 * * *"), "clock-change:6", "lost"},
		{"every second hour", berlin("0 */2 * * *"), "clock-change:6", "skips 02:00 on 2030-03-31, so that run is lost"},
		{"every third hour", berlin("0 */3 * * *"), "", ""},
		{"hourly", berlin("0 * * * *"), "", ""},
		{"all hours by name", berlin("0 0-23 * * *"), "", ""},
		{"descriptor", scheduled("@daily", "timeZone: America/Havana"), "differs-clock-change:6", "skips 00:00"},
		{"UTC", scheduled("30 2 * * *"), "", ""},
		{"added by a policy", governed(berlin("0 9 * * *"), "alsoAt: [30 2 * * *]"), "differs-clock-change:6", "02:30"},
		{"dropped by a policy", governed(berlin("30 2 * * *"), "onlyOn: [LW]"), "", ""},
	})
}

func TestSurprisingSettings(t *testing.T) {
	deadline := func(seconds string) string { return scheduled("@daily", "startingDeadlineSeconds: "+seconds) }
	job := func(manifest, line string) string {
		return strings.Replace(manifest, "      template:", "      "+line+"\n      template:", 1)
	}
	forbid := scheduled("@daily", "concurrencyPolicy: Forbid")
	run(t, []example{
		{"deadline 0", deadline("0"), "differs-deadline:7 short-deadline:7", ""},
		{"deadline 9", deadline("9"), "short-deadline:7", ""},
		{"deadline 10", deadline("10"), "", ""},
		{"huge deadline", deadline("9223372036854775807"), "differs-deadline:7", "overflows"},
		{"Forbid", forbid, "differs-manual-jobs:7 forbid-without-deadline:7", ""},
		{"three with Forbid", strings.Repeat(job(forbid, "activeDeadlineSeconds: 60")+"---\n", 3), "differs-manual-jobs:7 log-lost:10", "3 CronJobs"},
		{"Forbid with a deadline and a policy", governed(job(forbid, "activeDeadlineSeconds: 60"), "keepLog: true"), "", ""},
		{"OnFailure", edit("Never", "OnFailure"), "log-lost:11", "keepLog"},
		{"OnFailure, by choice", governed(edit("Never", "OnFailure"), "keepLog: false"), "", ""},
		{"no failed Job is kept", scheduled("@daily", "failedJobsHistoryLimit: 0"), "log-lost:7", "deleted at once"},
		{"kept for a day", job(plain, "ttlSecondsAfterFinished: 86400"), "", ""},
		{"deleted at once", job(plain, "ttlSecondsAfterFinished: 0"), "differs-last-success:9 log-lost:9", ""},
	})
}

func TestPoliciesInTheSameInput(t *testing.T) {
	never := scheduled("0 0 31 2 *")
	required := edit("name: report", "name: report\n  labels: {punctual.dev/policy: required}")
	adding := policy("p", "selector: {}", "alsoAt: [0 9 * * *]")
	run(t, []example{
		{"alsoAt gives slots", never + "---\n" + adding, "", ""},
		{"same namespace", inNamespace(never, "a") + "---\n" + inNamespace(adding, "a"), "", ""},
		{"another namespace", inNamespace(never, "a") + "---\n" + inNamespace(adding, "b"), "never-fires:7", ""},
		{"a second policy gives slots", documents(governed(never), policy("a", "selector: {}", "alsoAt: [0 9 * * *]")), "", ""},
		{"two policies leave nothing", documents(governed(scheduled("0 9 1 * *")), policy("a", "selector: {}", "onlyOn: [L]")), "never-fires:6", "with the others"},
		{"a second policy is invalid", documents(governed(plain), policy("a", "selector: {}", "alsoAt: [61 9 * * *]")), "invalid-policy:29 invalid-policy:4", `"a" is invalid`},
		{"two agree", documents(governed(plain, "spread: 60s"), policy("a", "selector: {}", "spread: 1m")), "", ""},
		{"two differ", documents(governed(plain, "spread: 2m"), policy("a", "selector: {}", "spread: 1m")), "policy-overlap:4", `spread of the policy "a" cannot go with the policy "p"`},
		{"two of different namespaces differ", documents(plain, inNamespace(policy("a", "selector: {}", "spread: 2m"), "a"), inNamespace(policy("b", "selector: {}", "spread: 1m"), "b")), "", ""},
		{"named and present", governed(strings.Replace(required, "required", "p", 1)), "", ""},
		{"named, and only another is present", governed(strings.Replace(required, "required", "payroll", 1)), "policy-missing:5", `"payroll"`},
		{"filters leave nothing", governed(scheduled("0 9 1 * *"), "onlyOn: [L]"), "never-fires:6", `policy "p"`},
		{"required and absent", required + "---\n" + policy("p", "selector: {matchLabels: {a: b}}"), "policy-missing:5 policy-selects-nothing:22", ""},
		{"required and present", governed(required), "", ""},
		{"a surprise in alsoAt", governed(plain, "alsoAt: ['*/90 * * * *']"), "uneven-step:22", ""},
	})
}

func TestAPolicyThatSelectsNothing(t *testing.T) {
	beside := func(spec string) string { return plain + "---\n" + policy("p", spec) }
	misspelt := policy("p", "cronJobNames: [reprot]")
	run(t, []example{
		{"misspelt name", plain + "---\n" + misspelt, "policy-selects-nothing:21", `did you mean "report"`},
		{"one name of two", beside("cronJobNames:\n  - report\n  - export"), "policy-selects-nothing:23", `named "export"`},
		{"selector", beside("selector: {matchLabels: {a: b}}"), "policy-selects-nothing:21", "selects nothing"},
		{"no CronJob in the input", misspelt, "", ""},
		{"no CronJob in its namespace", inNamespace(plain, "a") + "---\n" + inNamespace(misspelt, "b"), "", ""},
		{"only the policy has a namespace", plain + "---\n" + inNamespace(misspelt, "b"), "policy-selects-nothing:22", ""},
		{"only the CronJob has one", governed(inNamespace(plain, "a")), "", ""},
		{"each of three selects it", governed(plain) + "---\n" + policy("a", "selector: {}") + "---\n" + policy("b", "selector: {}"), "", ""},
		{"the same policy from two overlays", governed(governed(plain)), "", ""},
	})
}

func TestAMonthThatLosesItsRun(t *testing.T) {
	const newYearsEve = "except: [{date: 2030-12-31}]"
	run(t, []example{
		{"last weekday", governed(plain, "onlyOn: [LW]", newYearsEve), "month-without-run:23", "December 2030 has no run"},
		{"the policy alone", policy("p", "selector: {}", "onlyOn: [LW]", newYearsEve), "month-without-run:8", "December 2030"},
		// 31 December is on a weekend in 2033 and 2034.
		{"every year", governed(plain, "onlyOn: [LW]", "except: [{cron: '* * 31 12 *'}]"), "month-without-run:23", "3 of the next 60"},
		{"a range", governed(plain, "onlyOn: [L]", "except: [{from: 2031-12-24, to: 2032-01-02}]"), "month-without-run:23", "December 2031"},
		{"a monthly schedule", governed(scheduled("0 0 1 * *", "timeZone: Asia/Tokyo"), "except: [{date: 2031-01-01}]"),
			"month-without-run:6", "January 2031"},
		{"another day is left", governed(plain, "onlyOn: [LW, 15W]", newYearsEve), "", ""},
		{"a daily schedule", governed(plain, newYearsEve), "", ""},
		{"not the last weekday", governed(plain, "onlyOn: [LW]", "except: [{date: 2033-12-31}]"), "", ""},
		{"the whole month is excepted", governed(plain, "onlyOn: [LW]", "except: [{from: 2030-08-01, to: 2030-08-31}]"), "", ""},
		{"in the past", governed(plain, "onlyOn: [1W]", "except: [{date: 2030-01-01}]"), "", ""},
		{"after notAfter", governed(plain, "onlyOn: [LW]", newYearsEve, "notAfter: 2030-06-01T00:00:00Z"), "", ""},
	})
}

func TestTheTakeOverLabel(t *testing.T) {
	labelled := func(value string, spec ...string) string {
		return strings.Replace(scheduled("@daily", spec...), "name: report", "name: report\n  labels: {punctual.dev/take-over: "+value+"}", 1)
	}
	run(t, []example{
		{"taken over", labelled(`"true"`, "suspend: true"), "", ""},
		{"paused", labelled("paused", "suspend: true"), "", ""},
		{"not suspended", labelled(`"true"`), "take-over-ignored:5", "without suspend: true"},
		{"another value", labelled(`"True"`, "suspend: true"), "take-over-ignored:5", `must be "true" or "paused"`},
		{"not a string", labelled("true", "suspend: true"), "wrong-type:5", "quot"},
		{"suspend as a string", labelled(`"true"`, `suspend: "true"`), "wrong-type:8", ""},
	})
}

func TestAStoredPrefixIsOnlyAWarning(t *testing.T) {
	var in check.Input
	in.AddStored([]batchv1.CronJob{{Spec: batchv1.CronJobSpec{Schedule: "CRON_TZ=Europe/Berlin 30 2 * * *"}}}, nil)
	var got []string
	for _, f := range in.Check(now) {
		got = append(got, string(f.Severity)+" "+f.Check)
	}
	if want := []string{"warning time-zone-prefix", "warning differs-clock-change"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
