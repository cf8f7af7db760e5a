package textfile

import (
	"path/filepath"
	"strings"
)

// Resolve returns the path of a file that is named, with either kind of slash, from dir.
func Resolve(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, strings.ReplaceAll(path, `\`, "/"))
}
