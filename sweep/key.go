package sweep

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/cdnasim/cdnasim/internal/base/version"
	"github.com/cdnasim/cdnasim/internal/tool/target"
)

// codeDigests remembers the digest of each device and kernel, which many points of a plan share.
type codeDigests map[[7]string]string

// plannedKey returns a point's key as its files stand when the plan is made.
func (p *Plan) plannedKey(pt point, codes codeDigests) string {
	// Settings that cannot be read leave j incomplete, and make the row an error whatever the files hold.
	j, _ := p.job(pt)
	variant, id := target.NewVariant(pt.dir, j.gpu, j.partition, j.spec), [7]string{pt.dir, j.gpu, j.partition, j.spec.GPU, j.spec.Partition, j.spec.Target, j.spec.Kernel}
	if _, known := codes[id]; !known {
		codes[id] = variant.CodeDigest()
	}
	return p.key(pt, codes[id], variant.Files())
}

// key covers the release, the settings, the loaded device and code, and the contents of the launch's other files,
// so that a changed launch is never answered with its old row.
func (p *Plan) key(pt point, code string, files []string) string {
	contents := []string{code}
	for _, path := range files {
		contents = append(contents, p.files.Of(path))
	}
	text, _ := json.Marshal([]any{version.Version, p.params(pt), pt.entry, contents}) // These types always encode.
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}
