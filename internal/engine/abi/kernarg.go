package abi

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/internal/engine/hostcall"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

var le = binary.LittleEndian

const (
	// After the 64-byte dispatch packet, one allocation holds the grid's barrier and the queue.
	gridSyncOffset, queueOffset, packetAndQueueBytes = 128, 256, 512
	// Compilers widen scalar loads of the last arguments, so the runtime pads them.
	kernargAlignment = 64

	hostArgument, heapArgument, printfArgument = "hidden_hostcall_buffer", "hidden_heap_v1", "hidden_printf_buffer"
)

func takes(k *hsaco.Kernel, kind string) bool {
	return slices.ContainsFunc(k.Args, func(arg hsaco.Arg) bool { return arg.Kind == kind })
}

// writeArguments allocates the packet and the arguments, and returns the arguments' bytes.
func (d *Dispatch) writeArguments(m *Module) ([]byte, error) {
	kd := d.kernel.Descriptor
	size := max(d.kernel.KernargBytes, len(d.Config.Args), 4*(kd.PreloadOffset+kd.PreloadDwords), 1)
	args := make([]byte, (size+kernargAlignment-1)&^(kernargAlignment-1))
	var err error
	if d.packet, err = d.mem.Alloc(packetAndQueueBytes, nil); err != nil {
		return nil, fmt.Errorf("the dispatch packet: %w", err)
	}
	if d.Kernarg, err = d.mem.Alloc(int64(len(args)), nil); err != nil {
		return nil, fmt.Errorf("the arguments: %w", err)
	}
	if takes(d.kernel, hostArgument) {
		if d.Host, err = hostcall.New(d.mem, m.Heap, d.Workgroups*int64(d.WavesPerGroup)); err != nil {
			return nil, err
		}
	}
	if takes(d.kernel, printfArgument) {
		if d.printBuffer, err = hostcall.NewPrintBuffer(d.mem, d.kernel.PrintFormats); err != nil {
			return nil, err
		}
	}
	copy(args, d.Config.Args)
	hidden := d.hiddenArguments(m)
	for _, arg := range d.kernel.Args {
		if value, ok := hidden[arg.Kind]; ok && arg.Offset+arg.Size <= len(args) {
			copy(args[arg.Offset:arg.Offset+arg.Size], le.AppendUint64(nil, value))
		}
	}
	if err := d.mem.Write(d.Kernarg, args); err != nil {
		return nil, err
	}
	return args, d.mem.Write(d.packet, d.packetAndQueue(m))
}

// hiddenArguments holds those that are not zero. Remainders and offsets are zero because grids are whole
// workgroups from the origin.
func (d *Dispatch) hiddenArguments(m *Module) map[string]uint64 {
	hidden := map[string]uint64{
		"hidden_grid_dims":          uint64(d.dimensions()),
		"hidden_dynamic_lds_size":   uint64(d.Config.LDS),
		"hidden_shared_base":        wave.SharedAperture,
		"hidden_private_base":       wave.PrivateAperture,
		"hidden_queue_ptr":          d.packet + queueOffset,
		"hidden_multigrid_sync_arg": d.packet + gridSyncOffset,
	}
	if d.printBuffer != nil {
		hidden[printfArgument] = d.printBuffer.Address
	}
	if d.Host != nil {
		hidden[hostArgument] = d.Host.Buffer
	}
	if m.Heap != nil {
		hidden[heapArgument] = m.Heap.State
	}
	for i, axis := range []string{"x", "y", "z"} {
		hidden["hidden_block_count_"+axis] = uint64(d.Config.Grid[i])
		hidden["hidden_group_size_"+axis] = uint64(d.Config.Block[i])
	}
	return hidden
}

func (d *Dispatch) dimensions() int {
	n := 3
	for n > 1 && d.Config.Grid[n-1] == 1 && d.Config.Block[n-1] == 1 {
		n--
	}
	return n
}

// packetAndQueue lays out hsa_kernel_dispatch_packet_t, the count that a grid barrier waits for, and the apertures in amd_queue_t.
func (d *Dispatch) packetAndQueue(m *Module) []byte {
	const kernelDispatch, barrier, agentAcquire, agentRelease = 2, 1 << 8, 1 << 9, 1 << 11
	p := make([]byte, packetAndQueueBytes)
	le.PutUint16(p, kernelDispatch|barrier|agentAcquire|agentRelease)
	le.PutUint16(p[2:], uint16(d.dimensions()))
	for i, block := range d.Config.Block {
		le.PutUint16(p[4+2*i:], uint16(block))
		le.PutUint32(p[12+4*i:], uint32(block*d.Config.Grid[i]))
	}
	le.PutUint32(p[24:], uint32(d.ScratchBytes))
	le.PutUint32(p[28:], uint32(d.LDSBytes))
	le.PutUint64(p[32:], m.Base+d.kernel.DescriptorAddress)
	le.PutUint64(p[40:], d.Kernarg)
	le.PutUint32(p[gridSyncOffset+40:], uint32(d.Workgroups))
	le.PutUint32(p[queueOffset+0x40:], wave.SharedAperture)
	le.PutUint32(p[queueOffset+0x44:], wave.PrivateAperture)
	return p
}
