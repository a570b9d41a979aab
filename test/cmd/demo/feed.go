package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	batchinformers "k8s.io/client-go/informers/batch/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/test/internal/cluster"
)

// A feed prints a line for each Job that starts or ends, for the cause of each failure, and for each Warning about a CronJob.
type feed struct{ out io.Writer }

func startFeed(ctx context.Context, c *cluster.Cluster, out io.Writer) (stop func(), err error) {
	f, client := feed{out}, c.Client
	jobs := batchinformers.NewJobInformer(client, metav1.NamespaceAll, 0, nil)
	if _, err := jobs.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(job any) { f.jobStarted(job.(*batchv1.Job)) },
		UpdateFunc: func(old, job any) { f.jobChanged(old.(*batchv1.Job), job.(*batchv1.Job)) },
	}); err != nil {
		return nil, err
	}
	warnings := coreinformers.NewFilteredEventInformer(client, metav1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) {
		options.FieldSelector = "type=Warning,involvedObject.kind=CronJob"
	})
	if _, err := warnings.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(event any) { f.warned(event.(*corev1.Event)) },
	}); err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	histories := dynamicinformer.NewFilteredDynamicInformer(untyped, v1alpha1.HistoryResource, metav1.NamespaceAll, 0, nil, nil).Informer()
	if _, err := histories.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(history any) { f.recorded(nil, runsIn(history.(*unstructured.Unstructured))) },
		UpdateFunc: func(old, history any) {
			f.recorded(runsIn(old.(*unstructured.Unstructured)), runsIn(history.(*unstructured.Unstructured)))
		},
	}); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { jobs.RunWithContext(ctx) })
	running.Go(func() { warnings.RunWithContext(ctx) })
	running.Go(func() { histories.RunWithContext(ctx) })
	return func() {
		cancel()
		running.Wait()
	}, nil
}

// jobStarted measures to the moment that the watch shows the Job, a little
// after its creation, because creationTimestamp has only whole seconds.
func (f feed) jobStarted(job *batchv1.Job) {
	stamp := job.Annotations[batchv1.CronJobScheduledTimestampAnnotation]
	slot, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		f.print("started", job.Name, "by hand")
		return
	}
	f.print("started", job.Name, fmt.Sprintf("%s late for %s", time.Since(slot).Round(time.Millisecond), stamp))
}

func (f feed) jobChanged(old, job *batchv1.Job) {
	if outcome := outcomeOf(job); outcome != outcomeOf(old) {
		f.print(outcome, job.Name, "")
	}
}

func (f feed) recorded(before, runs []v1alpha1.Run) {
	for _, run := range runs {
		isNew := !slices.ContainsFunc(before, func(old v1alpha1.Run) bool { return old.ID == run.ID })
		if isNew && run.Outcome == v1alpha1.OutcomeFailed {
			f.print("cause", run.Job, plan.DescribeCause(run.Cause))
		}
	}
}

func runsIn(object *unstructured.Unstructured) []v1alpha1.Run {
	var history v1alpha1.CronJobHistory
	// The API server has checked it against the schema.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &history)
	return history.Runs
}

func (f feed) warned(event *corev1.Event) {
	f.print("WARNING", event.InvolvedObject.Name, event.Reason+": "+event.Message)
}

func (f feed) print(what, name, detail string) {
	if detail != "" {
		name = fmt.Sprintf("%-24s  %s", name, detail)
	}
	fmt.Fprintf(f.out, "%s  %-9s  %s\n", time.Now().Format(time.TimeOnly), what, name)
}

func outcomeOf(job *batchv1.Job) string {
	for _, condition := range job.Status.Conditions {
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		switch condition.Type {
		case batchv1.JobComplete:
			return "succeeded"
		case batchv1.JobFailed:
			return "failed"
		}
	}
	return ""
}
