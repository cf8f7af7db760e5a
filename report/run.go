// Package report runs a launch and explains it: as text, JSON, a profile, a trace, a web page or a comparison.
package report

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/version"
	"github.com/cdnasim/cdnasim/launch"
)

// schema is the version of the JSON that this package writes. Adding a key does not change it.
const schema = 1

// Settings say how to run a launch.
type Settings struct {
	Options gpu.Options
	// Launches is the number of launches back to back, of which the last is reported; 0 means 1.
	Launches int
	// Verify compares the first launch's output with the launch's reference.
	Verify bool
	// Inspect, if set, is called after the last launch with a function that reads the buffer of an argument.
	Inspect func(read func(arg int) ([]byte, error)) error
}

// Run is a launch's result with its explanation. Its JSON form is that of "cdnasim run --json".
type Run struct {
	Schema  int    `json:"schema"`
	Version string `json:"version"`
	Name    string `json:"name"`
	gpu.Result
	// Bottleneck is a keyword for what limits the launch, and Verdict says it in a sentence.
	Bottleneck string `json:"bottleneck"`
	Verdict    string `json:"verdict"`
	// Verified is nil unless verification was asked for. VerifyError says why it failed.
	Verified    *bool  `json:"verified,omitempty"`
	VerifyError string `json:"verify_error,omitempty"`
	// LatencyCycles is set for a chain of dependent loads, and BandwidthGBps where the launch states its traffic.
	LatencyCycles float64 `json:"latency_cycles,omitempty"`
	BandwidthGBps float64 `json:"bandwidth_gbps,omitempty"`

	Setup Setup `json:"setup"`
	// Advice and Listing are set for a profiled run, and WhatIf by Run.LiftLimits.
	Advice  []Advice `json:"advice,omitempty"`
	Listing *Listing `json:"profile,omitempty"`
	WhatIf  []WhatIf `json:"what_if,omitempty"`
	// Steps holds the run of each launch, if the kernel takes several.
	Steps []*Run `json:"sequence,omitempty"`
	Host  Host   `json:"host"`

	dev      *device.Device
	launch   *launch.Launch
	settings Settings
	// threadTrace is set by AddTrace.
	threadTrace *ThreadTrace
}

// Setup records what was launched and how, so that two runs can be compared.
type Setup struct {
	// DeviceDigest changes with any parameter of the device.
	DeviceDigest string `json:"device_digest"`
	Grid         [3]int `json:"grid"`
	Block        [3]int `json:"block"`
	VGPRs        int    `json:"vgprs"`
	AGPRs        int    `json:"agprs"`
	SGPRs        int    `json:"sgprs"`
	LDSBytes     int    `json:"lds_bytes"`
	// ScratchBytes is for each lane.
	ScratchBytes int     `json:"scratch_bytes"`
	Launches     int     `json:"launches"`
	PinnedMHz    float64 `json:"pinned_mhz"`
	ZeroData     bool    `json:"zero_data"`
	Sustained    bool    `json:"sustained"`
}

// Host holds the only figures that differ from one run to the next.
type Host struct {
	Seconds float64 `json:"seconds"`
}

// Simulate runs a launch on a fresh GPU. Wrong values are no error: see Run.Verified.
func Simulate(ctx context.Context, dev *device.Device, l *launch.Launch, settings Settings) (*Run, error) {
	if settings.Verify && l.Verify == nil {
		return nil, errors.New("--verify needs a library kernel, whole and with its CPU reference: for a file, write a buffer with --save and compare it yourself")
	}
	start := time.Now()
	settings.Options.Values = settings.Options.Values || settings.Verify || settings.Inspect != nil
	run := newRun(dev, l, settings)
	if err := run.simulate(ctx); err != nil {
		return nil, err
	}
	run.explain()
	run.Host.Seconds = time.Since(start).Round(time.Microsecond).Seconds()
	return run, nil
}

// Explain reports on a result that the caller got from a GPU of its own, with these settings.
func Explain(dev *device.Device, l *launch.Launch, result *gpu.Result, settings Settings) *Run {
	run := newRun(dev, l, settings)
	run.Result = *result
	run.explain()
	return run
}

func newRun(dev *device.Device, l *launch.Launch, settings Settings) *Run {
	settings.Launches = max(settings.Launches, 1)
	return &Run{Schema: schema, Version: version.Version, Name: l.Name, dev: dev, launch: l, settings: settings}
}

func (r *Run) simulate(ctx context.Context) error {
	s, finished := r.settings, 0
	if progress := s.Options.Progress; progress != nil {
		steps, step, last := len(r.launch.Before)+1+len(r.launch.After), 0, 0.0
		s.Options.Progress = func(done float64) {
			// Each launch of a sequence counts from 0 again.
			if done < last {
				step = (step + 1) % steps
			}
			last = done
			progress((float64(finished) + (float64(step)+done)/float64(steps)) / float64(s.Launches))
		}
	}
	g, err := gpu.New(r.dev, s.Options)
	if err != nil {
		return err
	}
	bound, err := g.Bind(r.launch)
	if err != nil {
		return err
	}
	for ; finished < s.Launches; finished++ {
		result, err := bound.Run(ctx)
		if err != nil {
			return err
		}
		r.Result = *result
		if s.Verify && finished == 0 {
			if err := r.verify(bound.Read); err != nil {
				return err
			}
		}
	}
	if s.Inspect != nil {
		return s.Inspect(bound.Read)
	}
	return nil
}

// verify records whether the values are right, and returns an error only if that cannot be told.
func (r *Run) verify(read func(arg int) ([]byte, error)) error {
	err := r.launch.Verify(read)
	if errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if r.Verified = new(err == nil); err != nil {
		r.VerifyError = err.Error()
	}
	return nil
}

func (r *Run) explain() {
	l, options := r.launch, r.settings.Options
	used := device.ResourcesOf(l.Kernel, l.Threads(), l.LDS)
	r.Setup = Setup{
		DeviceDigest: digest(r.dev), Grid: l.Grid, Block: l.Block,
		VGPRs: used.VGPRs, AGPRs: used.AGPRs, SGPRs: used.SGPRs, LDSBytes: used.LDS, ScratchBytes: l.Kernel.Descriptor.ScratchBytes,
		Launches: r.settings.Launches, PinnedMHz: options.ClockMHz, ZeroData: options.ZeroData, Sustained: options.Sustained,
	}
	r.Warnings = slices.Concat(l.Warnings, r.Warnings)
	r.LatencyCycles = ratio(r.Cycles, int64(l.DependentLoads))
	r.BandwidthGBps = ratio(l.Bytes, r.TimeUS) / 1e3
	if len(r.Sequence) > 0 {
		r.explainSequence()
		return
	}
	r.Bottleneck, r.Verdict = r.diagnose()
	if options.Profile {
		r.Listing = r.list()
		r.Advice = r.advise()
	}
}

func digest(dev *device.Device) string {
	hash := sha256.New()
	fmt.Fprintln(hash, dev.Arch)
	for _, p := range dev.Parameters() {
		fmt.Fprintln(hash, p.Key, p.Value)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}

// ratio is a/b, or 0 if b is.
func ratio[N int | int64 | float64](a, b N) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}
