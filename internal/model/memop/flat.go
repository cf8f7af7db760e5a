package memop

import (
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// flat compiles the FLAT, GLOBAL and SCRATCH encodings, which differ only in their addresses.
func (c *compiler) flat() *Op {
	var space Space
	var locate locator
	switch c.inst.Op.Encoding {
	case isa.GLOBAL:
		space, locate = Global, c.globalAddress()
	case isa.SCRATCH:
		space, locate = Scratch, c.scratchAddress()
	default:
		space, locate = Flat, c.flatAddress()
	}
	_, name, _ := strings.Cut(c.inst.Op.Name, "_")
	verb, rest, _ := strings.Cut(name, "_")
	switch verb {
	case "load":
		rest, toLDS := strings.CutPrefix(rest, "lds_")
		if toLDS || c.inst.Flags.Has(isa.ToLDS) {
			return c.loadToLDS(space, c.element(rest), locate, fetchLinear)
		}
		return c.load(space, c.element(rest), locate, fetchLinear)
	case "store":
		return c.store(space, c.element(rest), locate, sendLinear)
	case "atomic":
		kind := c.memoryAtomic(rest)
		return c.atomic(space, kind, locate)
	}
	return c.fail(errUnknown)
}

func (c *compiler) globalAddress() locator {
	offset := uint64(int64(c.inst.Offset))
	if c.inst.Base.Kind == isa.None {
		addr := c.vector(c.inst.Addr, 2)
		return func(s *wave.State, a *Access) {
			a.Global = s.Exec()
			join(&a.Addr, &s.VGPR[addr], &s.VGPR[addr+1], offset)
		}
	}
	addr, base := c.vector(c.inst.Addr, 1), c.scalars(c.inst.Base, 2)
	return func(s *wave.State, a *Access) {
		a.Global = s.Exec()
		spread(&a.Addr, &s.VGPR[addr], 0, s.Pair(base)+offset)
	}
}

func (c *compiler) scratchAddress() locator {
	offset, base, addr := uint32(c.inst.Offset), c.source(c.inst.Base), c.laneValues(c.inst.Addr.Kind != isa.None, 0)
	return func(s *wave.State, a *Access) {
		a.Scratch = s.Exec()
		spread(&a.Addr, addr.read(s), base.read(s)+offset, 0)
	}
}

// flatAddress sorts lanes by aperture, which the register decides before the offset is added.
func (c *compiler) flatAddress() locator {
	offset, addr := c.inst.Offset, c.vector(c.inst.Addr, 2)
	return func(s *wave.State, a *Access) {
		low, high := &s.VGPR[addr], &s.VGPR[addr+1]
		join(&a.Addr, low, high, uint64(int64(offset)))
		exec := s.Exec()
		if a.Global = exec; !hasAperture(high) {
			return
		}
		for lane, aperture := range high {
			switch aperture {
			case wave.SharedAperture:
				a.LDS |= 1 << lane
			case wave.PrivateAperture:
				a.Scratch |= 1 << lane
			default:
				continue
			}
			a.Addr[lane] = uint64(low[lane] + uint32(offset))
		}
		a.LDS &= exec
		a.Scratch &= exec
		a.Global = exec &^ (a.LDS | a.Scratch)
	}
}

// hasAperture reports whether the upper half of any address could be an aperture's. No device address has those bits.
func hasAperture(high *wave.Vec) bool {
	var seen uint32
	for lane := 0; lane < wave.Lanes; lane += 4 {
		seen |= high[lane] | high[lane+1] | high[lane+2] | high[lane+3]
	}
	return seen&(wave.SharedAperture|wave.PrivateAperture) != 0
}

// laneSource is an optional address register. One that is absent reads as zero.
type laneSource int

const absent laneSource = -1

var zeros wave.Vec

// laneValues returns register number part of the instruction's address, if it is present.
func (c *compiler) laneValues(present bool, part int) laneSource {
	if !present {
		return absent
	}
	return laneSource(c.vector(c.inst.Addr, part+1) + part)
}

func (o laneSource) read(s *wave.State) *wave.Vec {
	if o == absent {
		return &zeros
	}
	return &s.VGPR[o]
}
