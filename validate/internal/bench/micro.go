// Package bench defines what is measured: the microbenchmarks, the suite, and how a case runs on the simulator.
package bench

import (
	"bytes"
	_ "embed" // For the kernels' source.
	"encoding/binary"
	"fmt"
	"math/bits"
	"sync"
	"text/template"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

//go:embed micro.s.tmpl
var microSource string

// The microbenchmark kernels.
const (
	Empty       = "empty"
	Clock       = "clock"
	Chase       = "chase"
	ChaseScalar = "chase_scalar"
	ChaseLDS    = "chase_lds"
	Read        = "read"
	Write       = "write"
)

const (
	lineBytes = 128
	// bytesPerThread is what a thread of Read or Write moves in one step.
	bytesPerThread = 64
	maxBytes       = 1 << 32
	maxSteps       = 1 << 20
)

// Micro is one launch of a microbenchmark kernel.
type Micro struct {
	Kernel  string `json:"kernel"`
	Groups  int    `json:"workgroups"`
	Threads int    `json:"threads"`
	LDS     int    `json:"lds,omitempty"`
	// Bytes is the footprint, a power of two.
	Bytes int64 `json:"bytes,omitempty"`
	// Steps counts links followed, or chunks moved by each workgroup.
	Steps int `json:"steps,omitempty"`
	// Stride is how many chunks a workgroup moves on after each step. It starts at the chunk of its own number.
	Stride int `json:"stride,omitempty"`
}

func source() ([]byte, error) {
	parsed, err := template.New("micro.s").Parse(microSource)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, []string{Empty, Clock, Chase, ChaseScalar, ChaseLDS, Read, Write})
	return text.Bytes(), err
}

func assembler(arch isa.Arch) func() (*hsaco.Object, error) {
	return sync.OnceValues(func() (*hsaco.Object, error) {
		text, err := source()
		if err != nil {
			return nil, err
		}
		object, _, err := asm.Assemble("micro.s", text, arch)
		return object, err
	})
}

var objects = map[isa.Arch]func() (*hsaco.Object, error){isa.GFX942: assembler(isa.GFX942), isa.GFX950: assembler(isa.GFX950)}

// Launch builds the launch. Its arguments are the buffers data and out, then four words.
func (m Micro) Launch(arch isa.Arch) (*launch.Launch, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	object, err := objects[arch]()
	if err != nil {
		return nil, err
	}
	kernel, err := object.Kernel(m.Kernel)
	if err != nil {
		return nil, err
	}
	if kernel.Name != m.Kernel {
		return nil, fmt.Errorf("there is no microbenchmark %q: the recording must spell it %q", m.Kernel, kernel.Name)
	}
	data := &launch.Buffer{Type: launch.U32, Count: max(m.Bytes/4, 1)}
	l := &launch.Launch{
		Name: m.Kernel, Code: object, Kernel: kernel, Grid: [3]int{m.Groups, 1, 1}, Block: [3]int{m.Threads, 1, 1}, LDS: m.LDS,
		Args: []launch.Arg{
			{Name: "data", Buffer: data},
			{Name: "out", Buffer: &launch.Buffer{Type: launch.U32, Count: int64(m.Threads)}},
			launch.Int("steps", launch.U32, int64(m.Steps)),
			launch.Int("mask", launch.U32, m.mask()),
			launch.Int("stride", launch.U32, int64(m.Stride)),
			launch.Int("chunk", launch.U32, m.chunkBytes()),
		},
	}
	switch m.Kernel {
	case Chase, ChaseScalar, ChaseLDS:
		data.Fill, data.Generate, l.Verify = launch.Generated, m.fillLinks, m.verifyChase
	case Read:
		data.Fill, l.Verify = launch.Iota, m.verifyRead
	case Write:
		l.Verify = m.verifyWrite
	}
	return l, l.Validate()
}

// validate guards against an edited recording.
func (m Micro) validate() error {
	ok := m.Threads >= 1 && m.Threads <= 1024 && m.Stride >= 0 && m.Steps <= maxSteps && m.Groups <= maxSteps
	if m.Kernel != Empty {
		ok = ok && m.Steps >= 1
	}
	if m.Kernel != Empty && m.Kernel != Clock {
		ok = ok && m.Bytes >= lineBytes && m.Bytes <= maxBytes && bits.OnesCount64(uint64(m.Bytes)) == 1
	}
	if m.Kernel == Read || m.Kernel == Write {
		ok = ok && m.Threads >= 64 && m.Bytes%m.chunkBytes() == 0
	}
	if !ok {
		return fmt.Errorf("%+v is not a valid microbenchmark", m)
	}
	return nil
}

func (m Micro) chunkBytes() int64 { return int64(m.Threads) * bytesPerThread }
func (m Micro) mask() int64       { return max(m.Bytes/m.chunkBytes(), 1) - 1 }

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

type reader = func(arg int) ([]byte, error)

// expect compares every word of a buffer.
func expect(read reader, arg int, want func(word int64) int64) error {
	data, err := read(arg)
	for i := 0; i < len(data)/4 && err == nil; i++ {
		if got, right := binary.LittleEndian.Uint32(data[4*i:]), uint32(want(int64(i))); got != right {
			err = fmt.Errorf("word %d of argument %d is %d, not %d", i, arg, got, right)
		}
	}
	return err
}

func (m Micro) verifyChase(read reader) error {
	var end int64
	for range m.Steps {
		end = m.next(end)
	}
	return expect(read, 1, func(int64) int64 { return end })
}

func (m Micro) verifyRead(read reader) error {
	chunk := int64(m.Steps-1) * int64(m.Stride) & m.mask()
	return expect(read, 1, func(thread int64) int64 {
		return (chunk*m.chunkBytes() + thread/64*4096 + thread%64*16 + 3072 + 12) / 4
	})
}

func (m Micro) verifyWrite(read reader) error {
	written := make([]bool, m.mask()+1)
	for group := range int64(m.Groups) {
		for step := range int64(m.Steps) {
			written[(group+step*int64(m.Stride))&m.mask()] = true
		}
	}
	shift := bits.TrailingZeros64(uint64(m.chunkBytes() / 4))
	return expect(read, 0, func(word int64) int64 {
		if !written[word>>shift] {
			return 0
		}
		word &= 1<<shift - 1
		return word/1024*64 + word%256/4 + 1
	})
}
