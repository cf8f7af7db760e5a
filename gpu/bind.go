package gpu

import (
	"context"
	"errors"
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/launch"
)

// maxReadBytes bounds a buffer that is copied to the host whole.
const maxReadBytes = 16 << 30

// Run simulates one launch on a GPU with cold caches.
func Run(ctx context.Context, d *device.Device, l *launch.Launch, options Options) (*Result, error) {
	g, err := New(d, options)
	if err != nil {
		return nil, err
	}
	bound, err := g.Bind(l)
	if err != nil {
		return nil, err
	}
	return bound.Run(ctx)
}

// Bound is a launch whose code and buffers are on a GPU.
type Bound struct {
	launch  *launch.Launch
	module  *Module
	args    []byte
	buffers []uint64
	// sequence is set for a kernel that takes several launches, and values for a launch that computes indices for later ones.
	sequence *sequence
	values   bool
	// verifiable says that the launch, or its sequence, has a reference to verify it.
	verifiable bool
}

// Bind loads a launch's code and allocates its buffers. The launch must not change afterwards.
func (g *GPU) Bind(l *launch.Launch) (*Bound, error) {
	if l == nil {
		return nil, errors.New("no launch was given")
	}
	if err := l.Validate(); err != nil {
		return nil, err
	}
	if l.IsSequence() {
		return g.bindSequence(l)
	}
	_ = g.do(func(m *engine.Machine) error {
		m.Memory.SetNext(l.Layout.Code)
		return nil
	})
	module, err := g.Load(l.Code)
	if err != nil {
		return nil, err
	}
	b := &Bound{launch: l, module: module, verifiable: l.Verify != nil}
	err = g.do(func(m *engine.Machine) (err error) {
		b.args, b.buffers, err = abi.Bind(m.Memory, l)
		return err
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Run launches the kernel. Another call finds memory and the caches as this one leaves them.
func (b *Bound) Run(ctx context.Context) (*Result, error) {
	if b.sequence != nil {
		return b.runSequence(ctx)
	}
	p, err := b.Start()
	if err != nil {
		return nil, err
	}
	return p.Wait(ctx)
}

// Start puts the launch in flight, as GPU.Start does.
func (b *Bound) Start() (*Pending, error) {
	if b.sequence != nil {
		return nil, errSequenceInFlight
	}
	l := b.launch
	p, err := b.module.gpu.start(b.module, l.Kernel, Dispatch{Grid: l.Grid, Block: l.Block, LDS: l.LDS, Args: b.args}, b.values)
	if err != nil {
		return nil, err
	}
	p.description, p.buffers, p.verifiable = l, b.buffers, b.verifiable
	return p, nil
}

// Read returns the contents of the buffer of one of the launch's arguments.
func (b *Bound) Read(arg int) ([]byte, error) {
	if arg < 0 || arg >= len(b.buffers) || b.buffers[arg] == 0 {
		return nil, fmt.Errorf("argument %d is not a buffer: the launch has %d arguments, counted from 0", arg, len(b.buffers))
	}
	size := b.launch.Args[arg].Buffer.Bytes()
	if size > maxReadBytes {
		return nil, fmt.Errorf("the buffer of argument %d has %d bytes, past the limit of %d that can be read back: use a smaller one", arg, size, int64(maxReadBytes))
	}
	data := make([]byte, size)
	return data, b.module.gpu.Read(b.buffers[arg], data)
}
