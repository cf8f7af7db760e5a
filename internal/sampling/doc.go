// Package sampling extrapolates long launches: it simulates parts of them in detail, and works out the rest from those.
//
// Only timing is skipped. Whatever is not timed has been run untimed, every wave of it,
// and has the signature of work that is timed. Anything else is simulated. docs/sampling.md describes the method.
//
// The thresholds below are fitted, on launches other than those with which that page measures the error.
//
// # Signatures
//
// A signature counts each instruction; the cycles of the matrix unit, the VALU and the LDS, with bank conflicts; the
// cache lines loaded and stored, and how many of them are distinct or too old for the Infinity Cache to hold; the
// earlier stores that they push out to HBM; atomics on one address; and fences. Two signatures match if their counts
// agree within 3% for the same amount of work, and their distinct and old lines within 6%.
//
// # Skipping workgroups
//
// A round is as many workgroups as the GPU holds at once. A grid of six rounds or more can skip whole rounds.
//
//   - Every wave is run untimed and every address is checked, so a fault in any workgroup ends the run here.
//   - The grid is cut into segments of one or more rounds. Segments form a class if their signatures match, their
//     longest workgroups are about as long, and like work is still resident when they begin. One slow workgroup thus
//     makes classes of its own segment and of those that it overlaps.
//   - The launch is simulated from its start, and each segment's time and counters are kept as evidence for its class.
//   - The dies jump over the segments ahead if each of their classes has been timed, the clock has settled, the dies
//     have kept one pace, and the scatter and trend of the timings put the error below 1% in time and 1.2 points in
//     each hit rate. Short segments are timed again after other work, which may have left a backlog.
//   - They do not jump while workgroups or dies are drifting apart, since that changes what they share in L2 and when
//     they meet in memory. A launch that hardly loads the memory side waits for 40 rounds, and then goes by the trend
//     of its timings.
//   - Enough of the last skipped rounds are replayed through the caches to replace what the Infinity Cache holds. Where
//     that would cost too much, filler lines stand for the earlier ones.
//   - The gap gets the time and the counters of its classes, but never less time than HBM and the fabric need for its
//     traffic. Each die keeps its own account, and the tail of the grid is always simulated.
//
// The budget for timing is 15% of the launch's cost, and at most 200,000 instructions and lines for each CU. It is
// exceeded whenever the evidence falls short.
//
// # Skipping loop trips
//
// While no wave starts or ends, windows of at least 14,000 cycles and four trips are timed. Windows grow until they
// repeat, so that one can hold whole trips of an outer loop. Once two agree within 3%, copies of all resident waves run
// ahead untimed, half a window at a time, for as long as each piece has the window's signature. The waves then move
// there, and their lines pass through the caches. The gap also ends where a workgroup would pass or leave those with
// which it shares L2. Waves that pass addresses or branch conditions through LDS skip no trips.
//
// # Expected error
//
// The expected error combines the scatter and trend of the launch's own timings with a floor of 1% of the skipped time.
// The floor rises to 2% as the launch loads the memory side.
package sampling
