package schedule

import (
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // the fallback for an image with no zone database
)

// maxCachedZones is well over the 600 or so zones that exist. A limit is still
// needed, because a file system finds each under endless names (Asia//Tokyo).
const maxCachedZones = 1024

var zones = zoneCache{
	byName:    map[string]*time.Location{},
	timelines: map[*time.Location]*timeline{},
}

// LoadZone returns the zone with an IANA name such as "Europe/Berlin". It looks
// where time.LoadLocation does, ZONEINFO first, and lastly in an embedded
// database. Zones that it finds are cached. It refuses "" and "Local", as the
// API server does for a CronJob's timeZone.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || name == "Local" {
		return nil, fmt.Errorf("time zone %s is not explicit: use a name such as UTC or Europe/Berlin", quote(name))
	}
	return zones.load(name)
}

type zoneCache struct {
	// mu guards both maps. It is not held while a zone is read or indexed, so a
	// bad name, which is looked for each time, delays nobody else.
	mu        sync.RWMutex
	byName    map[string]*time.Location
	timelines map[*time.Location]*timeline
}

func (c *zoneCache) load(name string) (*time.Location, error) {
	c.mu.RLock()
	zone := c.byName[name]
	c.mu.RUnlock()
	if zone != nil {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		// The library's error adds only the name again, unquoted and at any length.
		return nil, fmt.Errorf("unknown time zone %s", quote(name))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if loadedMeanwhile := c.byName[name]; loadedMeanwhile != nil {
		return loadedMeanwhile, nil
	}
	if len(c.byName) >= maxCachedZones {
		clear(c.byName)
	}
	c.byName[name] = zone
	return zone, nil
}

func (c *zoneCache) timeline(zone *time.Location) *timeline {
	c.mu.RLock()
	line := c.timelines[zone]
	c.mu.RUnlock()
	if line != nil {
		return line
	}
	line = newTimeline(zone)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.timelines) >= maxCachedZones {
		clear(c.timelines)
	}
	c.timelines[zone] = line
	return line
}
