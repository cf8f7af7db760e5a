package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
)

// Kind is a class of finding.
type Kind string

// The kinds.
const (
	MissingWait   Kind = "missing-wait"
	LDSRace       Kind = "lds-race"
	GlobalRace    Kind = "global-race"
	StaleRead     Kind = "stale-read"
	WaitStates    Kind = "wait-states"
	OutOfBounds   Kind = "out-of-bounds"
	Uninitialized Kind = "uninitialized"
	Deadlock      Kind = "deadlock"
	// Fault is anything else that stops a wave, such as a trap or a misaligned atomic.
	Fault Kind = "fault"
)

// KindNames lists the kinds as they are spelled.
func KindNames() []string {
	return []string{
		string(MissingWait), string(LDSRace), string(GlobalRace), string(StaleRead), string(WaitStates),
		string(OutOfBounds), string(Uninitialized), string(Deadlock), string(Fault),
	}
}

// ParseKind reads a kind's name in any letter case.
func ParseKind(name string) (Kind, error) {
	spelled := strings.NewReplacer("_", "-", "uninitialised", "uninitialized").Replace(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(KindNames(), spelled) {
		return "", suggest.Unknown("kind of finding", name, KindNames())
	}
	return Kind(spelled), nil
}

// Site is one wave at one instruction.
type Site struct {
	// PC is the address in the code object, and Offset is its distance from the kernel's entry.
	PC     uint64 `json:"pc"`
	Offset int64  `json:"offset"`
	// Source is "file:line", or empty if the code carries no positions.
	Source      string `json:"source"`
	Instruction string `json:"instruction"`
	// Wave counts within the workgroup.
	Wave int `json:"wave"`
}

// Finding is one fault, as it was first seen.
type Finding struct {
	Kind   Kind   `json:"kind"`
	Kernel string `json:"kernel"`
	Site
	// Other is the second instruction involved, if there is one: the load, the other access, or the producer.
	Other     *Site  `json:"other,omitempty"`
	Workgroup [3]int `json:"workgroup"`
	// Message says what is wrong and how to fix it.
	Message string `json:"message"`
}

// Dropped counts the lanes that a buffer's range check removed at one instruction. That is legal, and no finding.
type Dropped struct {
	Site
	Lanes int64 `json:"lanes"`
}

// Report is the result of checking one launch.
type Report struct {
	Kernel   string    `json:"kernel"`
	Findings []Finding `json:"-"`
	// Workgroups is the size of the grid. Covered of them were run: those in Ranges,
	// each a first and a last workgroup number, with x running fastest.
	Workgroups int64      `json:"workgroups"`
	Covered    int64      `json:"covered"`
	Ranges     [][2]int64 `json:"ranges"`
	// AllBounded says that the addresses of every workgroup were checked against their buffers, also of those not covered.
	AllBounded bool `json:"all_bounded"`
	// Stopped says that a deadlock or a fault ended the check, so what lies beyond it is unchecked.
	Stopped bool `json:"stopped"`
	// OpenCounter says that the workgroups take tickets from a counter and too few were covered for the last to arrive,
	// so whatever only that one does is unchecked.
	OpenCounter bool `json:"open_counter"`
	// Instructions counts the wave instructions that were checked.
	Instructions int64     `json:"instructions"`
	Dropped      []Dropped `json:"dropped"`
}

// findingLog holds the findings so far, and what is needed to report each only once.
type findingLog struct {
	findings []Finding
	causes   map[cause]bool
	ldsRaces map[[2]int]bool
	gaps     map[gapCause]gapFinding
	// unwrittenLDS indexes the findings that a race explains, if raceReadUnwritten is set.
	unwrittenLDS      []int
	raceReadUnwritten bool
}

func newFindingLog() findingLog {
	return findingLog{causes: map[cause]bool{}, ldsRaces: map[[2]int]bool{}, gaps: map[gapCause]gapFinding{}}
}

func (l findingLog) copyLog() findingLog {
	return findingLog{slices.Clone(l.findings), maps.Clone(l.causes), maps.Clone(l.ldsRaces), maps.Clone(l.gaps), slices.Clone(l.unwrittenLDS), l.raceReadUnwritten}
}

// copyNumber is the same for instructions that are copies of one another: those of one source line,
// or in assembly those with one opcode between the same two barriers.
func (c *checker) copyNumber(st *step) int {
	if st.copyNumber == 0 {
		key := strings.ToLower(c.site(st, 0).Source)
		if key == "" || strings.Contains(key, ".s:") || strings.Contains(key, ".asm:") {
			key = fmt.Sprint(st.section, st.Op.Name)
		}
		if c.copyNumbers[key] == 0 {
			c.copyNumbers[key] = len(c.copyNumbers) + 1
		}
		st.copyNumber = c.copyNumbers[key]
	}
	return st.copyNumber
}

// cause identifies a fault, so that it is reported once however many waves and iterations meet it.
// Copies of the same source lines, as unrolling makes, are one cause too.
type cause struct {
	kind          Kind
	first, second uint64
}

type sourceCause struct {
	kind        Kind
	here, there string
}

// maxFindings keeps the report of a thoroughly broken kernel finite.
const maxFindings = 1000

// isNew reports whether a cause is met for the first time. Callers build the message only then.
func (c *checker) isNew(kind Kind, first, second *step) bool {
	key := cause{kind: kind, first: first.PC}
	if second != nil {
		key.second = second.PC
	}
	if c.causes[key] || len(c.findings) >= maxFindings {
		return false
	}
	c.causes[key] = true
	return true
}

func (c *checker) site(st *step, waveIndex int) *Site {
	site := &Site{PC: st.PC, Offset: int64(st.PC - c.kernel.Entry), Instruction: st.Text(), Wave: waveIndex}
	position, ok := c.sources[st.PC]
	if c.sources == nil {
		position, ok = c.module.Object.Position(st.PC)
	}
	if ok {
		site.Source = fmt.Sprintf("%s:%d", position.File, position.Line)
	}
	return site
}

// report records a finding at an instruction of this wave.
func (w *waveRun) report(kind Kind, at *step, other *Site, problem, fix string) {
	c := w.checker
	c.findings = append(c.findings, Finding{
		Kind: kind, Kernel: c.kernel.DisplayName(), Site: *c.site(at, w.index), Other: other,
		Workgroup: c.dispatch.WorkgroupID(w.group.number), Message: problem + ". Fix: " + fix + ".",
	})
}

// mergeBySource keeps the first of the findings that name the same source lines.
func mergeBySource(findings []Finding) []Finding {
	seen := map[sourceCause]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		key := sourceCause{kind: f.Kind, here: f.Source}
		if f.Other != nil {
			key.there = f.Other.Source
		}
		if (f.Kind == LDSRace || f.Kind == GlobalRace) && key.there < key.here {
			key.here, key.there = key.there, key.here
		}
		repeated := f.Source != "" && seen[key]
		seen[key] = true
		return repeated
	})
}

// SameAs reports whether two findings, perhaps from different launches, are the same fault in the same code.
func (f Finding) SameAs(other Finding) bool {
	return f.Kind == other.Kind && f.Kernel == other.Kernel && f.PC == other.PC && f.Source == other.Source &&
		f.Instruction == other.Instruction && (f.Other == nil || other.Other == nil || f.Other.PC == other.Other.PC)
}
