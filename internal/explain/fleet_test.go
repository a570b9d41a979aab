package explain_test

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/explain"
)

func TestATenantLearnsFromTheLedgerWhatAnAdministratorLearnsFromTheClusterKinds(t *testing.T) {
	created := time.Date(2027, 1, 12, 8, 0, 0, 0, time.UTC)
	now := created.Add(90 * time.Minute)
	namespaces := []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"tier": "shared"}}}}
	for want, text := range map[string]string{
		"CronJobFreeze/upgrade holds the CronJob (New database)": "{kind: CronJobFreeze, metadata: {name: upgrade}, spec: {reason: New database}}",
		"maxActiveTotal of ClusterCronJobPolicy/database":        "{kind: ClusterCronJobPolicy, metadata: {name: database}, spec: {maxActiveTotal: 1}}",
		"The next Job starts at 2027-01-14 09:00": "{kind: ClusterCronJobPolicy, metadata: {name: holidays}, " +
			"spec: {namespaceSelector: {matchLabels: {tier: shared}}, except: [{from: '2027-01-12', to: '2027-01-13'}]}}",
	} {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		cronJob := &batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "report", UID: "report", Generation: 1, CreationTimestamp: metav1.NewTime(created)},
			Spec:       batchv1.CronJobSpec{Schedule: "0 9 * * *"},
		}
		other := batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: "bank", Name: "backup", UID: "backup"}}
		running := batchv1.Job{ObjectMeta: metav1.ObjectMeta{
			Namespace: "bank", Name: "backup-1",
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(&other, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
		}}

		all := explain.PolicySet{}.WithCluster([]unstructured.Unstructured{object}, namespaces).WithJobs([]batchv1.CronJob{other}, []batchv1.Job{running})
		administrator := explain.Explain(cronJob, nil, all, nil, now)
		ledger, err := administrator.Ledger.Encode()
		if err != nil {
			t.Fatal(err)
		}
		cronJob.Annotations = map[string]string{v1alpha1.LedgerAnnotation: ledger}
		tenant := explain.Explain(cronJob, nil, explain.PolicySet{}, nil, now)
		if !strings.Contains(administrator.Summary, want) || tenant.Summary != administrator.Summary {
			t.Errorf("want both to say %q:\n%s\n%s", want, administrator.Summary, tenant.Summary)
		}
	}
}
