package published

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

//go:embed launches.jsonl
var launches []byte

// timedCode is a published time of code that belongs to others, with the launches that it covers.
type timedCode struct {
	ID  string `json:"id"`
	GPU string `json:"gpu"`
	// Code says where the code is published, and File is its name in the user's folder.
	Code string `json:"code"`
	File string `json:"file"`
	// Inputs describes the buffer files that the arguments name. They lie in the same folder.
	Inputs string `json:"inputs"`
	// Source says where MeasuredUS is published. AddedUS is the share of it that is not spent in the launches.
	Source     string  `json:"source"`
	MeasuredUS float64 `json:"measured_us"`
	AddedUS    float64 `json:"added_us"`
	// WaveCycles is the mean wave lifetime in a thread trace, if there is one.
	WaveCycles float64 `json:"wave_cycles"`
	// Warm says that each launch finds the caches as it leaves them.
	Warm bool `json:"warm"`
	// Together runs the launches on one GPU, after a warm-up: all of them if Warm is set, or else the first.
	Together bool          `json:"together"`
	Launches []timedLaunch `json:"launches"`
}

type timedLaunch struct {
	Kernel string   `json:"kernel"`
	Grid   []int    `json:"grid"`
	Block  []int    `json:"block"`
	LDS    int      `json:"lds"`
	Args   []string `json:"args"`
	// Tables holds the first words of some buffers, by the offset of their argument. The rest are zero.
	Tables map[int][]uint32 `json:"tables"`
	// Count is how often the launch is repeated; it is simulated once.
	Count int `json:"count"`
	// Buffers names the buffers among Args in order. Launches that run together share those of one name.
	Buffers []string `json:"buffers"`
}

func readLaunchRows() ([]row, error) {
	var rows []row
	decoder := json.NewDecoder(bytes.NewReader(launches))
	decoder.DisallowUnknownFields()
	for decoder.More() {
		c := new(timedCode)
		if err := decoder.Decode(c); err != nil {
			return nil, fmt.Errorf("published launch %d: %w", len(rows)+1, err)
		}
		r := row{id: c.ID, gpu: c.GPU, workload: "launches", params: params("of=" + c.ID), code: c, source: c.Source}
		r.metric, r.value, r.unit = "time", c.MeasuredUS, "us"
		if rows = append(rows, r); c.WaveCycles > 0 {
			r.id, r.metric, r.value, r.unit = c.ID+".wave_cycles", "wave_cycles", c.WaveCycles, "cycles"
			rows = append(rows, r)
		}
	}
	return rows, nil
}

// timedLaunches runs a row's launches from the user's folder.
func timedLaunches(ctx context.Context, b *bench) (figures, error) {
	c := b.code
	if b.folder == "" {
		return nil, notRun("it needs code that is published elsewhere: pass --code with the folder that docs/accuracy.md describes")
	}
	path := filepath.Join(b.folder, c.File)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, notRun(fmt.Sprintf("%s is missing; it is the code of %s", path, c.Code))
	}
	objects, err := target.Objects(path, b.device.Arch)
	if err != nil {
		return nil, err
	}
	steps := make([]*launch.Launch, len(c.Launches))
	for i, step := range c.Launches {
		if steps[i], err = b.prepare(step, objects); err != nil {
			return nil, err
		}
	}
	run := b.runApart
	if c.Together {
		run = b.runTogether
	}
	results, err := run(ctx, steps)
	if err != nil {
		return nil, err
	}
	found := figures{"time": c.AddedUS, "wave_cycles": results[0].MeanWaveCycles}
	for i, r := range results {
		found["time"] += float64(r.TimeUS * float64(cmp.Or(c.Launches[i].Count, 1)))
	}
	return found, nil
}

func (b *bench) prepare(step timedLaunch, objects []*hsaco.Object) (*launch.Launch, error) {
	l := &launch.Launch{Grid: [3]int{1, 1, 1}, Block: [3]int{1, 1, 1}, LDS: step.LDS}
	copy(l.Grid[:], step.Grid)
	copy(l.Block[:], step.Block)
	var err error
	if l.Code, l.Kernel, err = hsaco.FindKernel(objects, step.Kernel); err != nil {
		return nil, fmt.Errorf("%s: %w", b.code.File, err)
	}
	l.Args, err = launch.ParseArgs(step.Args, b.folder, b.device.Arch)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notRun(fmt.Sprintf("%v (%s)", err, b.code.Inputs))
	}
	for i, arg := range l.Args {
		if words, ok := step.Tables[arg.Offset]; ok {
			data := make([]byte, arg.Buffer.Bytes())
			for j, word := range words {
				binary.LittleEndian.PutUint32(data[4*j:], word)
			}
			l.Args[i].Buffer = launch.FromBytes(arg.Buffer.Type, data)
		}
	}
	return l, err
}

// runApart gives each launch a fresh GPU.
func (b *bench) runApart(ctx context.Context, steps []*launch.Launch) (results []*gpu.Result, err error) {
	state := cold
	if b.code.Warm {
		state = repeated
	}
	results = make([]*gpu.Result, len(steps))
	for i := 0; i < len(steps) && err == nil; i++ {
		results[i], err = b.run(ctx, steps[i], state)
	}
	return results, err
}

// runTogether runs the launches on one GPU, where those that name a buffer share it.
func (b *bench) runTogether(ctx context.Context, steps []*launch.Launch) ([]*gpu.Result, error) {
	g, err := gpu.New(b.device, b.options)
	if err != nil {
		return nil, err
	}
	shared := sharedBuffers{gpu: g, addresses: map[string]uint64{}}
	bound := make([]*gpu.Bound, len(steps))
	for i, l := range steps {
		if err = shared.pass(l, b.code.Launches[i].Buffers); err == nil {
			bound[i], err = g.Bind(l)
		}
		if err != nil {
			return nil, err
		}
	}
	warmUp := bound[:1]
	if b.code.Warm {
		warmUp = bound
	}
	results := make([]*gpu.Result, len(steps))
	for _, pass := range [][]*gpu.Bound{warmUp, bound} {
		err = shared.upload()
		for i := 0; i < len(pass) && err == nil; i++ {
			results[i], err = pass[i].Run(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// sharedBuffers are the named buffers of launches that run together.
type sharedBuffers struct {
	gpu       *gpu.GPU
	addresses map[string]uint64
	buffers   []sharedBuffer
}

type sharedBuffer struct {
	addr     uint64
	contents *launch.Buffer
}

// pass replaces a launch's buffers with their addresses, and allocates each when it is first named.
func (s *sharedBuffers) pass(l *launch.Launch, names []string) (err error) {
	for i, arg := range l.Args {
		if arg.Buffer == nil || len(names) == 0 {
			continue
		}
		if s.addresses[names[0]] == 0 {
			if s.addresses[names[0]], err = s.gpu.Alloc(arg.Buffer.Bytes()); err != nil {
				return err
			}
			s.buffers = append(s.buffers, sharedBuffer{s.addresses[names[0]], arg.Buffer})
		}
		l.Args[i], names = launch.Int(arg.Name, launch.U64, int64(s.addresses[names[0]])), names[1:]
	}
	return nil
}

// upload gives the buffers their first contents.
func (s *sharedBuffers) upload() error {
	for _, b := range s.buffers {
		data := make([]byte, b.contents.Bytes())
		b.contents.ReadAt(data, 0)
		if err := s.gpu.Write(b.addr, data); err != nil {
			return err
		}
	}
	return nil
}
