package plugin

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// queueEveryJob suspends each new Job of the namespace, as Kueue's webhook does.
func (s *stage) queueEveryJob() {
	certificate, err := s.cluster.ServingCertificate()
	must(s, err)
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
	s.Cleanup(server.Close)

	webhooks := s.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err = webhooks.Create(s.Context(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "queue"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "queue.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{"batch"}, APIVersions: []string{"v1"}, Resources: []string{"jobs"}},
			}},
		}},
	}, metav1.CreateOptions{})
	must(s, err)
	s.Cleanup(func() { must(s, webhooks.Delete(context.WithoutCancel(s.Context()), "queue", metav1.DeleteOptions{})) })
	s.eventually("the webhook", func() bool {
		probe := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: s.cronJob("", "").Spec.JobTemplate.Spec}
		admitted, err := s.cluster.Client.BatchV1().Jobs(s.namespace).Create(s.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && ptr.Deref(admitted.Spec.Suspend, false)
	})
}

func testTriggerReplacesUnderAQueue(s *stage) {
	schedule, _ := daily()
	cronJob := s.unending("train", schedule)
	cronJob.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
	s.create(cronJob, time.Time{})
	s.queueEveryJob()
	s.run(0, "trigger train")
	old := s.jobs()[0].Name
	s.run(1, "trigger train --replace", old+" is suspended")

	_, err := s.cluster.Client.BatchV1().Jobs(s.namespace).Patch(s.Context(), old, types.MergePatchType, []byte(`{"spec":{"suspend":false}}`), metav1.PatchOptions{})
	must(s, err)
	s.eventually("the admitted Job's Pod", func() bool { return s.jobs()[0].Status.Active == 1 })
	s.run(0, "trigger train --replace", old+" ended", "created")
	queued := slices.DeleteFunc(s.jobs(), func(job batchv1.Job) bool { return job.Name == old })
	if len(queued) != 1 || !*queued[0].Spec.Suspend || queued[0].Generation != 1 {
		s.Errorf("want one new Job, as the queue left it, got %+v", queued)
	}
}

// testSharedLimit fills a limit with the Job of a CronJob that Punctual does not run.
func testSharedLimit(s *stage) {
	schedule, slot := daily()
	must(s, s.cluster.ApplyPolicy(s.Context(), s.namespace, "one", "selector: {}, maxActiveTotal: 1"))
	s.create(s.unending("theirs", schedule), time.Time{})
	s.startController(alongside)
	s.run(0, "trigger theirs")
	running := s.jobs()[0].Name
	s.create(s.cronJob("ours", schedule), slot.AddDate(0, 0, -1))
	s.run(0, "take-over ours")
	s.eventually("the controller to hold the slot", func() bool {
		ledger, err := v1alpha1.ParseLedger(s.get("ours").Annotations[v1alpha1.LedgerAnnotation])
		return err == nil && ledger.Hold.By == "CronJobPolicy/one"
	})
	s.run(0, "why ours", "(1) is reached, with 1 unfinished Job: limit/"+running)
	s.run(1, "trigger ours", "limit/"+running, "--force")
	must(s, kubelet.EndPodsOf(s.Context(), s.cluster.Client, s.namespace, running, kubelet.Succeed))
	s.awaitSlot("ours", slot)
}
