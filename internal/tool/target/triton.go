package target

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

const maxTritonFileBytes = 64 << 20

// tritonKernel is what Triton knows about a kernel beyond its code object. A nil one stands for any other compiler.
type tritonKernel struct {
	Name           string `json:"name"`
	Warps          int    `json:"num_warps"`
	Shared         *int   `json:"shared"`
	GlobalScratch  int64  `json:"global_scratch_size"`
	ProfileScratch int64  `json:"profile_scratch_size"`
	// scratch holds the pointers that Triton appends to the kernel's own arguments.
	scratch []hsaco.Arg
}

// ttirParameter matches "%x_ptr: !tt.ptr<f16>" and "%n: i32".
var ttirParameter = regexp.MustCompile(`%([\w$.]+): (?:!tt\.ptr<(\w+)[^>]*>|([\w!.]+))`)

// tritonPaths returns the paths at which Triton's cache keeps the metadata and the IR of the code in a file.
func tritonPaths(path string) (metadata, ir string) {
	stem := strings.TrimSuffix(path, filepath.Ext(path))
	return stem + ".json", stem + ".ttir"
}

// readTriton reads the .json and .ttir files that Triton's cache keeps beside a kernel, and names its arguments.
func readTriton(path string, l *launch.Launch) (*tritonKernel, error) {
	metadata, ir := tritonPaths(path)
	t := &tritonKernel{}
	if text, err := textfile.Read(metadata, maxTritonFileBytes); err == nil && bytes.Contains(text, []byte(`"num_warps"`)) {
		if err := textfile.DecodeJSON(text, t); err != nil {
			return nil, fmt.Errorf("%s is not valid Triton metadata: %w", metadata, err)
		}
		if t.Name != "" && t.Name != l.Kernel.Name {
			return nil, fmt.Errorf("%s describes the kernel %q, not %q: replace or remove it", metadata, t.Name, l.Kernel.Name)
		}
	} else if !bytes.Contains(l.Code.ELF, []byte("triton\x00"+l.Kernel.Name)) {
		return nil, nil // The debug information does not name Triton as the producer either.
	}
	slots := l.Kernel.ExplicitArgs()
	own := len(slots) - 2
	if text, err := textfile.Read(ir, maxTritonFileBytes); err == nil {
		_, rest, found := strings.Cut(string(text), "tt.func public @"+l.Kernel.Name+"(")
		signature, _, _ := strings.Cut(rest, "\n")
		if parameters := ttirParameter.FindAllStringSubmatch(signature, -1); found && len(parameters) >= own && len(parameters) <= len(slots) {
			own = len(parameters)
			for i, match := range parameters {
				l.Kernel.Args[i].Name, l.Kernel.Args[i].TypeName = match[1], cmp.Or(match[3], match[2]+"*")
			}
		}
	}
	if own >= 0 && !slices.ContainsFunc(slots[own:], func(slot hsaco.Arg) bool { return slot.Kind != "global_buffer" }) {
		t.scratch = slots[own:]
	}
	return t, nil
}

// configure fills in the block and the LDS.
func (t *tritonKernel) configure(l *launch.Launch) error {
	if t == nil {
		return nil
	}
	block := [3]int{cmp.Or(64*t.Warps, l.Kernel.MaxThreads), 1, 1}
	if l.Block = cmp.Or(l.Block, block); l.Block != block {
		return fmt.Errorf("the Triton kernel %s was compiled for --block %d, not %s: leave the flag out", l.Name, block[0], launch.FormatDim(l.Block))
	}
	if t.Shared != nil {
		if l.LDS = cmp.Or(l.LDS, *t.Shared); l.LDS < *t.Shared {
			l.Warnings = append(l.Warnings, fmt.Sprintf("%s gets %d bytes of LDS, but Triton compiled it for %d", l.Name, l.LDS, *t.Shared))
		}
	}
	return nil
}

// withoutScratch returns a copy of the launch whose kernel lacks the scratch pointers, unless the user passed them too.
func (t *tritonKernel) withoutScratch(l *launch.Launch) *launch.Launch {
	visible := *l
	if t == nil || len(t.scratch) == 0 || len(l.Args) == len(l.Kernel.ExplicitArgs()) ||
		slices.ContainsFunc(l.Args, func(arg launch.Arg) bool { return arg.AtOffset }) {
		return &visible
	}
	kernel := *l.Kernel
	kernel.Args = slices.DeleteFunc(slices.Clone(kernel.Args), func(slot hsaco.Arg) bool { return slices.Contains(t.scratch, slot) })
	visible.Kernel = &kernel
	return &visible
}

// addScratch passes null for scratch that the kernel does not use, as Triton's launcher does.
func (t *tritonKernel) addScratch(l *launch.Launch) {
	for _, perGroup := range []int64{t.GlobalScratch, t.ProfileScratch}[:len(t.scratch)] {
		arg := launch.Null("scratch")
		if perGroup > 0 {
			size := float64(perGroup) * float64(l.Grid[0]) * float64(l.Grid[1]) * float64(l.Grid[2])
			arg = launch.Arg{Name: "scratch", Buffer: &launch.Buffer{Type: launch.U8, Count: int64(min(size, 1<<62))}}
		}
		l.Args = append(l.Args, arg)
	}
}
