package alu

import (
	"slices"
	"unsafe"

	"github.com/cdnasim/cdnasim/simd/wave"
)

// A call from Go costs several times what a vector unit takes for 64 lanes. So on amd64 instructions are translated
// to steps, each of which names an assembly routine and its operands, and each routine jumps straight to the next.

// routines gives the addresses of assembly routines by their names, which are mostly those of opcodes.
type routines map[string]uintptr

// step is one use of a routine. internal/dev/simdgen/alu/step.go knows its layout.
type step struct {
	routine uintptr
	// offsets and bases place the operands, in the order of their fields.
	offsets [6]uint32
	bases   [6]base
	// strides gives the distance from one 64 bytes of a source to the next, which is 0 if all are the same. AVX2 ignores it.
	strides [3]uint8
	// Each of these is all ones or zero.
	masked, inverts int8
}

// base is what an operand's offset counts from: one of the arguments of runSteps.
type base uint8

const (
	inVGPRs base = iota
	inState
	inWorkspace
	inSmallConstants
	inConstants
)

// place is where a routine finds an operand.
type place struct {
	base   base
	offset uint32
	// uniform says that all lanes are the same, so that only the first 16 are certain to be there.
	uniform bool
}

const vectorBytes = uint32(unsafe.Sizeof(vec{}))

func vgpr(reg int) place { return place{base: inVGPRs, offset: uint32(reg) * vectorBytes} }

func sgpr(reg int) place {
	return place{base: inState, offset: uint32(unsafe.Offsetof(wave.State{}.SGPR)) + 4*uint32(reg)}
}

// SCC must start the state, and the vectors must start the workspace.
var _ [0]struct{} = [unsafe.Offsetof(wave.State{}.SCC) + unsafe.Offsetof(wave.Temp{}.Vec)]struct{}{}

// temporary returns the place of a slot of two registers. The routines have the start of the workspace to themselves.
func temporary(slot int) place {
	return place{base: inWorkspace, offset: uint32(2+2*slot) * vectorBytes}
}

// register returns the nth register of a vector operand.
func (p place) register(n int) place {
	return place{p.base, p.offset + uint32(n)*vectorBytes, p.uniform}
}

// operands are those of a kernel, with the place for its mask result.
type operands struct {
	d, a, b, c, mask, flags place
	// masked keeps the lanes of d that EXEC has off, which may otherwise get any value.
	// inverts complements the mask result, which is always cut to EXEC.
	masked, inverts bool
}

func newStep(routine uintptr, o operands) step {
	s := step{routine: routine, masked: -int8(bit(o.masked)), inverts: -int8(bit(o.inverts))}
	for i, p := range [...]place{o.d, o.a, o.b, o.c, o.mask, o.flags} {
		s.offsets[i], s.bases[i] = p.offset, p.base
	}
	for i, p := range [...]place{o.a, o.b, o.c} {
		s.strides[i] = choose[uint8](p.uniform, 0, 64)
	}
	return s
}

// kernels lets Go call the vector routines.
func (r routines) kernels() map[string]kernel {
	kernels := map[string]kernel{}
	for name, routine := range r {
		steps := &[2]step{{routine: routine, bases: [6]base{0, 1, 2, 3, 4, 5}, strides: [3]uint8{64, 64, 64}}, {routine: scalarSet["stop"]}}
		kernels[name] = func(d, a, b, c *vec, mask uint64, _ uint32) (flags uint64) {
			runSteps(address(steps), allLanes, address(d), address(a), address(b), address(c), address(&mask), address(&flags))
			return flags
		}
	}
	return kernels
}

// plan is the steps of some instructions.
type plan struct {
	steps     []step
	constants []vec
	// The steps are right while the MODE bits in watched are as in usualMode.
	watched uint32
}

// run takes the steps from one on, and returns the number of the instruction at which they stopped.
func (p *plan) run(s *wave.State, first *step) int {
	return runSteps(address(first), s.Exec(), address(unsafe.SliceData(s.VGPR)), address(s), address(s.Temp), address(smallConstants), address(unsafe.SliceData(p.constants)), nil)
}

func address[T any](p *T) *byte { return (*byte)(unsafe.Pointer(p)) }

// planner makes a plan, one instruction after another.
type planner struct {
	plan
	vectorSet routines
	// number is that of the instruction in hand, and failed says that it has a part which no routine does.
	number int
	failed bool
}

// translation adds the steps of one instruction. They may stop before they have changed any register, to leave it to Go.
type translation func(p *planner)

// translate adds an instruction, or else a step that stops at it. It reports which.
func (p *planner) translate(t translation) (ok bool) {
	before := p.plan
	if p.failed = t == nil; t != nil {
		t(p)
	}
	if ok = !p.failed; !ok {
		p.plan = before
		p.stop()
	}
	p.number++
	return ok
}

func (p *planner) add(name string, o operands) {
	routine, ok := p.vectorSet[name]
	if !ok {
		routine, ok = scalarSet[name]
	}
	p.steps, p.failed = append(p.steps, newStep(routine, o)), p.failed || !ok
}

func (p *planner) stop() { p.add("stop", operands{d: place{offset: uint32(p.number)}}) }

// stopUnless stops at the instruction in hand unless 64 bits have some value.
func (p *planner) stopUnless(at place, value uint64) {
	p.add("stop_if_unequal", operands{d: place{offset: uint32(p.number)}, a: at, b: p.pair(value)})
}

// constant returns the place of some registers that never change.
func (p *planner) constant(registers ...vec) place {
	if i := registers[0][0] + 16; len(registers) == 1 && i < uint32(len(smallConstants)) && registers[0] == smallConstants[i] {
		return place{inSmallConstants, i * vectorBytes, true}
	}
	// Only the latest few are searched, to keep long sequences quick to plan.
	const searched = 32
	at := max(len(p.constants)-searched, 0)
	for at+len(registers) <= len(p.constants) && !slices.Equal(p.constants[at:][:len(registers)], registers) {
		at++
	}
	if at+len(registers) > len(p.constants) {
		at, p.constants = len(p.constants), append(p.constants, registers...)
	}
	return place{inConstants, uint32(at) * vectorBytes, !slices.ContainsFunc(registers, func(v vec) bool { return v != *splat(v[0]) })}
}

// word returns the place of a register with x in every lane.
func (p *planner) word(x uint32) place { return p.constant(*splat(x)) }

// pair returns the place of a 64-bit scalar.
func (p *planner) pair(x uint64) place {
	if uint32(x) == uint32(x>>32) {
		return p.word(uint32(x))
	}
	return p.constant(vec{uint32(x), uint32(x >> 32)})
}
