package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/tool/bankstudy"
)

func init() { addCommand(newBanksCommand) }

func newBanksCommand() *cobra.Command {
	var q bankstudy.Question
	var gpu, picture string
	var stride uint32
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "banks",
		Short: "Show the LDS bank conflicts of an access pattern, and a swizzle or padding that removes them",
		Example: `  cdnasim banks --gpu mi355x --tile 64x64 --dtype bf16 --instruction ds_read_b128 --pattern mfma16
  cdnasim banks --tile 64x64 --instruction ds_write_b128,ds_read_b64 --pattern row,mfma16 --plot banks.png
  cdnasim banks --instruction ds_read_b32 --addresses 0,128,256,384`,
		Args: needArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if q.Stride = -1; cmd.Flags().Changed("stride") {
				q.Stride = int(stride)
			}
			dev, err := device.Load(cmp.Or(gpu, "mi300x"))
			if err != nil {
				return err
			}
			study, err := q.Answer(dev)
			if err != nil {
				return err
			}
			return showBanks(cmd, study, picture, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&q.Instructions, "instruction", []string{"ds_read_b128"}, "DS `MNEMONIC`; several share one layout")
	flags.StringVar(&q.Tile, "tile", "", "row-major tile of `ROWSxCOLUMNS` elements")
	flags.StringVar(&q.Type, "dtype", "bf16", "element `TYPE` of the tile")
	flags.StringSliceVar(&q.Patterns, "pattern", nil, "`NAME` of the way lanes spread over the tile, one for each instruction: "+
		strings.Join(bankstudy.Patterns(), ", ")+" (default mfma16 for reads, row for writes)")
	flags.StringVar(&q.Layout, "layout", "plain", "`LAYOUT` in LDS: plain, pad:BYTES[:EVERY] or xor:FROM:TO:BITS, joined with +")
	flags.StringArrayVar(&q.Addresses, "addresses", nil, "byte address of each lane, as a `LIST` or @FILE, instead of a tile")
	flags.Uint32Var(&stride, "stride", 0, "lane n accesses address n times `BYTES`, instead of a tile")
	flags.IntVar(&q.RowBytes, "row-bytes", 0, "with addresses: padding may follow every `BYTES` (default: guessed from them)")
	flags.IntVar(&q.Granule, "granule", 0, "runs of `BYTES` that a remedy keeps whole: 16 for 16-byte direct-to-LDS loads")
	flags.StringVar(&picture, "plot", "", "draw the banks to a .png, .svg or .pdf `FILE`")
	completeWith(cmd, "pattern", bankstudy.Patterns()...)
	addGPUFlag(cmd, &gpu)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func showBanks(cmd *cobra.Command, study *bankstudy.Study, picture string, asJSON bool) error {
	if picture != "" {
		if err := study.Plot(picture); err != nil {
			return err
		}
	}
	if asJSON {
		return printJSON(cmd, struct {
			Schema int `json:"schema"`
			*bankstudy.Study
		}{jsonSchema, study})
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), study.Text())
	return err
}
