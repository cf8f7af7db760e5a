//go:build !purego

package llc

// accessVector is accessPortable for sets of vectorWays.
//
//go:noescape
func accessVector(entries []entry, lookups []lookup)
