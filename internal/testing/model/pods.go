package model

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

func (g coreGroup) Pods(namespace string) coreclient.PodInterface {
	return podClient{scope: scope{g.c, namespace}}
}

// podClient shows a Pod only to a list for its Job.
type podClient struct {
	coreclient.PodInterface
	scope
}

func (c podClient) List(ctx context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	_, job, _ := strings.Cut(options.LabelSelector, "=")
	pods, err := c.c.Server.ListPods(ctx, c.namespace, types.UID(job))
	return &corev1.PodList{Items: pods}, err
}

func (podClient) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return &watcher{stop: func() {}}, nil
}

func (eventClient) List(context.Context, metav1.ListOptions) (*corev1.EventList, error) {
	return &corev1.EventList{}, nil
}
