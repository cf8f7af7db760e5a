// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"strings"
)

const (
	// maxListed is the most candidates that an error spells out.
	maxListed = 16
	// maxLength bounds the names that are compared, since the work is quadratic.
	maxLength = 200
)

// Nearest returns the candidate that is most like name, or "" if none is close.
// Letter case does not count, and the earlier of two equally close candidates wins.
func Nearest(name string, candidates []string) string {
	name = strings.ToLower(name)
	if name == "" || len(name) > maxLength {
		return ""
	}
	best, bestDistance := "", len(name)/3+2
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		if len(lower)-len(name) >= bestDistance || len(name)-len(lower) >= bestDistance {
			continue
		}
		if d := distance(name, lower); d < bestDistance && d < max(len(name), len(lower)) {
			best, bestDistance = candidate, d
		}
	}
	if best != "" || len(name) < 3 {
		return best
	}
	for _, candidate := range candidates {
		if strings.Contains(strings.ToLower(candidate), name) && (best == "" || len(candidate) < len(best)) {
			best = candidate
		}
	}
	return best
}

// Unknown returns an error saying that name is no known kind of thing, such as a "GPU".
// It suggests the nearest candidate, and lists them all if they are few.
func Unknown(kind, name string, candidates []string) error {
	if len(name) > maxLength {
		name = strings.ToValidUTF8(name[:maxLength], "") + "..."
	}
	message := fmt.Sprintf("unknown %s %q", kind, name)
	if nearest := Nearest(name, candidates); nearest != "" {
		message += fmt.Sprintf(": did you mean %q?", nearest)
	}
	if len(candidates) > 0 && len(candidates) <= maxListed {
		message += " (choose from " + strings.Join(candidates, ", ") + ")"
	}
	return fmt.Errorf("%s", message)
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, row[j]+1, previous[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
