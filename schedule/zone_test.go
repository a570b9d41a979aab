package schedule_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/punctual-cron/punctual/schedule"
)

// zoneFile encodes a zone (RFC 8536) that starts at UTC, makes the changes, and
// from then on keeps a POSIX rule, if there is one.
func zoneFile(t *testing.T, rule string, changes ...change) []byte {
	t.Helper()
	type header struct {
		Magic                                   [20]byte
		UT, Standard, Leap, Times, Types, Chars uint32
	}
	type localType struct {
		Offset        int32
		IsDST, NameAt uint8
	}
	magic := [20]byte{'T', 'Z', 'i', 'f', '2'}
	var instants []int64
	var indexes []uint8
	types := []localType{{}}
	for _, c := range changes {
		instants, indexes = append(instants, c.instant), append(indexes, uint8(len(types)))
		types = append(types, localType{Offset: int32(c.after)})
	}
	var file bytes.Buffer
	for _, err := range []error{
		binary.Write(&file, binary.BigEndian, []header{
			{Magic: magic},
			{Magic: magic, Times: uint32(len(instants)), Types: uint32(len(types)), Chars: 4},
		}),
		binary.Write(&file, binary.BigEndian, instants),
		binary.Write(&file, binary.BigEndian, indexes),
		binary.Write(&file, binary.BigEndian, types),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	file.WriteString("TST\x00\n" + rule + "\n")
	return file.Bytes()
}

func TestLoadZoneRefuses(t *testing.T) {
	for name, want := range map[string]string{
		"":                        `time zone "" is not explicit`,
		"Local":                   `time zone "Local" is not explicit`,
		"Mars/Olympus":            `unknown time zone "Mars/Olympus"`,
		"Europe":                  `unknown time zone "Europe"`,
		"../UTC":                  `unknown time zone "../UTC"`,
		"UTC\n":                   `unknown time zone "UTC\n"`,
		strings.Repeat("x", 9999): `unknown time zone "` + strings.Repeat("x", 48) + `"...`,
	} {
		if _, err := schedule.LoadZone(name); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("LoadZone(%.50q) = %v; want %s", name, err, want)
		}
	}
}

func TestConcurrentCallersShareOneZone(t *testing.T) {
	parsed := make([]schedule.Schedule, 8)
	var callers sync.WaitGroup
	for i := range parsed {
		callers.Go(func() {
			var err error
			if parsed[i], err = schedule.Parse("TZ=America/Nuuk @daily", nil); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	for _, s := range parsed {
		if s.Zone() != mustLoadZone(t, "America/Nuuk") {
			t.Errorf("got a separate zone, %v", s.Zone())
		}
	}
}

// Go reads ZONEINFO once, so the test runs itself again in a new process.
func TestZonesFromZONEINFO(t *testing.T) {
	const marker = "SCHEDULE_TEST_OWNS_ZONEINFO"
	if os.Getenv(marker) == "" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), marker+"=1", "ZONEINFO="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	data := zoneFile(t, "", change{instant: at(t, "2026-05-01T10:00:00Z").Unix(), after: 3600})
	install := func(name string) {
		if err := os.WriteFile(filepath.Join(os.Getenv("ZONEINFO"), name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}

	if _, err := schedule.LoadZone("MadeUp"); err == nil {
		t.Fatal("loaded a zone before it existed")
	}
	install("MadeUp")
	wantNext(t, mustParse(t, "30 10 * * *", "MadeUp"), at(t, "2026-05-01T09:00:00Z"), at(t, "2026-05-01T10:00:00Z"))

	first := mustLoadZone(t, "MadeUp")
	for i := range 1024 {
		name := fmt.Sprint("MadeUp", i)
		install(name)
		mustLoadZone(t, name)
	}
	if mustLoadZone(t, "MadeUp") == first {
		t.Error("the cache of zones has no limit")
	}
}
