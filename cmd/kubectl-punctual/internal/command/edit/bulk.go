package edit

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/runner"
)

// bulkAnnotation lists the scopes of the bulk suspends that hold a CronJob.
const bulkAnnotation = "punctual.dev/bulk-suspended"

// scopeSeparator cannot occur in a selector.
const scopeSeparator = "; "

// bulkScope spells the flags of a bulk command in one way, however they were typed.
func (o *options) bulkScope() string {
	text := "--all"
	if o.scope.AllNamespaces {
		text = "-A"
	}
	if selector, err := labels.Parse(o.scope.Selector); err == nil && !selector.Empty() {
		text = strings.TrimPrefix(fmt.Sprintf("%s -l '%s'", text, selector), "--all ")
	}
	return text
}

// bulkScopes returns none if the mark has outlived its suspension.
func bulkScopes(cronJob *batchv1.CronJob) []string {
	mark := cronJob.Annotations[bulkAnnotation]
	if mark == "" || !runner.IsPaused(cronJob) || cronjob.PausedByOthers(cronJob) {
		return nil
	}
	return strings.Split(mark, scopeSeparator)
}

// withBulkScopes changes the CronJob that it is given.
func withBulkScopes(cronJob *batchv1.CronJob, scopes []string) *batchv1.CronJob {
	delete(cronJob.Annotations, bulkAnnotation)
	if len(scopes) > 0 {
		metav1.SetMetaDataAnnotation(&cronJob.ObjectMeta, bulkAnnotation, strings.Join(scopes, scopeSeparator))
	}
	return cronJob
}
