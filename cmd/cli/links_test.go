package cli

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codeSpan     = regexp.MustCompile("`[^`\n]*`")
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	sourcePath   = regexp.MustCompile("`((?:cache|check|cmd|cu|device|examples|gpu|internal|isa|kernels|launch|lds|locality|report|sweep|validate)/[a-z0-9_/-]+(?:\\.[a-z]+)?)`")
)

func anchors(page string) []string {
	var names []string
	for _, title := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return names
}

func inCheckout(name string) bool {
	found, _ := filepath.Glob(filepath.Join(checkout, name))
	return len(found) > 0
}

func TestLinksAndPathsInTheDocsResolve(t *testing.T) {
	all := pages(t)
	for name, text := range all {
		prose := fencedBlock.ReplaceAllString(text, "")
		for _, named := range sourcePath.FindAllStringSubmatch(prose, -1) {
			assert.True(t, inCheckout(named[1]), "%s names %s", name, named[1])
		}
		for _, link := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose, ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			assert.True(t, inCheckout(target), "%s links to %s", name, link[1])
			if page, ok := all[target]; ok && anchor != "" {
				assert.Contains(t, anchors(page), anchor, "%s links to %s", name, link[1])
			}
		}
	}
}
