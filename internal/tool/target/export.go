package target

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/launch"
)

// Exported describes a launch that was written to files.
type Exported struct {
	// Spec launches the files from the current folder, and so does Command from a shell.
	Spec
	Command string   `json:"command"`
	Files   []string `json:"files"`
}

// Export writes a launch's code to path, as a code object or as assembly text by its extension.
// Tables of indices, on which timing depends, go beside it as NumPy files. launchFile may be empty,
// but a sequence always gets one.
func Export(l *launch.Launch, gpu, partition, path, launchFile string) (*Exported, error) {
	if launchFile != "" && !IsLaunchFile(launchFile) {
		return nil, fmt.Errorf("the name of the launch file %s must end in .jsonl", launchFile)
	}
	if l.IsSequence() {
		return exportSequence(l, gpu, partition, path, cmp.Or(launchFile, strings.TrimSuffix(path, filepath.Ext(path))+".jsonl"))
	}
	if err := writeCode(l, path); err != nil {
		return nil, err
	}
	l, tables, err := l.SaveTables(path)
	if err != nil {
		return nil, err
	}
	flags := []string{"--gpu", gpu}
	if partition != "" {
		flags = append(flags, "--partition", partition)
	}
	from := func(dir string) Spec {
		spec := describe(l, gpu, path, dir)
		spec.Partition = partition
		return spec
	}
	exported := &Exported{
		Spec: from(""), Command: l.Command(path, flags...), Files: append([]string{path}, tables...),
	}
	if launchFile == "" {
		return exported, nil
	}
	exported.Files = append(exported.Files, launchFile)
	return exported, writeLaunchFile(launchFile, from(filepath.Dir(launchFile)))
}

func writeLaunchFile(path string, spec Spec) error {
	return atomicfile.Write(path, func(w io.Writer) error { return launch.WriteEntries(w, spec) })
}

// exportSequence writes the main launch's code to path, the other launches' beside it, and the launch file that joins them.
func exportSequence(l *launch.Launch, gpu, partition, path, launchFile string) (*Exported, error) {
	exported := &Exported{Command: plain.Shell("cdnasim", "run", launchFile)}
	steps, main := slices.Concat(l.SetupSteps(), l.Steps()), len(l.Setup)+len(l.Before)
	paths := make([]string, len(steps))
	for i, step := range steps {
		if paths[i] = path; i != main {
			paths[i] = fmt.Sprintf("%s.launch%d%s", strings.TrimSuffix(path, filepath.Ext(path)), i+1, filepath.Ext(path))
		}
		if err := writeCode(step, paths[i]); err != nil {
			return nil, err
		}
		saved, tables, err := step.SaveTables(paths[i])
		if err != nil {
			return nil, err
		}
		steps[i], exported.Files = saved, slices.Concat(exported.Files, paths[i:i+1], tables)
	}
	from := func(dir string) Spec {
		specs := make([]Spec, len(steps))
		for i, step := range steps {
			specs[i] = describe(step, "", paths[i], dir)
			for _, arg := range step.Args {
				specs[i].Names = append(specs[i].Names, arg.Name)
			}
		}
		whole := specs[main]
		whole.Partition = partition
		whole.Name, whole.GPU, whole.FLOPs, whole.Bytes = l.Name, describe(l, gpu, path, dir).GPU, l.FLOPs, l.Bytes
		whole.Setup, whole.Before, whole.After = specs[:len(l.Setup)], specs[len(l.Setup):main], specs[main+1:]
		return whole
	}
	exported.Spec, exported.Files = from(""), append(exported.Files, launchFile)
	return exported, writeLaunchFile(launchFile, from(filepath.Dir(launchFile)))
}

func writeCode(l *launch.Launch, path string) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".hsaco", ".co":
		return atomicfile.WriteBytes(path, l.Code.ELF)
	case ".s", ".asm":
		return atomicfile.Write(path, func(w io.Writer) error { return asm.Print(w, l.Code) })
	}
	return fmt.Errorf("cannot tell what to write to %s: end its name in .hsaco, .s or .jsonl", path)
}

// describe names the launch's files from dir, or as they are if dir is empty.
func describe(l *launch.Launch, gpu, path, dir string) Spec {
	spec := Spec{
		Name: l.Name, Target: relative(dir, path), GPU: gpu, Kernel: l.Kernel.Name, Grid: l.Grid, Block: l.Block, LDS: l.LDS,
		FLOPs: l.FLOPs, Bytes: l.Bytes, DependentLoads: l.DependentLoads,
	}
	if isFile(gpu) {
		spec.GPU = relative(dir, gpu)
	}
	for _, arg := range l.Args {
		if arg.Buffer != nil && arg.Buffer.Path != "" {
			arg.Buffer = &launch.Buffer{Path: relative(dir, arg.Buffer.Path)}
		}
		spec.Args = append(spec.Args, arg.String())
	}
	return spec
}

func relative(dir, path string) string {
	from, dirErr := filepath.Abs(dir)
	to, pathErr := filepath.Abs(path)
	if dir == "" || dirErr != nil || pathErr != nil {
		return path
	}
	if rel, err := filepath.Rel(from, to); err == nil {
		return filepath.ToSlash(rel)
	}
	return to
}
