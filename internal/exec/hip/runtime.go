package hip

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"unsafe"
)

// stagingBytes is the size of the pinned host buffer through which all copies pass.
const stagingBytes = 16 << 20

// Alloc allocates device memory, which lives until Close. Its contents are undefined.
func (r *Runtime) Alloc(bytes int64) (uint64, error) {
	var address uint64
	if err := checked("hipMalloc", r.api.Malloc(&address, uint64(max(bytes, 1)))); err != nil {
		return 0, fmt.Errorf("allocating %d bytes: %w", bytes, err)
	}
	r.buffers = append(r.buffers, address)
	return address, nil
}

// Zero clears device memory.
func (r *Runtime) Zero(address uint64, bytes int64) error {
	return checked("hipMemset", r.api.Memset(address, 0, uint64(bytes)))
}

// Write fills device memory piece by piece with what fill produces for each offset.
func (r *Runtime) Write(address uint64, bytes int64, fill func(dst []byte, offset int64)) error {
	return r.staged(bytes, func(piece []byte, host uint64, offset int64) Status {
		fill(piece, offset)
		return r.api.Memcpy(address+uint64(offset), host, uint64(len(piece)), HostToDevice)
	})
}

// Read copies device memory to dst, once all launches have ended.
func (r *Runtime) Read(address uint64, dst []byte) error {
	if err := r.Synchronize(); err != nil {
		return err
	}
	return r.staged(int64(len(dst)), func(piece []byte, host uint64, offset int64) Status {
		status := r.api.Memcpy(host, address+uint64(offset), uint64(len(piece)), DeviceToHost)
		copy(dst[offset:], piece)
		return status
	})
}

func (r *Runtime) staged(bytes int64, move func(piece []byte, host uint64, offset int64) Status) error {
	if r.staging == nil {
		if err := checked("hipHostMalloc", r.api.HostMalloc(&r.staging, stagingBytes, 0)); err != nil {
			return err
		}
	}
	for offset := int64(0); offset < bytes; offset += stagingBytes {
		piece := unsafe.Slice((*byte)(r.staging), min(stagingBytes, bytes-offset))
		if err := checked("hipMemcpy", move(piece, uint64(uintptr(r.staging)), offset)); err != nil {
			return err
		}
	}
	return nil
}

// Function is a kernel of a loaded code object.
type Function uint64

// Load loads a code object and finds a kernel in it.
func (r *Runtime) Load(elf []byte, kernel string) (Function, error) {
	if len(elf) == 0 {
		return 0, errors.New("the code object is empty")
	}
	r.pinner.Pin(&elf[0]) // The runtime may read the image for as long as the module lives.
	var module, function uint64
	if err := checked("hipModuleLoadData", r.api.ModuleLoadData(&module, &elf[0])); err != nil {
		return 0, err
	}
	r.modules = append(r.modules, module)
	err := checked("hipModuleGetFunction", r.api.ModuleGetFunction(&function, module, kernel))
	return Function(function), err
}

// Dispatch is one launch. Grid counts workgroups.
type Dispatch struct {
	Function    Function
	Grid, Block [3]int
	LDS         int
	// Args must cover every argument in the kernel's metadata: the runtime copies them without looking at the length.
	Args []byte
}

// Enqueue starts a launch and does not wait for it.
func (r *Runtime) Enqueue(d Dispatch) error { return r.launch(d, 0) }

// Time runs launches back to back, behind whatever is enqueued. For each but the first it returns the microseconds
// from the end of the one before to its own.
//
// A launch's own pair of events would not do. ROCm 6.2 answers it with the kernel's stamps, but later releases count from a
// marker that the start event puts ahead of the kernel. So no marker goes between the launches, and each end is read against
// one recorded event, which every release answers with the difference of the two end stamps.
func (r *Runtime) Time(launches ...Dispatch) ([]float64, error) {
	if err := r.createEvents(1 + len(launches)); err != nil {
		return nil, err
	}
	origin, stops := r.events[0], r.events[1:][:len(launches)]
	if err := checked("hipEventRecord", r.api.EventRecord(origin, 0)); err != nil {
		return nil, err
	}
	for i, d := range launches {
		if err := r.launch(d, stops[i]); err != nil {
			return nil, err
		}
	}
	if err := checked("hipEventSynchronize", r.api.EventSynchronize(stops[len(stops)-1])); err != nil {
		return nil, err
	}
	var times []float64
	var before, ms float32
	for _, stop := range stops {
		if err := checked("hipEventElapsedTime", r.api.EventElapsed(&ms, origin, stop)); err != nil {
			return nil, err
		}
		times, before = append(times, (float64(ms)-float64(before))*1e3), ms
	}
	return times[1:], nil
}

// createEvents makes sure of a number of events. They skip the system-scope fence, which would disturb warm caches.
func (r *Runtime) createEvents(count int) error {
	for len(r.events) < count {
		var event uint64
		status := r.api.EventCreate(&event, EventDisableSystemFence)
		if status == InvalidValue { // An early runtime does not know the flag.
			status = r.api.EventCreate(&event, 0)
		}
		if err := checked("hipEventCreateWithFlags", status); err != nil {
			return err
		}
		r.events = append(r.events, event)
	}
	return nil
}

func (r *Runtime) launch(d Dispatch, stop uint64) error {
	var items, block [3]uint32
	for i := range items {
		count := int64(d.Grid[i]) * int64(d.Block[i])
		if count < 1 || count > math.MaxUint32 {
			return fmt.Errorf("a grid of %d work-items in one dimension is outside HIP's range", count)
		}
		items[i], block[i] = uint32(count), uint32(d.Block[i])
	}
	args := make([]byte, len(d.Args)+1) // Never empty, so that it has an address.
	size := uint64(copy(args, d.Args))
	extra := &launchExtra{ParamBufferPointer, &args[0], ParamBufferSize, &size, ParamEnd}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(extra)
	pinner.Pin(extra.buffer)
	pinner.Pin(extra.size)
	return checked("hipExtModuleLaunchKernel", r.api.Launch(uint64(d.Function), items[0], items[1], items[2],
		block[0], block[1], block[2], uint64(d.LDS), 0, 0, extra, 0, stop, 0))
}

// Synchronize waits for all launches.
func (r *Runtime) Synchronize() error { return checked("hipDeviceSynchronize", r.api.Synchronize()) }

// Close releases everything that was allocated, and returns the first failure.
func (r *Runtime) Close() error {
	defer r.pinner.Unpin()
	first := r.Synchronize()
	note := func(call string, status Status) {
		if first == nil {
			first = checked(call, status)
		}
	}
	for _, event := range r.events {
		note("hipEventDestroy", r.api.EventDestroy(event))
	}
	for _, address := range r.buffers {
		note("hipFree", r.api.Free(address))
	}
	for _, module := range r.modules {
		note("hipModuleUnload", r.api.ModuleUnload(module))
	}
	if r.staging != nil {
		note("hipHostFree", r.api.HostFree(r.staging))
	}
	return first
}
