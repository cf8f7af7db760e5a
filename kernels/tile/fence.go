package tile

import "github.com/cdnasim/cdnasim/isa"

// Release makes the wave's earlier stores visible to the whole GPU before anything that follows. It waits for them and
// writes the die's L2 back. To release the stores of other waves too, let each call WaitGlobal(0) and meet at a Barrier first.
func (k *Kernel) Release() { k.fence("buffer_wbl2") }

// Acquire makes the loads that follow see what others have released. Call it after reading the counter that they changed.
// It empties the CU's L1, so after a Barrier it serves the whole workgroup. It does not serve [Kernel.LoadScalar].
func (k *Kernel) Acquire() { k.fence("buffer_inv") }

func (k *Kernel) fence(mnemonic string) {
	k.WaitGlobal(0)
	k.EmitInst(mnemonic, isa.Inst{Flags: isa.SC1})
	k.WaitGlobal(0)
}

// Coherent returns the view whose loads and stores have the scope of the whole GPU: stores are written through L2, and
// loads skip L1. Data that is handed over in this way needs only WaitGlobal(0) in place of a Release and an Acquire.
func (g Global) Coherent() Global {
	g.flags |= isa.SC1
	return g
}

// FetchAdd adds n, once for the wave, to the I32 at the start of a view, and returns what it held before.
// It is atomic across the GPU, and orders nothing by itself: see [Kernel.Release] and [Kernel.Acquire].
func (k *Kernel) FetchAdd(counter Global, n Int) Value {
	return k.waveAtomic("global_atomic_add", counter, n)
}

// Arrive counts the wave at a counter that starts as zero, and holds for the last of so many waves.
// That one leaves the counter at zero for the next launch. Like [Kernel.FetchAdd], it orders nothing by itself.
func (k *Kernel) Arrive(counter Global, waves int) Cond {
	require(waves >= 1, "at least one wave must arrive, not %d", waves)
	return k.waveAtomic("global_atomic_inc", counter, waves-1).Equal(waves - 1)
}

func (k *Kernel) waveAtomic(mnemonic string, counter Global, operand Int) Value {
	require(counter.typ == I32 && !k.masked, "a counter is an i32 view, and needs all lanes active")
	old := k.Temp(isa.VGPR, 1)
	k.move(old, isa.Bits(0))
	k.If(k.Lane().Equal(0), func() {
		k.EmitInst(mnemonic, isa.Inst{Dst: old, Addr: k.inVGPR(k.Int(0)), Base: k.Address(counter), Data: k.inVGPR(k.Int(operand)), Flags: isa.SC0})
	})
	result := k.Temp(isa.SGPR, 1)
	k.Emit("v_readfirstlane_b32", result, old)
	return k.ValueOf(result)
}
