// Package report holds a benchmark's figures, judges them against targets, and
// writes them as Markdown, JSON and SVG.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Figure is a measured quantity. Its text, unit included, is a column heading and a JSON key.
type Figure string

// Run is one contender's turn on one fresh control plane.
type Run struct {
	// Case is the load. Runs with the same Case and Repeat are compared with each other.
	Case      Case               `json:"case"`
	Contender string             `json:"contender"`
	Repeat    int                `json:"repeat"`
	Figures   map[Figure]float64 `json:"figures"`
	// Requests are counted by "VERB resource code".
	Requests map[string]int `json:"requests,omitempty"`
	Curve    []Point        `json:"curve,omitempty"`
	// Minutes has figures for each slot of a run that has many.
	Minutes []map[Figure]float64 `json:"minutes,omitempty"`
}

// Case is the size of a load.
type Case struct {
	CronJobs   int `json:"cronJobs"`
	Namespaces int `json:"namespaces"`
}

func (c Case) String() string {
	if c.Namespaces == 1 {
		return fmt.Sprintf("%d CronJobs in one namespace", c.CronJobs)
	}
	return fmt.Sprintf("%d CronJobs in %d namespaces", c.CronJobs, c.Namespaces)
}

// Report is all that one scenario measured.
type Report struct {
	Scenario string    `json:"scenario"`
	Date     time.Time `json:"date"`
	// Setup has a line for each of the command, the machine and the versions.
	Setup    []string  `json:"setup"`
	Runs     []Run     `json:"runs"`
	Verdicts []Verdict `json:"targets"`

	// Columns orders the figures in tables. A table omits those that it has no value for.
	Columns []Figure `json:"-"`
	// Plotted is what the curves count, such as "Jobs started".
	Plotted string `json:"-"`
}

// Cases lists the loads in the order in which they were first run.
func (r *Report) Cases() []Case {
	var cases []Case
	for _, run := range r.Runs {
		if !slices.Contains(cases, run.Case) {
			cases = append(cases, run.Case)
		}
	}
	return cases
}

// byContender groups the repeats of a case.
func (r *Report) byContender(c Case) [][]Run {
	var groups [][]Run
	for _, run := range r.Runs {
		if run.Case != c {
			continue
		}
		i := slices.IndexFunc(groups, func(group []Run) bool { return group[0].Contender == run.Contender })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], run)
	}
	return groups
}

// Write saves the report in dir, in files named after the scenario.
func (r *Report) Write(dir string) error {
	encoded, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)
	}
	err = errors.Join(write(r.Scenario+".json", string(encoded)+"\n"), write(r.Scenario+".md", r.Markdown()))
	if r.Plotted != "" {
		for _, c := range r.Cases() {
			err = errors.Join(err, write(fmt.Sprintf("%s-%d-%d.svg", r.Scenario, c.CronJobs, c.Namespaces), r.Plot(c)))
		}
	}
	return err
}
