package sampling

import (
	"context"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// survey is what running every wave of a launch untimed has shown. Each die's workgroups are taken in batches of whole rounds.
type survey struct {
	// size is the workgroups of a batch, and batches holds them by die.
	size    int64
	batches [][]batch
	// executions counts each instruction of the whole launch.
	executions []int64
}

type batch struct {
	signature
	groups int64
	// A workgroup is as long as its longest wave.
	lengths
}

// lengths holds the length of the shortest and of the longest of some workgroups. Its zero value holds none.
type lengths struct{ shortest, longest float64 }

func (l *lengths) add(other lengths) {
	if l.longest == 0 {
		*l = other
	} else if other.longest != 0 {
		*l = lengths{min(l.shortest, other.shortest), max(l.longest, other.longest)}
	}
}

// takeSurvey runs the whole grid untimed. It returns nil if some workgroup cannot be followed to its end,
// and an error if one faults.
func (s *sampler) takeSurvey(ctx context.Context, size int64, progress func(done float64)) (*survey, error) {
	dies := len(s.executors)
	v := &survey{size: size, batches: make([][]batch, dies), executions: make([]int64, len(s.Kernel.Ops))}
	executions, reuse := make([][]int64, dies), newReuseTable(s.Device, s.dirty())
	for die := range executions {
		executions[die] = make([]int64, len(v.executions))
	}
	work, touches, spans, lost := make([]untimed.Work, dies), make([][]untimed.Touch, dies), make([]lengths, dies), make([]bool, dies)
	var least float64
	for first := int64(0); first < s.Queues[0].Places; first += size {
		s.each(dies, func(die int) {
			e := s.executors[die]
			spans[die] = lengths{}
			for place := first; place < min(first+size, s.Queues[die].Places) && !lost[die] && ctx.Err() == nil; place++ {
				length, ended := e.Run(s.Workgroup(die, place), untimed.Addresses)
				spans[die].add(lengths{float64(length), float64(length)})
				lost[die] = !ended
			}
			work[die], touches[die] = e.TakeWork(executions[die])
		})
		if ctx.Err() != nil || s.needsValues() {
			return nil, ctx.Err()
		}
		if slices.Contains(lost, true) {
			return nil, s.surveyFault()
		}
		for die, sign := range reuse.sign(work, touches) {
			least += sign.Work[untimed.LeastCycles]
			if groups := min(size, s.Queues[die].Places-first); groups > 0 {
				v.batches[die] = append(v.batches[die], batch{sign, groups, spans[die]})
			}
		}
		// A launch that is bound to pass its cycle limit gets there sooner without a survey.
		if least > float64(s.MaxCycles)*float64(s.Device.CUs()*device.SIMDs*s.Device.CU.WaveSlots) {
			return nil, nil
		}
		progress(float64(first) / float64(s.Queues[0].Places))
	}
	for die := range executions {
		for i, n := range executions[die] {
			v.executions[i] += n
		}
	}
	return v, nil
}

// surveyFault returns the fault of the lowest workgroup that has one, or nil. A wave that has polled may have
// gone wrong only because it ran ahead of another, so its fault is left for the simulation to confirm.
func (s *sampler) surveyFault() error {
	var first *kernel.Fault
	for _, e := range s.executors {
		if e.Fault != nil && !e.Polled && (first == nil || e.Fault.Workgroup < first.Workgroup) {
			first = e.Fault
		}
		e.Fault = nil
	}
	if first == nil {
		return nil
	}
	return first
}

// between returns the signature of a range of a die's places, and the lengths of its workgroups. Part of a batch counts in proportion.
func (v *survey) between(die int, from, to int64) (sum signature, span lengths) {
	for i := from / v.size; from < to && i*v.size < to; i++ {
		b := &v.batches[die][i]
		sum.add(&b.signature, float64(min(to, i*v.size+b.groups)-max(from, i*v.size))/float64(b.groups))
		span.add(b.lengths)
	}
	return sum, span
}
