// Package sweep runs many configurations of a launch, and tabulates and plots the results.
//
// A [Plan] lists every combination of its axes' values. A [Journal] keeps each row as it finishes, so a
// sweep can be resumed after a kill, or split into shards that run anywhere and are merged later.
package sweep
