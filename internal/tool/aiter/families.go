package aiter

import (
	"encoding/binary"
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/launch"
)

// Every family lists its buffers first, in this order.
const (
	output = iota
	matrixA
	matrixB
	scalesA
	scalesB
	bias
)

// problem holds a kernel's arguments and says what its buffers mean.
type problem struct {
	args []launch.Arg
	// element returns a scaled element of matrixA or matrixB.
	element func(buffers [][]byte, matrix, row, k int) float64
}

func at(offset int, arg launch.Arg) launch.Arg {
	arg.AtOffset, arg.Offset = true, offset
	return arg
}

func integer(offset int, name string, value int) launch.Arg {
	return at(offset, launch.Int(name, launch.U32, int64(value)))
}

func buffer(offset int, name string, t launch.Type, fill launch.Fill, rows, columns int) launch.Arg {
	b := &launch.Buffer{Type: t, Count: int64(rows) * int64(columns), Fill: fill, Seed: uint64(offset)}
	return at(offset, launch.Arg{Name: name, Buffer: b})
}

// place returns where a byte of a row is stored. A shuffled B keeps 16 bytes of each of 16 rows together.
func (g gemm) place(matrix, row, column, rowBytes int) int {
	if matrix == matrixB && g.shuffled {
		return row&^15*rowBytes + column&^15*16 + row&15*16 + column&15
	}
	return row*rowBytes + column
}

func float32At(data []byte, i int) float64 {
	return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
}

func bf16At(data []byte, offset int) float64 {
	return float64(minifloat.FromBF16(binary.LittleEndian.Uint16(data[offset:])))
}

// int8Problem has one f32 scale for each row of A and of B, and a bias for each column.
func int8Problem(g gemm) *problem {
	return &problem{
		args: []launch.Arg{
			buffer(0, "out", launch.BF16, launch.Zeros, g.m, g.n),
			buffer(16, "a", launch.I8, launch.Random, g.m, g.k),
			buffer(32, "b", launch.I8, launch.Random, g.n, g.k),
			buffer(48, "a_scales", launch.F32, launch.Random, g.m, 1),
			buffer(64, "b_scales", launch.F32, launch.Random, g.n, 1),
			buffer(80, "bias", launch.F32, launch.Random, g.n, 1),
			integer(96, "m", g.m), integer(112, "n", g.n), integer(128, "k", g.k),
			integer(144, "a_row_bytes", g.k), integer(160, "b_row_bytes", g.k), integer(176, "out_row_bytes", 2*g.n),
			integer(192, "splits", 1),
		},
		element: func(buffers [][]byte, matrix, row, k int) float64 {
			scale := float32At(buffers[matrix-matrixA+scalesA], row)
			return scale * float64(int8(buffers[matrix][g.place(matrix, row, k, g.k)]))
		},
	}
}

func bf16Problem(g gemm) *problem {
	return &problem{
		args: []launch.Arg{
			buffer(0, "out", launch.BF16, launch.Zeros, g.m, g.n),
			buffer(32, "a", launch.BF16, launch.Random, g.m, g.k),
			buffer(48, "b", launch.BF16, launch.Random, g.n, g.k),
			at(64, launch.Scalar("alpha", launch.F32, 1)),
			integer(96, "out_row_bytes", 2*g.n), integer(128, "c_row_bytes", 2*g.n),
			integer(160, "a_row_bytes", 2*g.k), integer(192, "b_row_bytes", 2*g.k),
			integer(224, "m", g.m), integer(240, "n", g.n), integer(256, "k", g.k),
			integer(272, "splits", 1), integer(288, "bf16_out", 1),
		},
		element: func(buffers [][]byte, matrix, row, k int) float64 {
			return bf16At(buffers[matrix], g.place(matrix, row, 2*k, 2*g.k))
		},
	}
}

// fp4Problem has one power-of-two scale for every 32 elements.
func fp4Problem(g gemm) *problem {
	scaleRow := roundUp(g.k/32, 8)
	return &problem{
		args: []launch.Arg{
			buffer(0, "out", launch.BF16, launch.Zeros, roundUp(g.m, 32), g.n),
			buffer(32, "a", launch.U8, launch.Random, g.m, g.k/2),
			buffer(48, "b", launch.U8, launch.Random, g.n, g.k/2),
			blockScales(272, "a_scales", g.m, scaleRow),
			blockScales(288, "b_scales", g.n, scaleRow),
			at(64, launch.Scalar("alpha", launch.F32, 1)),
			integer(128, "out_row", g.n), integer(160, "a_row", g.k), integer(192, "b_row", g.k),
			integer(224, "m", g.m), integer(240, "n", g.n), integer(256, "k", g.k),
			integer(304, "a_scale_row", scaleRow), integer(336, "b_scale_row", scaleRow),
		},
		element: func(buffers [][]byte, matrix, row, k int) float64 {
			code := buffers[matrix][g.place(matrix, row, k/2, g.k/2)] >> (k % 2 * 4) & 15
			// Scales come in tiles of 32 rows by 8 blocks, where a lane's dword serves four instructions.
			block := k / 32
			tile, lane := row&^31*scaleRow+block/8*256, block%4*16+row%16
			scale := buffers[matrix-matrixA+scalesA][tile+4*lane+block/4%2*2+row/16%2]
			return float64(minifloat.FP4.Decode(uint32(code)) * minifloat.FromE8M0(scale))
		},
	}
}

// blockScales holds scales from 1/4 to 2.
func blockScales(offset int, name string, rows, rowBytes int) launch.Arg {
	arg := buffer(offset, name, launch.U8, launch.Random, roundUp(rows, 256), rowBytes)
	random := *arg.Buffer
	arg.Buffer.Fill, arg.Buffer.Generate = launch.Generated, func(dst []byte, offset int64) {
		random.ReadAt(dst, offset)
		for i := range dst {
			dst[i] = 125 + dst[i]%4
		}
	}
	return arg
}
