package syncer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/controller/internal/plan"
)

const (
	// eventSource is the built-in controller's, which people's alerts match on.
	eventSource = "cronjob-controller"
	// The allowance of Normal events for each CronJob is also the built-in
	// controller's, so that switching does not add to the events in etcd.
	normalBurst = 25
	normalEvery = 5 * time.Minute
	// sendTimeout keeps hanging events from holding up their CronJob's next start.
	sendTimeout = 5 * time.Second
	// maxPending bounds each type of event in one CronJob's outbox.
	maxPending = 25
)

type eventType int

const (
	normal eventType = iota
	warnings
)

// outbox holds a CronJob's events until their turn. client-go's recorders would
// send them at once, in the way of starts, and drop Warnings in a burst.
type outbox struct {
	pending   [2][]pendingEvent
	allowance *rate.Limiter
}

type pendingEvent struct {
	plan.Event
	at     time.Time
	serial int64
}

func (o *outbox) has(kind eventType) bool { return len(o.pending[kind]) > 0 }

func (r *review) report(event plan.Event) {
	kind, now := normal, r.Clock.Now()
	if event.Warning {
		kind = warnings
	}
	pending := r.outbox.pending[kind]
	if slices.ContainsFunc(pending, func(p pendingEvent) bool { return p.Event == event }) {
		return
	}
	if event.Warning {
		r.Logger.Info("CronJob has a Warning", "cronJob", r.ref(), "reason", event.Reason, "message", event.Message)
	} else {
		if r.outbox.allowance == nil {
			r.outbox.allowance = rate.NewLimiter(rate.Every(normalEvery), normalBurst)
		}
		if !r.outbox.allowance.AllowN(now, 1) {
			return
		}
	}
	if len(pending) == maxPending {
		r.Metrics.droppedEvents.Inc()
		pending = pending[1:]
	}
	r.outbox.pending[kind] = append(pending, pendingEvent{event, now, r.eventSerial.Add(1)})
}

func (r *review) sendWarnings(ctx context.Context) { r.send(ctx, warnings) }

func (r *review) sendNormal(ctx context.Context) { r.send(ctx, normal) }

// send stops when the API server is in trouble. It keeps Warnings for another
// attempt then, and drops Normal events.
func (r *review) send(ctx context.Context, kind eventType) {
	pending := &r.outbox.pending[kind]
	for ; len(*pending) > 0; *pending = (*pending)[1:] {
		attempt, cancel := context.WithTimeout(ctx, sendTimeout)
		err := r.API.CreateEvent(attempt, r.newEvent(&(*pending)[0]))
		cancel()
		if err == nil || apierrors.IsAlreadyExists(err) {
			continue
		}
		r.Logger.V(2).Info("Could not send an event", "cronJob", r.ref(), "err", err)
		if !mayHaveHappened(err) && !apierrors.IsTooManyRequests(err) {
			r.Metrics.droppedEvents.Inc()
			continue
		}
		if kind == warnings {
			r.warnRetry.fail(r.Clock.Now())
			return
		}
		r.Metrics.droppedEvents.Add(float64(len(*pending)))
		break
	}
	*pending = nil
	if kind == warnings {
		r.warnRetry.reset()
	}
}

func (r *review) newEvent(event *pendingEvent) *corev1.Event {
	kind := corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.key.Namespace,
			// The name is the same on each attempt, so that a lost reply makes no double.
			Name: fmt.Sprintf("%s.%x", r.Name, event.at.UnixNano()+event.serial),
		},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "CronJob", Namespace: r.key.Namespace, Name: r.Name, UID: r.UID,
		},
		Type:                kind,
		Reason:              event.Reason,
		Message:             event.Message,
		Count:               1,
		FirstTimestamp:      metav1.NewTime(event.at),
		LastTimestamp:       metav1.NewTime(event.at),
		Source:              corev1.EventSource{Component: eventSource},
		ReportingController: eventSource,
	}
}
