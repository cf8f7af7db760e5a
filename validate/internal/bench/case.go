package bench

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// Caches is the state in which a launch finds the caches.
type Caches string

// The states, in the order in which one simulated GPU passes through them.
const (
	// Cold holds none of the launch's data.
	Cold Caches = "cold"
	// Warm follows the same launch.
	Warm Caches = "warm"
	// ColdL2 follows the same launch, but L2 has been emptied since. Profilers collect counters in this state.
	ColdL2 Caches = "cold-l2"
	// Sustained follows seconds of the same launch, back to back. It is for loads whose clock does not depend on the caches.
	Sustained Caches = "sustained"
)

// Case is a launch and how to measure it. It has either a Micro or a Target.
type Case struct {
	Name   string        `json:"name"`
	Micro  *Micro        `json:"micro,omitempty"`
	Target *launch.Entry `json:"target,omitempty"`
	// Index picks a launch of a launch file.
	Index    int      `json:"index,omitempty"`
	Caches   []Caches `json:"caches"`
	Samples  int      `json:"samples"`
	Counters bool     `json:"collect_counters,omitempty"`
}

// Launch builds the case for a device.
func (c Case) Launch(dev *device.Device) (*launch.Launch, error) {
	switch {
	case c.Micro != nil:
		return c.Micro.Launch(dev.Arch)
	case c.Target == nil:
		return nil, errors.New("it names no kernel")
	}
	set, err := resolve(dev, *c.Target)
	if err != nil {
		return nil, err
	}
	if c.Index < 0 || c.Index >= len(set.Launches) {
		return nil, fmt.Errorf("%s has no launch %d", c.Target.Target, c.Index)
	}
	return set.Launches[c.Index], nil
}

// resolve gives the launches of a target. Those of a sequence are measured one by one.
func resolve(dev *device.Device, spec launch.Entry) (*target.Set, error) {
	set, err := target.ResolveOn(dev, spec)
	if err != nil {
		return nil, err
	}
	if err := set.Separate(context.Background()); err != nil || !kernels.Has(spec.Target) {
		return set, err
	}
	// A row is known by its code object, which must not change when a line of the kernel's source merely moves.
	for _, l := range set.Launches {
		kernel := *l.Kernel
		if l.Code, err = hsaco.Build(dev.Arch, &kernel); err != nil {
			return nil, err
		}
		l.Kernel = l.Code.Kernels[0]
	}
	return set, nil
}

// Profiled is the state in which the case's counters are collected.
func (c Case) Profiled() Caches {
	if slices.Equal(c.Caches, []Caches{Cold}) {
		return Cold
	}
	return ColdL2
}

// ForTarget returns a case for each launch of a user's target.
func ForTarget(dev *device.Device, spec launch.Entry, quick bool) ([]Case, error) {
	spec.GPU, spec.Partition = "", ""
	if len(spec.Options) == 0 {
		spec.Options = nil
	}
	set, err := resolve(dev, spec)
	if err != nil {
		return nil, err
	}
	var cases []Case
	seen := map[string]int{}
	for i, l := range set.Launches {
		name := l.Name
		if len(spec.Options) > 0 {
			name = describe(spec)
			if len(set.Launches) > 1 {
				name += " " + l.Name
			}
		}
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s #%d", name, seen[name])
		}
		cases = append(cases, Case{Name: name, Target: &spec, Index: i, Caches: []Caches{Warm, Cold}, Samples: samples(quick), Counters: true})
	}
	return cases, nil
}

func describe(spec launch.Entry) string {
	words := []string{spec.Target}
	for _, key := range slices.Sorted(maps.Keys(spec.Options)) {
		words = append(words, key+"="+spec.Options[key])
	}
	return strings.Join(words, " ")
}

// Identity tells whether two launches are the same work.
type Identity struct {
	Kernel     string `json:"kernel"`
	CodeSHA256 string `json:"code_sha256"`
	Grid       [3]int `json:"grid"`
	Block      [3]int `json:"block"`
	LDS        int    `json:"lds"`
	// ArgsSHA256 covers the values of scalars and the sizes of buffers.
	ArgsSHA256 string `json:"args_sha256"`
}

// Identify returns a launch's identity.
func Identify(l *launch.Launch) Identity {
	var args []byte
	for _, arg := range l.Args {
		if args = fmt.Appendf(args, " %d=%x", arg.Offset, arg.Value); arg.Buffer != nil {
			args = fmt.Append(args, "buffer", arg.Buffer.Bytes())
		}
	}
	return Identity{l.Kernel.Name, Hash(l.Code.ELF), l.Grid, l.Block, l.LDS, Hash(args)}
}

// Hash is SHA-256 in hexadecimal.
func Hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Simulate runs a launch in each of the states, as from idle. afterFirst, if set, sees the buffers after one launch.
func Simulate(ctx context.Context, dev *device.Device, l *launch.Launch, options gpu.Options, states []Caches,
	afterFirst func(*gpu.Bound) error,
) (map[Caches]*gpu.Result, error) {
	g, err := gpu.New(dev, options)
	if err != nil {
		return nil, err
	}
	bound, err := g.Bind(l)
	if err != nil {
		return nil, err
	}
	results := map[Caches]*gpu.Result{}
	if results[Cold], err = bound.Run(ctx); err == nil && afterFirst != nil {
		err = afterFirst(bound)
	}
	if err == nil && slices.Contains(states, Warm) {
		results[Warm], err = runWarm(ctx, bound, results[Cold])
	}
	if err == nil && slices.Contains(states, ColdL2) {
		g.FlushL2()
		results[ColdL2], err = bound.Run(ctx)
	}
	return results, err
}

// runWarm repeats a launch. What one launch leaves in L2 decides how much the next has to write back at its end, so repeats
// can alternate between two times. If the write-back has changed, the result therefore has the mean time of two repeats.
func runWarm(ctx context.Context, bound *gpu.Bound, cold *gpu.Result) (*gpu.Result, error) {
	const negligible = 0.002
	first, err := bound.Run(ctx)
	if err != nil || math.Abs(first.OverheadUS-cold.OverheadUS) <= negligible*first.TimeUS {
		return first, err
	}
	second, err := bound.Run(ctx)
	if err != nil {
		return nil, err
	}
	mean := *first
	mean.TimeUS, mean.OverheadUS = (first.TimeUS+second.TimeUS)/2, (first.OverheadUS+second.OverheadUS)/2
	return &mean, nil
}

// Repeat simulates a launch as a recording measures it: in a busy queue.
func Repeat(ctx context.Context, dev *device.Device, l *launch.Launch, options gpu.Options, states []Caches) (map[Caches]*gpu.Result, error) {
	options.Sustained = options.Sustained || slices.Contains(states, Sustained)
	results, err := Simulate(ctx, dev, l, options, states, nil)
	if err != nil {
		return nil, err
	}
	if options.Sustained {
		results[Sustained] = results[Cold]
		return results, nil
	}
	for state, result := range results {
		results[state] = result.Queued(dev)
	}
	return results, nil
}
