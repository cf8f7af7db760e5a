package check

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// The adverse executor judges mutants by their output. It uses none of the checks, nor internal/model/hazard: it plays one
// legal but unkind timing. Loads reach registers only when a wait forces them to, each wave runs from barrier to
// barrier without pause, and an instruction that comes too soon after its producer sees the old value.

// adversity is one such timing. The masks have a bit for each wave.
type adversity struct {
	backwards bool
	// lateLDS waves touch LDS, and lateDirect waves land their direct loads, at the wait instead of at once.
	lateLDS, lateDirect uint16
}

var adversities = []adversity{
	{false, 0xffff, 0xffff}, {true, 0xffff, 0xffff}, {false, 0xffff, 0}, {true, 0xffff, 0}, {false, 0, 0xffff}, {true, 0, 0xffff},
	{false, 0, 0}, {true, 0, 0}, {false, 0x0f0f, 0xf0f0}, {true, 0xf0f0, 0x0f0f}, {true, 0x5555, 0xaaaa}, {false, 0xaaaa, 0x5555},
}

type adverseGPU struct {
	adversity
	mem     *hbm.Memory
	program *program.Program
	temp    wave.Temp
	// aside is where delayed instructions execute.
	aside wave.State
}

func (g *adverseGPU) Read(addr uint64, dst []byte) error  { return g.mem.Read(addr, dst) }
func (g *adverseGPU) Write(addr uint64, src []byte) error { return g.mem.Write(addr, src) }

func (g *adverseGPU) Update(u memop.Update) error {
	if u.Low != nil {
		return errors.New("the adverse executor has no returning atomics")
	}
	raw := make([]byte, 8)
	err := g.Read(u.Addr, raw[:u.Bytes])
	binary.LittleEndian.PutUint64(raw, u.Apply(binary.LittleEndian.Uint64(raw), u.A, u.B))
	return errors.Join(err, g.Write(u.Addr, raw[:u.Bytes]))
}

type adverseWave struct {
	*adverseGPU
	wave.State
	bit      uint16
	next     int32
	vm, lgkm []*inFlight
	clock    int
	recent   []recentWrite
	err      error
}

type inFlight struct {
	inst         *program.Inst
	access       memop.Access
	sgprs        [128]uint32
	data, result [][]uint32
	performed    bool
}

type recentWrite struct {
	inst  *program.Inst
	regs  isa.Operand
	old   [][]uint32
	clock int
}

// runAdversely returns the contents of every buffer after the launch.
func runAdversely(l *launch.Launch, timing adversity) ([][]byte, error) {
	g := &adverseGPU{adversity: timing, mem: hbm.NewMemory(1 << 32)}
	module, err := abi.LoadModule(g.mem, l.Code)
	args, buffers, bindErr := abi.Bind(g.mem, l)
	if err = errors.Join(err, bindErr); err != nil {
		return nil, err
	}
	d, err := abi.NewDispatch(g.mem, module, l.Kernel, abi.Config{Grid: l.Grid, Block: l.Block, LDS: l.LDS, Args: args})
	if err == nil {
		g.program, err = program.Load(l.Code, d.Layout, d.Entry, module.Base)
	}
	for number := int64(0); err == nil && number < d.Workgroups; number++ {
		err = g.runGroup(d, number)
	}
	contents := make([][]byte, len(buffers))
	for i, addr := range buffers {
		if err == nil && addr != 0 {
			contents[i] = make([]byte, l.Args[i].Buffer.Bytes())
			err = g.Read(addr, contents[i])
		}
	}
	return contents, err
}

func (g *adverseGPU) runGroup(d *abi.Dispatch, number int64) (err error) {
	lds := slices.Repeat([]byte{0x5a}, d.LDSBytes)
	g.aside = wave.State{VGPR: make([]wave.Vec, d.Layout.Registers), LDS: lds, Temp: &g.temp}
	var waves []*adverseWave
	for i := range d.WavesPerGroup {
		w := &adverseWave{adverseGPU: g, bit: 1 << i, next: g.program.Entry}
		w.State = wave.State{VGPR: make([]wave.Vec, d.Layout.Registers), LDS: lds, Scratch: make([]byte, wave.Lanes*d.ScratchBytes), Temp: &g.temp}
		d.InitWave(&w.State, number, i)
		waves = append(waves, w)
	}
	if g.backwards {
		slices.Reverse(waves)
	}
	for len(waves) > 0 && err == nil {
		waves = slices.DeleteFunc(waves, func(w *adverseWave) bool {
			ended := w.runToBarrier()
			err = errors.Join(err, w.err)
			return ended
		})
	}
	return err
}

func (w *adverseWave) runToBarrier() (ended bool) {
	const endless = 1 << 22
	for w.err == nil {
		inst := &w.program.Insts[w.next]
		if w.err, w.next = inst.Err, inst.Next; w.clock > endless {
			w.err = errors.New("the wave does not end")
		}
		switch inst.Class {
		case program.SALU, program.VALU, program.MFMA:
			w.compute(inst)
		case program.SMEM, program.VMEM, program.LDS:
			restore := w.hideUnfinished(inst)
			w.issue(inst)
			restore()
		case program.Branch:
			w.next, _, w.err = w.program.Branch(inst, &w.State)
		case program.Wait:
			w.drain(isa.DecodeWait(inst.Imm))
		case program.End:
			w.drain(isa.Wait{})
			return true
		case program.Nop:
			w.clock += int(inst.Imm & 15)
		}
		if w.clock++; inst.Class == program.Barrier {
			return false
		}
	}
	return true
}

// live returns an operand's registers in a state.
func (g *adverseGPU) live(s *wave.State, operands ...isa.Operand) (regs [][]uint32) {
	for _, o := range operands {
		for i := range int(o.Count) {
			switch o.Kind {
			case isa.VGPR, isa.AGPR:
				regs = append(regs, s.VGPR[g.program.Layout.Index(o)+i][:])
			case isa.SGPR:
				regs = append(regs, s.SGPR[int(o.Reg)+i:][:1])
			}
		}
	}
	return regs
}

func cloneRegisters(regs [][]uint32) [][]uint32 {
	for i := range regs {
		regs[i] = slices.Clone(regs[i])
	}
	return regs
}

func (w *adverseWave) issue(inst *program.Inst) {
	op := &inFlight{inst: inst, sgprs: w.SGPR, data: cloneRegisters(w.live(&w.State, inst.Data, inst.Data1, inst.Addr))}
	inst.Mem.Locate(&w.State, &op.access)
	if late := inst.Class == program.LDS && w.lateLDS&w.bit != 0 || inst.Mem.ToLDS && w.lateDirect&w.bit != 0; !late {
		w.perform(op)
	}
	if inst.Class == program.VMEM {
		w.vm = append(w.vm, op)
	} else {
		w.lgkm = append(w.lgkm, op)
	}
	w.drain(isa.Wait{VM: isa.MaxVM, LGKM: isa.MaxLGKM})
}

func (w *adverseWave) perform(op *inFlight) {
	if op.performed {
		return
	}
	op.performed = true
	w.aside.SGPR, w.aside.Scratch, w.aside.Mode = op.sgprs, w.Scratch, w.Mode
	for i, reg := range w.live(&w.aside, op.inst.Data, op.inst.Data1, op.inst.Addr) {
		copy(reg, op.data[i])
	}
	w.err = errors.Join(w.err, op.inst.Mem.Execute(&w.aside, &op.access, w.adverseGPU))
	op.result = cloneRegisters(w.live(&w.aside, op.inst.Dst))
}

func (w *adverseWave) land(op *inFlight) {
	w.perform(op)
	exec := uint64(op.sgprs[isa.EXEC]) | uint64(op.sgprs[isa.EXEC+1])<<32
	for i, reg := range w.live(&w.State, op.inst.Dst) {
		for lane := range reg {
			if len(reg) == 1 || exec>>lane&1 != 0 {
				reg[lane] = op.result[i][lane]
			}
		}
	}
}

// drain lands as little as the counts allow. The oldest scalar load is the last to return.
func (w *adverseWave) drain(counts isa.Wait) {
	for ; len(w.vm) > counts.VM; w.vm = w.vm[1:] {
		w.land(w.vm[0])
	}
	for len(w.lgkm) > counts.LGKM {
		i := slices.IndexFunc(w.lgkm, func(op *inFlight) bool { return op.inst.Class == program.LDS })
		if i < 0 {
			i = len(w.lgkm) - 1
		}
		w.land(w.lgkm[i])
		w.lgkm = slices.Delete(w.lgkm, i, i+1)
	}
}

func (w *adverseWave) compute(inst *program.Inst) {
	const longestHazard = 20
	write := recentWrite{inst, inst.Dst, cloneRegisters(w.live(&w.State, inst.Dst)), w.clock + 1}
	restore := w.hideUnfinished(inst)
	inst.Run(&w.State)
	result := cloneRegisters(w.live(&w.State, inst.Dst))
	restore()
	for i, reg := range w.live(&w.State, inst.Dst) {
		copy(reg, result[i])
	}
	w.recent = slices.DeleteFunc(append(w.recent, write), func(r recentWrite) bool { return w.clock-r.clock > longestHazard })
}

// hideUnfinished puts back the old values of registers whose producers the instruction follows too closely.
func (w *adverseWave) hideUnfinished(inst *program.Inst) (restore func()) {
	var undo []func()
	for _, r := range slices.Backward(w.recent) {
		if w.clock-r.clock >= w.latency(r, inst) {
			continue
		}
		for i, reg := range w.live(&w.State, r.regs) {
			fresh := slices.Clone(reg)
			copy(reg, r.old[i])
			undo = append(undo, func() { copy(reg, fresh) })
		}
	}
	return func() {
		for _, step := range slices.Backward(undo) {
			step()
		}
	}
}

func overlaps(a isa.Operand, others ...isa.Operand) bool {
	return slices.ContainsFunc(others, func(b isa.Operand) bool {
		return a.Kind == b.Kind && a.Reg < b.Reg+uint16(b.Count) && b.Reg < a.Reg+uint16(a.Count)
	})
}

// latency gives the read-after-write wait states of the ISA manuals for the instructions that the library uses.
func (w *adverseWave) latency(r recentWrite, next *program.Inst) int {
	name, scalar := next.Op.Name, r.regs.Kind == isa.SGPR
	switch {
	case r.inst.Class == program.MFMA:
		passes := r.inst.MatrixCycles() / 4
		if w.program.Layout.Arch == isa.GFX950 {
			passes++
		}
		if next.Class != program.MFMA && overlaps(r.regs, next.Src[0], next.Src[1], next.Src[2], next.Data, next.Data1, next.Addr) || overlaps(r.regs, next.Src[0], next.Src[1]) {
			return passes + 3
		}
	case r.inst.Class == program.SALU:
		if next.Mem != nil && next.Mem.ToLDS && next.Op.Encoding != isa.MUBUF && r.regs.Reg == isa.M0 {
			return 1
		}
	case scalar && next.Class == program.VMEM && overlaps(r.regs, next.Base, next.SOffset):
		return 5
	case !overlaps(r.regs, next.Src[:]...) || next.Class == program.SALU || scalar && strings.Contains(name, "cndmask") || scalar && strings.Contains(name, "_co_"):
	case scalar || next.Class == program.MFMA || next.Form == isa.FormDPP || strings.Contains(name, "permlane"):
		return 2
	case strings.HasPrefix(name, "v_read") || r.inst.Op.Transcendental() && !next.Op.Transcendental():
		return 1
	}
	return 0
}
