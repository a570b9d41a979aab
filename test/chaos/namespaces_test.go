package chaos

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

// onTime is the target for a CronJob whose neighbours are in trouble.
const onTime = 2 * time.Second

func TestTroubleInSomeNamespacesLeavesTheOthersPunctual(t *testing.T) {
	t.Parallel()
	workers := size(16, 64)
	s := newScenario(t)
	hook := s.startWebhook()
	r := s.start(harness.NoElection, fmt.Sprintf("--concurrent-cron-job-syncs=%d", workers))
	create := func(namespace string, count int) *fleet {
		return s.create(fleet{namespace: namespace, count: count, every: schedule.MinInterval})
	}
	// These alone could hold every worker.
	hanging := create("hanging", workers+4)
	denied := create("denied", 3)
	overQuota := create("over-quota", 3)
	s.fillQuota(overQuota.namespace)
	terminating := create("terminating", 3)
	// With no namespace controller, it stays terminating.
	check.NoError(s, s.Plane.Client.CoreV1().Namespaces().Delete(s.Context(), terminating.namespace, metav1.DeleteOptions{}))
	healthy := create("healthy", 10)

	healthy.awaitRuns(healthy.first.Add(size(1, time.Duration(3)) * healthy.every))
	s.target("worst lateness in the healthy namespace", healthy.worstLateness(), onTime)
	s.injected(int(hook.hung.Load()), "creates hung in a webhook")
	for _, f := range []*fleet{denied, overQuota, terminating} {
		s.injected(r.count(proxy.JobCreates, proxy.In(f.namespace), func(r proxy.Request) bool {
			return r.Status == http.StatusForbidden
		}), "creates refused in "+f.namespace)
	}

	close(hook.mended)
	check.NoError(s, s.Plane.Client.CoreV1().ResourceQuotas(overQuota.namespace).Delete(s.Context(), "jobs", metav1.DeleteOptions{}))
	for _, f := range []*fleet{hanging, denied, overQuota} {
		f.awaitRecovery()
	}
	s.finish()
}

// fillQuota also writes the status, in the quota controller's place.
func (s *scenario) fillQuota(namespace string) {
	s.Helper()
	none := corev1.ResourceList{"count/jobs.batch": resource.MustParse("0")}
	quotas := s.Plane.Client.CoreV1().ResourceQuotas(namespace)
	quota, err := quotas.Create(s.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "jobs"},
		Spec:       corev1.ResourceQuotaSpec{Hard: none},
	}, metav1.CreateOptions{})
	check.NoError(s, err)
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	_, err = quotas.UpdateStatus(s.Context(), quota, metav1.UpdateOptions{})
	check.NoError(s, err)
}

// webhook hangs on the Jobs of the namespace "hanging", and denies the others, until it is mended.
type webhook struct {
	mended chan struct{}
	hung   atomic.Int64
}

const denial = "denied by the test"

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	if review.Request.Namespace == "hanging" && !h.isMended() {
		h.hung.Add(1)
		select {
		case <-h.mended:
		case <-r.Context().Done():
			return
		}
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: h.isMended()}
	if !review.Response.Allowed {
		review.Response.Result = &metav1.Status{Code: http.StatusForbidden, Message: denial}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func (h *webhook) isMended() bool {
	select {
	case <-h.mended:
		return true
	default:
		return false
	}
}

// startWebhook returns once the API server calls it.
func (s *scenario) startWebhook() *webhook {
	s.Helper()
	hook := &webhook{mended: make(chan struct{})}
	certificate, err := s.Plane.ServingCertificate()
	check.NoError(s, err)
	server := httptest.NewUnstartedServer(hook)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	s.Cleanup(server.Close)

	_, err = s.Plane.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(s.Context(), &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "trouble"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:         "trouble.test.punctual.dev",
			ClientConfig: registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: s.Plane.Config.CAData},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{"batch"}, APIVersions: []string{"v1"}, Resources: []string{"jobs"}},
			}},
			NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
				Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: []string{"hanging", "denied", metav1.NamespaceDefault},
			}}},
			TimeoutSeconds:          new(int32(30)),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	check.NoError(s, err)
	check.Eventually(s, "the webhook to be in force", func() bool {
		probe := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: harness.JobSpec()}
		_, err := s.Plane.Client.BatchV1().Jobs(metav1.NamespaceDefault).Create(s.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && strings.Contains(err.Error(), denial)
	})
	return hook
}
