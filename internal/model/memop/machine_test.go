package memop

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const (
	deviceBase = 0x1234_0000_0000
	rawFormat  = 0x20000
)

var testLayout = wave.Layout{Arch: isa.GFX950, AccumOffset: 16, Registers: 32}

// machine is one wave with some device memory. Every byte and vector register starts out random.
type machine struct {
	wave.State
	t      testing.TB
	device []byte
	access Access
	calls  int
}

func newMachine(t testing.TB) *machine {
	source := rand.NewChaCha8([32]byte{})
	noise := func(n int) []byte {
		data := make([]byte, n)
		_, _ = source.Read(data)
		return data
	}
	m := &machine{t: t, device: noise(8192)}
	m.State = wave.State{VGPR: make([]wave.Vec, 32), LDS: noise(4096), Scratch: noise(64 * wave.Lanes), Temp: new(wave.Temp), Mode: 0xf0}
	for r := range m.VGPR {
		m.set(r, func(int) int { return int(source.Uint64()) })
	}
	m.SetPair(isa.EXEC, allLanes)
	m.SetPair(0, deviceBase)
	m.SGPR[2], m.SGPR[3] = uint32(len(m.device)), rawFormat
	return m
}

func (m *machine) set(reg int, value func(lane int) int) {
	for lane := range wave.Lanes {
		m.VGPR[reg][lane] = uint32(value(lane))
	}
}

func (m *machine) column(lane, reg, count int) (values []uint32) {
	for r := range count {
		values = append(values, m.VGPR[reg+r][lane])
	}
	return values
}

func dwords(data []byte, count int) (values []uint32) {
	for i := range count {
		values = append(values, le.Uint32(data[4*i:]))
	}
	return values
}

func (m *machine) find(addr uint64, bytes int) ([]byte, error) {
	m.calls++
	if addr < deviceBase || addr-deviceBase > uint64(len(m.device)-bytes) {
		return nil, fmt.Errorf("%#x is not mapped", addr)
	}
	return m.device[addr-deviceBase:][:bytes], nil
}

func (m *machine) Read(addr uint64, dst []byte) error {
	data, err := m.find(addr, len(dst))
	copy(dst, data)
	return err
}

func (m *machine) Write(addr uint64, src []byte) error {
	data, err := m.find(addr, len(src))
	copy(data, src)
	return err
}

func (m *machine) Update(u Update) error {
	data, err := m.find(u.Addr, u.Bytes)
	var bytes [8]byte
	copy(bytes[:], data)
	old := le.Uint64(bytes[:])
	copy(data, le.AppendUint64(nil, u.Apply(old, u.A, u.B)))
	if u.Low != nil {
		*u.Low = uint32(old)
	}
	if u.High != nil {
		*u.High = uint32(old >> 32)
	}
	return err
}

func (m *machine) compile(text string) *Op {
	inst, err := isa.Parse(testLayout.Arch, text)
	require.NoError(m.t, err)
	op, err := Compile(&inst, testLayout)
	require.NoError(m.t, err)
	return op
}

func (m *machine) step(op *Op) error {
	op.Locate(&m.State, &m.access)
	return op.Execute(&m.State, &m.access, m)
}

func (m *machine) run(text string) {
	m.t.Helper()
	require.NoError(m.t, m.step(m.compile(text)), text)
}
