package gemm

import "github.com/cdnasim/cdnasim/launch"

// footprint describes the kernel's loads and stores for the quick cache model.
func (p plan) footprint() *launch.Footprint {
	t := p.Tile
	return &launch.Footprint{
		Rows: ceilDiv(p.M, t.M), Cols: ceilDiv(p.N, t.N), RowName: "tile row (M)", ColName: "tile column (N)", Group: 1,
		Choices: map[string]string{"tile": t.String(), "schedule": string(p.Schedule), "stores": string(p.Stores), "order": p.Order.String()},
		Cycles:  float64(p.estimate(t)) * float64(ceilDiv(p.K, p.elements(lineBytes))),
		Streams: p.streams,
	}
}

func (p plan) streams(row, col int) []launch.Stream {
	const resultBytes, scaleBytes = 2, scaleDepth / scaleBlock
	t, steps := p.Tile, ceilDiv(p.K, p.Tile.K)
	var streams []launch.Stream
	operand := func(data, scales, first, rows, allRows int) {
		pitch := int64(p.pitch()) * int64(p.element.Bits()) / 8
		streams = append(streams, launch.Stream{Count: steps, Window: launch.Window{
			Arg: data, Offset: int64(first) * pitch, Pitch: pitch, Rows: int64(rows), Bytes: pitch, BlockBytes: int64(t.K * p.element.Bits() / 8),
		}})
		if p.scaled {
			streams = append(streams, launch.Stream{Count: steps, Window: launch.Window{
				Arg: scales, Offset: int64(first) * scaleBytes, Pitch: int64(allRows) * scaleBytes,
				Rows: int64(ceilDiv(p.K, scaleDepth)), Bytes: int64(rows) * scaleBytes, BlockRows: int64(t.K / scaleDepth),
			}})
		}
	}
	top, left := row*t.M, col*t.N
	rows, cols := min(t.M, p.M-top), min(t.N, p.N-left)
	operand(argA, argAScales, top, rows, p.M)
	operand(argB, argBScales, left, cols, p.N)
	pitch := int64(p.resultPitch()) * resultBytes
	result := launch.Window{
		Arg: argC, Offset: int64(top)*pitch + int64(left)*resultBytes, Pitch: pitch,
		Rows: int64(rows), Bytes: int64(cols) * resultBytes, Burst: edge * resultBytes,
	}
	return append(streams, result.Once(launch.Store, steps))
}
