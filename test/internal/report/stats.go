package report

import (
	"math"
	"slices"
)

// Percentile returns the value of nearest rank, so it is always one that was measured.
func Percentile(values []float64, percent float64) float64 {
	if len(values) == 0 {
		return 0
	}
	rank := int(math.Ceil(percent * float64(len(values)) / 100))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

// Median returns the middle value, or the mean of the middle two.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Point says that Count things had happened Seconds after the slot.
type Point struct {
	Seconds float64 `json:"seconds"`
	Count   int     `json:"count"`
}

const curvePoints = 100

// Curve counts times cumulatively, thinned to what a plot can show.
func Curve(seconds []float64) []Point {
	sorted := slices.Sorted(slices.Values(seconds))
	step := max(1, len(sorted)/curvePoints)
	var curve []Point
	for i, at := range sorted {
		if i%step == 0 || i == len(sorted)-1 {
			curve = append(curve, Point{math.Round(at*1000) / 1000, i + 1})
		}
	}
	return curve
}
