package oracle

import (
	"slices"
	"sync"
	"time"
)

// blockSeconds is how much time is watched at once.
const blockSeconds = 4 * 60 * 60

// zone remembers what its clock showed, since thousands of runs ask about the same hours.
type zone struct {
	location *time.Location

	mu     sync.Mutex // guards blocks
	blocks map[int64][]Sighting
}

var (
	zonesMu sync.Mutex // guards zones
	zones   = map[string]*zone{}
)

func loadZone(name string) (*zone, error) {
	zonesMu.Lock()
	defer zonesMu.Unlock()
	if zones[name] == nil {
		location, err := time.LoadLocation(name)
		if err != nil {
			return nil, err
		}
		zones[name] = &zone{location: location, blocks: map[int64][]Sighting{}}
	}
	return zones[name], nil
}

func (z *zone) sightings(block int64) []Sighting {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.blocks[block] == nil {
		// Watching from a block earlier shows whether this one begins in a repeated hour.
		begins := block * blockSeconds
		seen := Watch(z.location, time.Unix(begins-blockSeconds, 0), time.Unix(begins+blockSeconds-1, 0), time.Minute)
		z.blocks[block] = slices.DeleteFunc(seen, func(s Sighting) bool { return s.Instant < begins })
	}
	return z.blocks[block]
}
