package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/dev/browser"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/launch"
)

const hostile = `k<int></title></script><img src=x onerror="document.body.remove()">`

// pages are the files that the browsers open. They are of small kernels, which load quickly.
type pages struct {
	// loops has two loops, of which the first outlasts the trace, and a name and a source file that try to be markup.
	loops string
	// hottest is the address of its costliest instruction, and late that of one in the second loop.
	hottest, late string
	// stores only writes, does no arithmetic, and has a trace of a few events.
	stores string
}

func writePages(t *testing.T) pages {
	write := func(l *launch.Launch, events int) (*Run, string) {
		run, err := Simulate(t.Context(), smallGPU(t), l, Settings{Options: gpu.Options{Profile: true, Exact: true, Trace: &gpu.TraceOptions{MaxEvents: events}}})
		require.NoError(t, err)
		require.NoError(t, run.LiftLimits(t.Context(), nil))
		var page bytes.Buffer
		require.NoError(t, run.WriteHTML(&page))
		assert.NotRegexp(t, `https?://|ZgotmplZ|NaN[^;]`, page.String())
		return run, testtool.File(t, "report.html", page.Bytes())
	}
	l := snippet(t, 2, 256, "v_lshlrev_b32 v2, 7, v0; "+
		loop("first", 100, "ds_read_b32 v3, v2; s_waitcnt lgkmcnt(0); .rept 4; v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[4:5], v[8:11]; .endr; s_barrier")+
		loop("second", 10, "global_load_dword v3, v1, s[4:5]; s_waitcnt vmcnt(0); v_add_f32 v4, v3, v4")+"global_store_dword v1, v4, s[4:5]")
	l.Name, l.Bytes = hostile, 2048
	for pc, position := range l.Sources {
		position.File = "<!--<script><img src=x>.s"
		l.Sources[pc] = position
	}
	run, path := write(l, 2000)
	hottest := slices.MaxFunc(run.Listing.Regions[0].Instructions, func(a, b *Instruction) int { return int(1e6 * (a.Share - b.Share)) })
	require.Equal(t, "s_waitcnt lgkmcnt(0)", hottest.Text)
	p := pages{loops: path, hottest: fmt.Sprintf("0x%x", hottest.PC), late: fmt.Sprintf("0x%x", run.Listing.Regions[1].Start)}
	_, p.stores = write(snippet(t, 64, 256, loop("again", 4, "global_store_short v1, v0, s[4:5]")), 4)
	return p
}

func row(pc string) string { return fmt.Sprintf(`tr[id="%s"]`, pc) }

func text(b *browser.Browser, selector string) string {
	return browser.Eval[string](b, fmt.Sprintf("$(%q)?.textContent ?? 'nothing matches ' + %[1]q", selector))
}

// focused returns the id of the element that has the keys, or else its tag.
func focused(b *browser.Browser) string {
	return browser.Eval[string](b, "document.activeElement.id || document.activeElement.localName")
}

func onScreen(b *browser.Browser, selector string) bool {
	return browser.Eval[bool](b, fmt.Sprintf("(({top, bottom}) => bottom > top && top >= 0 && bottom <= innerHeight)($(%q).getBoundingClientRect())", selector))
}

// settledAddress waits until the page's address has caught up with it.
func settledAddress(b *browser.Browser) string {
	return browser.Eval[string](b, "new Promise((done) => setTimeout(() => done(location.hash), 310))")
}

//go:embed testdata/painted.js
var paintedScript string

type label struct {
	Text, Ink, Ground string
	X, Y, Width       float64
}

type painting struct {
	Labels          []label
	Trips, Outlines int
}

func painted(b *browser.Browser) painting { return browser.Eval[painting](b, paintedScript) }

// axis returns the numbers above the tracks, and spans the labels on instructions.
func (p painting) axis() []label {
	return slices.DeleteFunc(slices.Clone(p.Labels), func(l label) bool { return l.Y > 10 })
}

func (p painting) spans() []label {
	return slices.DeleteFunc(slices.Clone(p.Labels), func(l label) bool { return l.Y <= 10 || l.X == 0 })
}

// contrast is the ratio that WCAG defines, for colours such as #f0a020.
func contrast(a, b string) float64 {
	luminance := func(colour string) (sum float64) {
		for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
			value, _ := strconv.ParseUint(colour[1+2*i:3+2*i], 16, 8)
			sum += weight * max(math.Pow((float64(value)/255+0.055)/1.055, 2.4)-0.00083, 0)
		}
		return sum + 0.05
	}
	return max(luminance(a)/luminance(b), luminance(b)/luminance(a))
}

func TestPageInBrowsers(t *testing.T) {
	p := writePages(t)
	browser.Each(t, func(t *testing.T, b *browser.Browser) {
		for _, test := range []struct {
			name string
			run  func(*testing.T, *browser.Browser)
		}{
			{"text stays text", p.testText}, {"a row leads to the timeline", p.testRowToTimeline}, {"a cut trace", p.testCutTrace},
			{"keyboard", p.testKeyboard}, {"the timeline leads to a row", p.testTimelineToRow}, {"reload", p.testReload},
			{"figures", p.testFigures}, {"narrow screens", p.testNarrow}, {"labels", p.testLabels}, {"accessibility", p.testAccessibility},
		} {
			t.Run(test.name, func(t *testing.T) { test.run(t, b.For(t)) })
		}
	})
}

func (p pages) testText(t *testing.T, b *browser.Browser) {
	b.Open(p.loops + "#" + p.hottest)
	assert.Contains(t, text(b, "h1"), hostile)
	assert.Contains(t, text(b, "#detail"), "<img src=x>.s:")
	assert.Zero(t, browser.Eval[int](b, `$$("img").length`))
}

func (p pages) testRowToTimeline(t *testing.T, b *browser.Browser) {
	b.Open(p.loops)
	for name, open := range map[string]func(){
		"click":        func() { b.Click(row(p.hottest), 300, 8, 1) },
		"double click": func() { b.Click(row(p.hottest), 300, 8, 2) },
		"enter": func() {
			browser.Eval[any](b, `$("#listing [tabindex]").focus()`)
			b.Press(browser.Home, browser.Down, browser.Enter)
		},
	} {
		// The listing is at the top of the screen, so that the page has to scroll.
		browser.Eval[any](b, `document.body.style.paddingBottom = "100vh", $("canvas").focus()`)
		b.Press(browser.Escape, "0")
		require.Zero(t, painted(b).Outlines)
		open()
		assert.Regexp(t, "^"+p.hottest+"  s_waitcnt.*stall: wait for LDS", text(b, "#detail"), name)
		assert.Positive(t, painted(b).Outlines, name)
		assert.True(t, onScreen(b, "canvas"), name)
		assert.Equal(t, "canvas", focused(b), name)
	}
}

func (p pages) testCutTrace(t *testing.T, b *browser.Browser) {
	b.Open(p.loops + "#" + p.late)
	assert.Contains(t, text(b, "#detail"), p.late+"  global_load_dword", "a loop that starts after the trace is full")
	assert.Zero(t, browser.Eval[int](b, `$$(".tag, #untraced").length`))
	b.Click("#zoom-all", 5, 5, 1)
	assert.True(t, slices.ContainsFunc(painted(b).Labels, func(l label) bool { return l.Text == "not recorded" }))

	b.Open(p.stores)
	b.Click("tr:has(.tag)", 300, 8, 1)
	assert.Contains(t, text(b, "tr[aria-current]"), "not in the timeline")
	assert.Contains(t, text(b, "#untraced"), "--trace-events")
	assert.Empty(t, text(b, "#detail"))
	busy := browser.Eval[[]float64](b, `$$(".cus i").map((cu) => Number(cu.style.getPropertyValue("--part")))`)
	assert.Len(t, busy, 8)
	assert.Greater(t, slices.Min(busy), 0.5, "the XCD map does not depend on the trace")
	assert.Contains(t, text(b, "#xcds .legend span:has(.traced)"), "the CU in the timeline")
}

func (p pages) testKeyboard(t *testing.T, b *browser.Browser) {
	b.Open(p.loops)
	browser.Eval[any](b, `$("#zoom-all").focus()`)
	b.Press(browser.Tab, browser.Right)
	require.Equal(t, "canvas", focused(b))
	assert.Regexp(t, `^0x\w+  \w+.*\.s:\d+.*SIMD 0 wave 0`, text(b, "#detail"))
	b.Press(browser.Home, browser.Right)
	assert.Contains(t, text(b, "#detail"), "v_lshlrev_b32_e32 v1, 2, v0")
	b.Press(browser.Down, browser.Down)
	assert.Contains(t, text(b, "#detail"), "SIMD 1 wave 0")
	b.Press(browser.Up, browser.Up, browser.End, browser.Left, browser.Enter)
	assert.Contains(t, text(b, row(focused(b))), "global_store_dword")
	assert.True(t, onScreen(b, row(focused(b))))

	b.Open(p.loops + "#" + p.hottest)
	b.Press(browser.Enter)
	when := regexp.MustCompile(`from ([\d,]+).*again after ([\d,]+)`)
	cycles := func(group int) int {
		n, _ := strconv.Atoi(strings.ReplaceAll(when.FindStringSubmatch(text(b, "#detail"))[group], ",", ""))
		return n
	}
	start, trip := cycles(1), cycles(2)
	b.Press("]")
	assert.Equal(t, start+trip, cycles(1))
	b.Press("[")
	assert.Equal(t, start, cycles(1))
	for _, key := range []string{browser.Shift + browser.Right, "+", "-"} {
		before := painted(b).axis()
		b.Press(key)
		assert.NotEqual(t, before, painted(b).axis(), "%q", key)
	}
	assert.True(t, onScreen(b, "#timeline-keys"))
	assert.Contains(t, text(b, "#timeline-keys"), "← → instruction")
}

func (p pages) testTimelineToRow(t *testing.T, b *browser.Browser) {
	b.Open(p.loops)
	var rows []string
	for range 2 {
		browser.Eval[any](b, `$$("details").forEach((region) => region.open = false)`)
		b.Click("canvas", 600, 30, 1)
		require.True(t, onScreen(b, "tr[aria-current]"))
		rows = append(rows, focused(b))
	}
	assert.Equal(t, rows[0], rows[1])
	assert.Regexp(t, "^"+rows[0]+" ", text(b, "#detail"))
	b.Click("#advice a", 5, 5, 1)
	assert.Contains(t, text(b, row(focused(b))), "ds_read_b32")
}

func (p pages) testReload(t *testing.T, b *browser.Browser) {
	b.Open(p.loops + "#" + p.late)
	assert.Equal(t, p.late, focused(b))
	assert.True(t, onScreen(b, row(p.late)))
	b.Press(browser.Enter, "]", "]", "+")
	assert.Regexp(t, "^#"+p.late+"&", settledAddress(b))
	detail, axis := text(b, "#detail"), painted(b).axis()
	b.Reload()
	assert.Equal(t, detail, text(b, "#detail"))
	after := painted(b).axis()
	require.Len(t, after, len(axis))
	assert.Equal(t, axis[0].Text, after[0].Text)
	assert.InDelta(t, axis[0].X, after[0].X, 3)
	assert.Equal(t, p.late, focused(b))
	assert.Equal(t, p.late, browser.Eval[string](b, `$("details[open] tr[aria-current]").id`))

	b.Open(p.loops + "#main&start=x&cycles=-1&track=99")
	assert.NotEmpty(t, painted(b).axis(), "a damaged address")
}

func (p pages) testFigures(t *testing.T, b *browser.Browser) {
	b.Open(p.loops)
	assert.Regexp(t, `algorithm.*B/s.*that it must move`, text(b, ".facts"))
	assert.NotContains(t, text(b, ".facts"), "bandwidth")
	assert.Regexp(t, `matrix units are \d+% busy while their CU has work.*CUs are idle 75%`, text(b, "#units"))
	boxes := browser.Eval[[]struct{ Top, Bottom float64 }](b, `$$("#roofline .point").map((label) => label.getBoundingClientRect().toJSON())`)
	require.Len(t, boxes, 2)
	assert.Less(t, boxes[0].Bottom, boxes[1].Top)

	b.Open(p.stores)
	assert.Contains(t, text(b, "#memory"), "Hits in L2 and the Infinity Cache are nearly all writes")
	assert.Contains(t, text(b, "#memory"), "The Infinity Cache keeps writes from HBM")
	assert.Zero(t, browser.Eval[int](b, `$$("#roofline").length`))
}

func (p pages) testNarrow(t *testing.T, b *browser.Browser) {
	for _, width := range []int{800, 390} {
		b.OpenIn(p.loops+"#"+p.hottest, width, "light")
		const spills = `((e) => e.scrollWidth > e.clientWidth || e.id && e.scrollHeight > e.clientHeight)($(%q)) === true`
		assert.False(t, browser.Eval[bool](b, fmt.Sprintf(spills, "html")), width)
		assert.False(t, browser.Eval[bool](b, fmt.Sprintf(spills, "#detail")), width)
		assert.Contains(t, text(b, "#detail"), "wait for LDS")
		assert.Greater(t, slices.Min(browser.Eval[[]float64](b, `$$(".bar").map((bar) => bar.offsetWidth)`)), 60.0, width)
		assert.Positive(t, browser.Eval[int](b, `$$("#what-if .bar").length`))
		for _, button := range []string{"#zoom-out", "#zoom-all", "#zoom-in"} {
			browser.Eval[any](b, fmt.Sprintf("$(%q).click()", button))
			axis := painted(b).axis()
			require.NotEmpty(t, axis)
			for i := 1; i < len(axis); i++ {
				assert.Less(t, axis[i-1].X+axis[i-1].Width, axis[i].X, width)
			}
		}
	}
}

func (p pages) testLabels(t *testing.T, b *browser.Browser) {
	for _, scheme := range []string{"light", "dark"} {
		b.OpenIn(p.loops+"#"+p.hottest, 1200, scheme)
		require.True(t, browser.Eval[bool](b, fmt.Sprintf(`matchMedia("(prefers-color-scheme: %s)").matches`, scheme)))
		assert.Greater(t, painted(b).Trips, 4*10)
		browser.Eval[any](b, `[1, 2, 3, 4].forEach(() => $("#zoom-in").click())`)
		labels := painted(b).spans()
		assert.True(t, slices.ContainsFunc(labels, func(l label) bool { return strings.HasPrefix(l.Text, p.hottest+" s_waitcnt") }), labels)
		browser.Eval[any](b, `[1, 2, 3, 4].forEach(() => $("#zoom-in").click())`)
		labels = append(labels, painted(b).spans()...)
		assert.True(t, slices.ContainsFunc(labels, func(l label) bool { return strings.Contains(l.Text, "ds_read_b32") }), labels)
		for _, l := range labels {
			assert.GreaterOrEqual(t, contrast(l.Ink, l.Ground), 4.5, "%s: %v", scheme, l)
		}
	}
}

func (p pages) testAccessibility(t *testing.T, b *browser.Browser) {
	b.OpenIn(p.loops+"#"+p.hottest, 1200, "light")
	assert.Empty(t, b.AccessibilityFaults())
	b.OpenIn(p.loops, 390, "dark")
	assert.Empty(t, b.AccessibilityFaults())
}
