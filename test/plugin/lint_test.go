package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// TestLintOnTheCluster has a control plane of its own, since lint -A reads all of it. That begins without the CRDs.
func TestLintOnTheCluster(t *testing.T) {
	harness.Quick(t)
	plane := harness.Start(t, harness.Options{Options: harness.Bare})
	t.Run("CronJobs and policies", func(t *testing.T) { testLintStored(plane.CaseIn(t, "default")) })
	t.Run("cluster policies and freezes", func(t *testing.T) { testLintStoredFleet(plane.CaseIn(t, "fleet")) })
}

func TestLintAgreesWithTheAPIServer(t *testing.T) {
	harness.Quick(t)
	t.Run("on CronJobs", func(t *testing.T) {
		c := steady.Case(t)
		compareVerdicts(c, lintCronJobs(), func(manifest string) error { return dryRunCronJobAndJob(c, manifest) })
	})
	for resource, objects := range map[schema.GroupVersionResource]map[string]string{
		v1alpha1.PolicyResource: lintPolicies(), v1alpha1.ClusterPolicyResource: lintClusterPolicies(), v1alpha1.FreezeResource: lintFreezes(),
	} {
		t.Run("on "+resource.Resource, func(t *testing.T) {
			c := steady.Case(t)
			namespace := metav1.NamespaceNone
			if resource == v1alpha1.PolicyResource {
				namespace = c.Namespace
			}
			compareVerdicts(c, objects, func(manifest string) error {
				_, err := dryRun(c, resource, namespace, manifest)
				return err
			})
		})
	}
}

func testLintStored(c *harness.Case) {
	c.Create("ordinary", "0 9 * * *")
	never := harness.NewCronJob("never", "0 0 31 2 *")
	never.Labels = map[string]string{"team": "a"}
	c.CreateCronJob(never)
	c.RunPlugin(0, "lint", "CronJob default/never: warning [never-fires]", "2 CronJobs and 0 policies: 0 errors, 1 warning")

	other := c.Plane.CaseIn(c.T, metav1.NamespacePublic)
	doomed := harness.NewCronJob("doomed", "0 9 * * *")
	doomed.Spec.JobTemplate.Labels = map[string]string{"a": "b c"}
	other.CreateCronJob(doomed)
	c.RunPlugin(1, "lint -A", "CronJob kube-public/doomed: error [invalid-label]", "3 CronJobs")
	c.RunPlugin(0, "lint -A -l team=a", "1 CronJob and")

	check.NoError(c, c.Plane.InstallPolicyCRD(c.Context()))
	c.ApplyPolicy("more", "cronJobNames: [never], alsoAt: [0 9 * * *]")
	c.RunPlugin(0, "lint", "1 policy: 0 errors, 0 warnings")
	c.ApplyPolicy("more", "cronJobNames: [never], alsoAt: [0 9 * * 7]")
	c.RunPlugin(1, "lint", "CronJobPolicy default/more: error [invalid-policy] spec.alsoAt[0]", "CronJob default/never: error [invalid-policy]")
	c.RunPlugin(1, "lint", "use 0 for Sunday")
	c.ApplyPolicy("more", "cronJobNames: [ordinary, nevre], onlyOn: [L], except: [{cron: '* * 31 12 *'}]")
	c.RunPlugin(0, "lint", "[policy-selects-nothing] spec.cronJobNames[1]", `did you mean "never"`, "[month-without-run] spec.except: December")
	// The selector hides "ordinary", which does not make the policy wrong.
	c.RunPlugin(0, "lint -l team=a", "[never-fires]", "[month-without-run]", "0 errors, 2 warnings")
	c.RunPlugin(2, "lint -l a=(", "listing CronJobs")

	// The controller and why give the same advice as lint.
	c.ApplyPolicy("more", "cronJobNames: [never], alsoAt: [0 18 L * *]")
	startLeader(c)
	const advice = "use a policy's onlyOn"
	check.Eventually(c, "a Warning with the advice", func() bool {
		events, err := c.Plane.Client.CoreV1().Events(c.Namespace).List(c.Context(), metav1.ListOptions{FieldSelector: "type=Warning"})
		check.NoError(c, err)
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, advice) })
	})
	c.RunPlugin(0, "why never", advice)
}

// compareVerdicts requires an error from lint for exactly the objects that the API server refuses.
func compareVerdicts(c *harness.Case, objects map[string]string, submit func(manifest string) error) {
	folder, names := c.TempDir(), slices.Sorted(maps.Keys(objects))
	file := func(i int) string { return filepath.Join(folder, fmt.Sprint(i, ".yaml")) }
	for i, name := range names {
		check.NoError(c, os.WriteFile(file(i), []byte(objects[name]), 0o600))
	}
	out, err := c.Plugin("lint", "-f", folder, "-o", "json").Output()
	if exit, is := errors.AsType[*exec.ExitError](err); !is || exit.ExitCode() != 1 {
		c.Fatalf("want exit code 1, got %v:\n%s", err, out)
	}
	var report struct {
		Findings []struct{ Severity, File, Message string }
	}
	check.NoError(c, json.Unmarshal(out, &report))
	complaints := map[string][]string{}
	for _, finding := range report.Findings {
		if finding.Severity == "error" {
			complaints[finding.File] = append(complaints[finding.File], finding.Message)
		}
	}
	// A fault that all the objects share would make the two agree on everything.
	if bad := len(complaints); bad < len(names)/4 || bad > len(names)*3/4 {
		c.Errorf("lint refuses %d of %d objects, so one side is hardly tested", bad, len(names))
	}
	c.Logf("comparing %d verdicts, of which %d are errors", len(names), len(complaints))
	for i, name := range names {
		refusal := submit(objects[name])
		if refusal != nil && !apierrors.IsInvalid(refusal) && !apierrors.IsBadRequest(refusal) {
			c.Errorf("%s: no verdict: %v", name, refusal)
		} else if said := complaints[file(i)]; (refusal != nil) != (len(said) > 0) {
			c.Errorf("%s:\nthe API server: %v\nlint: %s", name, refusal, strings.Join(said, "; "))
		}
	}
}

// dryRun sends the very text that lint read.
func dryRun(c *harness.Case, resource schema.GroupVersionResource, namespace, manifest string) ([]byte, error) {
	result := c.Plane.Client.BatchV1().RESTClient().Post().
		AbsPath("/apis", resource.GroupVersion().String()).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource).
		Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationStrict).
		SetHeader("Content-Type", "application/yaml").SetHeader("Accept", "application/json").
		Body([]byte(manifest)).Do(c.Context())
	body, _ := result.Raw() // Error has the same error, with the server's words.
	return body, result.Error()
}

// dryRunCronJobAndJob goes on to the Job, since a CronJob that can never make one is an error too.
func dryRunCronJobAndJob(c *harness.Case, manifest string) error {
	body, err := dryRun(c, batchv1.SchemeGroupVersion.WithResource("cronjobs"), c.Namespace, manifest)
	if err != nil {
		return err
	}
	var cronJob batchv1.CronJob
	check.NoError(c, json.Unmarshal(body, &cronJob))
	job := &batchv1.Job{ObjectMeta: cronJob.Spec.JobTemplate.ObjectMeta, Spec: cronJob.Spec.JobTemplate.Spec}
	job.Name = cronJob.Name + "-31560000"
	_, err = c.Jobs().Create(c.Context(), job, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}
