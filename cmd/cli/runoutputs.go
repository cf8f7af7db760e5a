package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

const defaultTraceEvents, maxTraceEvents = 50_000, 2_000_000

// runOutputs are the files that run can write.
type runOutputs struct {
	saves                []string
	html, trace, traceCU string
	traceEvents          int
}

func (o *runOutputs) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.html, "html", "", "write a self-contained report page to `FILE`")
	flags.StringVar(&o.trace, "trace", "", "write a Perfetto trace (JSON) to `FILE`")
	flags.StringVar(&o.traceCU, "trace-cu", "0:0", "the `XCD:CU` whose waves the trace and the page show")
	flags.IntVar(&o.traceEvents, "trace-events", defaultTraceEvents, "record at most `N` instructions, and as many workgroups")
	flags.StringArrayVar(&o.saves, "save", nil, "compute every value, then write buffers: `N=FILE` saves --arg N (from 0)")
}

func (o *runOutputs) any() bool { return o.html != "" || o.trace != "" || len(o.saves) > 0 }

// prepare checks the files before the run, and makes the settings record what they need.
func (o *runOutputs) prepare(cmd *cobra.Command, set *target.Set, settings *report.Settings) error {
	if err := checkOutputs(o.html, o.trace); err != nil {
		return err
	}
	if o.html != "" || o.trace != "" {
		trace := &gpu.TraceOptions{MaxEvents: o.traceEvents}
		xcd, cu, _ := strings.Cut(o.traceCU, ":")
		var xcdOK, cuOK bool
		trace.XCD, xcdOK = indexBelow(xcd, set.Device.XCDs)
		if trace.CU, cuOK = indexBelow(cu, set.Device.CUsPerXCD); !xcdOK || !cuOK {
			return fmt.Errorf("--trace-cu takes XCD:CU, from 0:0 to %d:%d on %s, not %q", set.Device.XCDs-1, set.Device.CUsPerXCD-1, set.Device.Name, o.traceCU)
		}
		if o.traceEvents < 1 || o.traceEvents > maxTraceEvents {
			return fmt.Errorf("--trace-events must be from 1 to %d, not %d", maxTraceEvents, o.traceEvents)
		}
		settings.Options.Trace = trace
		settings.Options.Profile = settings.Options.Profile || o.html != ""
	} else if cmd.Flags().Changed("trace-cu") || cmd.Flags().Changed("trace-events") {
		return errors.New("--trace-cu and --trace-events need --trace FILE or --html FILE")
	}
	if len(o.saves) == 0 {
		return nil
	}
	var err error
	settings.Inspect, err = bufferSaver(set.Launches[0], o.saves)
	return err
}

func indexBelow(text string, limit int) (int, bool) {
	index, err := strconv.Atoi(strings.TrimSpace(text))
	return index, err == nil && index >= 0 && index < limit
}

// bufferSaver checks each --save, and returns the function that carries them out.
func bufferSaver(l *launch.Launch, saves []string) (func(read func(int) ([]byte, error)) error, error) {
	all := l.AllArgs()
	args, paths := make([]int, len(saves)), make([]string, len(saves))
	for i, save := range saves {
		index, path, _ := strings.Cut(save, "=")
		arg, ok := indexBelow(index, len(all))
		if !ok || path == "" || all[arg].Buffer == nil {
			return nil, fmt.Errorf("--save %s: write N=FILE, where N counts the arguments from 0 and names a buffer (%s)", save, listBuffers(l))
		}
		if err := launch.CheckSaveName(path); err != nil {
			return nil, err
		}
		args[i], paths[i] = arg, path
	}
	return func(read func(int) ([]byte, error)) error {
		for i, arg := range args {
			data, err := read(arg)
			if err == nil {
				err = all[arg].Buffer.Save(paths[i], data)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, checkOutputs(paths...)
}

func listBuffers(l *launch.Launch) string {
	var buffers []string
	for i, arg := range l.AllArgs() {
		if arg.Buffer != nil {
			buffers = append(buffers, strings.TrimSpace(fmt.Sprint(i, " ", arg.Name)))
		}
	}
	if len(buffers) == 0 {
		return "this launch has none"
	}
	return "here: " + strings.Join(buffers, ", ")
}

func (o *runOutputs) write(cmd *cobra.Command, run *report.Run) error {
	if len(run.Steps) > 1 && (o.html != "" || o.trace != "") {
		notef(cmd, "note: a page or a trace shows one launch, here %s; --kernel NAME picks another", run.Main().Name)
	}
	if len(run.Steps) > 0 {
		// What was learned of the whole kernel goes on the main launch's page.
		main := *run.Main()
		main.Verified, main.VerifyError = run.Verified, run.VerifyError
		run = &main
	}
	for _, file := range []struct {
		path, viewer string
		write        func(io.Writer) error
	}{{o.trace, "Perfetto (ui.perfetto.dev)", run.WriteTrace}, {o.html, "a browser", run.WriteHTML}} {
		if file.path == "" {
			continue
		}
		if err := atomicfile.Write(file.path, file.write); err != nil {
			return err
		}
		notef(cmd, "Wrote %s: open it in %s.", file.path, file.viewer)
	}
	if run.Trace != nil && len(run.Trace.Issues) == 0 {
		notef(cmd, "warning: no wave ran on CU %s: choose another with --trace-cu", o.traceCU)
	}
	return nil
}
