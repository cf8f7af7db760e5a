package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// targetHelp explains TARGET in a command's long help.
const targetHelp = `TARGET is a library kernel, or a file: a code object, an offload bundle, a host program or
library with GPU code, assembly text, or a launch file (.jsonl).
Library kernels take their options as flags; --help after a kernel's name lists them.`

// targetFlags are the flags that say what to launch.
type targetFlags struct {
	kernel, grid, block string
	lds                 byteCount
	args                []string
	// options names the flags that stand for options of library kernels.
	options []string
}

// byteCount is a pflag.Value for a size that may end in K or KiB, as the library kernels' sizes do.
type byteCount int

func (b *byteCount) String() string { return strconv.Itoa(int(*b)) }
func (b *byteCount) Type() string   { return "bytes" }

func (b *byteCount) Set(text string) error {
	value, ok := plain.ParseSize(text, 0, math.MaxInt32)
	if !ok {
		return errors.New("want a size such as 4096 or 32K")
	}
	*b = byteCount(value)
	return nil
}

// register adds the flags. Call it last: a flag that the command already has stays the command's own.
func (f *targetFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kernel, "kernel", "", "the `NAME` of a kernel in a file, or of a launch in a launch file or a library kernel")
	flags.StringVar(&f.grid, "grid", "", "a file's grid in workgroups: `X[,Y,Z]`")
	flags.StringVar(&f.block, "block", "", "a file's workgroup in threads: `X[,Y,Z]`")
	flags.Var(&f.lds, "lds", "`BYTES` of dynamic LDS, such as 4096 or 32K")
	flags.StringArrayVar(&f.args, "arg", nil,
		"the next `ARG`: i32:5, f32:0.5, buf:f32:1024[:random|:iota|:1.5|:undefined],\nbuf:i32:1024:below:500, buf:@x.npy, bytes:0a00ff00, null, or OFFSET=ARG")
	f.registerOptions(cmd)
}

// registerOptions adds only the library kernels' options. Help shows only those of a kernel that is named.
func (f *targetFlags) registerOptions(cmd *cobra.Command) {
	flags := cmd.Flags()
	for _, kernel := range kernels.All() {
		for _, option := range kernel.Options {
			if flags.Lookup(option.Name) != nil {
				continue
			}
			if option.Bool {
				flags.Bool(option.Name, false, option.Usage)
			} else {
				flags.String(option.Name, "", option.Usage)
			}
			flags.Lookup(option.Name).Hidden = true
			f.options = append(f.options, option.Name)
		}
	}
	cmd.ValidArgsFunction = completeKernels
}

// completeKernels offers the library's kernels; where none fits, the shell offers files.
func completeKernels(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, kernel := range kernels.All() {
		names = append(names, cobra.CompletionWithDesc(kernel.Name, kernel.Summary))
	}
	return names, cobra.ShellCompDirectiveDefault
}

// spec gathers the flags that were given.
func (f *targetFlags) spec(cmd *cobra.Command, name, gpu string) (spec target.Spec, err error) {
	spec = target.Spec{Target: name, GPU: gpu, Kernel: f.kernel, LDS: int(f.lds), Args: f.args, Options: map[string]string{}}
	if flag := cmd.Flags().Lookup("partition"); flag != nil {
		spec.Partition = flag.Value.String()
	}
	for _, option := range f.options {
		if flag := cmd.Flags().Lookup(option); flag.Changed {
			spec.Options[option] = flag.Value.String()
		}
	}
	if err := f.checkShadowed(cmd, name); err != nil {
		return spec, err
	}
	if spec.Grid, err = parseDimFlag("grid", f.grid); err != nil {
		return spec, err
	}
	spec.Block, err = parseDimFlag("block", f.block)
	return spec, err
}

func parseDimFlag(name, text string) (dim [3]int, err error) {
	if text == "" {
		return dim, nil
	}
	if dim, err = launch.ParseDim(text); err != nil {
		return dim, fmt.Errorf("--%s: %w", name, err)
	}
	return dim, nil
}

// resolve builds the launches and prints their warnings.
func (f *targetFlags) resolve(cmd *cobra.Command, name, gpu string) (*target.Set, error) {
	spec, err := f.spec(cmd, name, gpu)
	if err != nil {
		return nil, err
	}
	set, err := target.Resolve(spec)
	if err != nil {
		return nil, err
	}
	for _, l := range set.Launches {
		printWarnings(cmd, l.Warnings)
	}
	return set, nil
}

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		notef(cmd, "warning: %s", plain.Line(warning))
	}
}
