//go:build !amd64 || purego

package llc

// accessVector is not called on these hosts.
func accessVector([]entry, []lookup) {}
