package check_test

import (
	"strings"
	"testing"
)

func TestCronJobErrorsNameTheLineAndDoNotCascade(t *testing.T) {
	const image = "image: report:1"
	env := func(value string) string {
		return edit(image, image+"\n            env: [{name: A, value: "+value+"}]")
	}
	run(t, []example{
		{"plain", plain, "", ""},
		{"removed version", edit("batch/v1", "batch/v1beta1"), "api-version:1", "use batch/v1"},
		{"wrong group", edit("batch/v1", "apps/v1"), "api-version:1", "must be batch/v1"},
		{"misspelt kind", edit("CronJob", "Cronjob"), "api-version:2", "must be CronJob"},
		{"no kind", edit("kind: CronJob\n", ""), "api-version:1", "must be CronJob"},
		{"another project's CronJob", edit("batch/v1", "batch.example.com/v1"), "", ""},
		{"another kind", edit("CronJob", "Job", "jobTemplate", "template"), "", ""},
		{"kind beyond recognition", edit("CronJob", "ＣｒｏｎＪｏｂ"), "api-version:2", ""},
		{"a chart's values", "kind: CronJob\nschedule: daily\n", "", ""},
		{"name of 52", edit("name: report", "name: "+strings.Repeat("a", 52)), "", ""},
		{"name of 53", edit("name: report", "name: "+strings.Repeat("a", 53)), "invalid-name:4", "limit is 52"},
		{"no name", edit("name: report", "labels: {}"), "missing-field:3", ""},
		{"timezone", scheduled("@daily", "timezone: UTC"), "unknown-field:7", `did you mean "timeZone"`},
		{"misspelt required field", edit("schedule:", "schedlue:"), "unknown-field:6", `did you mean "schedule"`},
		{"misspelt parent", edit("jobTemplate", "jobtemplate"), "unknown-field:7", `did you mean "jobTemplate"`},
		{"not indented enough", scheduled("@daily", "backoffLimit: 1"), "unknown-field:7", "spec.jobTemplate.spec.backoffLimit"},
		{"quoted number", scheduled("@daily", `startingDeadlineSeconds: "60"`), "wrong-type:7", "must be a whole number"},
		{"number too large", scheduled("@daily", "failedJobsHistoryLimit: 3000000000"), "wrong-type:7", "32 bits"},
		{"number for a string", env("8080"), "wrong-type:15", "put quotes"},
		{"yes for a string", env("yes"), "wrong-type:15", "read as true"},
		{"quoted yes", env(`"yes"`), "", ""},
		{"date for a string", env("2030-01-01"), "", ""},
		{"yes for a boolean", scheduled("@daily", "suspend: yes"), "", ""},
		{"bad quantity", edit(image, image+"\n            resources: {limits: {memory: 1GB}}"), "wrong-type:15", "1GB"},
		{"endless quantity", edit(image, image+"\n            resources: {limits: {cpu: '1e-999999999'}}"), "wrong-type:15", "out of range"},
		{"repeated key", scheduled("@daily", "schedule: '@weekly'"), "duplicate-key:7", "line 6"},
		{"enum", scheduled("@daily", "concurrencyPolicy: forbid"), "invalid-value:7", `did you mean "Forbid"`},
		{"negative", scheduled("@daily", "startingDeadlineSeconds: -1"), "invalid-value:7", "0 or more"},
		{"six fields", scheduled("0 0 9 * * *"), "invalid-schedule:6", "found 6"},
		{"7 for Sunday", scheduled("0 2 * * 7"), "invalid-schedule:6", "use 0 for Sunday"},
		{"last day", scheduled("0 18 L * *"), "invalid-schedule:6", "use a policy's onlyOn"},
		{"prefix", scheduled("TZ=Asia/Tokyo 0 9 * * *"), "time-zone-prefix:6", "timeZone: Asia/Tokyo"},
		{"prefix alone", scheduled("TZ=UTC"), "invalid-schedule:6", ""},
		{"zone", scheduled("@daily", "timeZone: Mars/Base"), "invalid-time-zone:7", ""},
		{"restart Always", edit("Never", "Always"), "invalid-value:11", "OnFailure"},
		{"no restartPolicy", edit("restartPolicy: Never", "hostPID: false"), "missing-field:10", ""},
		{"only init containers", edit("containers", "initContainers"), "missing-field:10", "at least one"},
		{"Job's label", edit("jobTemplate:", "jobTemplate:\n    metadata:\n      labels:\n        a.b/c: x y"), "invalid-label:10", ""},
	})
}

func TestPolicyErrors(t *testing.T) {
	with := func(spec ...string) string { return policy("p", append([]string{"selector: {}"}, spec...)...) }
	run(t, []example{
		{"plain", with("spread: 5m", "except: [{date: 2030-12-25}]", "notBefore: 2030-01-01T00:00:00Z"), "", ""},
		{"selects nothing", policy("p", "spread: 5m"), "invalid-policy:5", "exactly one"},
		{"misspelt names", policy("p", "cronjobNames: [a]"), "unknown-field:6", `"cronJobNames"`},
		{"misspelt inlined field", with("alsoat: []"), "unknown-field:7", `"alsoAt"`},
		{"zero is not absent", with("maxActive: 0"), "invalid-value:7", "1 to 1000"},
		{"fraction of a spread", with("spread: 1.5h"), "invalid-value:7", "whole"},
		{"days of spread", with("spread: 1d"), "wrong-type:7", "duration"},
		{"runs", with("timeout: 1h", "startTimeout: 5m", "expectSuccessWithin: 800h", "notify: [{receiver: ops, when: [Failed]}]"), "", ""},
		{"no time at all", with("timeout: 0s"), "invalid-value:7", "from 1s to 744h"},
		{"too long to wait for a success", with("expectSuccessWithin: 9601h"), "invalid-value:7", "to 9600h"},
		{"no receiver", with("notify: [{when: [Failed]}]"), "missing-field:7", "receiver"},
		{"misspelt receiver field", with("notify: [{receivr: ops}]"), "unknown-field:7", `did you mean "receiver"`},
		{"a receiver twice", with("notify:", "- receiver: ops", "- receiver: ops"), "invalid-name:9", "twice"},
		{"misspelt occasion", with("notify: [{receiver: ops, when: [failed]}]"), "invalid-value:7", `did you mean "Failed"`},
		{"a bad name", policy("p", "cronJobNames:", "- a", "- A"), "invalid-name:8", `spec.cronJobNames[1]: "A" is not allowed`},
		{"a bad label", policy("p", "selector:", "  matchLabels:", "    a.b/c: x y"), "invalid-label:8", "spec.selector.matchLabels[a.b/c]"},
		{"a bad date, and no word of the rule that needs it", with("except: [{from: 25.12.2030, to: 2030-12-26}]"), "invalid-value:7", "must be a date"},
		{"an empty entry", with("except:", "- date: 2030-12-25", "-"), "invalid-value:9", "must not be empty"},
		{"faults of each sort at once", with("maxActive: 0", "spread: 745h", "timeout: []"), "invalid-value:7 invalid-value:8 wrong-type:9", ""},
		{"far too many dates", with("except: [" + strings.Repeat("{date: 2030-12-25},", 100) + strings.Repeat("{date: x},", 20_000) + "]"),
			"invalid-value:7 invalid-value:7", "from 0 to 100 entries"},
		{"RunAll with Skip", with("missedRuns: RunAll", "whenBlocked: Skip"), "invalid-policy:8", ""},
		{"what only the controller finds", with("alsoAt:", "- '@daily'", "- 61 * * * *"), "invalid-policy:9", "minute"},
		{"its CronJob is held", governed(plain, "alsoAt: [61 * * * *]"), "invalid-policy:22 invalid-policy:4", "no Job starts"},
		{"alsoAt with @every", governed(scheduled("@every 1h"), "alsoAt: [0 9 * * *]"), "invalid-policy:6", "@every"},
	})
}
