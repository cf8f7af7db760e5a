package target

import (
	"path/filepath"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/launch"
)

// IsLaunchFile reports whether a target names a launch file.
func IsLaunchFile(target string) bool { return strings.EqualFold(filepath.Ext(target), ".jsonl") }

// ReadLaunchFile returns the specs of a launch file. The library opens an order file by itself,
// so that path alone is changed to start from the current folder.
func ReadLaunchFile(path string) ([]Spec, error) {
	entries, err := launch.ReadEntries(path)
	for _, entry := range entries {
		for name, value := range entry.Options {
			if file, ok := orderFile(name, value); ok {
				entry.Options[name] = "file:" + textfile.Resolve(filepath.Dir(path), file)
			}
		}
	}
	return entries, err
}

// orderFile returns the path in an option of the form "order": "file:PATH".
func orderFile(name, value string) (path string, ok bool) {
	kind, path, _ := strings.Cut(strings.TrimSpace(value), ":")
	return path, textfile.Key(name) == "order" && strings.EqualFold(kind, "file")
}
