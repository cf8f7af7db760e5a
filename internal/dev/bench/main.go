// Command bench measures how fast the simulator is. Run it from the root of a checkout, on an idle machine.
// With arguments it runs only the named sections.
package main

import (
	"fmt"
	"io"
	"os"
	"slices"
)

var sections = []struct {
	name string
	run  func(io.Writer, workspace) error
	// usual says that it runs when no section is named.
	usual bool
}{
	{"release", againstRelease, true},
	{"exact", exactSpeed, true},
	{"untimed", untimedSpeed, true},
	{"sampling", sampling, false},
	{"locality", locality, true},
	{"leave-out", leaveOut, false},
	{"profile", writeProfile, false},
}

func main() {
	if err := runSections(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runSections(wanted []string) error {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no section %q: choose from %v", name, names)
		}
	}
	w, err := newWorkspace()
	if err != nil {
		return err
	}
	defer w.remove()
	for _, s := range sections {
		if !slices.Contains(wanted, s.name) && (len(wanted) > 0 || !s.usual) {
			continue
		}
		fmt.Printf("== %s\n", s.name)
		if err := s.run(os.Stdout, w); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Println()
	}
	return nil
}
