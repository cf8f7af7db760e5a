package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels"
)

func init() { addCommand(newDisasmCommand) }

type disasmFlags struct {
	target            targetFlags
	gpu, output       string
	addresses, source bool
}

// listing is a code object to print, or one kernel of it.
type listing struct {
	object   *hsaco.Object
	kernel   *hsaco.Kernel
	position func(uint64) (hsaco.Position, bool)
}

func newDisasmCommand() *cobra.Command {
	var f disasmFlags
	cmd := &cobra.Command{
		Use:   "disasm TARGET",
		Short: "Print a kernel's instructions",
		Long: "Print instructions in LLVM's syntax, one a line. With --asm, print a whole assembly file\n" +
			"that you can edit and run again.\n\n" + targetHelp,
		Example: `  cdnasim disasm kernel.hsaco
  cdnasim disasm gemm --gpu mi355x --addresses
  cdnasim disasm libkernels.so --kernel softmax --asm -o softmax.s`,
		Args: needArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	addGPUFlag(cmd, &f.gpu)
	flags := cmd.Flags()
	flags.StringVar(&f.target.kernel, "kernel", "", "print only the kernel with this `NAME`")
	flags.BoolVar(&f.addresses, "addresses", false, "add each instruction's address, encoding and source line")
	flags.BoolVar(&f.source, "asm", false, "print a whole assembly file, with labels, data, descriptors and metadata")
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`")
	cmd.MarkFlagsMutuallyExclusive("addresses", "asm")
	f.target.registerOptions(cmd)
	return cmd
}

func (f *disasmFlags) run(cmd *cobra.Command, name string) error {
	if err := checkOutputs(f.output); err != nil {
		return err
	}
	if isSameFile(name, f.output) {
		return fmt.Errorf("-o would overwrite the input %s: choose another name", name)
	}
	listings, err := f.find(cmd, name)
	if err != nil {
		return err
	}
	if f.source && len(listings) > 1 {
		var names []string
		for _, l := range listings {
			if l.kernel != nil {
				names = append(names, "\n  "+l.kernel.Name)
			}
		}
		return fmt.Errorf("%s holds %d code objects, and an assembly file holds one: choose with --kernel or --gpu%s", name, len(listings), strings.Join(names, ""))
	}
	write := func(w io.Writer) error { return f.print(w, listings) }
	if f.output != "" {
		return atomicfile.Write(f.output, write)
	}
	return write(cmd.OutOrStdout())
}

func isSameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

func (f *disasmFlags) find(cmd *cobra.Command, name string) ([]listing, error) {
	spec, err := f.target.spec(cmd, name, f.gpu)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(name); err == nil && !kernels.Has(name) && !target.IsLaunchFile(name) && spec.Kernel == "" && len(spec.Options) == 0 {
		return f.wholeFile(name)
	}
	set, err := target.Inspect(spec)
	if err != nil {
		return nil, err
	}
	var listings []listing
	for _, l := range set.Launches {
		for _, l := range l.Steps() {
			if !slices.ContainsFunc(listings, func(earlier listing) bool { return earlier.kernel == l.Kernel }) {
				listings = append(listings, listing{l.Code, l.Kernel, l.Position})
			}
		}
	}
	return listings, nil
}

func (f *disasmFlags) wholeFile(path string) ([]listing, error) {
	var arch isa.Arch
	if f.gpu != "" {
		dev, err := device.Load(f.gpu)
		if err != nil {
			return nil, err
		}
		arch = dev.Arch
	}
	objects, err := target.Objects(path, arch)
	if err != nil {
		return nil, err
	}
	var listings []listing
	for _, object := range objects {
		if arch == 0 || object.Arch == arch {
			listings = append(listings, listing{object: object, position: object.Position})
		}
	}
	if len(listings) == 0 {
		return nil, fmt.Errorf("%s holds code for %v, but %s runs %v: leave out --gpu", path, objects[0].Arch, f.gpu, arch)
	}
	return listings, nil
}

func (f *disasmFlags) print(w io.Writer, listings []listing) error {
	if first := listings[0]; f.source && first.kernel != nil {
		return asm.Print(w, first.object, first.kernel)
	} else if f.source {
		return asm.Print(w, first.object)
	}
	for i, l := range listings {
		if len(listings) > 1 {
			fmt.Fprintf(w, "// code object %d of %d, for %v\n", i+1, len(listings), l.object.Arch)
		}
		if err := asm.List(w, l.object, asm.ListOptions{Kernel: l.kernel, Addresses: f.addresses, Position: l.position}); err != nil {
			return err
		}
	}
	return nil
}
