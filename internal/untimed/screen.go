package untimed

import (
	"context"
	"runtime"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
)

// Screen runs every workgroup of a launch, and returns some that fault or go past the end of a buffer or of their LDS:
// for each instruction that does so, the first few and the last. It reports whether the addresses of all workgroups were
// known, which they are not if they depend on what the launch itself writes or computes with MFMAs.
func Screen(ctx context.Context, k *kernel.Kernel, memory *hbm.Memory) (suspects []int64, whole bool) {
	if !WorthRunning(k) {
		return nil, false
	}
	// The grid is cut into the same parts on every host, so the suspects are the same too.
	const parts = 8
	executors, found, lost := make([]*Executor, parts), make([][]*kernel.Fault, parts), make([]bool, parts)
	parallel.Pinned(parts, runtime.GOMAXPROCS(0), func(part int) {
		e := NewExecutor(k, 0, memory)
		e.Strict, executors[part] = true, e
		for id := k.Workgroups * int64(part) / parts; id < k.Workgroups*int64(part+1)/parts && !lost[part]; id++ {
			_, ended := e.Run(id, Addresses)
			lost[part] = !ended && e.Fault == nil || ctx.Err() != nil
			found[part] = keep(found[part], e.Fault, e.Slack, e.LDSOverrun)
			e.Fault, e.Slack, e.LDSOverrun = nil, nil, nil
			if id%1024 == 0 {
				e.TakeWork(nil)
			}
		}
	})
	for _, fault := range keep(nil, slices.Concat(found...)...) {
		suspects = append(suspects, fault.Workgroup)
	}
	return suspects, !slices.Contains(lost, true) && !ReadWhatTheyWrite(executors)
}

// keep adds faults to a list in which each instruction has a few. The newest replaces the last of those.
func keep(list []*kernel.Fault, faults ...*kernel.Fault) []*kernel.Fault {
	const few, most = 3, 48
	for _, fault := range faults {
		if fault == nil {
			continue
		}
		count, last := 0, 0
		for i, kept := range list {
			if kept.Index == fault.Index {
				count, last = count+1, i
			}
		}
		if count == few {
			list[last] = fault
		} else if len(list) < most {
			list = append(list, fault)
		}
	}
	return list
}

// ReadWhatTheyWrite reports whether some executors have needed values from a buffer to which one of them stores.
// They have then gone by contents that the launch changes.
func ReadWhatTheyWrite(executors []*Executor) bool {
	for _, reader := range executors {
		for _, buffer := range reader.Read {
			if slices.ContainsFunc(executors, func(e *Executor) bool { return slices.Contains(e.Written, buffer) }) {
				return true
			}
		}
	}
	return false
}
