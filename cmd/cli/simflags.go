package cli

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
)

const (
	maxLaunches    = 10_000
	maxHostThreads = 4096
)

var dataKinds = []string{"random", "zeros"}

// simFlags are the flags of every command that simulates.
type simFlags struct {
	gpu       string
	partition string
	json      bool
	launches  int
	clockMHz  float64
	data      string
	sustained bool
	exact     bool
	threads   int
	maxCycles int64
}

func (f *simFlags) register(cmd *cobra.Command) {
	addGPUFlag(cmd, &f.gpu)
	addPartitionFlag(cmd, &f.partition)
	addJSONFlag(cmd, &f.json)
	flags := cmd.Flags()
	flags.IntVar(&f.launches, "launches", 1, "launch `N` times back to back and report the last (warm caches)")
	flags.Float64Var(&f.clockMHz, "clock-mhz", 0, "pin the shader clock at `N` MHz instead of predicting it")
	flags.StringVar(&f.data, "data", "random", "how hard the inputs switch, for the power model: `random|zeros`")
	flags.BoolVar(&f.sustained, "sustained", false, "predict the clock under seconds of constant load, not for a short burst")
	flags.BoolVar(&f.exact, "exact", false, "simulate every workgroup; never extrapolate")
	flags.IntVar(&f.threads, "threads", 0, "use `N` host threads; never changes a result (default: every core)")
	flags.Int64Var(&f.maxCycles, "max-cycles", gpu.DefaultMaxCycles, "stop a kernel that runs more than `N` cycles")
	completeWith(cmd, "data", dataKinds...)
}

// options checks the flags. The caller repeats the launch f.launches times.
func (f *simFlags) options() (gpu.Options, error) {
	var err error
	data := strings.ToLower(f.data)
	switch {
	case data != "random" && data != "zeros":
		err = suggest.Unknown("--data", f.data, dataKinds)
	case f.launches < 1 || f.launches > maxLaunches:
		err = fmt.Errorf("--launches must be from 1 to %d, not %d", maxLaunches, f.launches)
	case f.clockMHz != 0 && !(f.clockMHz >= gpu.MinClockMHz && f.clockMHz <= gpu.MaxClockMHz):
		err = fmt.Errorf("--clock-mhz must be from %d to %d, not %g", gpu.MinClockMHz, gpu.MaxClockMHz, f.clockMHz)
	case f.threads < 0 || f.threads > maxHostThreads:
		err = fmt.Errorf("--threads must be from 1 to %d, not %d", maxHostThreads, f.threads)
	case f.maxCycles < 1:
		err = fmt.Errorf("--max-cycles must be at least 1, not %d", f.maxCycles)
	}
	return gpu.Options{
		Exact: f.exact, Threads: f.threads, ClockMHz: f.clockMHz, ZeroData: data == "zeros",
		Sustained: f.sustained, MaxCycles: f.maxCycles,
	}, err
}

// device loads the GPU for a command that has no target to choose it.
func (f *simFlags) device() (*device.Device, error) {
	dev, err := device.Load(cmp.Or(f.gpu, "mi300x"))
	if err != nil {
		return nil, err
	}
	return dev.Partitioned(f.partition)
}

var usualPartitions = []string{"spx,nps1", "dpx,nps2", "qpx,nps4", "cpx,nps1", "cpx,nps2", "cpx,nps4"}

func addPartitionFlag(cmd *cobra.Command, value *string) {
	cmd.Flags().StringVar(value, "partition", "", "use one partition of the GPU: its compute or memory `MODES`, or both, as in cpx,nps4")
	completeWith(cmd, "partition", usualPartitions...)
}

// gpuNames lists the built-in GPUs. It runs once, since every command's help lists the names.
var gpuNames = sync.OnceValue(func() (names []string) {
	for _, dev := range device.Builtin() {
		names = append(names, strings.ToLower(dev.Name))
	}
	return names
})

// addGPUFlag leaves value empty unless --gpu is given, since the default depends on the target.
func addGPUFlag(cmd *cobra.Command, value *string) {
	names := gpuNames()
	cmd.Flags().StringVar(value, "gpu", "",
		"the GPU, as a `NAME|FILE`: "+strings.Join(names, ", ")+" or a device file\n(default mi300x; mi355x for gfx950-only code)")
	completeWith(cmd, "gpu", names...)
}
