package tile

import "github.com/cdnasim/cdnasim/isa"

// Tile is a [Global], a [Shared] or a [Reg].
type Tile interface{ isTile() }

func (Global) isTile() {}
func (Shared) isTile() {}
func (Reg) isTile()    {}

// Load fills dst from the start of src: a Reg from a Shared or a Global, or a whole Shared from a
// Global. The waves share the work of filling a Shared, so a Barrier must come before they read it.
func (k *Kernel) Load(dst, src Tile) {
	reg, toReg := dst.(Reg)
	shared, toShared := dst.(Shared)
	global, fromGlobal := src.(Global)
	view, fromShared := src.(Shared)
	switch {
	case toReg && fromShared:
		k.loadShared(reg, view)
	case toReg && fromGlobal:
		k.loadGlobal(reg, global)
	case toShared && fromGlobal:
		k.Fetch(shared, global)
		k.Commit(shared)
	default:
		fail("cannot load a %T from a %T: Load moves data towards the registers", dst, src)
	}
}

// Store writes src to the start of dst, a Shared or a Global, and converts it as Convert does.
// A row-major tile is stored a run at a time, and a column-major one an element at a time.
func (k *Kernel) Store(dst Tile, src Reg) {
	switch dst := dst.(type) {
	case Global:
		k.storeGlobal(dst, src)
	case Shared:
		k.storeShared(dst, src)
	default:
		fail("cannot store to a %T: Convert copies between register tiles", dst)
	}
}

// DirectLoads reports whether [Kernel.Fetch] writes the LDS itself, as on gfx950. On gfx942 direct
// loads move only 4 bytes a lane, so copies pass through registers.
func (k *Kernel) DirectLoads() bool { return k.Arch() == isa.GFX950 }

// Fetch is the first half of loading a shared tile: it starts the global loads. With
// [Kernel.DirectLoads] they overwrite dst as they arrive. Without, the data waits in registers and dst
// stays readable until [Kernel.Commit].
func (k *Kernel) Fetch(dst Shared, src Global) {
	k.checkCopy(dst)
	require(dst.typ == src.typ, "cannot load %s values of %s into the %s tile %s", src.typ, src.name, dst.typ, dst.name)
	bytes := dst.copyBytes()
	from := func(offset Value) Global {
		return src.At(offset.Div(dst.rowBytes()), offset.Mod(dst.rowBytes()).Mul(8).Div(dst.typ.Bits()))
	}
	k.splitCopy(dst, func(round int, waveOffset Value) {
		offset := waveOffset.Add(k.Lane().Mul(bytes))
		if !k.DirectLoads() {
			k.loadDwords(k.staging(dst, round), from(offset))
			return
		}
		// A direct load writes consecutive lanes to consecutive LDS addresses, so the inverse swizzle goes on the global address.
		address := waveOffset.Add(dst.start)
		k.Emit("s_add_i32", isa.S(isa.M0, 1), address.Sub(address.constant), address.constant)
		k.scope().code[len(k.scope().code)-1].KeepWithNext = true
		start := len(k.scope().code)
		inst := from(permute(offset, dst.period(), dst.swizzle.Invert)).access(8*bytes/dst.typ.Bits(), false)
		for _, in := range k.scope().code[start:] {
			in.KeepWithNext = true
		}
		inst.Op, inst.Flags = k.opcode("buffer_load_"+dwordSuffix(bytes/4)), inst.Flags|isa.ToLDS
		k.add(inst).LDS = k.ldsAccess(dst.sharedTile, address, waveLanes*bytes, true)
	})
}

// Commit is the second half of loading a shared tile: it writes what the last Fetch of dst left in
// registers. With [Kernel.DirectLoads] it emits nothing.
func (k *Kernel) Commit(dst Shared) {
	k.checkCopy(dst)
	if k.DirectLoads() {
		return
	}
	require(dst.staging[k.role] != nil, "these waves have not fetched %s", dst.name)
	bytes := dst.copyBytes()
	piece := min(bytes, dst.granule)
	k.splitCopy(dst, func(round int, waveOffset Value) {
		for at := 0; at < bytes; at += piece {
			data := part(k.staging(dst, round), at/4, piece/4)
			k.accessShared(sharedMnemonic("write", piece), dst.sharedTile, waveOffset.Add(k.Lane().Mul(bytes)).Add(at), piece, isa.Inst{Data: data})
		}
	})
}

func (k *Kernel) checkCopy(dst Shared) {
	require(dst.sharedTile != nil, "a shared tile is used before it is made")
	require(!dst.exchange, "%s is filled by Store: make it with Shared to load it from memory", dst.name)
	_, start := dst.offset().bounds()
	require(start == 0, "a load fills the whole of %s, not a view of it", dst.name)
	require(dst.bytes()%(4*waveLanes) == 0, "%s has %d bytes, and a load fills a multiple of %d", dst.name, dst.bytes(), 4*waveLanes)
}

// copyBytes is what one lane moves with each load of a copy.
func (s *sharedTile) copyBytes() int {
	if s.rowBytes()%16 == 0 && s.bytes()%(16*waveLanes) == 0 {
		return 16
	}
	return 4
}

// splitCopy divides a tile's bytes among the role's waves, one load for each wave in each round.
// In the last round, some waves may have nothing to load.
func (k *Kernel) splitCopy(dst Shared, move func(round int, waveOffset Value)) {
	waveBytes := waveLanes * dst.copyBytes()
	loads := dst.bytes() / waveBytes
	for round := range ceilDiv(loads, k.role.count) {
		first := round * k.role.count
		k.If(k.waveInRole().Less(loads-first), func() {
			move(round, k.waveInRole().Within(0, loads-first-1).Add(first).Mul(waveBytes))
		})
	}
}

func (k *Kernel) staging(dst Shared, round int) isa.Operand {
	if round == len(dst.staging[k.role]) {
		dwords := dst.copyBytes() / 4
		first, _ := k.registers(dst.name+" on its way to the LDS", isa.VGPR, dwords)
		dst.staging[k.role] = append(dst.staging[k.role], part(first, 0, dwords))
	}
	return dst.staging[k.role][round]
}
