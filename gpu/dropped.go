package gpu

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/launch"
)

// droppedLanes returns a warning if range checks have dropped so many lanes that the launch's time says little, or "".
// Masks and tails drop lanes on purpose, so it looks for the two mistakes that do: made-up indices, and a size that is too small.
func (p *Pending) droppedLanes() string {
	l := p.description
	// A launch that can verify itself has been given the right arguments, and a program brings its own.
	if l == nil || p.verifiable {
		return ""
	}
	lanes, indices := map[uint64]address.Lanes{}, -1
	for _, part := range p.launch.Parts {
		part.AddLanes(lanes)
		for i, arg := range l.Args {
			if b := arg.Buffer; b != nil && !b.Type.IsFloat() && slices.Contains(part.Read, p.buffers[i]) && (b.Fill == launch.Random || b.Fill == launch.Iota || b.Fill == launch.Constant) &&
				(indices < 0 || b.Fill == launch.Random && b.Below == 0) {
				indices = i
			}
		}
	}
	var all, worst address.Lanes
	var buffer uint64
	share := func(n address.Lanes) float64 { return ratio(n.Dropped, n.Dropped+n.Reached) }
	for _, start := range slices.Sorted(maps.Keys(lanes)) {
		n := lanes[start]
		if all.Reached, all.Dropped = all.Reached+n.Reached, all.Dropped+n.Dropped; share(n) >= 0.5 && n.Dropped > worst.Dropped {
			worst, buffer = n, start
		}
	}
	if worst.Dropped == 0 || indices < 0 && worst.Reached > 0 && share(all) < 0.5 {
		return ""
	}
	name, count := "a buffer descriptor", "COUNT"
	if i := slices.Index(p.buffers, buffer); i >= 0 && buffer != 0 {
		name, count = fmt.Sprintf("the buffer of argument %d", i), fmt.Sprint(l.Args[i].Buffer.Count)
	}
	text := fmt.Sprintf("range checks dropped %s of the lanes that address %s, and dropped lanes cost no memory traffic. ", plain.Percent(share(worst)), name)
	if indices < 0 {
		return text + "Unless the kernel masks that much on purpose, check the scalar arguments that give sizes and strides"
	}
	b := l.Args[indices].Buffer
	return text + fmt.Sprintf("Addresses depend on the made-up values of argument %d: keep those in range, as with buf:%s:%d:below:%s if they count elements, or pass real ones with buf:@FILE",
		indices, b.Type, b.Count, count)
}
