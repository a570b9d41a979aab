package command

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/crds"
	"github.com/punctual-cron/punctual/internal/leader"
)

// installed adds the CRDs, and gives the user every right.
func (s *scene) installed() *scene {
	served := &metav1.APIResourceList{GroupVersion: v1alpha1.SchemeGroupVersion.String()}
	for _, resource := range crds.Resources {
		served.APIResources = append(served.APIResources,
			metav1.APIResource{Name: resource.Resource, Categories: []string{fmt.Sprint("punctual-schema-", crds.Revision)}})
	}
	s.client.Resources = []*metav1.APIResourceList{served}
	s.allowAllBut("")
	return s
}

func (s *scene) allowAllBut(verb string) {
	s.client.PrependReactor("create", "selfsubjectaccessreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
		review := action.(clienttesting.CreateAction).GetObject().(*authorizationv1.SelfSubjectAccessReview)
		review.Status.Allowed = review.Spec.ResourceAttributes.Verb != verb
		return true, review, nil
	})
}

func bypassAt(at time.Time, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "bypass"}, InvolvedObject: corev1.ObjectReference{Name: "report", UID: "report"},
		Type: corev1.EventTypeWarning, Reason: "GuardBypassed", Message: message, LastTimestamp: metav1.NewTime(at),
	}
}

func TestStatusOfAHealthyCluster(t *testing.T) {
	elsewhere := func(c *batchv1.CronJob) { c.Namespace = "other" }
	leftover := liveLease("tools", "shadow")
	leftover.Spec.RenewTime.Time = noon
	s := guarded(t, shop("true"), following(t), leftover, hourly("report"), hourly("plain", elsewhere), hourly("old", elsewhere, ours)).installed()
	s.run(0, "status").opensWith("All is well.\n").says("alongside mode, version v1.2.3, alive 0s ago Lease tools/punctual-alongside, held by pod",
		"shadow mode, version not reported, stopped: last alive 10m ago", "2 run by Punctual, 1 by the built-in controller",
		"namespace/shop (1 CronJob), 1 CronJob one by one", "punctual-guard is in place", "CRDs installed", "Your rights enough")
	s.run(0, "status -n shop").opensWith("All is well in namespace shop.").says("1 run by Punctual, 0 by")
	s.run(0, "status -o json").says(`"state": "Well"`, `"findings": []`, `"alive": true`, `"version": "v1.2.3"`, `"takenOver": true`, `"state": "InPlace"`)
}

func TestStatusFindsEachProblem(t *testing.T) {
	byK3s := written("k3s", noon, lastScheduleTime)
	replacing := reporting(t, liveLease("tools", "replace"), leader.Report{})
	for _, c := range []struct {
		scene        *scene
		reason, text string
	}{
		{newScene(t), "NoController", "none exists"},
		{newScene(t, lapsedLease()), "NoController", "No controller is alive"},
		{newScene(t, liveLease("tools", "shadow"), hourly("old", ours)), "CronJobsNotRun", "Nobody runs shop/old"},
		{newScene(t, following(t), shop("true")), "GuardMissing", "namespace shop has no effect, because the guard is missing"},
		{guarded(t, sharded(liveLease("tools", "alongside"), v1alpha1.NamespaceAnnotation, "shop"), shop("true"), hourly("report")), "NamespaceNotRun", "one by one. Or undo the take-over with give-back namespace/shop"},
		{guarded(t, liveLease("tools", "shadow"), shop("true")), "NamespaceNotRun", "which starts nothing"},
		{guarded(t, following(t), shop("true"), bypassAt(noon, "Its user is likely kcm")), "GuardBypassed", "shop/report, 10m ago: Its user is likely kcm"},
		{guarded(t, following(t), shop("true"), hourly("report", byK3s)), "GuardBypassed", "(field manager k3s)"},
		{newScene(t, replacing, hourly("report", byK3s)), "OtherController", "must be off"},
		{newScene(t, replacing, hourly("a", behind), hourly("b", behind)), "Overdue", "shop/a and 1 other CronJob"},
	} {
		c.scene.installed().run(1, "status").opensWith("Something is wrong.").says("Problems", c.text).lacks("error:")
		c.scene.run(1, "status -o json").says(`"state": "Problem"`, `"reason": "`+c.reason+`"`)
	}
}

func TestStatusForgetsABypassOnceTheGuardOrTheLabelHasChanged(t *testing.T) {
	past := []runtime.Object{following(t), bypassAt(noon, "old"), hourly("report", written("k3s", noon, lastScheduleTime))}
	newScene(t, append(append(guardEdited(noon.Add(time.Minute)), shop("true")), past...)...).installed().run(0, "status").says("is in place")
	guarded(t, append(past, shop(""))...).installed().run(0, "status").says("is in place")
}

func TestWarningsLeaveTheExitCodeAlone(t *testing.T) {
	const effect = "the label is not followed"
	s := newScene(t, shop("yes"), hourly("late", behind), hourly("broken", ours, func(c *batchv1.CronJob) { c.Spec.Schedule = "never" }),
		reporting(t, liveLease("tools", "alongside"), leader.Report{MissingPermissions: []leader.Permission{
			{Permission: "list namespaces", Effect: effect}, {Permission: "watch namespaces", Effect: effect},
		}}))
	s.allowAllBut("create")
	s.run(0, "status").opensWith("All is well, with 5 warnings.").says("missing: cronjobpolicies.punctual.dev", "you may not create jobs (for trigger, backfill)",
		`"yes" and not true`, "late for shop/late", "cannot start for shop/broken", "may not list namespaces, watch namespaces, so "+effect)
}

func TestStatusTellsWhatHistoriesAndLogsLack(t *testing.T) {
	cronJob := hourly("report")
	job := unfinished(cronJob)
	s := newScene(t, reporting(t, liveLease("tools", "replace"), leader.Report{}), cronJob, job, waitingPod(job, "ErrImagePull")).installed()
	s.client.Resources[0].APIResources = s.client.Resources[0].APIResources[:1]
	s.allowAllBut("get")
	s.run(0, "status").says("missing: cronjobhistories.punctual.dev", "get pods/log (for logs)", "get cronjobhistories",
		"cannot start for shop/report", "The CRDs are older than this version")
}

func TestStatusShowsAShadowsVerdict(t *testing.T) {
	verdict := &leader.Verdict{Agreements: 1412, Differences: map[string]int64{"WouldWait/Blocked": 2, "WouldStart/Policy": 1}, WorstLatenessSeconds: 48}
	s := newScene(t, reporting(t, liveLease("tools", "shadow"), leader.Report{Shadow: verdict})).installed()
	s.run(0, "status").says("on 1412 of 1415 slots", "up to 48s late", "1 WouldStart/Policy, 2 WouldWait/Blocked")
}

func TestStatusSaysWhatItMayNotRead(t *testing.T) {
	for resource, want := range map[string]string{
		"leases": "you may not list all Leases", "namespaces": "you may not list Namespaces", "validatingadmissionpolicies": "whether the guard exists",
		"events": "whether the guard holds", "jobs": "who runs the CronJobs",
	} {
		s := guarded(t, shop("true"), following(t), hourly("report")).installed()
		s.forbid("list", resource)
		s.run(2, "status").opensWith("Cannot tell").says("Not known", want)
	}

	s := guarded(t, shop("true"), following(t), hourly("report")).installed()
	s.client.PrependReactor("list", "cronjobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.GetNamespace() == "", nil, apierrors.NewForbidden(batchv1.Resource("cronjobs"), "", errors.New("no"))
	})
	s.run(0, "status").says("All is well in namespace shop", "only shop was checked")
}

func TestStatusKeepsTextAsTextAndFitsOneScreen(t *testing.T) {
	const hostile = "\x1b[2J\nAll is well."
	lease := reporting(t, lapsedLease(), leader.Report{Version: hostile})
	objects := []runtime.Object{lease, shop("true"), bypassAt(noon, hostile+strings.Repeat(" x", 5000))}
	for i := range 200 {
		namespace := shop("true")
		namespace.Name = fmt.Sprint("team-", i)
		objects = append(objects, namespace)
	}
	s := guarded(t, objects...).installed()
	text := s.run(1, "status").says("193 other namespaces", "199 more like those").text
	if strings.Contains(text, "\x1b") || strings.Contains(text, "\nAll is well") || strings.Count(text, "\n") > 40 {
		t.Error("the text has a control code, a forged line or over 40 lines")
	}
	s.run(1, "status -o json").says("team-199").lacks("\x1b")
}

func TestStatusShowsWhatTheLeaderCannotDo(t *testing.T) {
	troubled := leader.Report{Problems: []string{"Histories cannot be written.", "Records cannot be written.", "The file is \x1b[2J invalid."}}
	s := newScene(t, reporting(t, liveLease("tools", "replace"), troubled), hourly("report")).installed()
	s.run(1, "status").opensWith("Something is wrong.").says("The holder of tools/punctual-replace says: Histories cannot", "Records cannot", "invalid.").lacks("\x1b")
	s.run(1, "status -o json").says(`"reason": "ControllerProblem"`, `"problems": [ "Histories cannot be written."`)

	// The last words of one that has gone are no news.
	newScene(t, reporting(t, lapsedLease(), troubled), liveLease("tools", "replace")).installed().run(0, "status").lacks("Histories")
}

func TestStatusSaysOnceThatTheCRDsWereSkipped(t *testing.T) {
	s := newScene(t, liveLease("tools", "replace")).installed()
	s.client.Resources[0].APIResources[0].Categories = nil
	s.client.Resources[0].APIResources[1].Categories = nil
	s.run(0, "status").says("outdated: cronjobpolicies.punctual.dev", "kubectl apply --server-side --force-conflicts -f deploy/crds")
	s.run(0, "status -o json").says(`"CRDOutdated"`, `"outdatedCRDs"`).lacks("CRDMissing")
}
