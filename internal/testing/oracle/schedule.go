package oracle

import (
	"errors"
	"hash/fnv"
	"slices"
	"strings"
	"time"
)

const (
	maxExpressionBytes = 1024
	minInterval        = 10 * time.Second
)

// Schedule is a CronJob's schedule under a calendar. It is not safe for concurrent use.
type Schedule struct {
	// Interval is 0 unless the schedule is an @every.
	Interval time.Duration

	patterns []*Pattern
	calendar *Calendar
	zone     *zone
	// slots holds each block's slots, once they have been asked for.
	slots map[int64][]int64
}

// NewSchedule fails on whatever Punctual must hold as invalid.
func NewSchedule(expression, zoneName string, calendar *Calendar) (*Schedule, error) {
	if len(expression) > maxExpressionBytes {
		return nil, errors.New("the schedule is too long")
	}
	if prefix, rest, found := strings.Cut(expression, " "); found && strings.Contains(prefix, "TZ=") {
		_, zoneName, _ = strings.Cut(prefix, "=")
		expression = strings.TrimSpace(rest)
	}
	zone, err := loadZone(zoneName)
	if err != nil {
		return nil, err
	}
	s := &Schedule{calendar: calendar, zone: zone, slots: map[int64][]int64{}}
	if text, found := strings.CutPrefix(expression, "@every "); found {
		if len(calendar.alsoAt) > 0 {
			return nil, errors.New("alsoAt cannot go with @every")
		}
		interval, err := time.ParseDuration(text)
		if err != nil {
			return nil, err
		}
		s.Interval = max(interval, minInterval).Truncate(time.Second)
		return s, nil
	}
	pattern, err := ParsePattern(expression)
	if err != nil {
		return nil, err
	}
	s.patterns = append([]*Pattern{pattern}, calendar.alsoAt...)
	return s, nil
}

// Names reports whether a time is a slot. An interval is taken to be in step with it.
func (s *Schedule) Names(slot time.Time) bool {
	if s.Interval > 0 {
		return s.calendar.keeps(slot.In(s.zone.location))
	}
	_, found := slices.BinarySearch(s.slotsOf(slot.Unix()/blockSeconds), slot.Unix())
	return found
}

// Next returns the first slot in (after, through]. An interval counts from after.
func (s *Schedule) Next(after, through time.Time) (time.Time, bool) {
	if s.Interval > 0 {
		for slot := after.Add(s.Interval); !slot.After(through); slot = slot.Add(s.Interval) {
			if s.Names(slot) {
				return slot.UTC(), true
			}
		}
		return time.Time{}, false
	}
	for block := after.Unix() / blockSeconds; block <= through.Unix()/blockSeconds; block++ {
		slots := s.slotsOf(block)
		if i, _ := slices.BinarySearch(slots, after.Unix()+1); i < len(slots) && slots[i] <= through.Unix() {
			return time.Unix(slots[i], 0).UTC(), true
		}
	}
	return time.Time{}, false
}

// Count counts the slots in (after, through]. An interval counts from after.
func (s *Schedule) Count(after, through time.Time) (count int64) {
	for slot, ok := s.Next(after, through); ok; slot, ok = s.Next(slot, through) {
		count++
	}
	return count
}

// Due returns when a slot is due under a policy's spread. The key is namespace/name.
func (s *Schedule) Due(slot time.Time, key string, spread time.Duration) time.Time {
	if spread < time.Second {
		return slot
	}
	if next, ok := s.Next(slot, slot.Add(spread)); ok {
		spread = next.Sub(slot)
	}
	hash := fnv.New64a()
	hash.Write([]byte(key))
	return slot.Add(time.Duration(hash.Sum64()%uint64(spread/time.Second)) * time.Second)
}

func (s *Schedule) slotsOf(block int64) []int64 {
	slots, known := s.slots[block]
	if known {
		return slots
	}
	for _, pattern := range s.patterns {
		slots = append(slots, pattern.SlotsIn(s.zone.sightings(block))...)
	}
	slices.Sort(slots)
	slots = slices.DeleteFunc(slices.Compact(slots), func(slot int64) bool {
		return !s.calendar.keeps(time.Unix(slot, 0).In(s.zone.location))
	})
	s.slots[block] = slots
	return slots
}
