package overview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/policy"
)

// frozenTimes has the freeze that holds a due time, by the time's index.
type frozenTimes map[int]*policy.Freeze

func findFrozen(c calendar, times []time.Time, now time.Time) frozenTimes {
	if c.freezeAt == nil {
		return nil
	}
	frozen := frozenTimes{}
	for i, t := range times {
		// A freeze with no known beginning held nothing in the past.
		if freeze := c.freezeAt(t); freeze != nil && !t.Before(cmp.Or(freeze.Began(), now)) {
			frozen[i] = freeze
		}
	}
	return frozen
}

// describe gives a sentence for each freeze, in the order of their times.
func (f frozenTimes) describe(zone *time.Location, now time.Time) (sentences []string) {
	var freezes []*policy.Freeze
	held := map[string]int{}
	for _, i := range slices.Sorted(maps.Keys(f)) {
		if held[f[i].Name] == 0 {
			freezes = append(freezes, f[i])
		}
		held[f[i].Name]++
	}
	for _, freeze := range freezes {
		sentences = append(sentences, fmt.Sprintf("A freeze holds %d of these times: %s.", held[freeze.Name], cronjob.ShowFreeze(freeze).Text(zone, now)))
	}
	return sentences
}
