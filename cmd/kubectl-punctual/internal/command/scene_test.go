package command

import (
	"bytes"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
)

var noon = time.Date(2026, 6, 15, 12, 0, 0, 0, time.UTC)

// scene is a fake cluster at ten past noon.
type scene struct {
	*testing.T
	client   *fake.Clientset
	policies *dynamicfake.FakeDynamicClient
	clock    *hastyClock
	// columns is the width of the terminal, or 0 for a pipe.
	columns int
}

// hastyClock jumps over every wait, and lets a test act during one.
type hastyClock struct {
	*clocktesting.FakeClock
	duringWait func()
}

func (c *hastyClock) After(d time.Duration) <-chan time.Time {
	over := c.FakeClock.After(d)
	c.duringWait()
	c.Step(d)
	return over
}

func newScene(t *testing.T, objects ...runtime.Object) *scene {
	return &scene{
		T: t, client: fake.NewClientset(objects...),
		policies: dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(),
			map[schema.GroupVersionResource]string{
				v1alpha1.PolicyResource: "CronJobPolicyList", v1alpha1.HistoryResource: "CronJobHistoryList",
				v1alpha1.ClusterPolicyResource: "ClusterCronJobPolicyList", v1alpha1.FreezeResource: "CronJobFreezeList",
			}),
		clock: &hastyClock{clocktesting.NewFakeClock(noon.Add(10 * time.Minute)), func() { t.Fatal("the command waited") }},
	}
}

const lastScheduleTime = `{"f:status":{"f:lastScheduleTime":{}}}`

// written leaves a CronJob with one field manager.
func written(manager string, at time.Time, fields string) func(*batchv1.CronJob) {
	return func(c *batchv1.CronJob) { c.ManagedFields = []metav1.ManagedFieldsEntry{managed(manager, at, fields)} }
}

func managed(manager string, at time.Time, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "batch/v1",
		Time: &metav1.Time{Time: at}, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(fields),
	}
}

// hourly was last started by Punctual, at noon.
func hourly(name string, changes ...func(*batchv1.CronJob)) *batchv1.CronJob {
	cronJob := &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(noon.AddDate(0, 0, -7))},
		Spec:       batchv1.CronJobSpec{Schedule: "0 * * * *"},
		Status:     batchv1.CronJobStatus{LastScheduleTime: &metav1.Time{Time: noon}},
	}
	written("punctual", noon, lastScheduleTime)(cronJob)
	for _, change := range changes {
		change(cronJob)
	}
	return cronJob
}

func forbid(c *batchv1.CronJob)    { c.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent }
func suspended(c *batchv1.CronJob) { c.Spec.Suspend = new(true) }
func behind(c *batchv1.CronJob)    { c.Status.LastScheduleTime.Time = noon.Add(-3 * time.Hour) }

// unfinished is the Job of a CronJob's last slot.
func unfinished(owner *batchv1.CronJob) *batchv1.Job {
	slot := *owner.Status.LastScheduleTime
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace: owner.Namespace, Name: owner.Name + "-1", UID: owner.UID + "-1", CreationTimestamp: slot,
		Annotations:     map[string]string{batchv1.CronJobScheduledTimestampAnnotation: slot.Format(time.RFC3339)},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
	}}
}

func (s *scene) addPolicy(specJSON string) { s.addNamedPolicy("rules", specJSON) }

func (s *scene) addNamedPolicy(name, specJSON string) {
	var policy unstructured.Unstructured
	s.must(policy.UnmarshalJSON([]byte(`{"apiVersion":"punctual.dev/v1alpha1","kind":"CronJobPolicy","metadata":{"namespace":"shop","name":"` + name + `"},"spec":` + specJSON + `}`)))
	s.must(s.policies.Tracker().Create(v1alpha1.PolicyResource, &policy, "shop"))
}

func (s *scene) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *scene) jobs() []batchv1.Job {
	list, err := s.client.BatchV1().Jobs("shop").List(s.Context(), metav1.ListOptions{})
	s.must(err)
	return list.Items
}

func (s *scene) deleteJobs() {
	for _, job := range s.jobs() {
		s.must(s.client.BatchV1().Jobs("shop").Delete(s.Context(), job.Name, metav1.DeleteOptions{}))
	}
}

// output is both streams of a command.
type output struct {
	*testing.T
	text string
}

// run splits a command line at spaces, and then turns _ into a space.
func (s *scene) run(wantCode int, line string) output {
	s.Helper()
	var out bytes.Buffer
	env := cli.NewEnv(&out, &out)
	env.Clock, env.Printer.Columns = s.clock, s.columns
	env.Connect = func(*genericclioptions.ConfigFlags) (*cluster.Client, error) {
		return &cluster.Client{Clientset: s.client, Dynamic: s.policies, Namespace: "shop"}, nil
	}
	args := strings.Fields(line)
	for i := range args {
		if args[i] != "__complete" {
			args[i] = strings.ReplaceAll(args[i], "_", " ")
		}
	}
	if code := execute(s.Context(), newRoot(env, genericiooptions.IOStreams{Out: &out, ErrOut: &out}), args); code != wantCode {
		s.Fatalf("%s exited with %d:\n%s", line, code, &out)
	}
	s.Logf("$ %s\n%s", line, &out)
	for printed := range strings.Lines(out.String()) {
		// A command is left whole, so that it can be pasted.
		isCommand := strings.HasPrefix(printed, "      kubectl ")
		if utf8.RuneCountInString(printed) > 81 && !strings.HasPrefix(printed, "error:") && !isCommand && !strings.Contains(line, "-o ") {
			s.Errorf("%s printed over 80 columns: %s", line, printed)
		}
	}
	return output{s.T, out.String()}
}

// says looks for phrases, in order and however they are wrapped or aligned.
func (o output) says(phrases ...string) output {
	o.Helper()
	rest := strings.Join(strings.Fields(o.text), " ")
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			o.Fatalf("the output lacks %q, or has it too early", phrase)
		}
	}
	return o
}

func (o output) opensWith(line string) output {
	if o.Helper(); !strings.HasPrefix(o.text, line) {
		o.Errorf("the output does not open with %q", line)
	}
	return o
}

func (o output) lacks(phrase string) {
	if o.Helper(); strings.Contains(strings.Join(strings.Fields(o.text), " "), phrase) {
		o.Errorf("the output has %q", phrase)
	}
}
