// Package check finds missing waits, races in LDS and device memory, stale reads, missing wait states, out-of-bounds
// accesses, uses of uninitialized values and deadlocks. It executes a kernel without timing and judges
// each instruction by the program's ordering rules, so a finding does not depend on which wave or load happened to be first.
//
// docs/check-rules.md gives the rules.
//
// # Coverage
//
// By default [Run] takes the grid's corners, then the first workgroup's neighbours, the last eight, the middles of the
// edges, an even spread of up to 1,024, and then the rest in order, until a fixed amount of work is spent. All other
// workgroups are run untimed, and any that leaves its buffers gets a full check.
//
// Workgroups that share data are brought together, with up to four times that work. One that waits gets those that it
// waits for. Those that take tickets from one counter are all run, so that the last arrival's code is checked too. If a
// flag orders two workgroups' accesses, a few of them run again in reverse order, in case it did so by luck. A deadlock
// that could come from running workgroups out of turn is reported only if it also happens in the GPU's own order.
//
// # Undefined values
//
// An instruction with undefined input bits is run again with other values in them, and the result bits that change
// become undefined.
//
// # Mutation tests
//
// One test removes each s_waitcnt, s_barrier and s_nop of a library kernel in turn, and loosens each count by one. An
// executor that shares only the instructions' semantics with this package judges each mutant under twelve adverse
// timings. It does not model write-after-read or write-after-write wait states. Another test removes one fence, barrier
// or wait from a correct way to synchronise workgroups, or narrows one scope bit. Its judge plays the least helpful
// caches that the memory model allows, under 40 seeded timings.
package check
