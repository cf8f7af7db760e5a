package mfma

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/launch"
)

// element returns an item of a lane's A (side 0) or B (side 1). Every format holds these small integers exactly.
func (in instruction) element(side, lane, item int) float64 {
	count := lanes * in.items()
	return float64(reference.Permutation(2*count).At(int64(side*count+lane*in.items()+item))%5 - 2)
}

// exponent returns the scale of a row of A or a column of B, as a power of two.
func (in instruction) exponent(side, line int) int {
	if !in.Scaled {
		return 0
	}
	return (line+side)%3 - 1
}

func (in instruction) encode(x float64) uint64 {
	switch {
	case in.bits == 64:
		return math.Float64bits(x)
	case in.bits == 32:
		return uint64(math.Float32bits(float32(x)))
	case in.A == "i8":
		return uint64(uint8(int8(x)))
	}
	small := map[string]*minifloat.Format{"bf16": minifloat.BF16, "f16": minifloat.F16}[in.A]
	switch {
	case in.bits == 4:
		small = minifloat.FP4
	case in.bits == 8 && in.arch == isa.GFX942:
		small = minifloat.FP8FNUZ
	case in.bits == 8:
		small = minifloat.FP8
	}
	return uint64(small.Encode(float32(x)))
}

// bindOperands gives the launch its operands, and its result the accumulator's type.
func (p loop) bindOperands(l *launch.Launch) {
	const unitScale = 127
	for side := range 2 {
		data := make([]byte, 4*lanes*p.operandDwords())
		for i := range lanes * p.items() {
			code := p.encode(p.element(side, i/p.items(), i%p.items()))
			for bit := 0; bit < p.bits; bit += 8 {
				data[(i*p.bits+bit)/8] |= byte(code >> bit << (i * p.bits % 8))
			}
		}
		l.Args[side].Buffer = launch.FromBytes(launch.U32, data)
		if p.Scaled {
			l.Args[2+side].Buffer = reference.Words(launch.U32, lanes, func(lane int64) uint32 {
				return uint32(unitScale + p.exponent(side, int(lane)%p.M))
			})
		}
	}
	l.Args[len(l.Args)-1].Buffer = reference.Zeros(launch.Type(p.Acc), int64(p.waves()*p.M*p.N))
}

// product returns an item of a lane's result of one MFMA, before scaling, and its scale.
func (in instruction) product(lane, item int) (sum, scale float64) {
	row, col := item%4+4*(lane/in.N)+4*(lanes/in.N)*(item/4), lane%in.N
	if in.Acc == "f64" {
		row = 4*item + lane/in.N
	}
	// A and B spread their depth over lanes and items in the same way.
	for group := range lanes / in.M {
		for i := range in.items() {
			sum += in.element(0, row+group*in.M, i) * in.element(1, col+group*in.N, i)
		}
	}
	return sum, math.Ldexp(1, in.exponent(0, row)+in.exponent(1, col))
}

func (p loop) verify(l *launch.Launch, read reference.Reader) error {
	const exactBelow = 1 << 23
	out, err := reference.Outputs(l, read, "d")
	if err != nil {
		return err
	}
	results, count := p.M*p.N, float64(p.count())
	for i := range results {
		sum, scale := p.product(i/(results/lanes), i%(results/lanes))
		tolerance := 0.0
		if total := math.Abs(sum) * count; p.Acc == "f32" && total >= exactBelow {
			tolerance = total * scale * count / exactBelow / 2
		}
		for wave := range p.waves() {
			if err := out[0].Check(int64(wave*results+i), sum*scale*count, tolerance); err != nil {
				return err
			}
		}
	}
	return nil
}
