package target

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// CodeDigest identifies the device's parameters and the machine code as they were loaded, so it covers whatever
// assembly text includes. It depends only on the spec's GPU, Partition, Target and Kernel. A failure to load has a digest too.
func (v *Variant) CodeDigest() string {
	path := textfile.Resolve(v.resolver.dir, v.spec.Target)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !kernels.Has(v.spec.Target) {
		return "" // A pipe can be read only once, and the run needs it.
	}
	hash := sha256.New()
	if err := v.writeCode(hash); err != nil {
		fmt.Fprint(hash, err)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (v *Variant) writeCode(w io.Writer) error {
	if err := v.loadDevice(); err != nil {
		return err
	}
	dev := v.resolver.dev
	fmt.Fprintln(w, dev.Name, dev.Arch)
	for _, p := range dev.Parameters() {
		fmt.Fprintln(w, p.Key, p.Value)
	}
	if kernel, err := kernels.Find(v.spec.Target); err == nil {
		if !kernel.BuiltIn() {
			fmt.Fprintln(w, programDigest())
		}
		return nil
	}
	file, err := v.resolver.open(v.spec.Target)
	if err != nil {
		return err
	}
	object, _, err := hsaco.FindKernel(file.forArch(dev.Arch), v.spec.Kernel)
	if err == nil {
		_, err = w.Write(object.ELF)
	}
	return err
}

// programDigest stands for the code of a program's own kernels, which changes without a new release.
// If the program cannot be read, it is one that no other process repeats.
var programDigest = sync.OnceValue(func() string {
	path, _ := os.Executable()
	return cmp.Or(new(FileDigests).Of(path), rand.Text())
})

// Files lists the files whose contents go into the launch as they are: the target, Triton's files beside it,
// buffers and orders. Some may not exist.
func (v *Variant) Files() []string { return v.filesOf(v.spec) }

func (v *Variant) filesOf(spec Spec) (paths []string) {
	if !kernels.Has(spec.Target) {
		path := textfile.Resolve(v.resolver.dir, spec.Target)
		metadata, ir := tritonPaths(path)
		paths = append(paths, path, metadata, ir)
	}
	for _, arg := range spec.Args {
		if path := launch.ArgFile(arg, v.resolver.dir); path != "" {
			paths = append(paths, path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Options)) {
		if path, ok := orderFile(name, spec.Options[name]); ok {
			paths = append(paths, path)
		}
	}
	for _, other := range slices.Concat(spec.Setup, spec.Before, spec.After) {
		paths = append(paths, v.filesOf(other)...)
	}
	return paths
}

// FileDigests works out digests of files' contents. It reads a file again only if its size or time has changed.
// The zero value is ready, and safe for concurrent use.
type FileDigests struct{ known sync.Map }

// fileVersion is the key under which a digest is remembered.
type fileVersion struct {
	path           string
	size, modified int64
}

// Of returns the digest of a file, or "" if it cannot be read. A pipe gets one that no other process repeats.
func (d *FileDigests) Of(path string) string {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return ""
	}
	if !info.Mode().IsRegular() {
		digest, _ := d.known.LoadOrStore(fileVersion{path: path}, rand.Text())
		return digest.(string)
	}
	version := fileVersion{path, info.Size(), info.ModTime().UnixNano()}
	if digest, ok := d.known.Load(version); ok {
		return digest.(string)
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	digest := fmt.Sprintf("%x", hash.Sum(nil))
	d.known.Store(version, digest)
	return digest
}
