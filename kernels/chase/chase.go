// Package chase is a latency microbenchmark: one lane follows a random cycle through every cache line of a buffer.
//
// The first lap finds the caches cold, so launch it twice to see the steady state. Each launch
// goes on from where the last one stopped.
package chase

import (
	"cmp"
	"encoding/binary"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// Config describes the benchmark. A zero field takes its default.
type Config struct {
	// Bytes is the size of the buffer, 1 MiB by default. It is rounded up to whole lines.
	Bytes int64
	// Loads is the length of the chain. By default it is long enough to warm every cache that can hold the buffer.
	Loads int
}

const (
	lineBytes = 128
	// A link is a 32-bit byte offset.
	maxBytes     = 1 << 32
	loadsPerTrip = 32
	// leastLoads is one more than a power of two, so that the chain seldom ends where it began.
	leastLoads = 1<<15 + 1
)

// New returns the benchmark's launch.
func New(dev *device.Device, c Config) (*launch.Launch, error) {
	c.Bytes = cmp.Or(c.Bytes, 1<<20)
	// A buffer that is far too large for the last cache misses on every lap, so it needs no whole one.
	if c.Loads == 0 && c.Bytes <= 2*int64(dev.LLC.Bytes) {
		c.Loads = max(leastLoads, int(c.lines())+1)
	}
	c.Loads = cmp.Or(c.Loads, leastLoads)
	if err := cmp.Or(
		option.Range("bytes", c.Bytes, 1, maxBytes), option.Range("loads", c.Loads, 1, 1<<30), option.Fits(dev, float64(c.Bytes), "--bytes"),
	); err != nil {
		return nil, err
	}
	l, err := tile.Build(dev, tile.Spec{Name: "chase", Grid: 1, Waves: 1}, c.kernel)
	if err != nil {
		return nil, err
	}
	l.Args[0].Buffer = &launch.Buffer{Type: launch.U32, Count: c.lines() * lineBytes / 4, Fill: launch.Generated, Generate: c.generate}
	l.Name, l.DependentLoads = "chase "+plain.Size(c.lines()*lineBytes), c.Loads
	l.Verify = func(read reference.Reader) error {
		out, err := reference.Outputs(l, read, "position")
		if err != nil {
			return err
		}
		return out[0].Check(0, float64(int32(c.after(0, int64(c.Loads))*lineBytes)), 0)
	}
	return l, nil
}

func (c Config) lines() int64 { return option.CeilDiv(c.Bytes, lineBytes) }

// after returns the line that lies a number of steps further along the cycle.
func (c Config) after(line, steps int64) int64 {
	order := reference.Permutation(c.lines())
	return order.At((order.Position(line) + steps) % c.lines())
}

// generate puts the offset of the next line at the start of each line.
func (c Config) generate(dst []byte, offset int64) {
	for len(dst) > 0 {
		var line [lineBytes]byte
		binary.LittleEndian.PutUint32(line[:], uint32(c.after(offset/lineBytes, 1)*lineBytes))
		n := copy(dst, line[offset%lineBytes:])
		dst, offset = dst[n:], offset+int64(n)
	}
}

func (c Config) kernel(k *tile.Kernel) {
	links := k.Address(k.Input("links", tile.I32, int(c.lines()), lineBytes/4))
	saved := k.Output("position", tile.I32, 1, 1)
	// The two registers take turns as address and result.
	offsets := [2]isa.Operand{k.Temp(isa.VGPR, 1), k.Temp(isa.VGPR, 1)}
	follow := func(loads int) {
		for i := range loads {
			k.EmitInst("global_load_dword", isa.Inst{Dst: offsets[(i+1)%2], Addr: offsets[i%2], Base: links})
		}
	}
	start := k.LoadScalar(saved)
	k.If(k.Lane().Equal(0), func() {
		k.Emit("v_mov_b32", offsets[0], start)
		k.Loop(c.Loads/loadsPerTrip, func(tile.Value) { follow(loadsPerTrip) })
		follow(c.Loads % loadsPerTrip)
		k.EmitInst("global_store_dword", isa.Inst{Addr: k.Operand(k.Lane()), Base: k.Address(saved), Data: offsets[c.Loads%2]})
	})
}
