package policy

import (
	"maps"
	"slices"
)

// withoutTakeOver are the fields that only the observer reads.
var withoutTakeOver = []string{"notify", "expectSuccessWithin", "keepLog"}

// Idle returns, for each source, the fields that do nothing for a CronJob which the built-in controller runs.
// A freeze does nothing as a whole, and has no fields here.
func (c Choice) Idle() map[Source][]string {
	idle := map[Source][]string{}
	add := func(source Source, field string) {
		if !slices.Contains(withoutTakeOver, field) && !slices.Contains(idle[source], field) {
			idle[source] = append(idle[source], field)
		}
	}
	for _, o := range c.get().origins {
		add(o.source, o.field)
	}
	for _, limit := range c.SharedLimits() {
		add(limit.By, "maxActiveTotal")
	}
	for _, freeze := range c.Freezes() {
		idle[Source{KindFreeze, freeze.Name}] = nil
	}
	return idle
}

// NeedTakeOver returns the names of those fields, in order.
func (c Choice) NeedTakeOver() []string {
	names := slices.Concat(slices.Collect(maps.Values(c.Idle()))...)
	slices.Sort(names)
	return slices.Compact(names)
}
