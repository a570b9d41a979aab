package policy

import "strings"

// Kind is one of the three kinds of object that can govern a CronJob.
type Kind string

// The kinds.
const (
	KindPolicy        Kind = "CronJobPolicy"
	KindClusterPolicy Kind = "ClusterCronJobPolicy"
	KindFreeze        Kind = "CronJobFreeze"
)

// Source is the object that a setting, a limit or a hold comes from. It has no Name if that is not known.
type Source struct {
	Kind Kind
	Name string
}

// ParseSource reads the By of a ledger's hold. Text that is not KIND/NAME becomes the Name.
func ParseSource(by string) Source {
	if kind, name, _ := strings.Cut(by, "/"); kind != "" && name != "" {
		return Source{Kind(kind), name}
	}
	return Source{Name: by}
}

// String gives KIND/NAME, as a ledger stores it. It is "" for the zero Source.
func (s Source) String() string {
	switch {
	case s.Kind == "":
		return s.Name
	case s.Name == "":
		return "a " + string(s.Kind)
	default:
		return string(s.Kind) + "/" + s.Name
	}
}

// Sources are the objects behind one setting: the CronJob's own policies, best first, and then the cluster's.
type Sources []Source

// Of returns those of one kind.
func (s Sources) Of(kind Kind) (matching Sources) {
	for _, source := range s {
		if source.Kind == kind {
			matching = append(matching, source)
		}
	}
	return matching
}

// Names returns their names, without the kinds.
func (s Sources) Names() (names []string) {
	for _, source := range s {
		names = append(names, source.Name)
	}
	return names
}

// String lists them for people.
func (s Sources) String() string {
	texts := make([]string, len(s))
	for i, source := range s {
		texts[i] = source.String()
	}
	return strings.Join(texts, ", ")
}
