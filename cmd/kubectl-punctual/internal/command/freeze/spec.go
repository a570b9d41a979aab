package freeze

import (
	"cmp"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/internal/when"
)

// These are limits of the CRD's, checked here so that the error names the flag.
const (
	mostNames      = 256
	longestReason  = 256
	longestResume  = 24 * time.Hour
	generatedChars = 5
)

type options struct {
	scope                     cli.Scope
	zone                      cli.ZoneFlag
	name, from, until, reason string
	// length is nil without --for.
	length      *time.Duration
	resumeOver  time.Duration
	all, dryRun bool
}

// build makes the freeze that the flags ask for. The namespace is "" for all.
func (o *options) build(namespace string, names []string, zone *time.Location, now time.Time) (*v1alpha1.CronJobFreeze, error) {
	freeze := &v1alpha1.CronJobFreeze{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(o.name, "freeze-"+rand.String(generatedChars))}}
	switch bulk := o.all || o.scope != (cli.Scope{}); {
	case bulk == (len(names) > 0):
		return nil, errors.New("give either names, or one of -l, --all and -A")
	case len(names) > mostNames:
		return nil, fmt.Errorf("a freeze takes at most %d names; choose the CronJobs with -l", mostNames)
	case len(validation.IsDNS1123Subdomain(freeze.Name)) > 0:
		return nil, errors.New("--name must be up to 253 lower-case letters, digits, hyphens and dots, and begin and end with a letter or digit")
	case utf8.RuneCountInString(o.reason) > longestReason:
		return nil, fmt.Errorf("--reason may have at most %d characters", longestReason)
	case o.resumeOver < 0 || o.resumeOver > longestResume || o.resumeOver%time.Second != 0:
		return nil, errors.New("--resume-over must be whole seconds from 0 to 24h")
	}
	spec := &freeze.Spec
	spec.CronJobNames, spec.Reason = names, o.reason
	if o.resumeOver > 0 {
		spec.ResumeOver = &metav1.Duration{Duration: o.resumeOver}
	}
	if namespace != metav1.NamespaceAll {
		spec.NamespaceSelector = &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{corev1.LabelMetadataName: v1alpha1.LabelValue(namespace)}}
	}
	var err error
	if spec.Selector, err = parseSelector(o.scope.Selector); err != nil {
		return nil, fmt.Errorf("-l: %w", err)
	}
	spec.From, spec.Until, err = o.times(zone, now)
	return freeze, err
}

// times leaves from unset unless it was given, so that a fast clock here cannot delay the freeze.
func (o *options) times(zone *time.Location, now time.Time) (from, until *metav1.Time, _ error) {
	start := now
	if o.from != "" {
		span, err := when.Parse(o.from, zone, now)
		if err != nil {
			return nil, nil, fmt.Errorf("--from: %w", err)
		}
		start = span.First.Truncate(time.Second)
		from = &metav1.Time{Time: start}
	}
	var end time.Time
	switch {
	case o.until != "" && o.length != nil:
		return nil, nil, errors.New("give --until or --for, not both")
	case o.length != nil && *o.length < time.Second:
		return nil, nil, errors.New("--for must be 1s or more")
	case o.length != nil:
		end = start.Add(*o.length)
	case o.until == "":
		return from, nil, nil
	default:
		span, err := when.Parse(o.until, zone, now)
		if err != nil {
			return nil, nil, fmt.Errorf("--until: %w", err)
		}
		end = span.First
		// A slot at until runs, so a whole day ends at the next midnight.
		if isDate := span.Last.After(span.First); isDate {
			end = span.Last.Add(time.Second)
		}
	}
	switch end = end.Truncate(time.Second); {
	case !end.After(now):
		return nil, nil, fmt.Errorf("the freeze would end at %s, which is not in the future", when.Format(end, zone))
	case !end.After(start):
		return nil, nil, errors.New("--until must be after --from")
	}
	return from, &metav1.Time{Time: end}, nil
}

// operators has what a manifest writes for each of -l's. metav1.ParseToLabelSelector lacks !=.
var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
	selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

func parseSelector(text string) (*v1alpha1.Selector, error) {
	if text == "" {
		return nil, nil
	}
	requirements, err := labels.ParseToRequirements(text)
	switch {
	case err != nil:
		return nil, err
	case len(requirements) == 0:
		return nil, errors.New("it names no label")
	}
	selector := &v1alpha1.Selector{}
	for _, in := range requirements {
		out := v1alpha1.Requirement{Key: in.Key(), Operator: operators[in.Operator()]}
		if out.Operator == "" {
			return nil, errors.New("a freeze cannot compare labels with < or >")
		}
		for _, value := range in.ValuesUnsorted() {
			out.Values = append(out.Values, v1alpha1.LabelValue(value))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, out)
	}
	return selector, nil
}
