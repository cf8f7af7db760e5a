package tile

import (
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/ir"
)

// waveRange is a range of a workgroup's waves.
type waveRange struct{ first, count int }

// Barrier waits for all waves of the workgroup. It first waits for those of the wave's own LDS
// accesses that conflict with what any wave may do next, and for no others.
func (k *Kernel) Barrier() {
	kind := ir.Common
	if k.divergent() {
		kind = ir.Divergent
	}
	k.control("s_barrier", 0).Barrier = kind
}

// Stagger puts the waves for which late holds one barrier behind the others, until [Kernel.Unstagger].
// If clusters of loads and of arithmetic alternate between barriers, one group then computes while
// the other loads: ping-pong. While staggered, two barriers must lie between a write to a shared
// tile and a read of it, or a read and the next write.
func (k *Kernel) Stagger(late Cond) {
	require(k.stagger == nil, "the waves are already staggered")
	require(late.divergence() != perLane, "Stagger needs a condition on waves, not lanes")
	k.shift(late)
	k.stagger = &late
}

// Unstagger lets the late waves catch up.
func (k *Kernel) Unstagger() {
	require(k.stagger != nil, "Unstagger has no matching Stagger")
	k.shift(k.stagger.Not())
	k.stagger = nil
}

func (k *Kernel) shift(c Cond) {
	k.If(c, func() { k.control("s_barrier", 0).Barrier = ir.Shift })
}

// Priority sets the wave's priority for issuing instructions, from 0 to 3, the highest.
func (k *Kernel) Priority(level int) {
	require(level >= 0 && level <= 3, "a priority is 0 to 3, not %d", level)
	k.control("s_setprio", uint16(level))
}

// Roles splits the waves: the first count run first and the others run rest. Each role shares the
// copies to shared tiles among its own waves, and is given the wave's index within it. Registers are
// allocated for the kernel as a whole, so every wave holds as many as the larger of the two needs.
func (k *Kernel) Roles(count int, first, rest func(wave Value)) {
	all := k.role
	require(count >= 1 && count < all.count, "cannot split %d waves into %d and the rest", all.count, count)
	role := func(t waveRange, body func(Value)) func() {
		return func() {
			k.role = t
			body(k.waveInRole())
			k.role = all
		}
	}
	k.IfElse(k.wave.Less(all.first+count), role(waveRange{all.first, count}, first), role(waveRange{all.first + count, all.count - count}, rest))
}

// waveInRole returns the wave's index among those that run the current code.
func (k *Kernel) waveInRole() Value { return k.wave.Sub(k.role.first).Within(0, k.role.count-1) }

// Interleave spreads the instructions of the streams evenly over each other, so that one wave loads
// while it computes. The result is that of running the streams in order: an instruction stays behind
// those of earlier streams that it depends on.
func (k *Kernel) Interleave(streams ...func()) {
	s := k.scope()
	before := s.code
	captured := make([][]*ir.Inst, len(streams))
	for i, stream := range streams {
		s.code = nil
		stream()
		captured[i] = s.code
	}
	s.code = before
	s.code = append(s.code, ir.Interleave(captured)...)
}

// WaitGlobal waits until at most n of the wave's global loads and stores are unfinished (vmcnt).
func (k *Kernel) WaitGlobal(n int) {
	wait := ir.NoWait
	require(n >= 0 && n <= wait.VM, "vmcnt is 0 to %d, not %d", wait.VM, n)
	wait.VM = n
	k.control("s_waitcnt", wait.Imm())
}

// WaitShared waits until at most n of the wave's LDS instructions are unfinished (lgkmcnt).
func (k *Kernel) WaitShared(n int) {
	wait := ir.NoWait
	require(n >= 0 && n <= wait.LGKM, "lgkmcnt is 0 to %d, not %d", wait.LGKM, n)
	wait.LGKM = n
	k.control("s_waitcnt", wait.Imm())
}

// Manual runs body with no automatic waits or wait states before its instructions. Supply them with
// WaitGlobal, WaitShared and s_nop, and let `cdnasim check` judge the result.
func (k *Kernel) Manual(body func()) {
	manual := k.manual
	k.manual = true
	body()
	k.manual = manual
}

// lag is how many barriers other waves may be behind this one.
func (k *Kernel) lag() int {
	if k.stagger != nil {
		return 1
	}
	return 0
}

// rawAccess returns the most that an instruction from outside the library can do to the LDS.
func (k *Kernel) rawAccess(inst *isa.Inst) *ir.Access {
	touches := inst.Flags.Has(isa.ToLDS)
	if inst.Op.Encoding == isa.DS {
		name := inst.Op.Name
		touches = name != "ds_bpermute_b32" && name != "ds_permute_b32" && name != "ds_swizzle_b32"
	}
	if !touches {
		return nil
	}
	return &ir.Access{End: k.dev.LDS.Bytes, Write: inst.Flags.Has(isa.ToLDS) || inst.Data.Kind != isa.None, Lag: k.lag()}
}
