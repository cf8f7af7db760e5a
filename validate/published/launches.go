package published

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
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
	// Together runs the launches on one GPU, after the first as a warm-up. Otherwise each has a fresh one.
	Together bool          `json:"together"`
	Launches []timedLaunch `json:"launches"`
}

type timedLaunch struct {
	Kernel string   `json:"kernel"`
	Grid   []int    `json:"grid"`
	Block  []int    `json:"block"`
	LDS    int      `json:"lds"`
	Args   []string `json:"args"`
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
	found := figures{"time": c.AddedUS}
	var g *gpu.GPU
	shared := map[string]uint64{}
	for i, step := range c.Launches {
		if g == nil || !c.Together {
			if g, err = gpu.New(b.device, b.options); err != nil {
				return nil, err
			}
		}
		l, err := b.prepare(step, objects)
		if err == nil && c.Together {
			err = share(g, l, step.Buffers, shared)
		}
		if err != nil {
			return nil, err
		}
		r, err := runOn(ctx, g, l, c.Warm || c.Together && i == 0)
		if err != nil {
			return nil, err
		}
		found["time"] += float64(r.TimeUS * float64(cmp.Or(step.Count, 1)))
		found["wave_cycles"] = r.MeanWaveCycles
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
	return l, err
}

// share replaces a launch's named buffers with their addresses, and allocates each when it is first named.
func share(g *gpu.GPU, l *launch.Launch, names []string, addresses map[string]uint64) (err error) {
	for i, arg := range l.Args {
		if arg.Buffer == nil || len(names) == 0 {
			continue
		}
		if addresses[names[0]] == 0 {
			if addresses[names[0]], err = g.Memory().Alloc(arg.Buffer.Bytes(), arg.Buffer.ReadAt); err != nil {
				return err
			}
		}
		l.Args[i], names = launch.Int(arg.Name, launch.U64, int64(addresses[names[0]])), names[1:]
	}
	return nil
}

func runOn(ctx context.Context, g *gpu.GPU, l *launch.Launch, twice bool) (*gpu.Result, error) {
	bound, err := g.Bind(l)
	if err == nil && twice {
		_, err = bound.Run(ctx)
	}
	if err != nil {
		return nil, err
	}
	return bound.Run(ctx)
}
