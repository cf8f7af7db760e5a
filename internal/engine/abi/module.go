// Package abi does what the runtime and the command processor do before a wave runs: it loads code objects,
// lays out arguments and the dispatch packet, and sets each wave's first registers.
package abi

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine/hostcall"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// Module is a code object in device memory. Base plus an address in the object is a device address.
type Module struct {
	Object *hsaco.Object
	Base   uint64
	// Heap is nil unless a kernel may call malloc.
	Heap *hostcall.Heap
}

// LoadModule copies a code object's relocated image, with its variables, to device memory.
func LoadModule(mem *hbm.Memory, obj *hsaco.Object) (*Module, error) {
	var image []byte
	base, err := mem.Alloc(obj.ImageBytes(), func(dst []byte, offset int64) { copy(dst, image[offset:]) })
	if err != nil {
		return nil, fmt.Errorf("loading the code object: %w", err)
	}
	if image, err = obj.Image(base); err != nil {
		return nil, errors.Join(err, mem.Free(base))
	}
	m := &Module{Object: obj, Base: base}
	if slices.ContainsFunc(obj.Kernels, func(k *hsaco.Kernel) bool { return takes(k, heapArgument) }) {
		if m.Heap, err = hostcall.NewHeap(mem); err != nil {
			return nil, errors.Join(err, mem.Free(base))
		}
	}
	return m, nil
}

// Handle lets a public type hold a Module without showing it to programs outside this module. The type embeds it.
type Handle struct{ loaded *Module }

// Handle returns a handle of the module.
func (m *Module) Handle() Handle { return Handle{m} }

func (h Handle) module() *Module { return h.loaded }

// ModuleOf returns the module of a value that embeds a Handle.
func ModuleOf(holder interface{ module() *Module }) *Module { return holder.module() }
