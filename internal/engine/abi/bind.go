package abi

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/launch"
)

// Bind allocates a launch's buffers. It returns the bytes of the explicit arguments, and each
// buffer's address by its index in l.Args (0 for other arguments). After an error nothing stays allocated.
func Bind(mem *hbm.Memory, l *launch.Launch) (args []byte, buffers []uint64, err error) {
	buffers = make([]uint64, len(l.Args))
	placed := map[*launch.Buffer]uint64{}
	err = placePieces(mem, &l.Layout, placed)
	if err == nil {
		err = allocateBuffers(mem, l.Args, placed, buffers)
	}
	if err == nil {
		args, err = l.Kernarg(buffers)
	}
	if err != nil {
		free(mem, slices.Collect(maps.Values(placed))...)
		return nil, nil, err
	}
	mem.SetNext(l.Layout.Packet)
	return args, buffers, nil
}

// placePieces puts the buffers of a layout at their addresses.
func placePieces(mem *hbm.Memory, layout *launch.Layout, placed map[*launch.Buffer]uint64) error {
	for _, p := range layout.Pieces {
		if r, taken := mem.Find(p.Address); taken && r.Start == layout.Code && uint64(p.Buffer.Bytes()) <= r.End-min(p.Address, r.End) {
			variables := make([]byte, p.Buffer.Bytes())
			p.Buffer.ReadAt(variables, 0)
			if err := mem.Write(p.Address, variables); err != nil {
				return err
			}
			continue
		}
		mem.SetNext(p.Address)
		addr, err := mem.Alloc(p.Buffer.Bytes(), p.Buffer.ReadAt)
		if err != nil {
			return err
		}
		if placed[p.Buffer] = addr; addr != p.Address {
			return fmt.Errorf("%s cannot lie at %#x, which is taken or no device address: leave it out of the launch's memory, or capture again", p.Buffer.Path, p.Address)
		}
	}
	return nil
}

// allocateBuffers gives arguments that share one Buffer the same address.
func allocateBuffers(mem *hbm.Memory, args []launch.Arg, placed map[*launch.Buffer]uint64, addresses []uint64) error {
	for i, arg := range args {
		if arg.Buffer == nil {
			continue
		}
		if placed[arg.Buffer] == 0 {
			fill := arg.Buffer.ReadAt
			if arg.Buffer.Fill == launch.Zeros {
				fill = nil
			}
			addr, err := mem.Alloc(arg.Buffer.Bytes(), fill)
			if err != nil {
				return fmt.Errorf("argument %d: %w", i, err)
			}
			placed[arg.Buffer] = addr
		}
		addresses[i] = placed[arg.Buffer]
	}
	return nil
}
