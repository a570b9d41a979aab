package page

import (
	"github.com/punctual-cron/punctual/internal/report"
)

// HeatMap is the starts of the next 24 hours, with a line for each hour and a cell for each minute.
type HeatMap struct {
	Summary string
	// Hours is empty if nothing starts.
	Hours []Hour
	Worst []Minute
	Peak  int
}

// Hour has only the minutes in which something starts.
type Hour struct {
	Label   string
	Starts  int
	Minutes []Minute
}

// Minute is a cell.
type Minute struct {
	Label                 string
	Column, Starts, Shade int
}

// NewHeatMap lays out what the load command says.
func NewHeatMap(load *report.Load) *HeatMap {
	m := &HeatMap{Summary: load.Summary(), Peak: load.Peak()}
	if load.Starts == 0 {
		return m
	}
	cells := func(minutes []report.Minute) (cells []Minute) {
		for _, minute := range minutes {
			if minute.Starts > 0 {
				cells = append(cells, Minute{Label: minute.Time.Format("15:04"), Column: minute.Time.Minute(), Starts: minute.Starts, Shade: minute.Shade(m.Peak)})
			}
		}
		return cells
	}
	for _, hour := range load.Hours(load.From) {
		m.Hours = append(m.Hours, Hour{Label: hour.Minutes[0].Time.Format("15") + ":00", Starts: hour.Starts, Minutes: cells(hour.Minutes)})
	}
	m.Worst = cells(load.Worst)
	return m
}
