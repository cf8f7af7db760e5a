// Package version names this release.
package version

// Version is recorded in every result, since figures from different releases are not comparable.
const Version = "0.2.0"
