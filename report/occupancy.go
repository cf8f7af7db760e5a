package report

import (
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

var limiterLabels = map[string]string{
	"vgpr": "vector registers", "sgpr": "scalar registers", "lds": "LDS", "waves": "wave slots", "barriers": "barriers",
}

// Occupancy explains how many waves of a kernel fit on a SIMD.
type Occupancy struct {
	Schema int    `json:"schema"`
	GPU    string `json:"gpu"`
	Kernel string `json:"kernel,omitempty"`
	device.Occupancy
	// Next is the next higher level, or nil if no saving of registers or LDS reaches one.
	Next *NextLevel `json:"next"`

	used device.Resources
	dev  *device.Device
}

// NextLevel is a higher occupancy and every saving that it takes.
type NextLevel struct {
	WavesPerSIMD int      `json:"waves_per_simd"`
	Savings      []Saving `json:"savings"`
}

// Saving says that a resource must fall from Used to Most: registers a wave, or bytes a workgroup.
type Saving struct {
	Limiter device.Limiter `json:"limiter"`
	Used    int            `json:"used"`
	Most    int            `json:"most"`
}

// ExplainOccupancy works out each resource's bound and what the next level costs. The kernel's name may be empty.
func ExplainOccupancy(dev *device.Device, kernel string, used device.Resources) (*Occupancy, error) {
	occupancy, err := dev.Occupancy(used)
	if err != nil {
		return nil, err
	}
	o := &Occupancy{Schema: schema, GPU: dev.Name, Kernel: kernel, Occupancy: occupancy, used: used, dev: dev}
	waves := (used.Threads + 63) / 64
	groups := o.WavesPerSIMD*device.SIMDs/waves + 1
	next := &NextLevel{}
	for _, bound := range o.Bounds {
		if bound.GroupsPerCU >= groups {
			continue
		}
		amount, _ := withAmount(used, bound.Limiter, 0)
		most := sort.Search(amount, func(n int) bool {
			_, fewer := withAmount(o.used, bound.Limiter, n)
			return o.groupsAllowed(fewer, bound.Limiter) < groups
		}) - 1
		if most < 1 {
			return o, nil
		}
		next.Savings = append(next.Savings, Saving{bound.Limiter, amount, most})
		_, used = withAmount(used, bound.Limiter, most)
	}
	reached, err := dev.Occupancy(used)
	next.WavesPerSIMD, o.Next = reached.WavesPerSIMD, next
	return o, err
}

// withAmount returns how much of a resource r uses, and r with n in its place. Slots and barriers cannot be saved, and count 0.
func withAmount(r device.Resources, limiter device.Limiter, n int) (int, device.Resources) {
	amount := 0
	switch limiter {
	case device.VGPRs:
		if amount = r.VGPRs; r.AGPRs > 0 {
			amount = (r.VGPRs+3)/4*4 + r.AGPRs // AGPRs start at a multiple of 4.
		}
		r.VGPRs, r.AGPRs = min(n, 256), max(n-256, 0)
	case device.SGPRs:
		amount, r.SGPRs = r.SGPRs, n
	case device.LDS:
		amount, r.LDS = r.LDS, max(n, 1)
	}
	return amount, r
}

func (o *Occupancy) groupsAllowed(r device.Resources, limiter device.Limiter) int {
	occupancy, _ := o.dev.Occupancy(r) // Less of a resource always fits.
	if i := slices.IndexFunc(occupancy.Bounds, func(b device.Bound) bool { return b.Limiter == limiter }); i >= 0 {
		return occupancy.Bounds[i].GroupsPerCU
	}
	return 0
}

// WriteText writes the bounds as a table, and the next level as a sentence.
func (o *Occupancy) WriteText(w io.Writer) error {
	var out strings.Builder
	if o.Kernel != "" {
		fmt.Fprintf(&out, "%s: ", plain.Line(o.Kernel))
	}
	fmt.Fprintf(&out, "%s per SIMD on %s, limited by %s\n%s of %s on each CU\n\n", plain.Plural(o.WavesPerSIMD, "wave"), plain.Line(o.GPU),
		limiterLabels[string(o.Limiter)], plain.Plural(o.GroupsPerCU, "workgroup"), plain.Plural(o.used.Threads, "thread"))
	cu := o.dev.CU
	uses := map[device.Limiter]string{
		device.VGPRs:     fmt.Sprintf("%d VGPRs + %d AGPRs\t%d a SIMD", o.used.VGPRs, o.used.AGPRs, cu.VectorRegisters),
		device.SGPRs:     fmt.Sprintf("%d SGPRs\t%d a SIMD", o.used.SGPRs, cu.ScalarRegisters),
		device.LDS:       fmt.Sprintf("%s a workgroup\t%s a CU", plain.Size(o.used.LDS), plain.Size(o.dev.LDS.Bytes)),
		device.WaveSlots: fmt.Sprintf("1 a wave\t%d a SIMD", cu.WaveSlots),
		device.Barriers:  fmt.Sprintf("1 a workgroup\t%d a CU", cu.Barriers),
	}
	rows := []string{"  resource\tuses\tof\twaves/SIMD\tworkgroups/CU\t"}
	for _, b := range o.Bounds {
		mark := ""
		if b.GroupsPerCU == o.GroupsPerCU {
			mark = "<- binds"
		}
		rows = append(rows, fmt.Sprintf("  %s\t%s\t%d\t%d\t%s", limiterLabels[string(b.Limiter)], uses[b.Limiter], b.WavesPerSIMD, b.GroupsPerCU, mark))
	}
	writeTable(&out, rows)
	fmt.Fprintf(&out, "\n%s\n", plain.Wrap(o.nextStep(), textWidth, ""))
	_, err := io.WriteString(w, out.String())
	return err
}

func (o *Occupancy) nextStep() string {
	switch {
	case o.WavesPerSIMD >= o.dev.CU.WaveSlots:
		return "That is the most that a SIMD holds."
	case o.Next == nil:
		return "No saving of registers or LDS fits another workgroup of this size: try another size."
	}
	var steps []string
	for _, s := range o.Next.Savings {
		what := map[device.Limiter]string{device.VGPRs: "vector registers", device.SGPRs: "SGPRs", device.LDS: "bytes of LDS"}[s.Limiter]
		steps = append(steps, fmt.Sprintf("%s %s (from %s to %s)", plain.Count(s.Used-s.Most), what, plain.Count(s.Used), plain.Count(s.Most)))
	}
	return fmt.Sprintf("For %d waves per SIMD, give up %s.", o.Next.WavesPerSIMD, strings.Join(steps, " and "))
}
