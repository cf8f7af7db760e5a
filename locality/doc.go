// Package locality finds out how the order in which workgroups take their tiles affects the L2s and the Infinity Cache.
//
// A [Study] compares orders, searches for the best, and plots them. Its quick model replays a launch's lines through a
// sample of the caches' sets. They come from a library kernel's footprint, or from running any other kernel untimed.
package locality
