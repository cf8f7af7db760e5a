package target

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

const compileHint = "compile it first, as in: clang++ -x hip --offload-arch=gfx942 --cuda-device-only -O3 -g FILE -o kernel.hsaco"

// notCode explains the files that are most often passed by mistake.
var notCode = map[string]string{
	".hip": "HIP source: " + compileHint, ".cpp": "C++ source: " + compileHint, ".cu": "CUDA source: port it to HIP and " + compileHint,
	".py":   "Python source: compile the Triton kernel and pass its .hsaco",
	".json": "JSON: a launch file's name ends in .jsonl, and a device file goes after --gpu",
	".npy":  "data: pass it as --arg buf:@FILE",
	".ll":   "LLVM IR: compile it to a code object with clang",
}

// codeFile is the GPU code in one file.
type codeFile struct {
	path    string
	objects []*hsaco.Object
	sources map[uint64]hsaco.Position
}

// Objects returns the code objects in a file of any kind, assembly text included.
// Text that does not name its architecture is assembled for arch, or if that is 0 for the first that takes it.
func Objects(path string, arch isa.Arch) ([]*hsaco.Object, error) {
	file, err := readCode(path, arch)
	if err != nil {
		return nil, err
	}
	return file.objects, nil
}

func readCode(path string, arch isa.Arch) (*codeFile, error) {
	data, err := textfile.ReadRaw(path, hsaco.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	file, extension := &codeFile{path: path}, strings.ToLower(filepath.Ext(path))
	if what, ok := notCode[extension]; ok && !hsaco.IsContainer(data) {
		return nil, fmt.Errorf("%s is %s", path, what)
	}
	if !isAssembly(data, extension) {
		if file.objects, err = hsaco.Open(data); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return file, nil
	}
	object, sources, err := asm.Assemble(path, textfile.Decode(data), arch)
	file.objects, file.sources = []*hsaco.Object{object}, sources
	return file, err
}

func isAssembly(data []byte, extension string) bool {
	return !hsaco.IsContainer(data) &&
		(slices.Contains([]string{".s", ".asm", ".amdgcn"}, extension) || bytes.Contains(data, []byte(".amdhsa_kernel")))
}

func (f *codeFile) forArch(arch isa.Arch) []*hsaco.Object {
	return slices.DeleteFunc(slices.Clone(f.objects), func(o *hsaco.Object) bool { return o.Arch != arch })
}

// open reads a file once, however many launches use it.
func (r *resolver) open(target string) (*codeFile, error) {
	path := textfile.Resolve(r.dir, target)
	if IsLaunchFile(target) {
		return nil, errors.New("a launch file cannot name another launch file")
	}
	if err := missing(target, path); err != nil {
		return nil, err
	}
	var arch isa.Arch
	if r.dev != nil {
		arch = r.dev.Arch
	}
	if file := r.files[path]; file != nil && (file.sources == nil || len(file.forArch(arch)) > 0) {
		return file, nil
	}
	file, err := readCode(path, arch)
	if err != nil {
		return nil, err
	}
	if r.files == nil {
		r.files = map[string]*codeFile{}
	}
	r.files[path] = file
	return file, nil
}

func (r *resolver) buildFromFile(spec Spec) (*launch.Launch, error) {
	file, err := r.open(spec.Target)
	if err != nil {
		return nil, err
	}
	if flag := optionFlag(spec); flag != "" {
		return nil, fmt.Errorf("%s is an option of the library's kernels, and does not apply to the file %s", flag, file.path)
	}
	objects := file.forArch(r.dev.Arch)
	if len(objects) == 0 {
		arch := file.objects[0].Arch
		return nil, fmt.Errorf("%s holds code for %s, but %s runs %s: pass --gpu %s, or compile with --offload-arch=%[4]s",
			file.path, arch, r.dev.Name, r.dev.Arch, defaultGPUs[arch])
	}
	l := &launch.Launch{Grid: spec.Grid, Block: spec.Block, LDS: spec.LDS, Sources: file.sources}
	if l.Code, l.Kernel, err = hsaco.FindKernel(objects, spec.Kernel); err != nil {
		return nil, fmt.Errorf("%s: %w", file.path, err)
	}
	l.Name, l.Block = l.Kernel.DisplayName(), cmp.Or(l.Block, l.Kernel.RequiredBlock)
	triton, err := readTriton(file.path, l)
	if err == nil {
		err = triton.configure(l)
	}
	if err != nil {
		return nil, err
	}
	if r.codeOnly {
		return l, nil
	}
	if l.Args, err = launch.ParseArgs(spec.Args, r.dir, r.dev.Arch); err != nil {
		return nil, err
	}
	if err := l.SetLayout(spec.Memory, r.dir); err != nil {
		return nil, err
	}
	err = complete(l, triton)
	if wrong, ok := errors.AsType[*launch.ArgError](err); ok {
		wrong.Target = file.path
	}
	return l, err
}

// complete validates the arguments that the user gave, and then adds Triton's scratch pointers.
func complete(l *launch.Launch, triton *tritonKernel) error {
	visible := triton.withoutScratch(l)
	var absent []string
	if l.Grid == [3]int{} {
		absent, visible.Grid = append(absent, "--grid (in workgroups)"), [3]int{1, 1, 1}
	}
	if l.Block == [3]int{} {
		absent, visible.Block = append(absent, "--block (in threads)"), [3]int{min(cmp.Or(l.Kernel.MaxThreads, 64), 256), 1, 1}
	}
	if len(absent) > 0 {
		return &launch.ArgError{Launch: visible, Cause: fmt.Errorf("to launch %s, give %s", l.Name, strings.Join(absent, " and "))}
	}
	if err := visible.Validate(); err != nil {
		return err
	}
	if visible.Kernel != l.Kernel {
		triton.addScratch(l)
	}
	l.Warnings = append(l.Warnings, l.ArgWarnings()...)
	return l.Validate()
}
