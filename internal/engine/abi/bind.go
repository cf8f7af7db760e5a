package abi

import (
	"fmt"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/launch"
)

// Bind allocates a launch's buffers. It returns the bytes of the explicit arguments, and each
// buffer's address by its index in l.Args (0 for other arguments). After an error nothing stays allocated.
func Bind(mem *hbm.Memory, l *launch.Launch) (args []byte, buffers []uint64, err error) {
	buffers = make([]uint64, len(l.Args))
	if err = allocateBuffers(mem, l.Args, buffers); err == nil {
		args, err = l.Kernarg(buffers)
	}
	if err != nil {
		free(mem, buffers...)
		return nil, nil, err
	}
	return args, buffers, nil
}

// allocateBuffers gives arguments that share one Buffer the same address.
func allocateBuffers(mem *hbm.Memory, args []launch.Arg, addresses []uint64) error {
	placed := map[*launch.Buffer]uint64{}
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
