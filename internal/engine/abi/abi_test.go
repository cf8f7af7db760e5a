package abi

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

func dispatch(t *testing.T, obj *hsaco.Object, c Config) (*Dispatch, error) {
	mem := hbm.NewMemory(1 << 30)
	m, err := LoadModule(mem, obj)
	require.NoError(t, err)
	return NewDispatch(mem, m, obj.Kernels[0], c)
}

func object(t *testing.T, kd hsaco.Descriptor) *hsaco.Object {
	obj, err := hsaco.Build(isa.GFX942, &hsaco.Kernel{Name: "k", Code: make([]byte, 260), Descriptor: kd, MaxThreads: 256})
	require.NoError(t, err)
	return obj
}

func TestInitWave(t *testing.T) {
	obj := object(t, hsaco.Descriptor{
		DispatchPointer: true, KernargPointer: true, PreloadDwords: 2, PreloadOffset: 1, LDSBytes: 100,
		WorkgroupID: [3]bool{true, false, true}, WorkitemIDs: 2, FloatMode: 0xf0, IEEE: true,
	})
	args := []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}
	d, err := dispatch(t, obj, Config{Grid: [3]int{5, 3, 4}, Block: [3]int{10, 3, 3}, LDS: 28, Args: args})
	require.NoError(t, err)
	assert.Equal(t, obj.Kernels[0].Entry+256, d.Entry)
	assert.Equal(t, []int{2, 128, 8}, []int{d.WavesPerGroup, d.LDSBytes, d.InitialSGPRs})

	s := &wave.State{VGPR: make([]wave.Vec, 8)}
	assert.Zero(t, testing.AllocsPerRun(1, func() { d.InitWave(s, 4+5*1+15*2, 1) }))
	assert.Equal(t, d.Kernarg, s.Pair(2))
	assert.Equal(t, []uint32{2, 3, 4, 2}, s.SGPR[4:8])
	assert.EqualValues(t, 1<<26-1, s.Exec())
	assert.EqualValues(t, 9|2<<10|2<<20, s.VGPR[0][25])
	assert.EqualValues(t, 0x2f0, s.Mode)

	packet := make([]byte, 64)
	require.NoError(t, d.mem.Read(s.Pair(0), packet))
	assert.Equal(t, []byte{3, 0, 10, 0, 3, 0, 3, 0, 0, 0, 50, 0, 0, 0, 9, 0, 0, 0, 12, 0, 0, 0}, packet[2:24])
	d.Release()
	assert.Error(t, d.mem.Read(s.Pair(0), packet))
}

func TestHiddenArgumentsLieWhereClangReadsThem(t *testing.T) {
	obj, err := hsaco.Parse(testtool.CompileHIP(t, isa.GFX942,
		`__attribute__((global)) void k(int *p, int n) { p[n] = __builtin_amdgcn_workgroup_size_y(); }`))
	require.NoError(t, err)
	d, err := dispatch(t, obj, Config{Grid: [3]int{7, 9, 1}, Block: [3]int{32, 4, 1}})
	require.NoError(t, err)
	hidden := make([]byte, 66)
	require.NoError(t, d.mem.Read(d.Kernarg+16, hidden))
	assert.Equal(t, []byte{7, 0, 0, 0, 9, 0, 0, 0, 1, 0, 0, 0, 32, 0, 4, 0, 1, 0}, hidden[:18])
	assert.EqualValues(t, 2, hidden[64])
}

func TestLimits(t *testing.T) {
	one := [3]int{1, 1, 1}
	for message, c := range map[string]Config{
		"at least 1":                  {Grid: [3]int{1, 0, 1}, Block: one},
		"at most 1024":                {Grid: one, Block: [3]int{64, 64, 1}},
		"compiled for at most 256":    {Grid: one, Block: [3]int{512, 1, 1}},
		"limit of 4294967295 threads": {Grid: [3]int{1 << 24, 1, 1}, Block: [3]int{256, 1, 1}},
		"1073741824 waves":            {Grid: [3]int{1 << 30, 1 << 30, 1 << 30}, Block: one},
		"dynamic LDS":                 {Grid: one, Block: one, LDS: -4},
	} {
		_, err := dispatch(t, object(t, hsaco.Descriptor{}), c)
		assert.ErrorContains(t, err, message)
	}
}
