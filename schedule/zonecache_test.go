package schedule

import (
	"testing"
	"time"
)

func TestTimelinesAreReusedAndLimitedInNumber(t *testing.T) {
	cache := zoneCache{timelines: map[*time.Location]*timeline{}}
	first := cache.timeline(time.UTC)
	if cache.timeline(time.UTC) != first {
		t.Error("a zone was indexed twice")
	}
	for offset := range maxCachedZones {
		cache.timeline(time.FixedZone("", offset))
	}
	if len(cache.timelines) > maxCachedZones {
		t.Errorf("the cache holds %d timelines", len(cache.timelines))
	}
}
