// Package conformance holds the tests that run compiled kernels on the whole simulator and compare
// their results with the host's.
//
// CDNASIM_PROGRAMS sets how many generated programs run, as COUNT or FIRST+COUNT. The tests of ROCm's
// math library need CDNASIM_ROCM to name an installation that has the device libraries.
package conformance
