package locality

import (
	"cmp"
	"fmt"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/launch"
)

const (
	// A replay follows enough sets for at most mostLines accesses, and for fewLines if that leaves fewSets.
	mostLines, fewLines, fewSets = 4 << 20, 256 << 10, 16

	maxTiles  = 1 << 20
	maxBlocks = 1 << 31
	halfLine  = cache.LineBytes / 2
)

// quickModel is the quick cache model of one launch. It is safe for concurrent use.
type quickModel struct {
	dev         *device.Device
	rows, cols  int
	group       int
	groupsPerCU int
	// One L2 set in period is followed.
	period int
	// tiles is in row-major order, and steps is the sum of their lengths.
	tiles   []work
	steps   int64
	buffers buffers
}

// work is what one workgroup does.
type work struct {
	steps   int
	streams []stream
}

type stream struct {
	*blocks
	start, first, count int
}

// blocks holds the sampled lines of a window. Those of block i are lines[starts[i]:starts[i+1]].
type blocks struct {
	starts []uint32
	lines  []line
}

// line is one access to a line of a buffer, which reaches L2 as some number of requests.
type line struct {
	set, tag         uint32
	request          l2.Request
	requests, buffer uint8
}

// tileSteps is the mean length of a workgroup.
func (m *quickModel) tileSteps() float64 { return float64(m.steps) / float64(len(m.tiles)) }

// model returns the quick model of a recorded launch whose workgroups compute some tiles.
func (r *recording) model(dev *device.Device, t *tiling, groupsPerCU int) *quickModel {
	m := &quickModel{dev: dev, rows: t.rows, cols: t.cols, group: 1, groupsPerCU: groupsPerCU, period: r.period, buffers: r.buffers}
	for _, id := range t.ids {
		m.tiles, m.steps = append(m.tiles, r.work[id]), m.steps+int64(r.work[id].steps)
	}
	return m
}

// newQuickModel prepares the model of a launch that has a footprint. period says how few sets to follow for so many lines.
func newQuickModel(dev *device.Device, l *launch.Launch, period func(*device.Device, float64) int) (*quickModel, error) {
	f := l.Footprint
	if f.Rows*f.Cols > maxTiles {
		return nil, fmt.Errorf("%s tiles are past the quick model's limit of %s: use larger tiles", plain.Count(f.Rows*f.Cols), plain.Count(maxTiles))
	}
	groups, err := groupsPerCU(dev, l)
	if err != nil {
		return nil, err
	}
	lines, walked := volume(f)
	if walked > maxBlocks {
		return nil, fmt.Errorf("%s loads of a tile are past the quick model's limit of %s: use larger tiles or a smaller problem",
			plain.Number(walked), plain.Count(int64(maxBlocks)))
	}
	m := &quickModel{dev: dev, rows: f.Rows, cols: f.Cols, group: f.Group, groupsPerCU: groups, period: period(dev, lines)}
	bases, err := allocate(dev, l)
	if err != nil {
		return nil, err
	}
	m.buffers = newBuffers(l, bases)
	m.sampleTiles(f, bases)
	return m, nil
}

func samplingPeriod(dev *device.Device, lines float64) int {
	period, sets := 1, min(l2Sets(dev), llcSets(dev))
	for period < sets && (lines > mostLines*float64(period) || lines > fewLines*float64(period) && sets/period > fewSets) {
		period *= 2
	}
	return period
}

func groupsPerCU(dev *device.Device, l *launch.Launch) (int, error) {
	occupancy, err := dev.Occupancy(device.ResourcesOf(l.Kernel, l.Threads(), l.LDS))
	return occupancy.GroupsPerCU, err
}

func l2Sets(d *device.Device) int { return d.L2.Bytes / cache.LineBytes / d.L2.Ways }

// llcSets counts the sets of one stack's slice.
func llcSets(d *device.Device) int { return d.LLC.Bytes / cache.LineBytes / d.LLC.Ways / d.HBM.Stacks }

// volume returns about how many lines, and exactly how many blocks, all workgroups touch.
func volume(f *launch.Footprint) (lines, walked float64) {
	for i := range f.Rows * f.Cols {
		for _, s := range f.Streams(i/f.Cols, i%f.Cols) {
			perRow := (cmp.Or(s.BlockBytes, s.Bytes) + cache.LineBytes - 1) / cache.LineBytes
			lines += float64(int64(s.Count) * cmp.Or(s.BlockRows, s.Rows) * perRow)
			walked += float64(s.Count)
		}
	}
	return lines, walked
}

// allocate lays the buffers out as the simulator does, and returns their addresses.
func allocate(dev *device.Device, l *launch.Launch) (bases []uint64, err error) {
	memory := hbm.NewMemory(dev.HBM.Bytes)
	bases = make([]uint64, len(l.Args))
	for i, arg := range l.Args {
		if arg.Buffer == nil {
			continue
		}
		if bases[i], err = memory.Alloc(arg.Buffer.Bytes(), nil); err != nil {
			return nil, err
		}
		bases[i] = hbm.Offset(bases[i])
	}
	return bases, nil
}

// sampleTiles goes through each window once, however many workgroups share it. That is what makes a replay cheap.
func (m *quickModel) sampleTiles(f *launch.Footprint, bases []uint64) {
	windows := map[launch.Window]*blocks{}
	m.tiles = make([]work, f.Rows*f.Cols)
	for i := range m.tiles {
		w := &m.tiles[i]
		w.steps = 1
		for _, s := range f.Streams(i/f.Cols, i%f.Cols) {
			b := windows[s.Window]
			if b == nil {
				b = m.sample(s.Window, bases[s.Arg])
				windows[s.Window] = b
			}
			w.steps = max(w.steps, s.Start+s.Count)
			w.streams = append(w.streams, stream{b, s.Start, s.First, min(s.Count, len(b.starts)-1-s.First)})
		}
		m.steps += int64(w.steps)
	}
}

func (m *quickModel) sample(w launch.Window, base uint64) *blocks {
	b := &blocks{starts: []uint32{0}}
	hash := cache.NewHash(l2Sets(m.dev))
	height, width := cmp.Or(w.BlockRows, w.Rows), cmp.Or(w.BlockBytes, w.Bytes)
	burst, whole := uint64(cmp.Or(w.Burst, halfLine)), w.Access == launch.Load && !m.thrashesL1(w)
	for top := int64(0); top < w.Rows; top += height {
		for left := int64(0); left < w.Bytes; left += width {
			for row := top; row < min(top+height, w.Rows); row++ {
				from := base + uint64(w.Offset+row*w.Pitch+left)
				to := from + uint64(min(width, w.Bytes-left))
				for n := from >> cache.LineShift; n<<cache.LineShift < to; n++ {
					if set, tag := hash.Split(n); set&(m.period-1) == 0 {
						l := line{set: uint32(set / m.period), tag: tag, request: l2.Request{Kind: requestKinds[w.Access]}, buffer: m.buffers.of(n)}
						if l.cover(n<<cache.LineShift, from, to, burst); whole {
							l.requests = 1
						}
						b.lines = append(b.lines, l)
					}
				}
			}
			b.starts = append(b.starts, uint32(len(b.lines)))
		}
	}
	return b
}

// thrashesL1 reports whether a line is gone from L1 before its next burst is read, since all rows share one set.
func (m *quickModel) thrashesL1(w launch.Window) bool {
	l1 := m.dev.L1
	return w.Burst != 0 && !l1.HashedSets && w.Pitch%int64(l1.Bytes/l1.Ways) == 0 && w.Rows > int64(l1.Ways)
}

// cover notes what a run of bytes, written in bursts, does to the line, which lies at an address.
func (l *line) cover(address, from, to, burst uint64) {
	for half := range uint64(2) {
		low, high := max(address+half*halfLine, from), min(address+(half+1)*halfLine, to)
		if low < high {
			l.request.Halves |= 1 << half
			l.request.Bytes += uint8(high - low)
			l.requests += uint8((high-1-from)/burst - (low-from)/burst + 1)
		}
	}
}
