package report

import "slices"

const (
	recentDays = 7
	fewestDays = 3
	// A CronJob is slower only by both of these, so that a short Job's jitter is no news.
	slowerByFactor  = 1.25
	slowerBySeconds = 10
)

// Slowdown has how long a Job took on a typical day, lately and before that.
type Slowdown struct {
	BeforeSeconds int64 `json:"beforeSeconds"`
	RecentSeconds int64 `json:"recentSeconds"`
}

func (s *Slowdown) factor() float64 {
	return float64(s.RecentSeconds) / float64(max(1, s.BeforeSeconds))
}

// slowdownOf compares medians, so that one bad day changes nothing. It leaves out the
// days on which most Jobs failed, since those end early or run into a timeout.
func slowdownOf(days []Day) *Slowdown {
	var means []int64
	for _, d := range days {
		if d.Succeeded > d.Failed {
			means = append(means, d.MeanSeconds)
		}
	}
	recent := min(recentDays, len(means)/2)
	if recent < fewestDays {
		return nil
	}
	split := len(means) - recent
	s := &Slowdown{BeforeSeconds: median(means[:split]), RecentSeconds: median(means[split:])}
	if s.factor() < slowerByFactor || s.RecentSeconds-s.BeforeSeconds < slowerBySeconds {
		return nil
	}
	return s
}

func median(values []int64) int64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
