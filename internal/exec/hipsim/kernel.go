package hipsim

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// untimedUS stands in for the time of a launch that is not timed, so that a program never divides by zero.
const untimedUS = 1

// kernelTask is a launch with the values of its arguments.
type kernelTask struct {
	*function
	gpu.Dispatch
	// hostSees says that an argument points into pinned or managed memory.
	hostSees bool
}

func (k *kernelTask) workgroups() float64 {
	return float64(k.Grid[0]) * float64(k.Grid[1]) * float64(k.Grid[2])
}

// capacity is how many of a launch's workgroups the GPU holds at once.
func (s *session) capacity(k *kernelTask) float64 {
	return float64(s.resident(k.function, k.Block[0]*k.Block[1]*k.Block[2], uint64(k.LDS)) * s.dev.CUs())
}

// fillsGPU reports whether a launch keeps the GPU full for most of its time, so that running others beside it would gain little.
func (s *session) fillsGPU(k *kernelTask) bool {
	const rounds = 2
	return k.workgroups() >= rounds*s.capacity(k)
}

// startKernel runs a kernel that is alone to its end, or puts one in flight beside others.
func (s *session) startKernel(c *command, alone bool) {
	k := c.kernel
	if err := s.beforeKernel(k); err != nil {
		s.kernelFailed(k, err)
		return
	}
	var err error
	if s.server.config.ValuesOnly {
		var done bool
		if done, err = s.gpu.Compute(s.ctx, k.module.loaded, k.kernel, k.Dispatch); err != nil {
			s.kernelFailed(k, err)
		}
		if done || err != nil {
			c.result, c.endUS = &gpu.Result{TimeUS: untimedUS}, c.endUS+untimedUS
			return
		}
	}
	if alone {
		if c.result, err = s.gpu.Dispatch(s.ctx, k.module.loaded, k.kernel, k.Dispatch); err == nil {
			s.spareWaking(c)
			c.endUS += c.result.TimeUS
			s.exclusiveUS = c.endUS
		}
	} else if c.pending, err = s.gpu.Start(k.module.loaded, k.kernel, k.Dispatch); err == nil {
		if len(s.inFlight) == 0 {
			s.originUS = s.nowUS - s.gpu.NowUS()
		}
		c.endUS, s.inFlight = math.Inf(1), append(s.inFlight, c)
	}
	if err != nil {
		s.kernelFailed(k, err)
	}
}

func (s *session) beforeKernel(k *kernelTask) error {
	config := &s.server.config
	if err := s.uploadMirrors(); err != nil {
		return err
	}
	if first := s.server.noteStart(k); config.Check && first {
		// The check works on a private copy of what the launch writes, so the program's values are not affected.
		checked, err := check.Dispatch(s.ctx, s.dev, s.gpu.Memory(), abi.ModuleOf(k.module.loaded), k.kernel, abi.Config(k.Dispatch), check.Options{})
		if err != nil {
			return err
		}
		s.server.noteCheck(checked)
	}
	if config.Capture != nil {
		if err := config.Capture.Add(s.gpu.Memory(), abi.ModuleOf(k.module.loaded), k.kernel, abi.Config(k.Dispatch)); err != nil {
			return fmt.Errorf("--capture: %w", err)
		}
	}
	if config.BeforeLaunch != nil {
		config.BeforeLaunch(s.gpu)
	}
	return nil
}

// collectKernel takes the result of a kernel that was in flight.
func (s *session) collectKernel(c *command) {
	var err error
	if c.result, err = c.pending.Wait(s.ctx); err != nil {
		s.kernelFailed(c.kernel, err)
		return
	}
	s.spareWaking(c)
	c.endUS = max(s.nowUS, s.originUS+c.result.StartUS+c.result.TimeUS)
}

// spareWaking takes the time in which the dies wake out of a kernel that follows another at once.
func (s *session) spareWaking(c *command) {
	if c.awake && !s.server.config.Options.Sustained {
		c.result = c.result.Queued(s.dev)
	}
}

func (s *session) finishKernel(c *command) error {
	s.client.print(c.result.Output)
	l := s.server.noteKernel(s.process, c)
	if after := s.server.config.AfterLaunch; after != nil {
		after(l, c.result)
	}
	return s.downloadMirrors()
}

func (s *session) kernelFailed(k *kernelTask, err error) {
	fault, faulted := errors.AsType[*gpu.Fault](err)
	switch {
	case s.ctx.Err() != nil:
		s.broken = hip.LaunchFailure
	case !faulted:
		s.broken = hip.LaunchFailure
		s.server.logf("%s cannot be simulated: %v", k.name, err)
		s.server.noteUnsupported("the launch of " + k.name)
	default:
		s.client.print(fault.Output)
		status := hip.IllegalAddress
		if fault.Kind != gpu.MemoryFault {
			status = hip.LaunchFailure
		}
		s.breakDevice(status, fmt.Sprintf("%s: %v", k.name, cmp.Or(s.downloadMirrors(), err)))
	}
}
