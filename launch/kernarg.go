package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

const (
	maxThreads      = 1024
	maxKernargBytes = 1 << 16
)

// Validate reports the first reason why the launch cannot run on any GPU.
func (l *Launch) Validate() error {
	if l.Code == nil || l.Kernel == nil {
		return errors.New("the launch has no kernel")
	}
	if err := l.validateShape(); err != nil {
		return err
	}
	for i, arg := range l.Args {
		if arg.Buffer == nil {
			continue
		}
		if err := arg.Buffer.validate(); err != nil {
			return fmt.Errorf("argument %d: %w", i, err)
		}
	}
	if _, err := l.offsets(); err != nil || !l.IsSequence() {
		return err
	}
	return l.validateSequence()
}

func (l *Launch) validateShape() error {
	k, block, threads := l.Kernel, FormatDim(l.Block), 1
	for axis := range l.Grid {
		if l.Grid[axis] < 1 || l.Block[axis] < 1 {
			return fmt.Errorf("grid %v and block %v must be at least 1 in each dimension", l.Grid, l.Block)
		}
		if threads *= min(l.Block[axis], maxThreads+1); threads > maxThreads {
			return fmt.Errorf("block %s has more than the %d threads that a workgroup can hold", block, maxThreads)
		}
		if l.Grid[axis] > math.MaxUint32/l.Block[axis] {
			return fmt.Errorf("grid %s is past the limit of 2^32-1 threads in a dimension: the grid counts workgroups, not threads", FormatDim(l.Grid))
		}
	}
	switch {
	case k.RequiredBlock != [3]int{} && k.RequiredBlock != l.Block:
		return fmt.Errorf("%s was compiled for --block %s, not %s", k.DisplayName(), FormatDim(k.RequiredBlock), block)
	case k.MaxThreads > 0 && threads > k.MaxThreads:
		return fmt.Errorf("block %s has %d threads, but %s was compiled for at most %d", block, threads, k.DisplayName(), k.MaxThreads)
	case l.LDS < 0:
		return fmt.Errorf("the dynamic LDS cannot be %d bytes", l.LDS)
	}
	return nil
}

// Kernarg packs the explicit arguments. addresses holds each buffer's address at its index in Args.
// Bytes that no argument names are zero.
func (l *Launch) Kernarg(addresses []uint64) ([]byte, error) {
	offsets, err := l.offsets()
	if err != nil {
		return nil, err
	}
	size := 0
	for _, slot := range l.Kernel.ExplicitArgs() {
		size = max(size, slot.Offset+slot.Size)
	}
	for i, arg := range l.Args {
		size = max(size, offsets[i]+arg.size())
	}
	if size > maxKernargBytes {
		return nil, fmt.Errorf("the kernel's arguments take %d bytes, past the limit of %d", size, maxKernargBytes)
	}
	packed := make([]byte, size)
	for i, arg := range l.Args {
		switch {
		case arg.Buffer == nil:
			copy(packed[offsets[i]:], arg.Value)
		case i < len(addresses):
			binary.LittleEndian.PutUint64(packed[offsets[i]:], addresses[i])
		default:
			return nil, fmt.Errorf("argument %d is a buffer, but has no address", i)
		}
	}
	return packed, nil
}

// ArgName returns the name of an argument: its own, or else the one that the kernel's metadata gives its place, or "".
func (l *Launch) ArgName(i int) string {
	if offsets, err := l.place(); l.Args[i].Name == "" && err == nil {
		for _, slot := range l.Kernel.ExplicitArgs() {
			if slot.Offset == offsets[i] {
				return slot.Name
			}
		}
	}
	return l.Args[i].Name
}

func (a Arg) size() int {
	if a.Buffer != nil {
		return pointerBytes
	}
	return len(a.Value)
}

// offsets returns the byte offset of each argument. Its errors show the kernel's signature.
func (l *Launch) offsets() ([]int, error) {
	offsets, err := l.place()
	if err != nil {
		return nil, &ArgError{Launch: l, Cause: err}
	}
	return offsets, nil
}

func (l *Launch) place() ([]int, error) {
	slots := l.Kernel.ExplicitArgs()
	// Hand-written kernels may take arguments that their metadata does not list.
	listed := len(l.Kernel.Args) > 0 || kernargBytes(l.Kernel) == 0 && !l.Kernel.Descriptor.KernargPointer
	byOffset := slices.ContainsFunc(l.Args, func(a Arg) bool { return a.AtOffset })
	if listed && !byOffset && len(l.Args) != len(slots) {
		return nil, fmt.Errorf("%s takes %s, but got %d", l.Kernel.DisplayName(), plain.Plural(len(slots), "argument"), len(l.Args))
	}
	offsets, end := make([]int, len(l.Args)), 0
	for i, arg := range l.Args {
		var err error
		switch {
		case arg.AtOffset:
			offsets[i] = arg.Offset
		case listed:
			offsets[i], err = nextSlot(slots, end, arg)
		default:
			align := max(min(arg.size()&-arg.size(), pointerBytes), 1)
			offsets[i] = (end + align - 1) / align * align
		}
		if err == nil {
			err = l.checkPlace(i, offsets)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %d (%.60s) %w", i, arg, err)
		}
		end = max(end, offsets[i]+arg.size())
	}
	return offsets, nil
}

// nextSlot returns the offset of the first explicit argument from byte end on, if arg suits it.
func nextSlot(slots []hsaco.Arg, end int, arg Arg) (int, error) {
	i := slices.IndexFunc(slots, func(slot hsaco.Arg) bool { return slot.Offset >= end })
	if i < 0 {
		return 0, errors.New("comes after the kernel's last argument")
	}
	slot := slots[i]
	switch {
	case isPointer(slot) && (arg.size() != pointerBytes || arg.Type.IsFloat()):
		return 0, errors.New("must be a pointer: pass a buffer or null")
	case slot.Size > pointerBytes && slot.Size != arg.size():
		return 0, fmt.Errorf("must be a struct of %d bytes: set its fields by offset, as in %d=%.60s", slot.Size, slot.Offset, arg)
	case slot.Size != arg.size():
		return 0, fmt.Errorf("has %s, but the kernel takes a value of %d there", plain.Plural(arg.size(), "byte"), slot.Size)
	}
	return slot.Offset, nil
}

// checkPlace refuses an argument outside the segment or on top of another. A field may overlap an earlier "bytes:" argument.
func (l *Launch) checkPlace(i int, offsets []int) error {
	start, end := offsets[i], offsets[i]+l.Args[i].size()
	limit := kernargBytes(l.Kernel)
	if limit <= 0 || limit > maxKernargBytes {
		limit = maxKernargBytes
	}
	if start < 0 || start > limit || end > limit {
		return fmt.Errorf("would end at byte %d, past the kernel's %d bytes of arguments", end, limit)
	}
	for _, slot := range l.Kernel.Args {
		if isHidden(slot) && start < slot.Offset+slot.Size && slot.Offset < end {
			return fmt.Errorf("overlaps %s at byte %d, which is filled in for you", slot.Kind, slot.Offset)
		}
	}
	for j, earlier := range l.Args[:i] {
		filler := earlier.Buffer == nil && earlier.Type == ""
		if !filler && start < offsets[j]+earlier.size() && offsets[j] < end {
			return fmt.Errorf("overlaps argument %d (%s)", j, earlier)
		}
	}
	return nil
}

func kernargBytes(k *hsaco.Kernel) int { return max(k.KernargBytes, k.Descriptor.KernargBytes) }
func isHidden(slot hsaco.Arg) bool     { return strings.HasPrefix(slot.Kind, "hidden_") }
func isPointer(slot hsaco.Arg) bool    { return slot.Kind == "global_buffer" }
