package alu

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// conversion describes one of the opcodes for FP8, FP6 and FP4, or one that rounds stochastically.
// Its sources are the data, then more data or the random bits if it has those, then the scale.
type conversion struct {
	// A nil format is f32.
	from, to *minifloat.Format
	count    uint
	// split says that the elements come from two sources in turn.
	split, stochastic, scaled bool
}

func (ops opTable) addNarrowConversions(arch isa.Arch) {
	bytes := map[string]*minifloat.Format{"fp8": minifloat.FP8, "bf8": minifloat.BF8}
	if arch == isa.GFX942 {
		bytes = map[string]*minifloat.Format{"fp8": minifloat.FP8FNUZ, "bf8": minifloat.BF8FNUZ}
	}
	for name, f := range bytes {
		ops["cvt_f32_"+name] = conversion{from: f, count: 1}.op()
		ops["cvt_pk_f32_"+name] = conversion{from: f, count: 2}.op()
		ops["cvt_pk_"+name+"_f32"] = conversion{to: f, count: 2, split: true}.op()
		ops["cvt_sr_"+name+"_f32"] = conversion{to: f, count: 1, stochastic: true}.op()
		ops.addScaled(name, f, "", 1)
		ops.addScaled(name, f, "pk_", 2)
	}
	ops.addScaled("fp4", minifloat.FP4, "pk_", 2)
	for name, f := range map[string]*minifloat.Format{"fp6": minifloat.FP6, "bf6": minifloat.BF6} {
		ops.addScaled(name, f, "pk32_", 32)
		ops["cvt_scalef32_2xpk16_"+name+"_f32"] = conversion{to: f, count: 32, split: true, scaled: true}.op()
	}
	ops["cvt_sr_f16_f32"] = conversion{to: minifloat.F16, count: 1, stochastic: true}.op()
	ops["cvt_sr_bf16_f32"] = conversion{to: minifloat.BF16, count: 1, stochastic: true}.op()
}

// addScaled adds the scaled conversions between a small format and each of f32, f16 and bf16.
func (ops opTable) addScaled(name string, small *minifloat.Format, packing string, count uint) {
	for largeName, large := range map[string]*minifloat.Format{"f32": nil, "f16": minifloat.F16, "bf16": minifloat.BF16} {
		const prefix = "cvt_scalef32_"
		up, down := packing+largeName+"_"+name, packing+name+"_"+largeName
		ops[prefix+up] = conversion{from: small, to: large, count: count, scaled: true}.op()
		ops[prefix+down] = conversion{from: large, to: small, count: count, scaled: true, split: large == nil && count == 2}.op()
		ops[prefix+"sr_"+down] = conversion{from: large, to: small, count: count, scaled: true, stochastic: true}.op()
	}
}

func elementOf(f *minifloat.Format, count uint) element {
	if f == nil {
		return f32.times(count)
	}
	return element{unsigned, uint(f.Bits()), count}
}

func (v conversion) op() vectorOp {
	data := elementOf(v.from, v.count>>bit(v.split))
	sources := []element{data}
	if v.split || v.stochastic {
		sources = append(sources, choose(v.split, data, u32))
	}
	if v.scaled {
		sources = append(sources, u32)
	}
	op := vectorOp{signature: takes(elementOf(v.to, v.count), sources...), traits: merges | unmodified}
	if data.size() < 32 {
		op.pick = data.size()
	}
	op.run = v.kernel(data, op.dst)
	switch {
	case v.to == nil && v.count <= 2:
		op.fast = v.toFloats(op.run)
	case v.split && v.count == 2:
		op.fast = v.fromFloats
	}
	return op
}

func (v *conversion) kernel(data, result element) kernel {
	return func(d, a, b, c *vec, _ uint64, mode uint32) uint64 {
		var in [2]laneBits
		var out laneBits
		scales, sources := choose(v.split || v.stochastic, c, b), uint(bit(v.split))
		for lane := range wave.Lanes {
			in[0].load(a, lane, data.dwords())
			if v.split {
				in[1].load(b, lane, data.dwords())
			}
			factor, random := v.factor(scales[lane], data.bits < result.bits), b[lane]
			for n := range v.count {
				x := rescale(v.decode(in[n&sources].get(n>>sources, data.bits)), factor)
				out.put(n, result.bits, v.encode(x, random, mode))
				random = nextRandom(random)
			}
			out.store(d, lane, result.dwords())
		}
		return 0
	}
}

// toFloats returns the kernel for one or two elements, which needs only a table and an f32 product.
func (v *conversion) toFloats(general kernel) kernel {
	values, width := v.from.Values(), v.from.Bits()
	return func(d, a, b, c *vec, _ uint64, mode uint32) uint64 {
		if v.scaled && compareEach(b, b, func(scale, _ uint32) bool { return uint8(scale>>23) == 255 }) != 0 {
			return general(d, a, b, c, 0, mode)
		}
		for lane, codes := range a {
			factor := choose(v.scaled, minifloat.FromE8M0(uint8(b[lane]>>23)), 1)
			for n := range int(v.count) {
				x := values[int(codes>>(n*width))&(len(values)-1)]
				register(d, n)[lane] = result32(x*factor, math.Float32bits(x), 0, 0)
			}
		}
		return 0
	}
}

// fromFloats is the kernel for two f32 sources, rounded to nearest.
func (v *conversion) fromFloats(d, a, b, c *vec, _ uint64, mode uint32) uint64 {
	width := v.to.Bits()
	for lane := range d {
		factor := v.factor(c[lane], false)
		x, y := rescale(widen(float(a[lane])), factor), rescale(widen(float(b[lane])), factor)
		d[lane] = v.encode(x, 0, mode) | v.encode(y, 0, mode)<<width
	}
	return 0
}

func rescale(x, factor float64) float64 {
	if math.IsNaN(x) {
		return x
	}
	return choose(factor == 0, math.NaN(), x*factor)
}

// factor returns what the exponent field of a scale multiplies by, or 0 if the scale is NaN.
func (v *conversion) factor(scale uint32, widening bool) float64 {
	power := int(scale>>23&255) - 127
	switch {
	case !v.scaled:
		return 1
	case power == 128:
		return 0
	}
	return math.Float64frombits(uint64(1023+choose(widening, power, -power)) << 52)
}

func (v *conversion) decode(code uint32) float64 {
	if v.from == nil {
		return f32.decode(uint64(code))
	}
	return widen(v.from.Decode(code))
}

func (v *conversion) encode(x float64, random, mode uint32) uint32 {
	if v.to == nil {
		return narrow(x, minifloat.NearestEven)
	}
	saturate := mode&modeSaturate != 0 && v.to != minifloat.BF16
	if saturate && v.to.Bits() == 8 && math.IsInf(x, 0) {
		x = math.Copysign(math.MaxFloat64, x)
	}
	if v.stochastic {
		return v.to.Stochastic(x, random, saturate)
	}
	return v.to.Round(x, minifloat.NearestEven, saturate)
}
