package gemm

import (
	"strconv"

	"github.com/cdnasim/cdnasim/launch"
)

// footprint describes the kernel's loads and stores for the quick cache model.
func (p plan) footprint() *launch.Footprint {
	t := p.Tile
	return &launch.Footprint{
		Rows: p.SplitK * ceilDiv(p.M, t.M), Cols: ceilDiv(p.N, t.N), RowName: "tile row (M)", ColName: "tile column (N)", Group: 1,
		Choices: p.choices(),
		Streams: p.streams,
	}
}

func (p plan) choices() map[string]string {
	return map[string]string{
		"tile": p.Tile.String(), "schedule": string(p.Schedule), "split-k": strconv.Itoa(p.SplitK), "reduce": string(p.Reduction),
		"stores": string(p.Stores), "order": p.Order.String(),
	}
}

func (p plan) streams(row, col int) []launch.Stream {
	const scaleBytes = scaleDepth / scaleBlock
	t, tileRows := p.Tile, ceilDiv(p.M, p.Tile.M)
	part, start := row/tileRows, row/tileRows*p.stepCount()
	steps := min(p.stepCount(), ceilDiv(p.K, t.K)-start)
	var streams []launch.Stream
	operand := func(data, scales, first, rows, allRows int) {
		pitch := int64(p.pitch()) * int64(p.element.Bits()) / 8
		streams = append(streams, launch.Stream{First: start, Count: steps, Window: launch.Window{
			Arg: data, Offset: int64(first) * pitch, Pitch: pitch, Rows: int64(rows), Bytes: pitch, BlockBytes: int64(t.K * p.element.Bits() / 8),
		}})
		if p.scaled {
			streams = append(streams, launch.Stream{First: start, Count: steps, Window: launch.Window{
				Arg: scales, Offset: int64(first) * scaleBytes, Pitch: int64(allRows) * scaleBytes,
				Rows: int64(ceilDiv(p.K, scaleDepth)), Bytes: int64(rows) * scaleBytes, BlockRows: int64(t.K / scaleDepth),
			}})
		}
	}
	top, left := row%tileRows*t.M, col*t.N
	rows, cols := min(t.M, p.M-top), min(t.N, p.N-left)
	operand(argA, argAScales, top, rows, p.M)
	operand(argB, argBScales, left, cols, p.N)
	if p.Reduction == LastWave && part < p.SplitK-1 {
		return streams // The partial sums pass through L2 without staying, whatever the order, and are left out.
	}
	resultBytes, pitch := int64(2), 2*int64(p.resultPitch())
	if p.Reduction == SecondLaunch {
		resultBytes, pitch, top = 4, 4*int64(p.sumPitch()), part*p.M+top
	} else if p.Epilogue == SwiGLU {
		resultBytes = 1 // Two columns give one result.
	}
	result := launch.Window{
		Arg: argC, Offset: int64(top)*pitch + int64(left)*resultBytes, Pitch: pitch,
		Rows: int64(rows), Bytes: int64(cols) * resultBytes, Burst: edge * resultBytes,
	}
	return append(streams, result.Once(launch.Store, steps))
}
