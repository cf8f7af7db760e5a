// Package locality finds out how the order in which workgroups take their tiles affects the L2s and the Infinity Cache.
//
// A [Study] compares orders, searches for the best, and plots them. Its quick model replays a launch's lines through a
// sample of the caches' sets. They come from a library kernel's footprint, or from running any other kernel untimed.
//
// # The quick model
//
// The lines of an untimed run leave out those that hit in a workgroup's share of L1, and a step is about 2,000 cycles
// of a wave that runs alone. The model places workgroups as the dispatcher does, advances all resident ones in step,
// and uses the simulator's own tag arrays, set functions and write policies. It follows only some of the 2,048 sets of
// an L2, and shrinks the Infinity Cache by the same factor. That leaves at least 16 sets for a GEMM of up to about
// 15,000 cubed.
//
// Workgroups that share lines stay in step because the one in front waits for its misses. Where the Infinity Cache
// serves over 80% of those, that may not be enough. The model then tries the order again with each round spread by up
// to 2.2% more of a workgroup's time. If that costs over 6 points in L2, the order may drift. These thresholds are
// fitted, and err toward simulating.
//
// # Buffers and tiles
//
// The tiles are those of the buffer that takes most written bytes, or else of the next that shows any. Workgroups that
// add to the same rectangles, as with a split K, form further rows.
//
// HBM's writes are divided among the buffers by what each writes to the Infinity Cache. In the full simulator's
// figures, a load counts toward the buffer that its instruction touched last, and written buffers share one hit rate
// for their writes. Scratch and other memory appear as "other" once they make 1% of L2's requests.
package locality
