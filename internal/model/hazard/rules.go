package hazard

import "github.com/cdnasim/cdnasim/isa"

// A cause is what an earlier instruction does to a register.
type cause uint8

const (
	valuWrite cause = iota
	transcendentalWrite
	partialWrite
	dotWrite
	mfmaWrite
	mfmaReadC
	wideStoreData
	saluWrite
	setreg
	causeCount
)

// A role is what a later instruction does with it.
type role uint8

const (
	valuRead role = iota
	valuOverwrite
	scalarOperand
	laneMask
	laneSelect
	divFmasFlag
	zeroFlag
	dppRead
	dppExec
	permlaneRead
	readlaneRead
	laneAccessExec
	mfmaExec
	mfmaAB
	mfmaC
	mfmaOverwrite
	dotAccumulator
	memoryRead
	memoryOverwrite
	memoryScalar
	memoryExec
	m0Read
	m0BufferLoad
	hardwareRegister
	roleCount
)

var causeText = [causeCount]string{
	valuWrite: "a vector ALU result", transcendentalWrite: "a transcendental's result",
	partialWrite: "a result placed by SDWA or op_sel", dotWrite: "a dot product's result",
	mfmaWrite: "an MFMA's result", mfmaReadC: "an MFMA's C operand", wideStoreData: "the data of a store wider than 64 bits",
	saluWrite: "a scalar ALU result in M0", setreg: "a register set by s_setreg",
}

var roleText = [roleCount]string{
	valuRead: "read by a vector ALU instruction", valuOverwrite: "overwritten by a vector ALU instruction",
	scalarOperand: "read from an SGPR by a vector ALU instruction", laneMask: "used as a carry or lane mask",
	laneSelect: "used as a lane select", divFmasFlag: "read from VCC by v_div_fmas", zeroFlag: "read through VCCZ or EXECZ",
	dppRead: "read with DPP", dppExec: "used as EXEC by a DPP instruction", permlaneRead: "read by v_permlane",
	readlaneRead: "read by v_readlane or v_readfirstlane", laneAccessExec: "used as EXEC by v_readlane, v_writelane or v_permlane",
	mfmaExec: "used as EXEC by an MFMA", mfmaAB: "read by an MFMA as A or B", mfmaC: "read by an MFMA as C",
	dotAccumulator: "accumulated by a dot product", memoryRead: "read by a memory instruction", memoryOverwrite: "overwritten by a load",
	memoryScalar: "read from an SGPR by a vector memory instruction", m0Read: "used by an LDS transfer, s_movrel or s_sendmsg",
	mfmaOverwrite: "overwritten by an MFMA", memoryExec: "used as EXEC by a vector memory instruction",
	m0BufferLoad: "used by a buffer load to the LDS", hardwareRegister: "accessed by s_getreg or s_setreg",
}

// pair is an earlier and a later instruction that share registers.
type pair struct {
	arch           isa.Arch
	earlier, later *Profile
	// exact says that the two operands are the very same range.
	exact bool
}

type rule struct {
	waitStates func(pair) int
	text       string
	advisory   bool
}

// rules follows section 4.5 and the MFMA dependency tables of the CDNA3 and CDNA4 instruction set manuals.
var rules = func() (table [causeCount][roleCount]rule) {
	add := func(c cause, waitStates func(pair) int, roles ...role) {
		for _, r := range roles {
			table[c][r] = rule{waitStates, causeText[c] + " is " + roleText[r], false}
		}
	}
	add(valuWrite, always(5), memoryScalar, memoryExec, dppExec, zeroFlag)
	add(valuWrite, always(4), laneSelect, divFmasFlag, laneAccessExec, mfmaExec)
	add(valuWrite, always(2), dppRead, permlaneRead, scalarOperand, laneMask)
	add(valuWrite, unlessDot, mfmaAB, mfmaC)
	add(valuWrite, always(1), readlaneRead)
	add(transcendentalWrite, unlessTranscendental, valuRead, dotAccumulator)
	add(partialWrite, always(1), valuRead, dotAccumulator, valuOverwrite)
	add(dotWrite, always(3), valuRead, memoryRead, memoryOverwrite)
	add(dotWrite, unlessSameDot, dotAccumulator, valuOverwrite)
	add(mfmaWrite, resultReady, valuRead, dotAccumulator, mfmaAB)
	add(mfmaWrite, resultReadyForMemory, memoryRead)
	add(mfmaWrite, resultWritten, valuOverwrite, memoryOverwrite)
	add(mfmaWrite, accumulatorReady, mfmaC)
	add(mfmaReadC, func(p pair) int { return p.earlier.passes - 1 }, valuOverwrite)
	add(wideStoreData, func(p pair) int { return StoreDataWaitStates(p.earlier.inst) }, valuOverwrite, mfmaOverwrite)
	add(saluWrite, always(1), m0Read, m0BufferLoad)
	add(setreg, always(2), hardwareRegister)
	table[valuWrite][laneMask].advisory = true
	table[valuWrite][memoryExec].advisory = true
	table[partialWrite][valuOverwrite].advisory = true
	table[saluWrite][m0BufferLoad].advisory = true
	return table
}()

func always(waitStates int) func(pair) int { return func(pair) int { return waitStates } }

// StoreDataWaitStates is how long a memory instruction goes on reading its data. The manuals and LLVM 22 exempt
// a wide buffer store whose offset is in an SGPR, but on gfx950 the next instruction corrupts its data
// (llvm/llvm-project PR 197267).
func StoreDataWaitStates(inst *isa.Inst) int {
	switch {
	case inst.Op.Encoding == isa.DS || inst.Data.Count <= 2:
		return 0
	case inst.SOffset.Kind == isa.SGPR:
		return 1
	default:
		return 2
	}
}

func unlessTranscendental(p pair) int {
	if p.later.inst.Op.Transcendental() {
		return 0
	}
	return 1
}

// unlessDot follows LLVM, which leaves no gap between a dot product and an MFMA that reads it.
func unlessDot(p pair) int {
	if p.earlier.named("v_dot") {
		return 0
	}
	return 2
}

func unlessSameDot(p pair) int {
	if p.earlier.inst.Op == p.later.inst.Op {
		return 0
	}
	return 3
}

// deeper is the extra wait state of gfx950's matrix pipeline, which two-pass instructions do not see.
func (p pair) deeper() int {
	if p.arch == isa.GFX950 && p.earlier.passes > 2 {
		return 1
	}
	return 0
}

func resultReady(p pair) int {
	switch p.earlier.pipe {
	case narrowPipe:
		return p.earlier.passes + 3 + p.deeper()
	case singlePipe:
		return p.earlier.passes + 2
	case smallDoublePipe:
		return 6
	default:
		return p.earlier.passes + 3
	}
}

func resultReadyForMemory(p pair) int {
	switch p.earlier.pipe {
	case smallDoublePipe:
		return 9
	case doublePipe:
		return 18
	default:
		return resultReady(p)
	}
}

func resultWritten(p pair) int {
	if p.earlier.pipe == doublePipe {
		return 11
	}
	return resultReady(p)
}

func accumulatorReady(p pair) int {
	passes, from, to := p.earlier.passes, p.earlier.pipe, p.later.pipe
	switch {
	case p.exact && from == smallDoublePipe && to == smallDoublePipe:
		return 4
	case p.exact && passes == 2:
		return 2
	case p.exact, from != narrowPipe && to == narrowPipe:
		return 0
	case from == narrowPipe && to == narrowPipe && p.arch == isa.GFX950:
		return passes + 2
	case from == narrowPipe:
		return passes + 1 + p.deeper()
	case from == doublePipe:
		return passes + 1
	default:
		return passes
	}
}
