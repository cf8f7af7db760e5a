package randomprogram

import (
	_ "embed" // for the grammar
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

//go:embed grammar.txt
var grammarText string

// rule holds the ways to write a symbol. Leaves are used once the depth is spent.
type rule struct{ leaves, branches []string }

var grammar = parseGrammar(grammarText)

func parseGrammar(text string) map[string]rule {
	rules := map[string]rule{}
	var symbols []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if heading, ok := strings.CutPrefix(line, "= "); ok {
			symbols = strings.Fields(heading)
			continue
		}
		if line == "" || line[0] == '#' {
			continue
		}
		for _, symbol := range symbols {
			r := rules[symbol]
			if form, leaf := strings.CutPrefix(strings.ReplaceAll(line, "@", symbol), ". "); leaf {
				r.leaves = append(r.leaves, form)
			} else {
				r.branches = append(r.branches, form)
			}
			rules[symbol] = r
		}
	}
	return rules
}

type generator struct {
	random *rand.Rand
	calls  bool
}

var (
	placeholder    = regexp.MustCompile("`[^`]+`")
	calledFunction = regexp.MustCompile("exchange|gcd|descend")
)

func (g generator) pick(forms []string) string { return forms[g.random.IntN(len(forms))] }

// expand writes a symbol as source text, nested at most depth deep.
func (g generator) expand(symbol string, depth int) string {
	if limit, err := strconv.ParseUint(symbol, 0, 64); err == nil {
		return fmt.Sprint(g.random.Uint64N(limit))
	}
	r, known := grammar[symbol]
	if !known {
		return g.pick(strings.Fields(symbol))
	}
	forms := r.branches
	if len(r.leaves) > 0 && (depth <= 0 || len(forms) == 0 || g.random.IntN(6) == 0) {
		forms = r.leaves
	}
	form := g.pick(forms)
	for !g.calls && calledFunction.MatchString(form) {
		form = g.pick(forms)
	}
	return placeholder.ReplaceAllStringFunc(form, func(inner string) string {
		return g.expand(strings.Trim(inner, "`"), depth-1-g.random.IntN(2))
	})
}
