// Package bench defines what is measured: the microbenchmarks, the suite, and how a case runs on the simulator.
package bench

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/launch"
)

// The microbenchmark kernels.
const (
	Empty       = "empty"
	Clock       = "clock"
	Chase       = "chase"
	ChaseAtomic = "chase_atomic"
	ChaseScalar = "chase_scalar"
	ChaseLDS    = "chase_lds"
	Read        = "read"
	Write       = "write"
	Add         = "add"
	Fence       = "fence"
	// Load draws power, and reads the clock meanwhile.
	Load = "load"
	// Litmus passes data between pairs of workgroups, to see whether it arrives.
	Litmus = "litmus"
)

// The argument that takes a kernel's results.
const outArg = 1

const (
	lineBytes = 128
	// bytesPerThread is what a thread of Read or Write moves in one step.
	bytesPerThread = 64
	// pairBytes is the memory of one pair of Litmus.
	pairBytes                     = 16 << 10
	loadThreads                   = 512
	idleStepCycles, mostIdleSteps = 64, 1024
	maxBytes                      = 1 << 32
	maxSteps                      = 1 << 20
)

// The fences, which are of device scope.
const (
	release = "release"
	acquire = "acquire"
)

// Micro is one launch of a microbenchmark kernel.
type Micro struct {
	Kernel  string `json:"kernel"`
	Groups  int    `json:"workgroups"`
	Threads int    `json:"threads"`
	LDS     int    `json:"lds,omitempty"`
	// Bytes is the footprint, a power of two.
	Bytes int64 `json:"bytes,omitempty"`
	// Steps counts links followed, chunks moved by each workgroup, fences, the most polls, or the idle steps of Empty.
	Steps int `json:"steps,omitempty"`
	// Stride is how many chunks a workgroup moves on after each step. It starts at the chunk of its own number.
	// For Litmus it is how many dies lie between a writer and its reader.
	Stride int `json:"stride,omitempty"`
	// Dies, if set, gives each of so many dies a footprint of its own, and numbers the workgroups within each.
	// With OneDie only the first has work.
	Dies   int  `json:"dies,omitempty"`
	OneDie bool `json:"one_die,omitempty"`
	// Bits are the cache bits of the accesses, and Fence follows each step. For Litmus they are the writer's.
	Bits  string `json:"bits,omitempty"`
	Fence string `json:"fence,omitempty"`
	// ReaderFence goes before the second read of Litmus, which has ReaderBits.
	ReaderBits  string `json:"reader_bits,omitempty"`
	ReaderFence string `json:"reader_fence,omitempty"`
	// Operands is the type that Load multiplies, and Rounds counts its groups of 16 MFMAs in a step.
	Operands string `json:"operands,omitempty"`
	Rounds   int    `json:"rounds,omitempty"`
}

// Is reports whether there is a microbenchmark, and whether it runs a kernel.
func (m *Micro) Is(kernel string) bool { return m != nil && m.Kernel == kernel }

// Launch builds the launch. Its arguments are the buffers data and out, then four words.
func (m Micro) Launch(arch isa.Arch) (*launch.Launch, error) {
	if !m.isValid(arch) {
		return nil, fmt.Errorf("%+v is not a valid microbenchmark", m)
	}
	text, err := m.source(arch)
	if err != nil {
		return nil, err
	}
	object, _, err := asm.Assemble("micro.s", text, arch)
	if err != nil {
		return nil, err
	}
	data, out := &launch.Buffer{Type: launch.U32, Count: max(m.footprint()/4, 1)}, &launch.Buffer{Type: launch.U32, Count: int64(m.Threads)}
	l := &launch.Launch{
		Name: m.Kernel, Code: object, Kernel: object.Kernels[0], Grid: [3]int{m.Groups, 1, 1}, Block: [3]int{m.Threads, 1, 1}, LDS: m.LDS,
		Args: []launch.Arg{
			{Name: "data", Buffer: data},
			{Name: "out", Buffer: out},
			launch.Int("steps", launch.U32, int64(m.Steps)),
			launch.Int("mask", launch.U32, m.mask()),
			launch.Int("stride", launch.U32, int64(m.Stride)),
			launch.Int("chunk", launch.U32, m.chunkBytes()),
		},
	}
	switch m.Kernel {
	case Chase, ChaseAtomic, ChaseScalar, ChaseLDS:
		data.Fill, data.Generate, l.Verify = launch.Generated, m.fillLinks, m.verifyChase
	case Read:
		data.Fill, l.Verify = launch.Iota, m.verifyRead
	case Write:
		l.Verify = m.verifyWrite
	case Add:
		l.Verify = m.verifyAdd
	case Litmus:
		out.Count, l.Verify = int64(m.Groups/2*m.Threads), verifyLitmus
	case Load:
		count := m.Bytes
		if m.Operands == "bf16" {
			count /= 2
		}
		random, err := launch.ParseArgs([]string{fmt.Sprintf("buf:%s:%d:random", m.Operands, count)}, "", arch)
		if err != nil {
			return nil, err
		}
		*data, out.Count = *random[0].Buffer, int64(m.Groups*ReadingBytes/4)
	}
	return l, l.Validate()
}

// isValid guards against an edited recording, whose words would otherwise go into assembly text.
func (m Micro) isValid(arch isa.Arch) bool {
	const maxDies = 16
	cacheBits, fences := []string{"", "nt", "sc1", "sc0 nt", "sc0 sc1"}, []string{"", release, acquire}
	if m.Threads < 1 || m.Threads > 1024 || m.Stride < 0 || m.Steps > maxSteps || m.Groups < 1 || m.Groups > maxSteps || m.Dies < 0 || m.Dies > maxDies ||
		!slices.Contains(cacheBits, m.Bits) || !slices.Contains(cacheBits, m.ReaderBits) || !slices.Contains(fences, m.Fence) || !slices.Contains(fences, m.ReaderFence) {
		return false
	}
	sized := m.Steps >= 1 && m.Bytes >= 4 && m.Bytes <= maxBytes && m.footprint() <= maxBytes && bits.OnesCount64(uint64(m.Bytes)) == 1
	chunked := sized && m.Bytes%m.chunkBytes() == 0
	switch m.Kernel {
	case Empty:
		return m.Steps >= 0 && m.Steps <= mostIdleSteps
	case Clock, Fence:
		return m.Steps >= 1
	case Chase, ChaseAtomic, ChaseScalar, ChaseLDS:
		return sized && m.Bytes >= lineBytes
	case Read, Write:
		return chunked && m.Threads >= 64
	case Add:
		return chunked && m.Dies == 0
	case Load:
		return chunked && m.Threads == loadThreads && m.Rounds >= 1 && products[arch][m.Operands].registers > 0
	case Litmus:
		return chunked && m.Threads == 64 && m.Groups%2 == 0 && m.Stride <= m.Groups && m.Bytes >= int64(m.Groups/2)*pairBytes
	}
	return false
}

// footprint is the size of the data of all dies.
func (m Micro) footprint() int64 {
	if m.OneDie {
		return m.Bytes
	}
	return m.Bytes * int64(max(m.Dies, 1))
}

func (m Micro) chunkBytes() int64 {
	switch m.Kernel {
	case Add:
		return int64(m.Threads) * 4
	case Litmus:
		return pairBytes
	}
	return int64(m.Threads) * bytesPerThread
}

func (m Micro) mask() int64 { return max(m.Bytes/m.chunkBytes(), 1) - 1 }

// next is a linear congruential step of full period: it visits every line, in an order that no prefetcher follows.
func (m Micro) next(offset int64) int64 {
	return (offset/lineBytes*1664525 + 1013904223) % (m.Bytes / lineBytes) * lineBytes
}

func (m Micro) fillLinks(dst []byte, offset int64) {
	for i := range dst {
		at := offset + int64(i)
		dst[i] = byte(m.next(at) >> (at % 4 * 8))
	}
}
