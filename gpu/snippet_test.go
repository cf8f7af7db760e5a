package gpu_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

const (
	gfx942, gfx950 = "mi300x", "mi355x"
	bufferBytes    = 4 << 20
	prologueBytes  = 32
)

var bothArchitectures = []string{gfx942, gfx950}

type parameters map[string]float64

// changed returns a built-in GPU with some parameters changed. Its Infinity Cache is small, so that it is quick to set up.
func changed(t testing.TB, name string, changes parameters) *device.Device {
	t.Helper()
	entries := []string{}
	if _, set := changes["llc.bytes"]; !set {
		entries = append(entries, `"llc.bytes": 8388608`)
	}
	for key, value := range changes {
		entries = append(entries, fmt.Sprintf("%q: %f", key, value))
	}
	d, err := device.Load(testtool.File(t, name+".json", fmt.Appendf(nil, `{"extends": %q, "parameters": {%s}}`, name, strings.Join(entries, ","))))
	require.NoError(t, err)
	return d
}

// snippet is a kernel whose body starts on a 32-byte boundary, in the same cycle for all waves of a workgroup. It finds
// two buffers in s[4:5] and s[6:7], its workgroup in s2, and its thread in v0, times 4 in v1 and times 16 in v2.
type snippet struct {
	body                          string
	groups, threads, lds, scratch int
}

func (s snippet) assemble(t testing.TB, arch isa.Arch) *hsaco.Object {
	t.Helper()
	object, _, err := asm.Assemble("snippet.s", fmt.Appendf(nil, `
.text
.p2align 8
snippet:
	s_load_dwordx4 s[4:7], s[0:1], 0
	v_lshlrev_b32 v1, 2, v0
	v_lshlrev_b32 v2, 4, v0
	s_nop 0
	s_nop 0
	s_waitcnt lgkmcnt(0)
	s_barrier
%s
done:
	s_endpgm
.rodata
.amdhsa_kernel snippet
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_kernarg_size 16
	.amdhsa_group_segment_fixed_size %d
	.amdhsa_private_segment_fixed_size %d
	.amdhsa_next_free_vgpr 128
	.amdhsa_next_free_sgpr 48
	.amdhsa_accum_offset 64
.end_amdhsa_kernel`, strings.ReplaceAll(s.body, "; ", "\n"), s.lds, s.scratch), arch)
	require.NoError(t, err, s.body)
	return object
}

// bench is a GPU with the two buffers that snippets use.
type bench struct {
	*gpu.GPU
	t       testing.TB
	arch    isa.Arch
	buffers [2]uint64
	// body is the address of the last snippet's body.
	body uint64
}

func newBench(t testing.TB, d *device.Device, options gpu.Options) *bench {
	t.Helper()
	g, err := gpu.New(d, options)
	require.NoError(t, err)
	b := &bench{GPU: g, t: t, arch: d.Arch}
	for i := range b.buffers {
		b.buffers[i], err = g.Alloc(bufferBytes)
		require.NoError(t, err)
	}
	return b
}

// tracing returns a bench that traces the first compute unit at the boost clock.
func tracing(t testing.TB, d *device.Device) *bench {
	t.Helper()
	return newBench(t, d, gpu.Options{Trace: &gpu.TraceOptions{}, Profile: true, ClockMHz: d.BoostMHz, Exact: true})
}

func (b *bench) try(s snippet) (*gpu.Result, error) {
	b.t.Helper()
	return b.dispatch(b.t.Context(), s.assemble(b.t, b.arch), s)
}

func (b *bench) dispatch(ctx context.Context, object *hsaco.Object, s snippet) (*gpu.Result, error) {
	module, err := b.Load(object)
	if err != nil {
		return nil, err
	}
	b.body = object.Kernels[0].Entry + prologueBytes
	return b.Dispatch(ctx, module, object.Kernels[0], b.shape(s))
}

func (b *bench) shape(s snippet) gpu.Dispatch {
	args := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, b.buffers[0]), b.buffers[1])
	return gpu.Dispatch{Grid: [3]int{cmp.Or(s.groups, 1), 1, 1}, Block: [3]int{cmp.Or(s.threads, 64), 1, 1}, Args: args}
}

func (b *bench) run(s snippet) *gpu.Result {
	b.t.Helper()
	result, err := b.try(s)
	require.NoError(b.t, err, s.body)
	return result
}

// starts returns when a wave of workgroup 0 issued each instruction of the body and its s_endpgm, from the body's first issue.
func (b *bench) starts(r *gpu.Result, wave int) []int64 {
	var starts []int64
	first := int64(-1)
	for _, issue := range r.Trace.Issues {
		if issue.PC < b.body || issue.Workgroup != 0 {
			continue
		}
		if first < 0 {
			first = issue.Start
		}
		if issue.Wave == wave {
			starts = append(starts, issue.Start-first)
		}
	}
	return starts
}

// gaps runs a snippet, and returns the cycles from each instruction of its first wave to the next.
func (b *bench) gaps(s snippet) []int64 {
	b.t.Helper()
	starts := b.starts(b.run(s), 0)
	gaps := make([]int64, len(starts)-1)
	for i := range gaps {
		gaps[i] = starts[i+1] - starts[i]
	}
	return gaps
}

// lastLatency returns the cycles from the last but one instruction of a body, through the wait that follows it, to the next.
func (b *bench) lastLatency(body string) int64 {
	b.t.Helper()
	gaps := b.gaps(snippet{body: body, lds: 4096})
	return gaps[len(gaps)-2] + gaps[len(gaps)-1]
}

// words reads the start of a buffer.
func (b *bench) words(buffer, count int) []uint32 {
	b.t.Helper()
	data, words := make([]byte, 4*count), make([]uint32, count)
	require.NoError(b.t, b.Read(b.buffers[buffer], data))
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	return words
}

func times(count int, instructions string) string { return strings.Repeat(instructions+"; ", count) }
