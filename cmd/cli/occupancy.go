package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/report"
)

func init() { addCommand(newOccupancyCommand) }

const defaultOccupancyThreads = 256

type occupancyFlags struct {
	gpu       string
	json      bool
	registers device.Resources
	target    targetFlags
}

func newOccupancyCommand() *cobra.Command {
	var f occupancyFlags
	cmd := &cobra.Command{
		Use:   "occupancy [TARGET]",
		Short: "Show how many waves fit on a SIMD, what limits them, and what to give up for more",
		Long: "Show each resource's bound on occupancy, the one that binds, and what to give up to reach the next level.\n" +
			"Give a TARGET, or bare numbers. With both, the numbers replace the kernel's own.\n\n" + targetHelp,
		Example: `  cdnasim occupancy gemm --gpu mi355x
  cdnasim occupancy --vgprs 128 --sgprs 50 --lds 32768 --block 256`,
		Args: needArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dev, name, resources, err := f.resources(cmd, append(args, "")[0])
			if err != nil {
				return err
			}
			occupancy, err := report.ExplainOccupancy(dev, name, resources)
			if err != nil {
				return err
			}
			if f.json {
				return printJSON(cmd, occupancy)
			}
			return occupancy.WriteText(cmd.OutOrStdout())
		},
	}
	cmd.Flags().IntVar(&f.registers.VGPRs, "vgprs", 0, "`N` vector registers a wave")
	cmd.Flags().IntVar(&f.registers.AGPRs, "agprs", 0, "`N` accumulator registers a wave")
	cmd.Flags().IntVar(&f.registers.SGPRs, "sgprs", 0, "`N` scalar registers a wave")
	addGPUFlag(cmd, &f.gpu)
	addJSONFlag(cmd, &f.json)
	f.target.register(cmd)
	cmd.Flags().Lookup("grid").Hidden, cmd.Flags().Lookup("arg").Hidden = true, true
	cmd.Flags().Lookup("block").Usage = "the workgroup in threads: `X[,Y,Z]` (default: the kernel's own, or 256)"
	cmd.Flags().Lookup("lds").Usage = "`BYTES` of LDS a workgroup, beyond what a TARGET declares"
	return cmd
}

func (f *occupancyFlags) resources(cmd *cobra.Command, name string) (*device.Device, string, device.Resources, error) {
	var r device.Resources
	spec, err := f.target.spec(cmd, name, f.gpu)
	if err != nil {
		return nil, "", r, err
	}
	changed := cmd.Flags().Changed
	if name == "" {
		if len(spec.Options) > 0 || !changed("vgprs") && !changed("agprs") && !changed("sgprs") && !changed("lds") && !changed("block") {
			return nil, "", r, errors.New("give a TARGET, or numbers with --vgprs, --agprs, --sgprs, --lds and --block")
		}
		r = f.registers
		r.LDS, r.Threads = spec.LDS, cmp.Or(threadsOf(spec.Block), defaultOccupancyThreads)
		dev, err := device.Load(cmp.Or(f.gpu, "mi300x"))
		return dev, "", r, err
	}
	set, err := target.Inspect(spec)
	if err != nil {
		return nil, "", r, err
	}
	l, err := set.Only(name)
	if err != nil {
		return nil, "", r, err
	}
	if steps := l.Steps(); len(steps) > 1 {
		notef(cmd, "note: %s takes %d launches, and this is %s; --kernel NAME picks another", name, len(steps), l.Kernel.DisplayName())
	}
	threads := threadsOf(l.Block)
	if threads == 0 {
		threads = min(cmp.Or(l.Kernel.MaxThreads, defaultOccupancyThreads), defaultOccupancyThreads)
		notef(cmd, "Assuming workgroups of %d threads; --block sets another size.", threads)
	}
	r = device.ResourcesOf(l.Kernel, threads, l.LDS)
	for flag, field := range map[string][2]*int{
		"vgprs": {&r.VGPRs, &f.registers.VGPRs}, "agprs": {&r.AGPRs, &f.registers.AGPRs}, "sgprs": {&r.SGPRs, &f.registers.SGPRs},
	} {
		if changed(flag) {
			*field[0] = *field[1]
		}
	}
	return set.Device, l.Name, r, nil
}

// threadsOf returns the threads in a block. The block is not validated yet, so the product is kept from overflowing.
func threadsOf(block [3]int) int {
	const limit = 1 << 20
	return min(block[0], limit) * min(block[1], limit) * min(block[2], limit)
}
