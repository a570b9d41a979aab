package harness

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"sync"
	"testing"
)

// tier is empty for both.
var tier string

// Main is every suite's TestMain.
func Main(m *testing.M) {
	flag.Func("tier", "run only the `quick` tests, as make test does, or only the slow ones, as make test-all does", func(value string) error {
		if tier = value; tier != "quick" && tier != "slow" {
			return errors.New("it is not quick or slow")
		}
		return nil
	})
	// Tests wait far more than they compute, so the default of one for each
	// processor is too few. The command line can still override this.
	exitOn(flag.Set("test.parallel", "256"))
	m.Run()
	exitOn(stopShared())
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Quick begins a test of `make test`, and makes it a parallel one.
func Quick(t *testing.T) { t.Helper(); join(t, "quick") }

// Slow begins a test of `make test-all`, and makes it a parallel one. It is for a
// test that keeps a processor busy, needs another tool, or only varies a quick one.
func Slow(t *testing.T) { t.Helper(); join(t, "slow") }

// joined has the tier of each test, by its name.
var joined sync.Map

func join(t *testing.T, own string) {
	t.Helper()
	for parent := path.Dir(t.Name()); parent != "."; parent = path.Dir(parent) {
		if other, found := joined.Load(parent); found && other != own {
			t.Fatalf("a %s test inside a %s one would run in neither tier", own, other)
		}
	}
	joined.Store(t.Name(), own)
	if tier != "" && tier != own {
		t.Skipf("it runs with -tier=%s", own)
	}
	t.Parallel()
}
