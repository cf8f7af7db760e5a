package tile

import "github.com/cdnasim/cdnasim/lds/banks"

// Exchange returns a shared tile that waves fill with [Kernel.Store] from a row-major layout, to hand data
// to each other or to change its layout. Its swizzle serves those stores as well as the loads into the
// given layouts; with none it is stored plainly. It cannot be loaded from a [Global].
func (k *Kernel) Exchange(name string, t Type, rows, cols int, storedAs Layout, readAs ...Layout) Shared {
	s := k.Shared(name, t, rows, cols)
	s.exchange = true
	storedAs.check(t)
	require(storedAs.Major == RowMajor, "%s must be stored from a row-major layout: store the transpose", name)
	if len(readAs) == 0 || s.bytes() > k.dev.LDS.Bytes {
		return s
	}
	// A store uses the same addresses as a load into its layout, but the LDS serves its lanes in different groups.
	offsets := k.readPattern(s.sharedTile, storedAs).Offsets
	store := k.pattern(sharedMnemonic("write", t.bytes(storedAs.Run)), func(lane int) int { return int(offsets[lane]) })
	problem := banks.Problem{Bytes: s.bytes(), RowBytes: s.rowBytes(), Accesses: []banks.Access{store}}
	s.granule = store.Instruction.Bytes
	for _, l := range readAs {
		l.check(t)
		read := k.readPattern(s.sharedTile, l)
		problem.Accesses, s.granule = append(problem.Accesses, read), max(s.granule, read.Instruction.Bytes)
	}
	s.swizzle = problem.Swizzle().Layout
	return s
}
