package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/ranges"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/locality"
	"github.com/cdnasim/cdnasim/report"
)

func init() { addCommand(newLocalityCommand) }

// searchFinalists is how many of a search's orders join the table.
const searchFinalists = 3

type localityFlags struct {
	sim                    simFlags
	target                 targetFlags
	plot                   plotFlags
	orders, panels         []string
	tiles, windows, chunks string
	plotData, saveOrder    string
	timed, search, quick   bool
}

func newLocalityCommand() *cobra.Command {
	var f localityFlags
	cmd := &cobra.Command{
		Use:   "locality TARGET",
		Short: "Compare the L2 and Infinity Cache reuse of grid orders",
		Long: `Compare the orders in which workgroups can take their tiles, and print the best as HIP and Triton code.
The figures come from a quick cache model. For your own kernel, the addresses that each workgroup writes
show its tile, so an order says where the tiles are computed whatever remap is built in.

` + targetHelp,
		Example: `  cdnasim locality gemm --size 8192 --order row,contiguous:8,chiplet:8:64 --plot orders.png
  cdnasim locality gemm --gpu mi355x --size 14592 --tile 192x256x64 --search
  cdnasim locality matmul.jsonl --order row --order window:4`,
		Args: needArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.orders, "order", nil, "the `ORDERS` to compare: row, col, window:W, chiplet:W:C, contiguous:W,\nhead-first[:G], morton, hilbert or file:PATH (default: a few usual ones)")
	flags.BoolVar(&f.timed, "time", false, "run each order on the full simulator, for its time")
	flags.BoolVar(&f.quick, "quick", false, "do not simulate the orders whose workgroups may drift apart")
	flags.BoolVar(&f.search, "search", false, "try chiplet:W:C for many windows and chunks, and add the best")
	flags.StringVar(&f.windows, "windows", "", "the `LIST` of windows to search, such as 1..16")
	flags.StringVar(&f.chunks, "chunks", "", "the `LIST` of chunks to search, such as 8..256x2,all")
	flags.StringVar(&f.tiles, "tiles", "", "how a file's grid forms tiles: `ROWSxCOLUMNS` (default: what its addresses show)")
	flags.StringVar(&f.saveOrder, "save-order", "", "write the best order as a CSV `FILE` of index, row and col")
	f.plot.register(cmd)
	flags.StringSliceVar(&f.panels, "panel", nil, "the figure's `PANELS`: xcd, time, misses, hits, search (default: all that apply)")
	flags.StringVar(&f.plotData, "plot-data", "", "write the figure's data as a CSV `FILE`")
	completeWith(cmd, "panel", "xcd", "time", "misses", "hits", "search")
	f.sim.register(cmd)
	f.target.register(cmd)
	return cmd
}

func (f *localityFlags) run(cmd *cobra.Command, name string) error {
	orders, orderErr := parseOrders(f.orders)
	windows, windowErr := parseSearchList("windows", f.windows)
	chunks, chunkErr := parseSearchList("chunks", f.chunks)
	if err := cmp.Or(orderErr, windowErr, chunkErr, f.plot.check(), checkOutputs(f.plotData, f.saveOrder)); err != nil {
		return err
	}
	study, err := f.newStudy(cmd, name, orders)
	if err != nil {
		return err
	}
	searches := f.search || windows != nil || chunks != nil
	if len(orders) == 0 {
		if orders = study.Usual(); searches {
			orders = []grid.Order{grid.Row()}
		}
	}
	if own, known := study.Own(); known {
		orders = append(orders, own)
	}
	var panels []locality.Panel
	if f.plot.path != "" || f.plotData != "" {
		if panels, err = study.Panels(f.panels, len(orders), searches); err != nil {
			return err
		}
	} else if len(f.panels) > 0 {
		return errors.New("--panel needs --plot FILE or --plot-data FILE")
	}
	var search *locality.Search
	if searches {
		bar := newProgressBar(cmd, "searching")
		study.Progress = bar.update
		search, err = study.Search(cmd.Context(), windows, chunks)
		if bar.clear(); err != nil {
			return err
		}
		orders = appendNew(orders, search.Best(searchFinalists)...)
	}
	bar := newProgressBar(cmd, "comparing")
	study.Progress = bar.update
	results, err := study.Compare(cmd.Context(), orders, f.timed || f.sim.exact)
	if bar.clear(); err != nil {
		return err
	}
	bar = newProgressBar(cmd, "simulating drift (--quick skips it)")
	study.Progress = bar.update
	err = study.Confirm(cmd.Context(), results, !f.quick)
	if bar.clear(); err != nil {
		return err
	}
	return f.write(cmd, study, study.Report(results, search), panels)
}

func (f *localityFlags) newStudy(cmd *cobra.Command, name string, orders []grid.Order) (*locality.Study, error) {
	options, optionErr := f.sim.options()
	spec, specErr := f.target.spec(cmd, name, f.sim.gpu)
	rows, cols, tileErr := parseTiles(f.tiles)
	if err := cmp.Or(optionErr, specErr, tileErr); err != nil {
		return nil, err
	}
	set, err := target.Resolve(spec)
	if err != nil {
		return nil, err
	}
	l, err := set.Only(name)
	if err != nil {
		return nil, err
	}
	printWarnings(cmd, l.Warnings)
	// A kernel that walks its tiles in the order of an option is generated again for each order.
	ordered := l.Footprint != nil || l.Tiles != [2]int{} && spec.Kernel == "" && takesOrder(name)
	if ordered && l.Footprint == nil && rows == 0 {
		rows, cols = l.Tiles[0], l.Tiles[1]
	}
	if l.IsSequence() && !ordered && !target.IsLaunchFile(name) {
		return nil, fmt.Errorf("%s takes several launches, and an order is for one: pick it with --kernel, as in --kernel %s", name, l.Kernel.Name)
	}
	if len(l.Steps()) > 1 {
		notef(cmd, "note: %s takes %d launches, and the figures are those of %s", name, len(l.Steps()), l.Kernel.Name)
	}
	if l.IsSequence() && !ordered {
		steps, err := gpu.Separate(cmd.Context(), set.Device, l)
		if err != nil {
			return nil, err
		}
		l = steps[len(l.Before)]
	}
	bar := newProgressBar(cmd, "following the workgroups")
	study, err := locality.Prepare(cmd.Context(), set.Device, l, locality.Options{Rows: rows, Cols: cols, Threads: options.Threads, Progress: bar.update})
	if bar.clear(); err != nil {
		return nil, err
	}
	study.Settings = report.Settings{Options: options, Launches: f.sim.launches}
	if ordered {
		if spec, err = target.LibrarySpec(spec); err != nil {
			return nil, err
		}
		study.Rebuild = func(order grid.Order) (*launch.Launch, error) {
			return kernels.Build(spec.Target, set.Device, target.WithOptions(spec, map[string]string{"order": order.String()}).Options)
		}
	}
	if reason := study.Untiled(); reason != nil {
		notef(cmd, "note: the kernel's tiles are unknown, since %v. Its workgroup ids are reordered instead, so a remap inside the kernel still applies", reason)
	}
	rows, cols = study.Tiles()
	for _, order := range orders {
		if warning := order.Warning(rows, cols, set.Device.XCDs); warning != "" {
			printWarnings(cmd, []string{warning})
		}
	}
	return study, nil
}

func (f *localityFlags) write(cmd *cobra.Command, study *locality.Study, r *locality.Report, panels []locality.Panel) error {
	err := errors.Join(
		writeIfNamed(f.plotData, func(w io.Writer) error { return r.WritePlotData(w, panels) }),
		writeIfNamed(f.saveOrder, func(w io.Writer) error { return study.WriteOrder(w, locality.Rank(r.Orders)[0]) }),
	)
	if f.plot.path != "" {
		err = errors.Join(err, r.Plot(f.plot.path, panels, f.plot.size))
	}
	if f.sim.json {
		return errors.Join(err, printJSON(cmd, r))
	}
	return errors.Join(err, r.WriteText(cmd.OutOrStdout()))
}

func parseOrders(lists []string) (orders []grid.Order, err error) {
	const maxOrders = 1000
	for _, list := range lists {
		names, err := ranges.List(list)
		if err != nil {
			return nil, fmt.Errorf("--order: %w", err)
		}
		if len(orders)+len(names) > maxOrders {
			return nil, fmt.Errorf("--order: at most %d orders can be compared; --search takes more", maxOrders)
		}
		for _, name := range names {
			order, err := grid.Parse(name)
			if err != nil {
				return nil, err
			}
			orders = appendNew(orders, order)
		}
	}
	return orders, nil
}

func appendNew(orders []grid.Order, more ...grid.Order) []grid.Order {
	for _, order := range more {
		if !slices.Contains(orders, order) {
			orders = append(orders, order)
		}
	}
	return orders
}

func parseSearchList(flag, text string) (numbers []int, err error) {
	if text == "" {
		return nil, nil
	}
	values, err := ranges.List(text)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	for _, value := range values {
		n, err := strconv.Atoi(value)
		if flag == "chunks" && strings.EqualFold(value, "all") {
			n = locality.WholeRun
		} else if err != nil || n < 1 {
			return nil, fmt.Errorf("--%s: %q is not a whole number above 0", flag, value)
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}

var tilesPattern = regexp.MustCompile(`^\s*([1-9]\d{0,8})\s*[xX×*,]\s*([1-9]\d{0,8})\s*$`)

func parseTiles(text string) (rows, cols int, err error) {
	if text == "" {
		return 0, 0, nil
	}
	m := tilesPattern.FindStringSubmatch(text)
	if m == nil {
		return 0, 0, fmt.Errorf("--tiles %q: want ROWSxCOLUMNS, such as 32x16", text)
	}
	_, err = fmt.Sscan(m[1]+" "+m[2], &rows, &cols)
	return rows, cols, err
}
