// Package kernels lists the library's kernels and builds them from options given as text.
// Each kernel also has a typed configuration in its own package.
package kernels
