package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/report"
	"github.com/punctual-cron/punctual/test/internal/seed"
)

const (
	causesBlind = "causes-blind"
	causesWatch = "causes-watch"
	causesCrowd = "causes-crowd"
	causesFail  = "causes-fail"

	// One Job in endEarlyOneIn ends while the others are still to start.
	endEarlyOneIn = 5
	// otherPodsEach is for each CronJob.
	otherPodsEach = 4
)

var causesContenders = []string{causesBlind, causesWatch, causesCrowd, causesFail}

// measureCauses counts from the slot until each Job has had a Pod, has ended, and has displaced an old one.
func measureCauses(ctx context.Context, s *stage) (report.Run, error) {
	total, early := s.load.CronJobs, max(1, s.load.CronJobs/endEarlyOneIn)
	outcome, failures := kubelet.Succeed, 0
	if s.contender.name == causesFail {
		outcome, failures = kubelet.Fail, early
	}
	logs, err := startLogServer(ctx, s)
	if err != nil {
		return report.Run{}, err
	}
	defer logs.server.Close()
	others, err := prepareCauses(ctx, s)
	if err != nil {
		return report.Run{}, err
	}
	slot, err := s.prepareDaily(ctx, s.population())
	if err != nil {
		return report.Run{}, err
	}
	before, err := s.readingBefore(ctx, slot)
	if err != nil {
		return report.Run{}, err
	}
	if err := endAtOnce(ctx, s, slot, early, outcome); err != nil {
		return report.Run{}, err
	}
	if err := runTheRest(ctx, s, slot, early, others); err != nil {
		return report.Run{}, err
	}
	if err := s.awaitWrites(ctx, slot, tally{jobs: total, deletedJobs: total - failures}); err != nil {
		return report.Run{}, err
	}
	if failures > 0 {
		if err := awaitKeptLogs(ctx, s, failures); err != nil {
			return report.Run{}, err
		}
	}
	after, err := s.quietReading(ctx)
	if err != nil {
		return report.Run{}, err
	}
	starts, err := decodeStarts(s.timeline.seen().jobs)
	if err != nil {
		return report.Run{}, err
	}
	f, _ := account(starts, total, allAt(slot))
	f[cpuSeconds], f[apiServerCPU], f[peakMemory] = after.contender.cpu-before.contender.cpu, after.apiServerCPU-before.apiServerCPU, after.contender.peak
	if reads, largest := logs.served(); failures > 0 {
		f[logReadsEach], f[largestLogRead] = float64(reads)/float64(failures), float64(largest)/1024
	}
	log.Printf("  p99 lateness %s s, peak memory %s MiB", report.Number(f[latenessP99]), report.Number(f[peakMemory]))
	return report.Run{Figures: f, Requests: after.requests.since(before.requests).byKind}, checkNoneMissed(f)
}

// prepareCauses gives every contender the same policy. It returns the Pods of other workloads.
func prepareCauses(ctx context.Context, s *stage) (others []*corev1.Pod, _ error) {
	if err := errors.Join(s.InstallPolicyCRD(ctx), s.InstallHistoryCRD(ctx), setPodRights(ctx, s)); err != nil {
		return nil, err
	}
	if err := s.ApplyClusterObject(ctx, cluster.ClusterPolicy, "logs", "defaults: {keepLog: true}"); err != nil || s.contender.name != causesCrowd {
		return nil, err
	}
	for i := range otherPodsEach * s.load.CronJobs {
		others = append(others, seed.OtherPod(s.population(), i))
	}
	if err := seed.PutPods(ctx, s.etcd, others); err != nil {
		return nil, err
	}
	// A read at resourceVersion 0 comes from the cache.
	last := others[len(others)-1]
	return others, wait.PollUntilContextTimeout(ctx, pollInterval, stallTimeout, true, func(ctx context.Context) (bool, error) {
		_, err := s.Client.CoreV1().Pods(last.Namespace).Get(ctx, last.Name, metav1.GetOptions{ResourceVersion: "0"})
		return err == nil, nil
	})
}

// setPodRights takes them all from the blind contender, and lets the others read logs.
func setPodRights(ctx context.Context, s *stage) error {
	roles := s.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(ctx, cluster.PunctualServiceAccount, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if s.contender.name == causesBlind {
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "pods") })
	} else {
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/log"}, Verbs: []string{"get"}})
	}
	_, err = roles.Update(ctx, role, metav1.UpdateOptions{})
	return err
}

// endAtOnce ends the first Jobs in mid-burst. It writes to etcd, so that its own requests delay no start.
func endAtOnce(ctx context.Context, s *stage, slot time.Time, count int, outcome kubelet.Outcome) error {
	if err := s.awaitWrites(ctx, slot, tally{jobs: count}); err != nil {
		return err
	}
	jobs, err := decodeJobs(s.timeline.seen().jobs[:count])
	if err != nil {
		return err
	}
	pods := podsOf(jobs)
	for _, pod := range pods {
		kubelet.SetPod(pod, outcome, time.Now())
	}
	return errors.Join(seed.PutPods(ctx, s.etcd, pods), putEndedJobs(ctx, s, jobs, outcome))
}

// runTheRest makes the other Jobs' Pods through the API, and all of them run before any ends.
// The Pods of other workloads begin to run meanwhile.
func runTheRest(ctx context.Context, s *stage, slot time.Time, ended int, others []*corev1.Pod) error {
	if err := s.awaitWrites(ctx, slot, tally{jobs: s.load.CronJobs}); err != nil {
		return err
	}
	jobs, err := decodeJobs(s.timeline.seen().jobs[ended:])
	if err != nil {
		return err
	}
	pods := podsOf(jobs)
	if err := writePods(pods, func(pod *corev1.Pod) (*corev1.Pod, error) {
		return s.Client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	}); err != nil {
		return err
	}
	for _, pod := range others {
		kubelet.SetPod(pod, kubelet.KeepRunning, time.Now())
	}
	if err := seed.PutPods(ctx, s.etcd, others); err != nil {
		return err
	}
	for _, outcome := range []kubelet.Outcome{kubelet.KeepRunning, kubelet.Succeed} {
		if err := writePods(pods, func(pod *corev1.Pod) (*corev1.Pod, error) {
			kubelet.SetPod(pod, outcome, time.Now())
			return s.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		}); err != nil {
			return err
		}
	}
	return putEndedJobs(ctx, s, jobs, kubelet.Succeed)
}

func podsOf(jobs []*batchv1.Job) (pods []*corev1.Pod) {
	for _, job := range jobs {
		pods = append(pods, seed.Pod(job))
	}
	return pods
}

// writePods replaces each with the server's answer.
func writePods(pods []*corev1.Pod, write func(*corev1.Pod) (*corev1.Pod, error)) error {
	var group errgroup.Group
	group.SetLimit(endingInFlight)
	for i := range pods {
		group.Go(func() (err error) {
			pods[i], err = write(pods[i])
			return err
		})
	}
	return group.Wait()
}

func putEndedJobs(ctx context.Context, s *stage, jobs []*batchv1.Job, outcome kubelet.Outcome) error {
	for _, job := range jobs {
		kubelet.SetJob(job, outcome, time.Now())
	}
	return seed.PutJobs(ctx, s.etcd, jobs)
}

func awaitKeptLogs(ctx context.Context, s *stage, want int) error {
	kept := 0
	err := wait.PollUntilContextTimeout(ctx, time.Second, stallTimeout, true, func(ctx context.Context) (bool, error) {
		histories, err := s.etcd.Get(ctx, seed.HistoryKeys, clientv3.WithPrefix())
		if err != nil {
			return false, err
		}
		kept = 0
		for _, stored := range histories.Kvs {
			kept += bytes.Count(stored.Value, []byte(`"log":`))
		}
		return kept == want, nil
	})
	if err != nil {
		return fmt.Errorf("MISSING LOGS: %d of %d were kept: %w", kept, want, err)
	}
	return nil
}

func watchTargets(subject report.Subject) []report.Target {
	return append(never(subject, earlyStarts, doubleStarts), ratio(subject, peakMemory, 1.15, causesBlind), ratio(subject, apiServerCPU, 1.05, causesBlind))
}

func crowdTargets(subject report.Subject) []report.Target {
	return []report.Target{ratio(subject, peakMemory, noWorse, causesWatch), ratio(subject, cpuSeconds, noWorse, causesWatch)}
}

func failTargets(subject report.Subject) []report.Target {
	return append(never(subject, earlyStarts, doubleStarts), ratio(subject, latenessP99, noWorse, causesWatch),
		report.Target{Of: subject, Figure: logReadsEach, AtMost: 1}, report.Target{Of: subject, Figure: largestLogRead, AtMost: 256})
}
