package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/punctual-cron/punctual/test/internal/seed"
)

const (
	// floorCommand, as the first argument, makes this program the floor.
	floorCommand  = "floor"
	floorReady    = "waiting for the slot"
	floorInFlight = 64
)

// runFloor does the least that any controller must: one POST for each CronJob.
func runFloor(ctx context.Context, kubeconfig, slotText string) error {
	slot, err := time.Parse(time.RFC3339, slotText)
	if err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.ContentType = -1, apiruntime.ContentTypeProtobuf
	client, err := batchclient.NewForConfig(config)
	if err != nil {
		return err
	}
	cronJobs, err := client.CronJobs(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	jobs := make(chan *batchv1.Job, len(cronJobs.Items))
	for i := range cronJobs.Items {
		jobs <- seed.Job(&cronJobs.Items[i], slot)
	}
	close(jobs)
	runtime.GC() // now, and not in the burst
	fmt.Println(floorReady)

	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(slot)):
	}
	group, posting := errgroup.WithContext(ctx)
	for range floorInFlight {
		group.Go(func() error {
			for job := range jobs {
				if _, err := client.Jobs(job.Namespace).Create(posting, job, metav1.CreateOptions{}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// To the benchmark, a contender that exits has failed.
	<-ctx.Done()
	return nil
}
