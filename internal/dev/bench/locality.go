package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/kernels/grid"
	quick "github.com/cdnasim/cdnasim/locality"
)

// locality times the quick cache model on the six rows of HipKittens' table of grid orders, and on a search.
func locality(w io.Writer, _ workspace) error {
	ctx, start := context.Background(), time.Now()
	for _, table := range []struct {
		size   int
		orders []grid.Order
	}{
		{9216, []grid.Order{grid.Row(), grid.Chiplet(7, 216), grid.Chiplet(5, 25)}},
		{14592, []grid.Order{grid.Row(), grid.Contiguous(8), grid.Chiplet(8, 64)}},
	} {
		study, err := publishedStudy(table.size)
		if err != nil {
			return err
		}
		results, err := study.Compare(ctx, table.orders, false)
		if err != nil {
			return err
		}
		for _, r := range results {
			fmt.Fprintf(w, "%5d cubed  %-13s  L2 %4.1f%%  Infinity Cache %4.1f%%\n", table.size, r.Order, 100*r.L2HitRate, 100*r.LLCHitRate)
		}
	}
	fmt.Fprintf(w, "six published rows: %.1f s\n", time.Since(start).Seconds())

	start = time.Now()
	study, err := publishedStudy(14592)
	if err != nil {
		return err
	}
	search, err := study.Search(ctx, nil, nil)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "search of %d orders at 14592 cubed: %.1f s (best: %s)\n", len(search.Results), time.Since(start).Seconds(), search.Best(1)[0])
	return err
}

func publishedStudy(size int) (*quick.Study, error) {
	dev, err := device.Load("mi355x")
	if err != nil {
		return nil, err
	}
	l, err := gemm.New(dev, gemm.Config{M: size, N: size, K: size, Tile: gemm.Tile{M: 192, N: 256, K: 64}})
	if err != nil {
		return nil, err
	}
	return quick.New(dev, l, 0, 0)
}
