package bench

import (
	"cmp"
	"fmt"
	"os"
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
	text, err := source()
	require.NoError(t, err)
	for arch, assemble := range objects {
		ours, err := assemble()
		require.NoError(t, err)
		theirs, err := hsaco.Parse(testtool.Assemble(t, arch, string(text)))
		require.NoError(t, err)
		require.Len(t, theirs.Kernels, len(ours.Kernels))
		for i, k := range ours.Kernels {
			assert.Equal(t, theirs.Kernels[i].Code, k.Code, k.Name)
			assert.Equal(t, theirs.Kernels[i].Descriptor, k.Descriptor, k.Name)
			assert.Equal(t, theirs.Kernels[i].Args, k.Args, k.Name)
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
			report, err := check.Run(t.Context(), dev, l, check.Options{Workgroups: 2})
			require.NoError(t, err)
			assert.Empty(t, report.Findings, c.Name)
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
		if c.Micro.Kernel != Empty {
			assert.Error(t, l.Verify(func(int) ([]byte, error) { return make([]byte, 256), nil }), c.Name)
		}
	}
}

// The name also chooses the buffer's contents, so one that merely finds the code would simulate another experiment.
func TestAKernelsNameMustBeExact(t *testing.T) {
	_, err := Micro{Kernel: " " + Chase, Groups: 1, Threads: 64, Bytes: 1024, Steps: 1}.Launch(isa.GFX942)
	assert.ErrorContains(t, err, `must spell it "chase"`)
}
