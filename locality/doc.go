// Package locality finds out how the order in which workgroups take their tiles affects the L2s and the Infinity Cache.
//
// A [Study] compares orders, searches for the best, and plots them. A launch with a footprint is replayed through a
// sample of the caches' sets, in a fraction of a second; any other runs on the full simulator.
package locality
