package validate

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/launch"
)

// This file stands in for rocprofv3, and is as strict as that is documented to be. Its counters are the simulator's:
// while a log exists in its folder, the test's server empties L2 before each launch and appends the result.
const (
	profilerFolderEnv = "STAND_IN_FOLDER"
	// profilerModeEnv is "6.2" or "7.0" for that release's ways, or "zeros" or "crash".
	profilerModeEnv = "STAND_IN_MODE"
)

// exitHook marks a process that ends through the C library, which is when the real profiler writes its files.
const exitHook = `#include <stdio.h>
#include <stdlib.h>
static void finish(void) { fclose(fopen(getenv("STAND_IN_MARK"), "w")); }
__attribute__((constructor)) static void start(void) { atexit(finish); }`

type profiledLaunch struct {
	Name           string
	Items, Threads int
	Result         *gpu.Result
}

// serveProfiled is serve with the stand-in installed under ROCM_PATH.
func serveProfiled(t *testing.T, config hipsim.Config, mode string) *hipsim.Server {
	t.Helper()
	folder := t.TempDir()
	log := filepath.Join(folder, "log")
	config.BeforeLaunch = func(g *gpu.GPU) {
		if _, err := os.Stat(log); err == nil {
			g.FlushL2()
		}
	}
	config.AfterLaunch = func(l *launch.Launch, r *gpu.Result) {
		if file, err := os.OpenFile(log, os.O_APPEND|os.O_WRONLY, 0); err == nil {
			defer file.Close()
			_ = json.NewEncoder(file).Encode(profiledLaunch{l.Kernel.Name, int(r.Workgroups) * l.Threads(), l.Threads(), r})
		}
	}
	server := serve(t, config)
	testtool.Run(t, "cc", "-shared", "-fPIC", "-o", filepath.Join(folder, "hook.so"), testtool.File(t, "hook.c", []byte(exitHook)))
	require.NoError(t, os.Mkdir(filepath.Join(folder, "bin"), 0o700))
	require.NoError(t, os.Symlink(testMachine().Worker[0], filepath.Join(folder, "bin", "rocprofv3")))
	t.Setenv("ROCM_PATH", folder)
	t.Setenv(profilerFolderEnv, folder)
	t.Setenv(profilerModeEnv, mode)
	return server
}

// hardwareCounters is spelled out apart from the product's table, after rocprofiler-sdk's definitions for gfx942 and gfx950.
func hardwareCounters(r *gpu.Result) map[string]float64 {
	return map[string]float64{
		"SQ_WAVES": float64(r.Waves), "SQ_INSTS_VALU": float64(r.Instructions.VALU + r.Instructions.MFMA),
		"SQ_INSTS_MFMA": float64(r.Instructions.MFMA), "SQ_VALU_MFMA_BUSY_CYCLES": float64(r.MFMABusyCycles),
		"SQ_LDS_BANK_CONFLICT": float64(r.LDS.ConflictCycles), "SQ_LDS_IDX_ACTIVE": float64(r.LDS.ActiveCycles),
		"TCP_TCC_READ_REQ_sum": float64(r.L1.Reads - r.L1.Hits), "TCP_TCC_WRITE_REQ_sum": float64(r.L2.Writes),
		"TCC_HIT_sum": float64(r.L2.Hits), "TCC_MISS_sum": float64(r.L2.Misses),
		"TCC_EA0_RDREQ_sum": float64(r.Fabric.Reads), "TCC_EA0_WRREQ_sum": float64(r.Fabric.Writes),
		"TCC_EA0_RDREQ_LEVEL_sum": float64(r.Fabric.Reads) * r.Latency.FabricRead,
	}
}

func readPass(input, mode string) ([]string, error) {
	var file map[string][]map[string][]string
	key := map[bool]string{true: "metrics", false: "jobs"}[mode == "6.2"]
	text, err := os.ReadFile(input)
	if err != nil || filepath.Ext(input) != ".json" || json.Unmarshal(text, &file) != nil || len(file[key]) != 1 {
		return nil, fmt.Errorf("%s is no .json file with one pass under %q", input, key)
	}
	list := file[key][0]["pmc"]
	free := map[string]int{"SQ": 8, "TCC": 4, "TCP": 4}
	for _, name := range list {
		block, _, _ := strings.Cut(name, "_")
		if _, defined := hardwareCounters(&gpu.Result{})[name]; !defined {
			return nil, fmt.Errorf("no counter is named %s", name)
		}
		if free[block]--; free[block] < 0 {
			return nil, errors.New("the counters do not fit in one pass")
		}
	}
	return list, nil
}

func standInProfiler(args []string) error {
	mode, split := os.Getenv(profilerModeEnv), slices.Index(args, "--")
	if mode == "crash" || split < 0 {
		return errors.New("cannot start")
	}
	flags := flag.NewFlagSet("rocprofv3", flag.ContinueOnError)
	input, output, prefix := flags.String("i", "", ""), flags.String("d", ".", ""), flags.String("o", fmt.Sprint(os.Getpid()), "")
	format := flags.String("output-format", map[bool]string{true: "csv", false: "rocpd"}[mode == "6.2"], "")
	if err := flags.Parse(args[:split]); err != nil || flags.NArg() > 0 {
		return fmt.Errorf("unknown arguments in %q", args[:split])
	}
	if mode != "6.2" && os.Getenv("ROCPROF_TMPDIR") == "" {
		return errors.New("cannot create .rocprofv3 in the working folder, which is taken to be read-only")
	}
	counters, err := readPass(*input, mode)
	if err != nil {
		return err
	}
	launches, err := runProfiled(args[split+1:])
	if err != nil || launches == nil || *format != "csv" {
		return err
	}
	folder := filepath.Join(*output, map[bool]string{true: "pmc_1", false: "pass_1"}[mode == "6.2"])
	return errors.Join(os.MkdirAll(folder, 0o700),
		os.WriteFile(filepath.Join(folder, *prefix+"_counter_collection.csv"), counterFile(launches, counters, mode), 0o600))
}

// runProfiled returns no launches for a program that skips the C library's exit.
func runProfiled(command []string) (launches []profiledLaunch, err error) {
	folder := os.Getenv(profilerFolderEnv)
	log, mark := filepath.Join(folder, "log"), filepath.Join(folder, "mark")
	defer os.Remove(log)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "STAND_IN_MARK="+mark, "LD_PRELOAD="+os.Getenv("LD_PRELOAD")+" "+filepath.Join(folder, "hook.so"))
	if err := errors.Join(os.WriteFile(log, nil, 0o600), cmd.Run()); err != nil || os.Remove(mark) != nil {
		return nil, err
	}
	data, err := os.ReadFile(log)
	for decoder := json.NewDecoder(bytes.NewReader(data)); err == nil && decoder.More(); {
		launches = append(launches, profiledLaunch{})
		err = decoder.Decode(&launches[len(launches)-1])
	}
	// The runtime's own kernels show up too.
	return append(launches, profiledLaunch{"__amd_rocclr_copyBuffer", 256, 256, &gpu.Result{Waves: 4}}), err
}

func counterFile(launches []profiledLaunch, counters []string, mode string) (file []byte) {
	file = []byte(`"Correlation_Id","Dispatch_Id","Agent_Id","Process_Id","Grid_Size","Kernel_Name","Workgroup_Size","Counter_Name","Counter_Value"`)
	if mode != "6.2" {
		file = append(file, `,"Start_Timestamp","End_Timestamp"`...)
	}
	// Rows need not come in the order of dispatch.
	for i, l := range slices.Backward(launches) {
		for _, name := range counters {
			value := hardwareCounters(l.Result)[name]
			if mode == "zeros" {
				value = 0
			}
			file = fmt.Appendf(file, "\n%d,%[1]d,\"Agent 1\",77,%d,%q,%d,%q,%f", i+1, l.Items, l.Name, l.Threads, name, value)
			if mode != "6.2" {
				file = fmt.Appendf(file, ",1000,%d", 1000+int(l.Result.TimeUS*1e3))
			}
		}
	}
	return file
}
