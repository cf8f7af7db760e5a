package bankstudy

import (
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/lds/banks"
)

// Text returns the study for a terminal.
func (s *Study) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, %s, layout %s\n", plain.Line(s.GPU), s.Subject, s.Layout)
	for _, a := range s.Accesses {
		a.write(&b)
	}
	if s.ConflictCycles == 0 {
		return b.String()
	}
	b.WriteString("\n")
	if s.remedy() == nil {
		b.WriteString("No swizzle or padding does better. Change which lane takes which address, or the instruction's width.\n")
	}
	s.Swizzle.write(&b, "Swizzle")
	s.Padding.write(&b, "Padding")
	return b.String()
}

func (o *Outcome) write(b *strings.Builder, kind string) {
	if o == nil {
		return
	}
	cost := "no extra LDS"
	if o.ExtraBytes > 0 {
		cost = plain.Size(o.ExtraBytes) + " more LDS"
	}
	fmt.Fprintf(b, "%s: --layout %s takes %s, %s\n  store byte offset o at %s\n", kind, o.Layout, verdict(o.Cycles, o.ConflictCycles), cost, o.Expression)
}

func verdict(cycles, conflicts int) string {
	if conflicts == 0 {
		return fmt.Sprintf("%d cycles, no conflicts", cycles)
	}
	return fmt.Sprintf("%d cycles, %d of them lost", cycles, conflicts)
}

func (a Access) heading() string {
	name := a.Instruction
	if a.Pattern != "given" {
		name += ", " + a.Pattern + " pattern"
	}
	return name + ": " + verdict(a.Cycles, a.ConflictCycles)
}

func (a Access) write(b *strings.Builder) {
	fmt.Fprintf(b, "\n%s (%d banks, %s; %s)\n", a.heading(), a.Banks, plain.Plural(len(a.Phases), "phase"), a.Basis)
	if a.model.Addresses > 1 {
		b.WriteString("  This is one of the instruction's two address sets, which are served in turn.\n")
	}
	if a.explained.Misaligned != 0 {
		fmt.Fprintf(b, "  Lanes %s are not aligned to %d bytes, so all lanes are served one by one.\n",
			banks.FormatLanes(a.explained.Misaligned), a.model.Alignment())
		return
	}
	for i, phase := range a.explained.Phases {
		if phase.Lanes == 0 {
			continue
		}
		fmt.Fprintf(b, "  phase %d, lanes %s: %s\n", i, banks.FormatLanes(phase.Lanes), plain.Plural(phase.Turns, "turn"))
		for _, use := range phase.Collisions() {
			var turns []string
			for _, turn := range use.Turns {
				turns = append(turns, banks.FormatLanes(turn))
			}
			fmt.Fprintf(b, "    %-12s lanes %s\n", bankRange(use)+":", strings.Join(turns, " | "))
		}
	}
}

func bankRange(use banks.Use) string {
	if use.Banks == 1 {
		return fmt.Sprintf("bank %d", use.Bank)
	}
	return fmt.Sprintf("banks %d-%d", use.Bank, use.Bank+use.Banks-1)
}
