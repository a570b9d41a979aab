package seed

import (
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
)

// Node is the one that every Pod is on.
const Node = "node"

// Pod returns the Pod that the Job controller makes for a Job.
func Pod(job *batchv1.Job) *corev1.Pod {
	pod := newPod(job.Namespace, job.Name+"-abcde", job.Spec.Template.DeepCopy())
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	return pod
}

// OtherPod returns a Pod that belongs to no Job.
func OtherPod(p Population, index int) *corev1.Pod {
	return newPod(Namespace(index%p.Namespaces), fmt.Sprintf("web-%06d", index), &newCronJob("", "", 0).Spec.JobTemplate.Spec.Template)
}

func newPod(namespace, name string, template *corev1.PodTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uuid.NewUUID(), CreationTimestamp: metav1.Now(), Labels: template.Labels},
		Spec:       template.Spec,
	}
	pod.Spec.NodeName = Node
	return pod
}

// PutPods stores Pods straight in etcd.
func PutPods(ctx context.Context, etcd *clientv3.Client, pods []*corev1.Pod) error {
	return put(ctx, etcd, PodKeys, corev1.SchemeGroupVersion, pods)
}

// PutJobs stores Jobs straight in etcd.
func PutJobs(ctx context.Context, etcd *clientv3.Client, jobs []*batchv1.Job) error {
	return put(ctx, etcd, JobKeys, batchv1.SchemeGroupVersion, jobs)
}

type object interface {
	runtime.Object
	metav1.Object
}

func put[T object](ctx context.Context, etcd *clientv3.Client, keys string, version schema.GroupVersion, objects []T) error {
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), version)
	// Each needs a revision of its own. A watch that is resumed in mid-transaction would lose the rest of it.
	for _, o := range objects {
		value, err := runtime.Encode(encoder, o)
		if err != nil {
			return err
		}
		if _, err := etcd.Put(ctx, keys+o.GetNamespace()+"/"+o.GetName(), string(value)); err != nil {
			return err
		}
	}
	return nil
}
