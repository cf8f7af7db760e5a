package attention

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
	"github.com/cdnasim/cdnasim/launch"
)

const (
	elementBytes, statisticBytes = 2, 4
	// rowBurst is what the lanes of one instruction take of a token's row, between memory and registers.
	rowBurst = 32
)

// footprint describes the kernel's loads and stores for the quick cache model.
func (c Config) footprint(dev *device.Device) *launch.Footprint {
	rows, cols, tokens := c.tiles(dev)
	f := &launch.Footprint{
		Rows: rows, Cols: cols, RowName: "query head", ColName: "block of queries", Group: c.group(),
		Choices: map[string]string{"schedule": string(c.Schedule), "order": c.Order.String()},
		Streams: func(row, col int) []launch.Stream { return c.forwardStreams(row, col*tokens, tokens) },
	}
	if c.Backward {
		s := backwardShape(dev.Arch, c)
		f.RowName, f.ColName, f.Group = "KV head", "block of keys", 1
		f.Streams = func(row, col int) []launch.Stream { return c.backwardStreams(s, row, col*tokens) }
	}
	return f
}

// window returns some tokens of one head, in a tensor with so many heads. index counts the heads of all sequences.
func (c Config) window(arg, heads, index, first, tokens int) launch.Window {
	bytes := int64(c.HeadDim) * elementBytes
	pitch := int64(heads) * bytes
	return launch.Window{
		Arg: arg, Offset: (int64(index/heads)*int64(c.Seq)+int64(first))*pitch + int64(index%heads)*bytes,
		Pitch: pitch, Rows: int64(min(tokens, c.Seq-first)), Bytes: bytes,
	}
}

func (c Config) forwardStreams(head, first, tokens int) []launch.Stream {
	const q, k, v, o, lse = 0, 1, 2, 3, 4
	steps := option.CeilDiv(c.Seq, keysPerTile)
	if c.Causal {
		steps = min(steps, (first+tokens)/keysPerTile)
	}
	walk := func(arg int) launch.Stream {
		w := c.window(arg, c.KVHeads, head/c.group(), 0, c.Seq)
		w.BlockRows = keysPerTile
		return launch.Stream{Window: w, Start: 1, Count: steps}
	}
	queries := c.window(q, c.Heads, head, first, tokens)
	outputs := c.window(o, c.Heads, head, first, tokens)
	queries.Burst, outputs.Burst = rowBurst, rowBurst
	sums := launch.Window{Arg: lse, Offset: (int64(head)*int64(c.Seq) + int64(first)) * statisticBytes, Rows: 1, Bytes: queries.Rows * statisticBytes}
	return []launch.Stream{
		queries.Once(launch.Load, 0), walk(k), walk(v),
		outputs.Once(launch.Store, steps+1), sums.Once(launch.Store, steps+1),
	}
}

// backwardStreams takes one slice of every query head of the group in a step.
func (c Config) backwardStreams(s shape, kvHead, firstKey int) []launch.Stream {
	const q, k, v, dO, lse, delta, dQ, dK, dV = 0, 1, 2, 3, 4, 5, 6, 7, 8
	skipped := 0
	if c.Causal {
		skipped = firstKey / s.slice
	}
	own := func(arg int) launch.Window { return c.window(arg, c.KVHeads, kvHead, firstKey, s.keys()) }
	streams := []launch.Stream{own(k).Once(launch.Load, 0), own(v).Once(launch.Load, 0)}
	walk := func(w launch.Window, blockRows int) {
		w.BlockRows = int64(blockRows)
		streams = append(streams, launch.Stream{Window: w, Start: 1, First: skipped, Count: s.slices - skipped})
	}
	for head := kvHead * c.group(); head < (kvHead+1)*c.group(); head++ {
		bySlice := func(arg int, access launch.Access, bytesPerToken int) launch.Window {
			bytes := int64(s.slice * bytesPerToken)
			return launch.Window{Arg: arg, Access: access, Offset: int64(head) * int64(s.slices) * bytes, Pitch: bytes, Rows: int64(s.slices), Bytes: bytes}
		}
		walk(c.window(q, c.Heads, head, 0, c.Seq), s.slice)
		walk(c.window(dO, c.Heads, head, 0, c.Seq), s.slice)
		walk(bySlice(lse, launch.Load, statisticBytes), 1)
		walk(bySlice(delta, launch.Load, statisticBytes), 1)
		for range s.waves / s.groups {
			walk(bySlice(dQ, launch.Atomic, c.HeadDim*elementBytes), 1)
		}
	}
	end := s.slices - skipped + 1
	for _, arg := range []int{dK, dV} {
		gradient := own(arg)
		gradient.Burst = rowBurst
		streams = append(streams, gradient.Once(launch.Store, end))
	}
	return streams
}
