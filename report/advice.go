package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const (
	lineBytes   = 128
	listedSites = 3
	// material is the part of a unit's work that a fault must waste to be named.
	material = 0.05
	// sparse is the used part of its cache lines below which an access is uncoalesced. Runs of 64 bytes pass.
	sparse = 0.45
	// inRuns is the used part of its lines from which an access must have several lanes in each, since one takes at most 16 bytes.
	inRuns = 0.2
	// divergent is the share of idle lanes from which an instruction is named, if the vector ALUs are that busy too.
	divergent = 0.5
)

// Advice names a fault that costs time, and where it is.
type Advice struct {
	// Kind is spill, bank-conflict, atomic-conflict, uncoalesced, stride, divergence, fence, cas-loop,
	// instruction-cache or fetch-alignment.
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Command, if set, is a shell command that looks further into the first site.
	Command string `json:"command,omitempty"`
	// Share is the part of all wave time spent at these instructions or waiting for them.
	Share float64 `json:"share"`
	// Sites starts with the one that wastes most.
	Sites []*Site `json:"sites"`

	// timed says that the message gives a share of wave time.
	timed bool
}

// Site is the instructions of one source line that have a fault. PC and Instruction are those of the worst.
type Site struct {
	Source       string `json:"source,omitempty"`
	PC           uint64 `json:"pc"`
	Instruction  string `json:"instruction"`
	Instructions int    `json:"instructions"`
	Detail       string `json:"detail"`

	waste int64
	code  string
	worst *Instruction
}

// rule finds one kind of fault.
type rule struct {
	kind, fix string
	// waste is what an instruction loses to the fault, in the unit of total; 0 if it does not have it.
	waste func(*Instruction) int64
	total int64
	// timed says that total is all wave time.
	timed bool
	// message takes the wasted part of total as a percentage.
	message string
	detail  func(*Instruction) string
	// fixFor, if set, gives the fix that suits the worst instruction. command may be nil too.
	fixFor  func(*Instruction) string
	command func(*Instruction) string
}

func (in *Instruction) scratch() bool { return in.inst.Op.Encoding == isa.SCRATCH }

// masked reports whether an instruction works only in the active lanes.
func (in *Instruction) masked() bool {
	_, matrix := in.inst.Op.Matrix()
	return !matrix && !strings.HasPrefix(in.inst.Op.Name, "s_") && !strings.Contains(in.inst.Op.Name, "lane_")
}

func (in *Instruction) activeLanes() string {
	return fmt.Sprintf("%.3g of %d lanes active", wave.Lanes*(1-in.IdleLanes), wave.Lanes)
}

// updatesLDS tells LDS atomics, whose lanes collide even at equal addresses, from reads, writes and shuffles.
func (in *Instruction) updatesLDS() bool {
	return in.inst.Op.Encoding == isa.DS && !slices.ContainsFunc([]string{"read", "write", "permute", "swizzle"},
		func(part string) bool { return strings.Contains(in.inst.Op.Name, part) })
}

// lineUse is the part of the touched cache lines that the lanes asked for.
func (in *Instruction) lineUse() float64 { return ratio(in.Bytes, lineBytes*in.Lines) }

// coalescingFix depends on whether lanes share lines. If they do, the counters cannot tell short runs from a small stride.
func (in *Instruction) coalescingFix() string {
	const widen = "move each lane's adjacent elements in one wider instruction, or transpose through LDS."
	if in.lineUse() < inRuns {
		return "Let neighbouring lanes touch neighbouring addresses, in runs of 128 bytes: " + widen
	}
	return "The lanes share lines, but fill only part of each. If a tile's rows start in mid-line, as with a halo, " +
		"make them longer or start them at multiples of 128 bytes. Otherwise, " + widen
}

func (r *Run) rules(rows []*Instruction) []rule {
	var lines, setConflicts int64
	for _, in := range rows {
		if !in.scratch() {
			lines += in.Lines
		}
		setConflicts += in.SetConflictCycles
	}
	return []rule{r.spillRule(), r.conflictRule(false), r.conflictRule(true), r.divergenceRule(), r.fenceRule(), r.swapRule(), r.codeRule(rows), r.alignmentRule(rows), {
		kind: "uncoalesced", total: lines, message: "Uncoalesced access: %s of the cache lines touched are needless.",
		fixFor: (*Instruction).coalescingFix,
		waste: func(in *Instruction) int64 {
			if in.scratch() || in.lineUse() >= sparse || in.Lines <= 2*in.Executions {
				return 0
			}
			return in.Lines - max(in.Bytes/lineBytes, in.Executions)
		},
		detail: func(in *Instruction) string {
			return fmt.Sprintf("touches %.0f cache lines and uses %s of their bytes", ratio(in.Lines, in.Executions), plain.Percent(in.lineUse()))
		},
	}, {
		kind: "stride", total: 4*lines + setConflicts, message: "A bad stride puts the lines of one access in the same L1 set, for about %s of the L1 path's work.",
		fix:   "Pad the rows so that the stride is not a multiple of 512 bytes, for example by 128 bytes.",
		waste: func(in *Instruction) int64 { return in.SetConflictCycles },
		detail: func(in *Instruction) string {
			return fmt.Sprintf("loses %.0f cycles each time", ratio(in.SetConflictCycles, in.Executions))
		},
	}}
}

func (r *Run) divergenceRule() rule {
	divergence := rule{
		kind: "divergence", total: r.Instructions.VALU, message: "Inactive lanes waste %s of the vector ALUs' work.",
		fix: "Let the 64 lanes of a wave take the same branches and trip counts: group similar items, or spread one item's work over the wave.",
		waste: func(in *Instruction) int64 {
			if r.Utilization.VALU < divergent || in.IdleLanes < divergent || !strings.HasPrefix(in.inst.Op.Name, "v_") {
				return 0
			}
			return int64(in.IdleLanes * float64(in.Executions))
		},
		detail: (*Instruction).activeLanes,
	}
	if block := r.launch.Block; block[0]*block[1]*block[2] <= wave.Lanes/2 {
		divergence.fix = "A wave has 64 lanes, and this block fills at most half of them. Use a multiple of 64 threads."
	}
	return divergence
}

func (r *Run) spillRule() rule {
	spill := rule{
		kind: "spill", total: r.Instructions.VMEM,
		message: "Private arrays or a stack spill to scratch memory, which takes %s of the vector memory instructions.",
		fix:     "Index private arrays only with constants (unroll the loops), inline calls, or move the array to LDS.",
		waste: func(in *Instruction) int64 {
			if in.scratch() {
				return in.Executions
			}
			return 0
		},
		detail: func(in *Instruction) string {
			return "runs " + plain.Plural((in.Executions+r.Waves-1)/max(r.Waves, 1), "time") + " a wave"
		},
	}
	if spills := r.launch.Kernel.VGPRSpills; spills > 0 {
		spill.message = fmt.Sprintf("Registers spill: the compiler keeps %s in scratch memory, which takes %%s of the vector memory instructions.", plain.Plural(spills, "VGPR"))
		spill.fix = "Keep fewer values live (a smaller tile, less unrolling), or allow more registers with smaller __launch_bounds__ or fewer waves per SIMD."
	}
	return spill
}

func (r *Run) advise() []Advice {
	var rows []*Instruction
	for _, region := range r.Listing.Regions {
		rows = append(rows, region.Instructions...)
	}
	slices.SortFunc(rows, func(a, b *Instruction) int { return cmp.Compare(a.PC, b.PC) })
	var all []Advice
	for _, rule := range r.rules(rows) {
		if advice, ok := rule.apply(rows); ok {
			all = append(all, advice)
		}
	}
	slices.SortStableFunc(all, func(a, b Advice) int { return cmp.Compare(b.Share, a.Share) })
	return all
}

// apply gathers the faulty instructions by source line. It reports false if they waste too little to matter.
func (rule rule) apply(rows []*Instruction) (Advice, bool) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(in *Instruction) bool { return rule.waste(in) <= 0 })
	slices.SortStableFunc(rows, func(a, b *Instruction) int { return cmp.Compare(rule.waste(b), rule.waste(a)) })
	advice, sites, waste := Advice{Kind: rule.kind, Fix: rule.fix, timed: rule.timed}, map[string]*Site{}, int64(0)
	for _, in := range rows {
		key := cmp.Or(in.Source, in.inst.Op.Name)
		if sites[key] == nil {
			sites[key] = &Site{Source: in.Source, PC: in.PC, Instruction: in.Text, Detail: rule.detail(in), code: in.code, worst: in}
			advice.Sites = append(advice.Sites, sites[key])
		}
		sites[key].Instructions++
		sites[key].waste += rule.waste(in)
		waste += rule.waste(in)
		advice.Share += in.cost
	}
	slices.SortStableFunc(advice.Sites, func(a, b *Site) int { return cmp.Compare(b.waste, a.waste) })
	if rule.fixFor != nil && len(rows) > 0 {
		advice.Fix = rule.fixFor(advice.Sites[0].worst)
	}
	if rule.command != nil && len(rows) > 0 {
		if advice.Command = rule.command(advice.Sites[0].worst); advice.Command != "" {
			advice.Fix += " This command shows the first conflict above, and looks for a layout without it:"
		}
	}
	wasted := min(ratio(waste, rule.total), 1)
	advice.Message = fmt.Sprintf(rule.message, plain.Percent(wasted))
	return advice, wasted >= material
}

// cost says what the instructions take of the waves' time, unless the message does.
func (a Advice) cost() string {
	if a.timed {
		return ""
	}
	return fmt.Sprintf("Waves spend %s of their time on these instructions.", plain.Percent(a.Share))
}

func (s *Site) place() string {
	text := fmt.Sprintf("0x%x  %s", s.PC, s.Instruction)
	if s.Instructions > 1 {
		text += fmt.Sprintf("  (and %d more)", s.Instructions-1)
	}
	return text
}

func (r *Run) writeAdvice(out *strings.Builder) {
	if !r.settings.Options.Profile {
		out.WriteString(r.nextStep() + "\n")
		return
	}
	if len(r.Advice) == 0 {
		out.WriteString("None of the faults that advice looks for takes a real share of the time.\n")
	}
	for i, advice := range r.Advice {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, plain.Wrap(advice.Message+" "+advice.cost(), textWidth-3, "   "))
		for _, site := range advice.Sites[:min(len(advice.Sites), listedSites)] {
			writeLine(out, "     %s  %s", cmp.Or(site.Source, "(no source line)"), site.code)
			fmt.Fprintf(out, "       %s\n       %s\n", site.place(), site.Detail)
		}
		if more := len(advice.Sites) - listedSites; more > 0 {
			fmt.Fprintf(out, "     and %s\n", plain.Plural(more, "more place"))
		}
		fmt.Fprintf(out, "   %s\n", plain.Wrap(advice.Fix, textWidth-3, "   "))
		if advice.Command != "" {
			fmt.Fprintf(out, "     %s\n", advice.Command)
		}
	}
}

// nextStep points to the profile, with the faults that the counters alone give away.
func (r *Run) nextStep() string {
	var faults []string
	if ratio(r.LDS.ConflictCycles, r.LDS.ActiveCycles) >= material {
		faults = append(faults, "the bank conflicts")
	}
	if r.stalled(gpu.StallFence) >= material {
		faults = append(faults, "the fences")
	}
	if r.Setup.ScratchBytes > 0 {
		faults = append(faults, "the spills")
	}
	if r.L1.Reads > 2*r.Instructions.VMEM && ratio(r.L1.ReadBytes, lineBytes*r.L1.Reads) < sparse {
		faults = append(faults, "the uncoalesced loads")
	}
	if len(faults) > 0 {
		return plain.Wrap("--profile names the source lines behind "+strings.Join(faults, " and ")+".", textWidth, "")
	}
	return "For more: --profile (each instruction), --what-if (each limit), --html FILE."
}
