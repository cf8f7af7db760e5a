package bench

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func TestLLVMAssemblesTheSameKernels(t *testing.T) {
	for _, dev := range device.Builtin()[1:3] {
		seen := map[string]bool{}
		for _, c := range micros(dev, true) {
			text, err := c.Micro.source(dev.Arch)
			require.NoError(t, err)
			if seen[string(text)] {
				continue
			}
			seen[string(text)] = true
			l, err := c.Launch(dev)
			require.NoError(t, err)
			theirs, err := hsaco.Parse(testtool.Assemble(t, dev.Arch, string(text)))
			require.NoError(t, err)
			assert.Equal(t, theirs.Kernels[0].Code, l.Kernel.Code, c.Name)
			assert.Equal(t, theirs.Kernels[0].Descriptor, l.Kernel.Descriptor, c.Name)
			assert.Equal(t, theirs.Kernels[0].Args, l.Kernel.Args, c.Name)
		}
	}
}

// A missing wait gives right values on the simulator, but not on hardware.
func TestMicrobenchmarksHaveNoFindings(t *testing.T) {
	for _, dev := range device.Builtin()[1:3] {
		clock := Case{Name: Clock, Micro: &Micro{Kernel: Clock, Groups: 1, Threads: 64, Steps: 2}}
		for _, c := range append(micros(dev, true), clock) {
			l, err := c.Launch(dev)
			require.NoError(t, err)
			options := check.Options{Workgroups: 2}
			if c.Micro.Is(Litmus) {
				options.Workgroups = int64(c.Micro.Groups)
			}
			report, err := check.Run(t.Context(), dev, l, options)
			require.NoError(t, err)
			for _, f := range report.Findings {
				// Only a litmus test without both fences, or both scopes, is meant to be wrong.
				wrong := c.Micro.Is(Litmus) && c.Name != "litmus-far-fenced" && (f.Kind == check.GlobalRace || f.Kind == check.StaleRead)
				assert.True(t, wrong, "%s: %s", c.Name, f.Message)
			}
		}
	}
}

func TestEveryCaseBuilds(t *testing.T) {
	for _, dev := range device.Builtin()[1:3] {
		for _, quick := range []bool{true, false} {
			for _, c := range Suite(dev, quick) {
				_, err := c.Launch(dev)
				assert.NoError(t, err, "%s on %s", c.Name, dev.Name)
			}
		}
	}
}

// A case must be served by the level that it is named after, or calibration would read the wrong thing.
func TestCasesReachTheirLevel(t *testing.T) {
	// The long variant takes the full suite of a whole GPU.
	name := os.Getenv("CDNASIM_CALIBRATE_GPU")
	dev, err := device.Load(cmp.Or(name, "mi300x"))
	require.NoError(t, err)
	level := map[string]string{
		LatencyL1: "L1", LatencyL2: "L2", LatencyLLC: "LLC", LatencyHBM: "HBM", ReadL2: "L2", ReadLLC: "LLC", ReadHBM: "HBM",
	}
	for _, c := range micros(dev, name == "") {
		if level[c.Name] == "" {
			continue
		}
		l, err := c.Launch(dev)
		require.NoError(t, err)
		results, err := Simulate(t.Context(), dev, l, gpu.Options{}, c.Caches, nil)
		require.NoError(t, err)
		r := results[c.Caches[0]]
		reached := []int64{r.L1.Reads, r.L2.Reads, r.Fabric.Reads, r.HBM.ReadBytes / lineBytes, 0}
		at := map[string]int{"L1": 0, "L2": 1, "LLC": 2, "HBM": 3}[level[c.Name]]
		assert.Greater(t, float64(reached[at]-reached[at+1]), 0.9*float64(r.L1.Reads), fmt.Sprint(c.Name, reached))
	}
}

func TestVerifyRejectsUntouchedBuffers(t *testing.T) {
	dev := device.Builtin()[0]
	for _, c := range micros(dev, true) {
		l, err := c.Launch(dev)
		require.NoError(t, err)
		if !slices.Contains([]string{Empty, Fence, Load}, c.Micro.Kernel) {
			assert.Error(t, l.Verify(func(int) ([]byte, error) { return make([]byte, 256), nil }), c.Name)
		}
	}
}

// A recording's words go into assembly text, so only known ones may pass.
func TestAnEditedMicrobenchmarkIsRefused(t *testing.T) {
	for _, m := range []Micro{{Kernel: " " + Chase}, {Kernel: Read, Bits: "\n.include \"x\""}, {Kernel: Load, Operands: "f64"}} {
		m.Groups, m.Threads, m.Bytes, m.Steps, m.Rounds = 1, loadThreads, 1<<20, 1, 1
		_, err := m.Launch(isa.GFX942)
		assert.ErrorContains(t, err, "not a valid microbenchmark")
	}
}

// Stores that L2 does not keep would measure the fabric, and calibration would give that rate to L2.
func TestTheRowsOfL2StayInL2OnEveryShapeOfGPU(t *testing.T) {
	for _, name := range []string{"mi300a", "mi355x"} {
		dev, err := device.Load(name)
		require.NoError(t, err)
		for _, c := range micros(dev, true) {
			if c.Name != WriteL2 && c.Name != ReadL2 {
				continue
			}
			l, err := c.Launch(dev)
			require.NoError(t, err)
			results, err := Simulate(t.Context(), dev, l, gpu.Options{}, c.Caches, nil)
			require.NoError(t, err)
			r := results[Warm]
			assert.Less(t, r.Fabric.ReadBytes+r.Fabric.WriteBytes, (r.L2.ReadBytes+r.L2.WriteBytes)/10, "%s on %s", c.Name, name)
			assert.Less(t, r.L1.HitRate, 0.1)
			assert.True(t, Isolates(dev, c))
		}
	}
	released := Case{Name: WriteL2, Micro: &Micro{Kernel: Write, Bytes: 16 << 20}}
	assert.False(t, Isolates(device.Builtin()[0], released), "release 0.1.0 wrote more than the L2s keep dirty")
}

// The shares are those published for an MI355X. There the nt test gives 0.67 to 0.70, so it is left out.
func TestLitmusTestsGiveThePublishedOutcomes(t *testing.T) {
	dev, err := device.Load("mi355x")
	require.NoError(t, err)
	got := map[string]float64{}
	for _, c := range micros(dev, true) {
		if !c.Micro.Is(Litmus) || c.Name == "litmus-far-nt" {
			continue
		}
		l, err := c.Launch(dev)
		require.NoError(t, err)
		_, err = Simulate(t.Context(), dev, l, gpu.Options{Values: true}, nil, func(b *gpu.Bound) (err error) {
			got[c.Name], err = StaleShare(b.Read)
			return err
		})
		require.NoError(t, err, c.Name)
	}
	assert.Equal(t, map[string]float64{
		"litmus-near-plain": 1, "litmus-near-sc1-load": 0, "litmus-near-acquire": 0,
		"litmus-far-sc1-load": 1, "litmus-far-acquire": 1, "litmus-far-sc1": 0, "litmus-far-fenced": 0,
	}, got)
}
