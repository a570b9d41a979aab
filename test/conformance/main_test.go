package conformance

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"
)

const (
	// patience bounds every wait. Only a failing case uses it up.
	patience = 3 * time.Minute
	// beat is a short interval in which a sweep still sees every slot.
	beat = 15 * time.Second
	day  = 24 * time.Hour
)

func TestMain(m *testing.M) {
	// Cases wait far more than they compute, so the default of one for each
	// processor is too few. The command line can still override this.
	if err := flag.Set("test.parallel", "256"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := stopPlanes(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// driver is a value of the CronJobControllerV2 gate.
type driver struct{ name, flag string }

var (
	informers = driver{"informers", "--feature-gates=CronJobControllerV2=true"}
	sweep     = driver{"sweep", "--feature-gates=CronJobControllerV2=false"}
)

func forEachDriver(t *testing.T, test func(*testing.T, driver)) {
	t.Parallel()
	for _, d := range []driver{informers, sweep} {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", patience, what)
		}
	}
}

// minutesAgo returns a whole minute in UTC.
func minutesAgo(minutes time.Duration) time.Time {
	return time.Now().UTC().Truncate(time.Minute).Add(-minutes * time.Minute)
}

// thisSecond returns the time as the API server would store it.
func thisSecond() time.Time { return time.Now().UTC().Truncate(time.Second) }
