// Package capture writes the launches of a running program as a launch file, with the code and memory that they need.
package capture

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

const (
	// FileName is the launch file in the folder.
	FileName = "launches.jsonl"
	// MaxVariants bounds the launches of one kernel and shape, since a loop may pass its index to each of thousands.
	MaxVariants = 8
)

// Folder takes launches from any number of threads.
type Folder struct {
	path, gpu, partition string

	mutex   sync.Mutex
	entries []launch.Entry
	// variants holds, for each kernel and shape, what told its captured launches apart.
	variants map[string][]string
	names    map[string]int
	leftOut  int64
}

// Open makes a folder if need be. gpu and partition are the device as a launch file names it.
func Open(path, gpu, partition string) (*Folder, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	return &Folder{path: path, gpu: gpu, partition: partition, variants: map[string][]string{}, names: map[string]int{}}, atomicfile.Check(filepath.Join(path, FileName))
}

// Counts returns how many launches have been written, and how many distinct ones were past MaxVariants.
func (f *Folder) Counts() (written, leftOut int64) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return int64(len(f.entries)), f.leftOut
}

// Add writes a launch that is about to start, unless one with the same kernel, shape, scalars and buffer sizes has been written.
func (f *Folder) Add(memory *hbm.Memory, m *abi.Module, k *hsaco.Kernel, c abi.Config) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	shape, variant := fmt.Sprintf("%p %v %v %d", k, c.Grid, c.Block, c.LDS), variantOf(memory, c.Args)
	if slices.Contains(f.variants[shape], variant) {
		return nil
	} else if len(f.variants[shape]) == MaxVariants {
		f.leftOut++
		return nil
	}
	f.variants[shape] = append(f.variants[shape], variant)

	s := &snapshot{folder: f, memory: memory, module: m, files: map[uint64]string{}}
	entry := launch.Entry{
		Name: k.DisplayName(), GPU: f.gpu, Partition: f.partition, Kernel: k.Name, Grid: c.Grid, Block: c.Block, LDS: c.LDS,
		Target: s.write("code", ".hsaco", m.Object.ELF),
	}
	if f.names[entry.Name]++; f.names[entry.Name] > 1 {
		entry.Name = fmt.Sprintf("%s-%d", entry.Name, f.names[entry.Name])
	}
	s.layout = []string{fmt.Sprintf("%#x=%s", m.Base, launch.CodePlace), fmt.Sprintf("%#x=%s", memory.Next(), launch.PacketPlace)}
	s.follow(c.Args)
	s.addVariables()
	if entry.Args, entry.Memory = s.spell(k, c.Args), s.layout; s.err != nil {
		return s.err
	}
	f.entries = append(f.entries, entry)
	return atomicfile.Write(filepath.Join(f.path, FileName), func(w io.Writer) error { return launch.WriteEntries(w, f.entries...) })
}

// variantOf returns a launch's arguments with the size of its buffer in place of each pointer.
func variantOf(memory *hbm.Memory, args []byte) string {
	args = bytes.Clone(args)
	for at := 0; at+8 <= len(args); at += 8 {
		if r, ok := memory.Find(binary.LittleEndian.Uint64(args[at:])); ok {
			binary.LittleEndian.PutUint64(args[at:], r.End-r.Start)
		}
	}
	return string(args)
}

// snapshot saves the memory that one launch can reach. It keeps its first error.
type snapshot struct {
	folder *Folder
	memory *hbm.Memory
	module *abi.Module
	// files names the buffers that have been saved, by their starts.
	files  map[uint64]string
	layout []string
	err    error
}

// write names a file after its contents, so that launches share it and no capture overwrites another's data.
func (s *snapshot) write(stem, extension string, data []byte) string {
	name := fmt.Sprintf("%s-%.6x%s", stem, sha256.Sum256(data), extension)
	if _, err := os.Stat(filepath.Join(s.folder.path, name)); err != nil && s.err == nil {
		s.err = atomicfile.WriteBytes(filepath.Join(s.folder.path, name), data)
	}
	return name
}

func (s *snapshot) read(start, end uint64) []byte {
	data := make([]byte, end-start)
	if s.err == nil {
		s.err = s.memory.Read(start, data)
	}
	return data
}

func (s *snapshot) place(start uint64, data []byte) {
	s.files[start] = s.write(fmt.Sprintf("%x", start), ".raw", data)
	s.layout = append(s.layout, fmt.Sprintf("%#x=%s", start, s.files[start]))
}

// follow saves the buffers that some bytes point into, and those that they point into in turn.
func (s *snapshot) follow(data []byte) {
	for queue := [][]byte{data}; len(queue) > 0; queue = queue[1:] {
		for rest := queue[0]; len(rest) >= 8; rest = rest[8:] {
			word := binary.LittleEndian.Uint64(rest)
			if !hbm.InRange(word) {
				continue
			}
			if r, ok := s.memory.Find(word); ok && r.Start != s.module.Base && s.files[r.Start] == "" {
				queue = append(queue, s.read(r.Start, r.End))
				s.place(r.Start, queue[len(queue)-1])
			}
		}
		queue[0] = nil
	}
}

// addVariables saves the part of the module's image that is no longer as it was loaded.
func (s *snapshot) addVariables() {
	base := s.module.Base
	first, err := s.module.Object.Image(base)
	if err != nil {
		s.err = err
		return
	}
	now := s.read(base, base+uint64(len(first)))
	from, to := 0, len(now)
	for from < to && now[from] == first[from] {
		from++
	}
	for from < to && now[to-1] == first[to-1] {
		to--
	}
	if from < to {
		from, to = from&^7, min(to+7, len(now))
		s.place(base+uint64(from), now[from:to])
		s.follow(now[from:to])
	}
}

// spell writes the arguments as --arg takes them. A pointer to the start of a buffer becomes that buffer, also within a struct.
func (s *snapshot) spell(k *hsaco.Kernel, data []byte) (args []string) {
	for _, arg := range k.ExplicitArgs() {
		value := bytes.Clone(data[arg.Offset:][:arg.Size])
		var buffers []string
		for at := -arg.Offset & 7; at+8 <= len(value); at += 8 {
			if address := binary.LittleEndian.Uint64(value[at:]); s.files[address] != "" && s.isStart(address) {
				buffers = append(buffers, fmt.Sprintf("%d=buf:@%s", arg.Offset+at, s.files[address]))
				clear(value[at:][:8])
			}
		}
		switch {
		case len(value) == 0, len(value) == 8 && len(buffers) == 1:
		case len(value) == 4 && value[3] == 0 && value[2] < 0x80 && arg.TypeName == "" && binary.LittleEndian.Uint32(value) != 0:
			// As a float this would be a denormal, so it is all but surely an integer, and easier to edit as one.
			args = append(args, fmt.Sprintf("%d=i32:%d", arg.Offset, binary.LittleEndian.Uint32(value)))
		default:
			args = append(args, fmt.Sprintf("%d=bytes:%x", arg.Offset, value))
		}
		args = append(args, buffers...)
	}
	return args
}

func (s *snapshot) isStart(address uint64) bool {
	r, _ := s.memory.Find(address)
	return r.Start == address
}
