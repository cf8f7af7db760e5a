// Package testkernel makes small GPUs and kernels for the tests of the hardware packages, which cannot go through package gpu.
package testkernel

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Device returns an MI355X cut down to some dies of some compute units, with small caches.
func Device(t testing.TB, dies, units int) *device.Device {
	t.Helper()
	d, err := device.Load("mi355x")
	require.NoError(t, err)
	d.XCDs, d.CUsPerXCD, d.L2.Bytes, d.LLC.Bytes, d.HBM.Stacks = dies, units, 64<<10, 256<<10, 1
	return d
}

// Program assembles and decodes instructions that are separated by semicolons.
func Program(t testing.TB, d *device.Device, text string) *program.Program {
	t.Helper()
	object, _, err := asm.Assemble("test.s", []byte(".text\ntest:\n"+strings.ReplaceAll(text, ";", "\n")+`
	s_endpgm
.rodata
.amdhsa_kernel test
	.amdhsa_next_free_vgpr 32
	.amdhsa_next_free_sgpr 32
	.amdhsa_accum_offset 16
.end_amdhsa_kernel`), d.Arch)
	require.NoError(t, err)
	code, err := program.Load(object, wave.Layout{Arch: d.Arch, AccumOffset: 16, Registers: 32}, object.Kernels[0].Entry, 0)
	require.NoError(t, err)
	return code
}

// New prepares a launch of the Program of some text. A wave finds
// its workgroup in s0, the value of arg in s[2:3] and its thread in v0.
func New(t testing.TB, d *device.Device, text string, r device.Resources, workgroups int64, arg uint64) *kernel.Kernel {
	t.Helper()
	code := Program(t, d, text)
	occupancy, err := d.Occupancy(r)
	require.NoError(t, err)
	return kernel.New(d, code, code.TimingSlice(true), occupancy, kernel.Shape{
		Workgroups: workgroups, WavesPerGroup: r.Threads / wave.Lanes, FullWaves: true, LDSBytes: r.LDS,
		InitWave: func(s *wave.State, workgroup int64, index int) {
			s.SGPR = [128]uint32{uint32(workgroup)}
			s.SetPair(2, arg)
			s.SetPair(isa.EXEC, 1<<wave.Lanes-1)
			for lane := range s.VGPR[0] {
				s.VGPR[0][lane] = uint32(index*wave.Lanes + lane)
			}
		},
	})
}
