package sweep

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/internal/base/version"
	"github.com/cdnasim/cdnasim/kernels"
)

// digests remembers the digest of each file's contents, or "" for what is not a file.
type digests map[string]string

func (d digests) of(path string) string {
	digest, known := d[path]
	if known {
		return digest
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if file, err := os.Open(path); err == nil {
			defer file.Close()
			hash := sha256.New()
			_, _ = io.Copy(hash, file) // A file that cannot be read fails when it is used.
			digest = fmt.Sprintf("%x", hash.Sum(nil))
		}
	}
	d[path] = digest
	return digest
}

// key covers the release, the settings and the contents of every file that they name,
// so that a rebuilt kernel is never answered with its old row.
func (p *Plan) key(pt point, files digests) string {
	// Settings that cannot be read leave j incomplete, and make the row an error whatever the files hold.
	j, _ := p.job(pt)
	var contents []string
	add := func(dir, path string) { contents = append(contents, files.of(textfile.Resolve(dir, path))) }
	if !kernels.Has(j.spec.Target) {
		add(pt.dir, j.spec.Target)
	}
	contents = append(contents, files.of(j.gpu), files.of(textfile.Resolve(pt.dir, j.spec.GPU)))
	_, order, _ := strings.Cut(j.spec.Options["order"], ":")
	add("", order)
	for _, arg := range j.spec.Args {
		_, path, _ := strings.Cut(arg, "@")
		add(pt.dir, path)
	}
	text, _ := json.Marshal([]any{version.Version, p.params(pt), pt.entry, contents}) // These types always encode.
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}
