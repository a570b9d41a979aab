package schedule

import (
	"hash/fnv"
	"time"
)

// Spread returns a delay under limit that depends only on its arguments: the
// FNV-1a 64 hash of key, modulo limit in whole seconds. It is 0 if limit is
// under a second.
func Spread(key string, limit time.Duration) time.Duration {
	if limit < time.Second {
		return 0
	}
	hash := fnv.New64a()
	hash.Write([]byte(key))
	return time.Duration(hash.Sum64()%uint64(limit/time.Second)) * time.Second
}
