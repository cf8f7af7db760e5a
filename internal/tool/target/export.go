package target

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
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
// Tables of indices, on which timing depends, go beside it as NumPy files. launchFile may be empty.
func Export(l *launch.Launch, gpu, path, launchFile string) (*Exported, error) {
	if launchFile != "" && !IsLaunchFile(launchFile) {
		return nil, fmt.Errorf("the name of the launch file %s must end in .jsonl", launchFile)
	}
	if err := writeCode(l, path); err != nil {
		return nil, err
	}
	l, tables, err := saveTables(l, strings.TrimSuffix(path, filepath.Ext(path)))
	if err != nil {
		return nil, err
	}
	exported := &Exported{
		Spec: describe(l, gpu, path, ""), Command: l.Command(path, "--gpu", gpu), Files: append([]string{path}, tables...),
	}
	if launchFile == "" {
		return exported, nil
	}
	exported.Files = append(exported.Files, launchFile)
	return exported, atomicfile.Write(launchFile, func(w io.Writer) error {
		return launch.WriteEntries(w, describe(l, gpu, path, filepath.Dir(launchFile)))
	})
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

// saveTables writes the generated buffers of indices, on whose values timing depends, and returns a launch that names them.
func saveTables(l *launch.Launch, stem string) (*launch.Launch, []string, error) {
	saved := *l
	saved.Args = slices.Clone(l.Args)
	var paths []string
	for i, arg := range l.Args {
		indices := []launch.Type{launch.I32, launch.U32, launch.I64, launch.U64}
		if arg.Buffer == nil || arg.Buffer.Fill != launch.Generated || !slices.Contains(indices, arg.Buffer.Type) {
			continue
		}
		buffer, data := *arg.Buffer, make([]byte, arg.Buffer.Bytes())
		buffer.Path = fmt.Sprintf("%s.arg%d.npy", stem, i)
		buffer.ReadAt(data, 0)
		if err := buffer.Save(buffer.Path, data); err != nil {
			return nil, nil, err
		}
		saved.Args[i].Buffer, paths = &buffer, append(paths, buffer.Path)
	}
	return &saved, paths, nil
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
