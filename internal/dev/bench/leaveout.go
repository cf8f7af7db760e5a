package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/validate/published"
)

const (
	// nudge is the change of a parameter's logarithm that gives its slopes.
	nudge = 0.15
	// pull weighs the distance from a parameter's first guess against the rows' errors: a factor of two counts like 3.5%.
	pull = 0.05
)

// knob is a fitted parameter, and the value that it would have without the published rows.
type knob struct {
	key   string
	guess float64
	// only, if set, is a word in the ids of all rows that depend on it.
	only string
}

// trial is some quick rows of one family on one board.
type trial struct{ family, board, rows string }

// refit is an architecture's fitted parameters that whole kernels decide. Rows without a family are never left out.
type refit struct {
	knobs  []knob
	trials []trial
}

// Guesses are published figures for MI355X, half the next wider type's energy, or the other architecture's value.
var refits = []refit{{
	[]knob{
		{"power.idle_w", 140, ""}, {"power.window_cycles", 4096, ""}, {"l1.requests_in_flight", 118, ""},
		{"power.mfma16_pj_per_flop", 0.5, ""}, {"power.mfma8_pj_per_flop", 0.21, "fp8"}, {"power.mfma4_pj_per_flop", 0.105, "f4"},
		{"power.mfma_32x32_factor", 1, "attn"},
	},
	[]trial{
		{"AITER FP4", "mi355x", "aiter.f4gemm.*.8192x2048x6144 aiter.f4gemm.*.1024x16384x16384 aiter.f4gemm.*.2048x12288x1536 aiter.f4gemm.*.32x4096x8192 aiter.f4gemm.*.512x2048x6144"},
		{"AITER BF16", "mi355x", "aiter.bf16gemm.*.4096x7168x512 aiter.bf16gemm.*.14336x1024x4096 aiter.bf16gemm.*.603x37888x5120"},
		{"HipKittens GEMM", "mi355x", "hk.bf16.mi355x.4096"},
		{"HipKittens GEMM", "mi355x", "hk.fp8.mi355x.4096 hk.t3.fp8.interleave"},
		{"HipKittens GEMM", "mi350x", "hk.bf16.mi350x_older.4096 hk.bf16.mi350x_older.8192"},
		{"HipKittens attention", "mi355x", "hk.attn_fwd.1024 hk.attn_bwd.1024"},
	},
}, {
	[]knob{{"power.window_cycles", 4096, ""}, {"power.mfma16_pj_per_flop", 0.6, "bf16"}, {"power.int8_pj_per_op", 0.5, "i8"}},
	[]trial{
		{"AITER INT8", "mi325x", "aiter.i8gemm.*.1024x5120x1280 aiter.i8gemm.*.4096x1536x5120 aiter.i8gemm.*.12288x5120x1280"},
		{"", "mi300x", "clock.mi300x.gemm_bf16.mhz"},
	},
}}

// errorsWith returns the relative errors of a trial's rows with each knob's logarithm moved.
func (f *refit) errorsWith(t trial, moves []float64) ([]float64, error) {
	d, err := device.Load(t.board)
	for i, k := range f.knobs {
		var p device.Parameter
		if err == nil {
			p, err = d.Parameter(k.key)
		}
		if p.Value *= math.Exp(moves[i]); p.Integer {
			p.Value = math.Round(p.Value)
		}
		if err == nil {
			d, err = d.With(k.key, p.Value, device.Fitted, "a refit")
		}
	}
	if err != nil {
		return nil, err
	}
	c, err := published.Compare(context.Background(), published.Options{Rows: strings.Fields(t.rows), GPU: d, AITER: os.Getenv("CDNASIM_AITER")})
	if err != nil {
		return nil, err
	}
	var found []float64
	for _, row := range c.Rows {
		if strings.HasPrefix(row.GPU, "MI") && !strings.EqualFold(row.GPU, t.board) {
			return nil, fmt.Errorf("%s is from an %s, so a refit of %s does not reach it", row.Name, row.GPU, t.board)
		}
		found = append(found, row.Error)
	}
	return found, nil
}

// equation is a row's error now, and its slope against each knob's logarithm.
type equation struct {
	family string
	now    float64
	slopes []float64
}

func (f *refit) linearise() (equations []equation, err error) {
	for _, t := range f.trials {
		now, err := f.errorsWith(t, make([]float64, len(f.knobs)))
		if err != nil {
			return nil, err
		}
		first := len(equations)
		for _, e := range now {
			equations = append(equations, equation{t.family, e, make([]float64, len(f.knobs))})
		}
		for i, k := range f.knobs {
			if !strings.Contains(t.rows, k.only) {
				continue
			}
			moves := make([]float64, len(f.knobs))
			moves[i] = -nudge
			moved, err := f.errorsWith(t, moves)
			if err != nil {
				return nil, err
			}
			for row, e := range moved {
				equations[first+row].slopes[i] = (now[row] - e) / nudge
			}
		}
	}
	return equations, nil
}

// solve returns the moves that fit the rows outside a family best, by least squares.
func (f *refit) solve(equations []equation, without string) ([]float64, error) {
	d, err := device.Load(f.trials[0].board)
	if err != nil {
		return nil, err
	}
	var slopes, wanted []float64
	for _, e := range equations {
		if e.family != without {
			slopes, wanted = append(slopes, e.slopes...), append(wanted, -e.now)
		}
	}
	for i, k := range f.knobs {
		p, err := d.Parameter(k.key)
		if err != nil {
			return nil, err
		}
		row := make([]float64, len(f.knobs))
		row[i] = pull
		slopes, wanted = append(slopes, row...), append(wanted, pull*math.Log(k.guess/p.Value))
	}
	var moves mat.VecDense
	err = moves.SolveVec(mat.NewDense(len(wanted), len(f.knobs), slopes), mat.NewVecDense(len(wanted), wanted))
	return moves.RawVector().Data, err
}

// leaveOut fits the parameters again without each family of kernels in turn, and simulates that family with the result.
func leaveOut(out io.Writer, _ workspace) error {
	if os.Getenv("CDNASIM_AITER") == "" {
		return errors.New("set CDNASIM_AITER to a checkout of ROCm/aiter")
	}
	for _, f := range refits {
		equations, err := f.linearise()
		if err != nil {
			return err
		}
		for _, t := range slices.CompactFunc(slices.Clone(f.trials), func(a, b trial) bool { return a.family == b.family }) {
			if t.family == "" {
				continue
			}
			if err := f.report(out, equations, t.family); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *refit) report(out io.Writer, equations []equation, family string) error {
	moves, err := f.solve(equations, family)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s\n  in the fit:", family)
	for _, e := range equations {
		if e.family == family {
			fmt.Fprintf(out, " %+.1f%%", 100*e.now)
		}
	}
	fmt.Fprint(out, "\n  left out:  ")
	for _, t := range f.trials {
		if t.family != family {
			continue
		}
		found, err := f.errorsWith(t, moves)
		if err != nil {
			return err
		}
		for _, e := range found {
			fmt.Fprintf(out, " %+.1f%%", 100*e)
		}
	}
	fmt.Fprint(out, "\n  parameters:")
	for i, k := range f.knobs {
		fmt.Fprintf(out, " %s x%.2f", k.key, math.Exp(moves[i]))
	}
	_, err = fmt.Fprintln(out)
	return err
}
