package cli

import (
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/ranges"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/sweep"
)

// axisFlags turns flags into a sweep's axes, in the order in which they are given.
type axisFlags struct {
	axes []sweep.Axis
	// given repeats the flags, for the tasks of a job array.
	given []string
	args  int
}

// axisFlag is a pflag.Value.
type axisFlag struct {
	owner *axisFlags
	name  string
	kind  sweep.Kind
	// parse splits the flag's text into values.
	parse    func(string) ([]string, error)
	typeName string
}

func (f *axisFlags) register(cmd *cobra.Command) {
	add := func(kind sweep.Kind, name string, parse func(string) ([]string, error), usage string) *pflag.Flag {
		return cmd.Flags().VarPF(&axisFlag{f, name, kind, parse, "string"}, name, "", usage)
	}
	asSwitch := func(flag *pflag.Flag) { flag.NoOptDefVal, flag.Value.(*axisFlag).typeName = "true", "bool" }
	add(sweep.Variable, "vary", ranges.List, "a variable, as `NAME=LIST`, which other flags use as {NAME} or {2*NAME}")
	add(sweep.Parameter, "set", ranges.List, "a parameter of the device, as `KEY=LIST`, such as l2.bytes=2MiB..8MiBx2")
	add(sweep.Flag, "gpu", ranges.List, "a `LIST` of GPUs: "+strings.Join(gpuNames(), ", ")+" or device files")
	add(sweep.Flag, "partition", partitionList, "a `LIST` of partition modes, such as spx,cpx,cpx,nps4: a memory mode goes with the compute mode before it")
	add(sweep.Flag, "launches", ranges.List, "a `LIST` of numbers of launches back to back, of which the last is reported")
	add(sweep.Flag, "clock-mhz", ranges.List, "a `LIST` of shader clocks to pin")
	add(sweep.Flag, "data", ranges.List, "how hard the inputs switch, for the power model: `random,zeros`")
	add(sweep.Flag, "max-cycles", ranges.List, "stop a kernel that runs more than `N` cycles")
	asSwitch(add(sweep.Flag, "sustained", ranges.List, "predict the clock under seconds of constant load"))
	asSwitch(add(sweep.Flag, "exact", ranges.List, "simulate every workgroup; never extrapolate"))
	asSwitch(add(sweep.Flag, "verify", ranges.List, "compare a library kernel's values with a CPU reference"))
	add(sweep.Flag, "kernel", ranges.List, "a `LIST` of kernels in a file, or of launches in a launch file")
	add(sweep.Flag, "grid", ranges.Expand, "a file's grid, `X[,Y,Z]`, with ranges or variables; repeat it for more")
	add(sweep.Flag, "block", ranges.Expand, "a file's workgroup, `X[,Y,Z]`, likewise")
	add(sweep.Flag, "lds", ranges.List, "a `LIST` of sizes of dynamic LDS")
	add(sweep.Argument, "arg", ranges.List, "the next `ARG`, as for run, or a list of them")
	add(sweep.Flag, "flops", ranges.List, "the algorithm's `OPERATIONS`, such as {2*n*n*n}")
	for _, kernel := range kernels.All() {
		for _, option := range kernel.Options {
			if cmd.Flags().Lookup(option.Name) != nil {
				continue
			}
			flag := add(sweep.Option, option.Name, ranges.List, option.Usage)
			if flag.Hidden = true; option.Bool {
				asSwitch(flag)
			}
		}
	}
	completeWith(cmd, "gpu", gpuNames()...)
	cmd.ValidArgsFunction = completeKernels
}

// partitionList splits a list in which a comma also joins the two modes of one partition.
func partitionList(text string) (values []string, err error) {
	if _, err := device.ParsePartition(text); err == nil {
		return []string{text}, nil
	}
	var open bool
	for word := range strings.SplitSeq(text, ",") {
		p, err := device.ParsePartition(word)
		if err != nil {
			return nil, err
		}
		if open && p.Compute == "" {
			values[len(values)-1] += "," + p.String()
		} else {
			values = append(values, p.String())
		}
		open = p.Memory == ""
	}
	return values, nil
}

func (v *axisFlag) String() string { return "" }
func (v *axisFlag) Type() string   { return v.typeName }

func (v *axisFlag) Set(text string) error {
	f := v.owner
	f.given = append(f.given, "--"+v.name+"="+text)
	name, list, err := v.split(text)
	if err != nil {
		return err
	}
	values, err := v.parse(list)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(f.axes, func(a sweep.Axis) bool { return a.Kind == v.kind && a.Name == name })
	if i < 0 {
		f.axes = append(f.axes, sweep.Axis{Kind: v.kind, Name: name, Values: values})
		return nil
	}
	known := f.axes[i].Values
	f.axes[i].Values = slices.Concat(known, slices.DeleteFunc(values, func(value string) bool { return slices.Contains(known, value) }))
	return nil
}

// split returns the name of the axis that a flag's text belongs to, and its values.
func (v *axisFlag) split(text string) (name, list string, err error) {
	name, list, _ = strings.Cut(text, "=")
	switch name = strings.TrimSpace(name); v.kind {
	case sweep.Argument:
		v.owner.args++
		return "arg" + strconv.Itoa(v.owner.args-1), text, nil
	case sweep.Parameter:
		p, err := device.Builtin()[0].Parameter(name)
		if err == nil && list == "" {
			err = fmt.Errorf("want KEY=LIST, such as %s=%.10g", p.Key, p.Value)
		}
		return p.Key, list, err
	case sweep.Variable:
		if !token.IsIdentifier(name) {
			err = fmt.Errorf("want NAME=LIST, such as n=1024,2048, and %q is not a name", name)
		}
		return name, list, err
	default:
		return v.name, text, nil
	}
}
