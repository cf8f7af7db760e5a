package abi

import (
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// waveStart holds what is the same in every workgroup, so that starting a wave is mostly copying.
type waveStart struct {
	sgprs [128]uint32
	mode  uint32
	// threadIDs and exec are by wave index.
	threadIDs []wave.Vec
	exec      []uint64
}

// InitWave sets the scalar registers, v0, EXEC and MODE of one wave. Workgroups are numbered with x running fastest.
// The caller sizes and clears VGPR, LDS and Scratch.
func (d *Dispatch) InitWave(s *wave.State, workgroup int64, waveIndex int) {
	// The library's copy has wider stores than an assignment of arrays.
	copy(s.SGPR[:], d.start.sgprs[:])
	s.Mode, s.SCC = d.start.mode, false
	s.SetPair(isa.EXEC, d.start.exec[waveIndex])
	if len(s.VGPR) > 0 {
		copy(s.VGPR[0][:], d.start.threadIDs[waveIndex][:])
	}
	kd, id := &d.kernel.Descriptor, d.WorkgroupID(workgroup)
	next := kd.UserSGPRs
	for axis := range id {
		if kd.WorkgroupID[axis] {
			s.SGPR[next] = uint32(id[axis])
			next++
		}
	}
	if kd.WorkgroupInfo {
		const waveIndexBit, firstWave = 6, 1 << 31
		s.SGPR[next] = uint32(d.WavesPerGroup | waveIndex<<waveIndexBit)
		if waveIndex == 0 {
			s.SGPR[next] |= firstWave
		}
	}
}

// WorkgroupID returns the x, y and z of a workgroup's number.
func (d *Dispatch) WorkgroupID(workgroup int64) [3]int {
	width, height := int64(d.Config.Grid[0]), int64(d.Config.Grid[1])
	if workgroup < width {
		return [3]int{int(workgroup)}
	}
	row := workgroup / width
	return [3]int{int(workgroup % width), int(row % height), int(row / height)}
}

func (d *Dispatch) prepareWaves(args []byte) {
	kd := d.kernel.Descriptor
	copy(d.start.sgprs[:], d.userSGPRs(args))
	d.InitialSGPRs = kd.UserSGPRs
	for _, on := range append(kd.WorkgroupID[:], kd.WorkgroupInfo) {
		if on {
			d.InitialSGPRs++
		}
	}
	d.start.mode = mode(kd)

	// v0 packs x, y and z in ten bits each, up to the dimension that the kernel asks for.
	const idBits = 10
	wanted := uint32(1)<<(idBits*(min(kd.WorkitemIDs, 2)+1)) - 1
	block := d.Config.Block
	d.start.threadIDs, d.start.exec = make([]wave.Vec, d.WavesPerGroup), make([]uint64, d.WavesPerGroup)
	for thread := range block[0] * block[1] * block[2] {
		x, y, z := thread%block[0], thread/block[0]%block[1], thread/block[0]/block[1]
		d.start.threadIDs[thread/wave.Lanes][thread%wave.Lanes] = uint32(x|y<<idBits|z<<(2*idBits)) & wanted
		d.start.exec[thread/wave.Lanes] |= 1 << (thread % wave.Lanes)
	}
}

// userSGPRs leaves the scratch descriptor and base zero: these GPUs set up scratch in hardware.
func (d *Dispatch) userSGPRs(args []byte) []uint32 {
	kd := d.kernel.Descriptor
	var sgprs []uint32
	for _, user := range []struct {
		on     bool
		value  uint64
		dwords int
	}{
		{kd.PrivateSegmentBuffer, 0, 4}, {kd.DispatchPointer, d.packet, 2}, {kd.QueuePointer, d.packet + queueOffset, 2},
		{kd.KernargPointer, d.Kernarg, 2}, {kd.DispatchID, 0, 2}, {kd.FlatScratchInit, 0, 2},
		{kd.PrivateSegmentSize, uint64(d.ScratchBytes), 1},
	} {
		for i := 0; user.on && i < user.dwords; i++ {
			sgprs = append(sgprs, uint32(user.value>>(32*i)))
		}
	}
	for i := range kd.PreloadDwords {
		sgprs = append(sgprs, le.Uint32(args[4*(kd.PreloadOffset+i):]))
	}
	return sgprs
}

func mode(kd hsaco.Descriptor) uint32 {
	value := uint32(kd.FloatMode)
	if kd.DX10Clamp {
		value |= 1 << 8
	}
	if kd.IEEE {
		value |= 1 << 9
	}
	if kd.FP16Overflow {
		value |= 1 << 23
	}
	return value
}
