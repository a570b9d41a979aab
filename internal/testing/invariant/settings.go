package invariant

import (
	"slices"
	"sort"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/oracle"
)

// settings is what a CronJob and its policy asked for, over time.
type settings struct {
	cronJob   *cronJob
	policies  []*policy
	cluster   *cluster
	merger    merger
	schedules schedules
	versions  []*version
}

// version is a stretch with one schedule and one calendar on the API server.
type version struct {
	inForce  span
	text     scheduleText
	calendar *v1alpha1.Calendar
	// schedule is nil if the CronJob's own schedule is invalid.
	schedule *oracle.Schedule
}

func newSettings(cj *cronJob, o *objects, schedules schedules) *settings {
	s := &settings{
		cronJob: cj, policies: o.policiesOf(cj.key), cluster: o.cluster, schedules: schedules,
		merger: merger{bySources: map[sources]*policy{}, byObjects: map[mergedObjects]*policy{}},
	}
	edits := slices.Concat(o.cluster.policies.edits(), o.cluster.namespace(cj.key.Namespace).edits())
	edits = slices.DeleteFunc(edits, func(at int) bool { return !cj.exists.contains(at) })
	for _, spec := range cj.specs {
		edits = append(edits, spec.inForce.from)
	}
	for _, policy := range s.policies {
		if at := policy.inForce.from; cj.exists.contains(at) {
			edits = append(edits, at)
		}
	}
	slices.Sort(edits)

	current := &version{calendar: &noPolicy.Calendar}
	for _, at := range edits {
		v := s.viewAt(at)
		next := &version{inForce: span{at, cj.exists.to}, text: v.spec.schedule}
		// Under an invalid policy, the slots that are held are those of the calendar before it.
		for _, calendar := range []*v1alpha1.Calendar{&v.policy.fields.Calendar, current.calendar, &noPolicy.Calendar} {
			if next.schedule == nil {
				next.calendar, next.schedule = calendar, schedules.get(next.text, calendar)
			}
		}
		if len(s.versions) == 0 || next.text != current.text || !sameCalendar(next.calendar, current.calendar) {
			current.inForce.to = at
			current = next
			s.versions = append(s.versions, next)
		}
	}
	return s
}

func sameCalendar(a, b *v1alpha1.Calendar) bool { return equality.Semantic.DeepEqual(a, b) }

func (s *settings) view(from sources) view {
	policy := s.merger.policy(from)
	return view{spec: from.spec, policy: policy, schedule: s.schedules.get(from.spec.schedule, &policy.fields.Calendar)}
}

// viewAt returns the truth after a change.
func (s *settings) viewAt(at int) view {
	i := sort.Search(len(s.policies), func(i int) bool { return s.policies[i].inForce.from > at })
	return s.view(sources{s.cronJob.specAt(at), s.policies[i-1], s.cluster.policies.at(at), s.cluster.namespace(s.cronJob.key.Namespace).at(at)})
}

// views pairs each spec of a span with each policy of it, and merges in what the cluster policies may have been.
func (s *settings) views(during span) (views []view) {
	for _, spec := range s.cronJob.specs {
		if !spec.inForce.overlaps(during) {
			continue
		}
		for _, policy := range s.policies {
			if policy.inForce.overlaps(during) {
				views = s.appendViews(views, spec, policy, during)
			}
		}
	}
	return views
}

func (s *settings) appendViews(views []view, spec *spec, own *policy, during span) []view {
	for _, cluster := range s.cluster.policies.in(during) {
		for _, namespace := range s.cluster.namespace(s.cronJob.key.Namespace).in(during) {
			if v := s.view(sources{spec, own, cluster, namespace}); !slices.Contains(views, v) {
				views = append(views, v)
			}
		}
	}
	return views
}

// versionAt returns the version after a change, or the first version.
func (s *settings) versionAt(at int) *version {
	return s.versions[max(0, sort.Search(len(s.versions), func(i int) bool { return s.versions[i].inForce.from > at })-1)]
}

// edited reports whether the schedule or the calendar changed in a span.
func (s *settings) edited(during span) bool {
	return s.versionAt(during.from-1) != s.versionAt(during.to)
}

// scheduleEdited leaves the calendar out.
func (s *settings) scheduleEdited(during span) bool {
	before := s.versionAt(during.from - 1).text
	return slices.ContainsFunc(s.versions, func(v *version) bool { return v.inForce.overlaps(during) && v.text != before })
}

// calendarEdited leaves the schedule out.
func (s *settings) calendarEdited(during span) bool {
	before := s.versionAt(during.from - 1).calendar
	return slices.ContainsFunc(s.versions, func(v *version) bool { return v.inForce.overlaps(during) && !sameCalendar(v.calendar, before) })
}
