package plugin

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// queueEveryJob suspends each new Job of the namespace, as Kueue's webhook does.
func queueEveryJob(c *harness.Case) {
	certificate, err := c.Plane.ServingCertificate()
	check.NoError(c, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[{"op":"add","path":"/spec/suspend","value":true}]`),
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	c.Cleanup(server.Close)

	webhooks := c.Plane.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err = webhooks.Create(c.Context(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "queue"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "queue.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: c.Namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{"batch"}, APIVersions: []string{"v1"}, Resources: []string{"jobs"}},
			}},
		}},
	}, metav1.CreateOptions{})
	check.NoError(c, err)
	c.Cleanup(func() {
		check.NoError(c, webhooks.Delete(context.WithoutCancel(c.Context()), "queue", metav1.DeleteOptions{}))
	})
	check.Eventually(c, "the webhook", func() bool {
		probe := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: harness.NewCronJob("", "").Spec.JobTemplate.Spec}
		admitted, err := c.Jobs().Create(c.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && ptr.Deref(admitted.Spec.Suspend, false)
	})
}

func TestTriggerReplaceLeavesSuspendToAQueue(t *testing.T) {
	harness.Quick(t)
	c := steady.Case(t)
	schedule, _ := daily()
	cronJob := unending("train", schedule)
	cronJob.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
	c.CreateCronJob(cronJob)
	queueEveryJob(c)
	c.RunPlugin(0, "trigger train")
	old := c.ListJobs()[0].Name
	c.RunPlugin(1, "trigger train --replace", old+" is suspended")

	_, err := c.Jobs().Patch(c.Context(), old, types.MergePatchType, []byte(`{"spec":{"suspend":false}}`), metav1.PatchOptions{})
	check.NoError(c, err)
	check.Eventually(c, "the admitted Job's Pod", func() bool { return c.ListJobs()[0].Status.Active == 1 })
	c.RunPlugin(0, "trigger train --replace", old+" ended", "created")
	queued := slices.DeleteFunc(c.ListJobs(), func(job batchv1.Job) bool { return job.Name == old })
	if len(queued) != 1 || !*queued[0].Spec.Suspend || queued[0].Generation != 1 {
		c.Errorf("want one new Job, as the queue left it, got %+v", queued)
	}
}

// testSharedLimit fills a limit with the Job of a CronJob that Punctual does not run.
func testSharedLimit(c *harness.Case) {
	schedule, slot := daily()
	c.ApplyPolicy("one", "selector: {}, maxActiveTotal: 1")
	c.CreateCronJob(unending("theirs", schedule))
	startLeader(c, harness.Alongside)
	c.RunPlugin(0, "trigger theirs")
	running := c.ListJobs()[0].Name
	createHavingRun(c, harness.NewCronJob("ours", schedule), slot.AddDate(0, 0, -1))
	c.RunPlugin(0, "take-over ours")
	check.Eventually(c, "the controller to hold the slot", func() bool {
		ledger, err := v1alpha1.ParseLedger(c.Get("ours").Annotations[v1alpha1.LedgerAnnotation])
		return err == nil && ledger.Hold.By == "CronJobPolicy/one"
	})
	c.RunPlugin(0, "why ours", "(1) is reached, with 1 unfinished Job: limit/"+running)
	c.RunPlugin(1, "trigger ours", "limit/"+running, "--force")
	c.EndPodsOf(running, kubelet.Succeed)
	c.AwaitSlot("ours", slot)
}
