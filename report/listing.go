package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa"
)

// Listing is the executed instructions with their costs, cut into loops and the code between them.
type Listing struct {
	// Regions starts with the hottest loop. Code outside loops comes last, in address order.
	Regions []*Region `json:"regions"`
	// Lines ranks the source lines by cost.
	Lines []*SourceLine `json:"lines,omitempty"`
}

// Region is a loop without the loops inside it, or a stretch of code outside any loop.
type Region struct {
	Loop bool `json:"loop"`
	// Start and End are the addresses of the first and the last instruction.
	Start uint64 `json:"start"`
	End   uint64 `json:"end"`
	// Share is the region's part of all wave time.
	Share        float64        `json:"share"`
	Instructions []*Instruction `json:"instructions"`
}

// Instruction is one row of a listing. Its counters are those of gpu.InstructionProfile.
type Instruction struct {
	PC         uint64 `json:"pc"`
	Text       string `json:"text"`
	Source     string `json:"source,omitempty"`
	Executions int64  `json:"executions"`
	// Share is the part of all wave time spent issuing this instruction or stalled at it.
	Share  float64             `json:"share"`
	Stalls map[gpu.Stall]int64 `json:"stalls,omitempty"`
	// IdleLanes is the mean share of the lanes that are off, for an instruction that EXEC governs.
	IdleLanes float64 `json:"idle_lanes,omitempty"`
	// BlamedCycles is the time that waits, further on, spent on this memory instruction.
	BlamedCycles      int64 `json:"blamed_cycles,omitempty"`
	ConflictCycles    int64 `json:"conflict_cycles,omitempty"`
	Lines             int64 `json:"cache_lines,omitempty"`
	Bytes             int64 `json:"bytes,omitempty"`
	SetConflictCycles int64 `json:"set_conflict_cycles,omitempty"`
	// CodeMissCycles is the part of its fetch stalls that misses in the instruction cache caused.
	CodeMissCycles int64 `json:"code_miss_cycles,omitempty"`
	// FailedSwaps is the share of a compare-and-swap's lanes that found another value than they expected.
	FailedSwaps float64 `json:"failed_swaps,omitempty"`
	// ServedBy counts a load's lines from L1, L2, the Infinity Cache and HBM.
	ServedBy [4]int64 `json:"served_by,omitzero"`

	// Traced is set by Run.AddTrace.
	Traced *TracedInstruction `json:"-"`

	inst  isa.Inst
	worst *gpu.Conflict
	// cost is Share with each wait moved to the memory instruction that it waited for.
	cost float64
	// code is the source line's text.
	code string
}

// SourceLine is the cost of one line of source, with each wait moved to the line of the access that it waited for.
type SourceLine struct {
	Source string  `json:"source"`
	Share  float64 `json:"share"`

	code string
}

func (r *Run) list() *Listing {
	rows := r.rows()
	listing := &Listing{Lines: rankLines(rows)}
	loops := findLoops(rows)
	var outside *Region
	for _, row := range rows {
		inner := slices.IndexFunc(loops, func(loop *Region) bool { return loop.Start <= row.PC && row.PC <= loop.End })
		var region *Region
		if inner >= 0 {
			region, outside = loops[inner], nil
		} else {
			outside = cmp.Or(outside, &Region{Start: row.PC})
			region, outside.End = outside, row.PC
		}
		if len(region.Instructions) == 0 {
			listing.Regions = append(listing.Regions, region)
		}
		region.Instructions = append(region.Instructions, row)
		region.Share += row.Share
	}
	heat := func(region *Region) float64 {
		if region.Loop {
			return region.Share
		}
		return -1
	}
	slices.SortStableFunc(listing.Regions, func(a, b *Region) int { return cmp.Compare(heat(b), heat(a)) })
	return listing
}

func (r *Run) rows() []*Instruction {
	var executions int64
	for _, p := range r.Profile {
		executions += p.Executions
	}
	sources, rows := sourceCache{}, make([]*Instruction, len(r.Profile))
	for i, p := range r.Profile {
		position, _ := r.launch.Position(p.PC)
		cycles := int64(ratio(p.Executions, executions) * float64(r.IssueCycles))
		for _, stalled := range p.Stalls {
			cycles += stalled
		}
		waited := p.Stalls[gpu.StallVMEMWait] + p.Stalls[gpu.StallLDSWait] + p.Stalls[gpu.StallScalarWait] + p.Stalls[gpu.StallFence] + p.Stalls[gpu.StallDrain] + p.FencedCycles
		rows[i] = &Instruction{
			PC: p.PC, Text: p.Inst.String(), Source: shortPosition(position), Executions: p.Executions,
			Share: ratio(cycles, r.WaveCycles), Stalls: p.Stalls, BlamedCycles: p.Blamed, ConflictCycles: p.ConflictCycles,
			Lines: p.Lines, Bytes: p.Bytes, SetConflictCycles: p.SetConflictCycles, ServedBy: [4]int64{p.FromL1, p.FromL2, p.FromLLC, p.FromHBM},
			CodeMissCycles: p.CodeMissCycles, FailedSwaps: p.FailedSwaps, worst: p.WorstConflict,
			inst: p.Inst, cost: ratio(cycles-waited+p.Blamed, r.WaveCycles), code: sources.text(position),
		}
		if rows[i].masked() {
			rows[i].IdleLanes = p.IdleLanes
		}
	}
	return rows
}

// findLoops takes each backward branch whose target ran as a loop, and returns the shortest first.
// Branches to the same place make one loop.
func findLoops(rows []*Instruction) []*Region {
	var loops []*Region
	byStart := map[uint64]*Region{}
	for _, row := range rows {
		offset, ok := row.inst.BranchOffset()
		if !ok || offset >= 0 {
			continue
		}
		start := row.PC + uint64(int64(row.inst.Size)+int64(offset))
		if _, ran := slices.BinarySearchFunc(rows, start, func(r *Instruction, pc uint64) int { return cmp.Compare(r.PC, pc) }); !ran {
			continue
		}
		if byStart[start] == nil {
			byStart[start] = &Region{Loop: true, Start: start}
			loops = append(loops, byStart[start])
		}
		byStart[start].End = row.PC
	}
	slices.SortStableFunc(loops, func(a, b *Region) int { return cmp.Compare(a.End-a.Start, b.End-b.Start) })
	return loops
}

// rankLines shows a line whose text is not at hand as its instruction, if it has only one.
func rankLines(rows []*Instruction) []*SourceLine {
	var lines []*SourceLine
	bySource := map[string]*SourceLine{}
	for _, row := range rows {
		if row.Source == "" {
			continue
		}
		if bySource[row.Source] == nil {
			bySource[row.Source] = &SourceLine{Source: row.Source, code: cmp.Or(row.code, row.Text)}
			lines = append(lines, bySource[row.Source])
		} else if row.code == "" {
			bySource[row.Source].code = ""
		}
		bySource[row.Source].Share += row.cost
	}
	slices.SortStableFunc(lines, func(a, b *SourceLine) int { return cmp.Compare(b.Share, a.Share) })
	return lines
}

func (region *Region) title() string {
	kind := "Code outside loops"
	if region.Loop {
		kind = "Loop"
	}
	return fmt.Sprintf("%s, 0x%x to 0x%x", kind, region.Start, region.End)
}
