package hipsim

import (
	"cmp"
	"errors"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

const (
	kernelParams = "const void *, dim3, dim3, void **, size_t, hipStream_t"
	moduleParams = "hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, "
	eventParams  = ", hipEvent_t, hipEvent_t"
	// maxKernargBytes bounds what is read from the program for one launch.
	maxKernargBytes = 1 << 16
)

var launchCalls = []call{
	{"hipLaunchKernel", kernelParams, onStream(9, byStub(0, (*session).launchKernel))},
	{"hipExtLaunchKernel", kernelParams + eventParams + ", int", onStream(9, byStub(0, (*session).launchKernel))},
	{"hipModuleLaunchKernel", moduleParams + "unsigned, hipStream_t, void **, void **", onStream(8, byHandle(0, (*session).launchFunction))},
	{"hipExtModuleLaunchKernel", moduleParams + "size_t, hipStream_t, void **, void **" + eventParams + ", uint32_t",
		onStream(8, byHandle(0, (*session).launchItems))},
	{"hipLaunchCooperativeKernel", "const void *, dim3, dim3, void **, unsigned, hipStream_t",
		onStream(9, byStub(0, cooperative(8, (*session).launchKernel)))},
	{"hipModuleLaunchCooperativeKernel", moduleParams + "unsigned, hipStream_t, void **",
		onStream(8, byHandle(0, cooperative(7, (*session).launchFunction)))},
}

// cooperative refuses a grid that does not fit on the GPU at once, since its barrier would never open.
func cooperative(lds int, serve func(*session, *function, args) error) func(*session, *function, args) error {
	return func(s *session, f *function, a args) error {
		volume := func(dims []uint64) uint64 { return min(dims[0], 1<<20) * min(dims[1], 1<<20) * min(dims[2], 1<<20) }
		groups, threads := volume(a[1:]), min(volume(a[4:]), abi.MaxThreads+1)
		// A shape that no CU can hold has its own message.
		if most := s.resident(f, int(threads), a[lds]) * s.dev.CUs(); most > 0 && groups > uint64(most) {
			return failure(hip.CooperativeTooLarge, "%s: the GPU holds %d of these workgroups at once, so a cooperative grid cannot have more", f.kernel.DisplayName(), most)
		}
		return serve(s, f, a)
	}
}

func (s *session) launchKernel(f *function, a args) error {
	const params, lds, start, stop = 7, 8, 10, 11
	return s.launchFunction(f, args{0, a[1], a[2], a[3], a[4], a[5], a[6], a[lds], 0, a[params], 0, a[start], a[stop]})
}

// launchItems serves the launch whose grid counts work-items.
func (s *session) launchItems(f *function, a args) error {
	for axis := 1; axis <= 3; axis++ {
		items, threads := a[axis], min(a[axis], a[axis+3])
		if threads == 0 {
			return failure(hip.InvalidConfiguration, "the grid or the block is empty")
		}
		if items%threads != 0 {
			return failure(hip.NotSupported, "%d work-items are not a whole number of workgroups of %d: partial workgroups are not supported", items, threads)
		}
		a[axis], a[axis+3] = items/threads, threads
	}
	return s.launchFunction(f, a)
}

// launchFunction takes the arguments of hipModuleLaunchKernel, followed by two events that may be null.
func (s *session) launchFunction(f *function, a args) error {
	const lds, params, extra, start, stop = 7, 9, 10, 11, 12
	if s.broken != nil {
		return s.broken
	}
	d := gpu.Dispatch{
		Grid: [3]int{int(a[1]), int(a[2]), int(a[3])}, Block: [3]int{int(a[4]), int(a[5]), int(a[6])}, LDS: int(min(a[lds], 1<<30)),
		Stack: int(s.limits[stackLimit]),
	}
	err := s.admit(f, d)
	if err == nil {
		d.Args, err = s.readArgs(f.kernel, a[params], a[extra])
	}
	if err == nil && a[start] != 0 {
		err = s.record(args{a[start]})
	}
	if err == nil {
		err = s.dispatch(f, d)
	}
	if err == nil && a[stop] != 0 {
		err = s.record(args{a[stop]})
	}
	return err
}

// admit refuses the shapes that HIP refuses.
func (s *session) admit(f *function, d gpu.Dispatch) error {
	name, threads := f.kernel.DisplayName(), 1
	for axis := range d.Grid {
		threads *= min(d.Block[axis], abi.MaxThreads+1)
		if d.Grid[axis] < 1 || threads < 1 || threads > abi.MaxThreads || int64(d.Grid[axis])*int64(d.Block[axis]) > abi.MaxGridThreads {
			return failure(hip.InvalidConfiguration, "%s cannot have a grid of %s and a block of %s: nothing may be 0, and a block holds at most %d threads",
				name, launch.FormatDim(d.Grid), launch.FormatDim(d.Block), abi.MaxThreads)
		}
	}
	if threads > f.maxThreads() {
		return failure(hip.LaunchFailure, "%s was compiled for at most %d threads, not %d", name, f.maxThreads(), threads)
	}
	if _, err := s.dev.Occupancy(device.ResourcesOf(f.kernel, threads, d.LDS)); err != nil {
		return failure(hip.InvalidValue, "%s: %v", name, err)
	}
	return nil
}

// readArgs gathers the explicit arguments, from a pointer to each or from one block.
func (s *session) readArgs(k *hsaco.Kernel, params, extra uint64) ([]byte, error) {
	explicit, size := k.ExplicitArgs(), 0
	for _, arg := range explicit {
		size = max(size, arg.Offset+arg.Size)
	}
	switch {
	case size > maxKernargBytes:
		return nil, failure(hip.InvalidValue, "the kernel's arguments take %d bytes, past the limit of %d", size, maxKernargBytes)
	case params != 0 && extra != 0, params == 0 && extra == 0 && size > 0:
		return nil, failure(hip.InvalidValue, "pass the arguments either as kernelParams or as extra")
	}
	data := make([]byte, size)
	if extra != 0 {
		list := decode[[5]uint64](s.client, extra)
		if list[0] != hip.ParamBufferPointer || list[2] != hip.ParamBufferSize || list[4] != hip.ParamEnd || list[1] == 0 && size > 0 {
			return nil, failure(hip.InvalidValue, "extra must hold the buffer, then its size, then the end marker")
		}
		// Like HIP, this goes by the kernel's metadata and ignores the size.
		s.client.read(list[1], data)
		return data, s.client.err
	}
	for i, arg := range explicit {
		pointer := s.client.readInt(params+8*uint64(i), 8)
		if pointer == 0 {
			return nil, failure(hip.InvalidValue, "the pointer to argument %d of %s is null", i, k.DisplayName())
		}
		s.client.read(pointer, data[arg.Offset:][:arg.Size])
	}
	return data, s.client.err
}

func (s *session) dispatch(f *function, d gpu.Dispatch) error {
	config := s.server.config
	l := &launch.Launch{Name: f.kernel.DisplayName(), Code: f.module.object, Kernel: f.kernel, Grid: d.Grid, Block: d.Block, LDS: d.LDS}
	s.expose(d.Args)
	if err := s.upload(); err != nil {
		return cmp.Or(s.download(), err)
	}
	group, first := s.server.group(l)
	if config.Check && first {
		if err := s.check(f, d); err != nil {
			return s.launchFailed(l, cmp.Or(s.download(), err))
		}
	}
	if config.BeforeLaunch != nil {
		config.BeforeLaunch(s.gpu)
	}
	result, err := s.gpu.Dispatch(s.ctx, f.module.loaded, f.kernel, d)
	if err = cmp.Or(err, s.download()); err != nil {
		return s.launchFailed(l, err)
	}
	s.client.print(result.Output)
	s.nowUS += result.TimeUS
	s.server.add(group, result)
	if config.AfterLaunch != nil {
		config.AfterLaunch(l, result)
	}
	return nil
}

// check runs the launch on a private copy of what it writes, so the program's values are not affected.
func (s *session) check(f *function, d gpu.Dispatch) error {
	checked, err := check.Dispatch(s.ctx, s.dev, s.gpu.Memory(), abi.ModuleOf(f.module.loaded), f.kernel, abi.Config(d), check.Options{})
	if err == nil {
		s.server.noteCheck(checked)
	}
	return err
}

func (s *session) launchFailed(l *launch.Launch, err error) error {
	fault, faulted := errors.AsType[*gpu.Fault](err)
	if !faulted {
		s.broken = hip.LaunchFailure
		return failure(hip.NotSupported, "%s cannot be simulated: %v", l.Name, err)
	}
	s.client.print(fault.Output)
	status := hip.IllegalAddress
	if fault.Kind != gpu.MemoryFault {
		status = hip.LaunchFailure
	}
	s.broken = status
	err = failure(status, "%s: %v", l.Name, err)
	s.server.noteFault(err.Error())
	return err
}
