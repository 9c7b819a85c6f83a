package storage

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"testing"
)

const racers, increments = 3, 15

// The test runs itself as several processes, each with several goroutines.
func TestSwapLosesNoUpdateAcrossProcesses(t *testing.T) {
	const rootVariable = "SOTTO_TEST_SWAP_ROOT"
	var wg sync.WaitGroup
	if root := os.Getenv(rootVariable); root != "" {
		cell := open(t, root).Head("c")
		for range racers {
			wg.Go(func() { increment(t, cell) })
		}
		wg.Wait()
		return
	}
	root := t.TempDir()
	for range racers {
		wg.Go(func() {
			cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), rootVariable+"="+root)
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	wg.Wait()
	want := strconv.Itoa(racers * racers * increments)
	if got, err := open(t, root).Head("c").Read(t.Context()); err != nil || string(got) != want {
		t.Errorf("the counter is %s, %v; want %s", got, err, want)
	}
}

func increment(t *testing.T, cell Cell) {
	for done := 0; done < increments; {
		old, readErr := cell.Read(t.Context())
		n, _ := strconv.Atoi(string(old))
		swapped, err := cell.Swap(t.Context(), old, []byte(strconv.Itoa(n+1)))
		if err := errors.Join(readErr, err); err != nil {
			t.Error(err)
			return
		}
		if swapped {
			done++
		}
	}
}

func TestEveryDamageToACellIsNoticed(t *testing.T) {
	cell := open(t, t.TempDir()).Head("c").(fileCell)
	check(t, cell.Overwrite(t.Context(), []byte("value")))
	file, err := os.ReadFile(cell.path)
	check(t, err)
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, file[:i]} {
			check(t, os.WriteFile(cell.path, damaged, 0o600))
			if _, err := cell.Read(t.Context()); !errors.Is(err, ErrDamaged) {
				t.Fatalf("Read of %x: %v", damaged, err)
			}
		}
	}
	if swapped, err := cell.Swap(t.Context(), nil, []byte("new")); swapped || !errors.Is(err, ErrDamaged) {
		t.Errorf("Swap over damage = %v, %v", swapped, err)
	}
}
