package plan

import (
	"strconv"
	"strings"
)

// maxIndexesBytes bounds a list of indexes, which can be as large as a Job.
const maxIndexesBytes = 1024

// boundIndexes keeps the first of a Job's indexes, such as "1,3-5".
func boundIndexes(indexes string) string {
	if len(indexes) <= maxIndexesBytes {
		return indexes
	}
	return indexes[:max(0, strings.LastIndex(indexes[:maxIndexesBytes], ","))]
}

func hasIndex(indexes, index string) bool {
	wanted, err := strconv.Atoi(index)
	if err != nil {
		return false
	}
	for part := range strings.SplitSeq(indexes, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		from, fromErr := strconv.Atoi(first)
		to, toErr := strconv.Atoi(last)
		if fromErr == nil && toErr == nil && from <= wanted && wanted <= to {
			return true
		}
	}
	return false
}
