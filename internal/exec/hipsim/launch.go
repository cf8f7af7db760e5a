package hipsim

import (
	"cmp"
	"fmt"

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
	{"hipLaunchKernel", kernelParams, launching(launchForm{})},
	{"hipExtLaunchKernel", kernelParams + eventParams + ", int", launching(launchForm{})},
	{"hipLaunchCooperativeKernel", "const void *, dim3, dim3, void **, unsigned, hipStream_t", launching(launchForm{cooperative: true})},
	{"hipModuleLaunchKernel", moduleParams + "unsigned, hipStream_t, void **, void **", launching(launchForm{ofModule: true})},
	{"hipExtModuleLaunchKernel", moduleParams + "size_t, hipStream_t, void **, void **" + eventParams + ", uint32_t",
		launching(launchForm{ofModule: true, countsItems: true})},
	{"hipModuleLaunchCooperativeKernel", moduleParams + "unsigned, hipStream_t, void **", launching(launchForm{ofModule: true, cooperative: true})},
}

// launchForm tells the calls that launch a kernel apart.
type launchForm struct {
	// ofModule calls name a hipFunction_t, and the others a function of the program. With countsItems the grid counts work-items.
	ofModule, countsItems, cooperative bool
}

// launchRequest is what a call says about a launch. Its pointers are the program's.
type launchRequest struct {
	launchForm
	grid, block                             [3]int
	lds, stream, params, extra, start, stop uint64
}

// launching serves a launch. One that is refused is noted, since many programs never ask for its status.
func launching(form launchForm) func(*session, args) error {
	return func(s *session, a args) error {
		r := launchRequest{launchForm: form, grid: [3]int{int(a[1]), int(a[2]), int(a[3])}, block: [3]int{int(a[4]), int(a[5]), int(a[6])}}
		var f *function
		var err error
		if form.ofModule {
			r.lds, r.stream, r.params, r.extra, r.start, r.stop = a[7], a[8], a[9], a[10], a[11], a[12]
			f, err = lookup(s.functions, "function", a[0])
		} else {
			r.params, r.lds, r.stream, r.start, r.stop = a[7], a[8], a[9], a[10], a[11]
			f, err = s.registeredFunction(a[0])
		}
		if err == nil {
			err = s.launch(f, r)
		}
		if err != nil && s.broken == nil && s.ctx.Err() == nil && s.client.err == nil {
			s.server.noteRefused(fmt.Sprintf("%s: %v", s.caller.name, err))
		}
		return err
	}
}

// launch queues a kernel. As in ROCm, its start event is a marker ahead of it, and its stop event is tied to the kernel itself.
func (s *session) launch(f *function, r launchRequest) error {
	st, streamErr := s.stream(r.stream)
	k, err := s.prepareKernel(f, r)
	if err = cmp.Or(streamErr, err); err == nil && r.start != 0 {
		err = s.record(st, args{r.start})
	}
	if err == nil && r.start != 0 {
		s.events[r.start].ofLaunch = true
	}
	if err == nil {
		err = s.submit(st, task{kernel: k})
	}
	if err != nil || r.stop == 0 {
		return err
	}
	if e := s.events[r.stop]; e != nil && st.capture == nil {
		e.tie(st.last)
		e.ofLaunch = true
		return nil
	}
	return s.record(st, args{r.stop})
}

// prepareKernel checks a launch, and reads its arguments out of the program.
func (s *session) prepareKernel(f *function, r launchRequest) (*kernelTask, error) {
	for axis := 0; r.countsItems && axis < len(r.grid); axis++ {
		items, threads := r.grid[axis], min(r.grid[axis], r.block[axis])
		if threads == 0 {
			return nil, failure(hip.InvalidConfiguration, "the grid or the block is empty")
		}
		if items%threads != 0 {
			return nil, failure(hip.NotSupported, "%d work-items are not a whole number of workgroups of %d: partial workgroups are not supported", items, threads)
		}
		r.grid[axis], r.block[axis] = items/threads, threads
	}
	k := &kernelTask{function: f, Dispatch: gpu.Dispatch{Grid: r.grid, Block: r.block, LDS: int(min(r.lds, 1<<30)), Stack: int(s.limits[stackLimit])}}
	err := s.admit(f, k.Dispatch)
	if err != nil {
		return nil, err
	}
	// A cooperative grid that does not fit on the GPU at once would never get through its barrier.
	if most := s.capacity(k); r.cooperative && k.workgroups() > most {
		return nil, failure(hip.CooperativeTooLarge, "%s: the GPU holds %.0f of these workgroups at once, so a cooperative grid cannot have more", f.name, most)
	}
	if k.Args, err = s.readArgs(f.kernel, r.params, r.extra); err == nil {
		k.hostSees, err = s.translateArgs(k.Args)
	}
	return k, err
}

// admit refuses the shapes that HIP refuses.
func (s *session) admit(f *function, d gpu.Dispatch) error {
	threads := 1
	for axis := range d.Grid {
		threads *= min(d.Block[axis], abi.MaxThreads+1)
		if d.Grid[axis] < 1 || threads < 1 || threads > abi.MaxThreads || int64(d.Grid[axis])*int64(d.Block[axis]) > abi.MaxGridThreads {
			return failure(hip.InvalidConfiguration, "%s cannot have a grid of %s and a block of %s: nothing may be 0, and a block holds at most %d threads",
				f.name, launch.FormatDim(d.Grid), launch.FormatDim(d.Block), abi.MaxThreads)
		}
	}
	if threads > f.maxThreads() {
		return failure(hip.LaunchFailure, "%s was compiled for at most %d threads, not %d", f.name, f.maxThreads(), threads)
	}
	if _, err := s.dev.Occupancy(device.ResourcesOf(f.kernel, threads, d.LDS)); err != nil {
		return failure(hip.InvalidValue, "%s: %v", f.name, err)
	}
	return nil
}

// readArgs gathers the explicit arguments, from a pointer to each or from one block.
func (s *session) readArgs(k *hsaco.Kernel, params, extra uint64) ([]byte, error) {
	explicit, size := k.ExplicitArgs(), 0
	var sizes []int
	for _, arg := range explicit {
		size, sizes = max(size, arg.Offset+arg.Size), append(sizes, arg.Size)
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
	if size == 0 {
		return data, nil
	}
	values, ok := s.client.gather(params, sizes)
	if !ok {
		return nil, failure(hip.InvalidValue, "the pointer to an argument of %s is null", k.DisplayName())
	}
	for _, arg := range explicit {
		values = values[copy(data[arg.Offset:][:arg.Size], values):]
	}
	return data, s.client.err
}
