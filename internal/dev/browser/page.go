package browser

import (
	"fmt"
	"html"
	"net/http"
	"os"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

// Open loads a file afresh. The path may end in a fragment.
func (b *Browser) Open(path string) {
	b.t.Helper()
	for _, url := range []string{"about:blank", "file://" + path} {
		b.call(http.MethodPost, "/url", object{"url": url}, nil)
	}
}

// OpenIn loads a file as a screen of some width would show it, with the "light" or the "dark" scheme.
// It uses a frame, because a window cannot be as narrow as a phone.
func (b *Browser) OpenIn(path string, width int, scheme string) {
	b.t.Helper()
	b.Open(testtool.File(b.t, "frame.html", fmt.Appendf(nil,
		`<!doctype html><body style="margin: 0"><iframe src="file://%s" style="display: block; border: 0; width: %dpx; height: 100vh; color-scheme: %s"></iframe>`,
		html.EscapeString(path), width, scheme)))
	b.call(http.MethodPost, "/frame", object{"id": 0}, nil)
}

// Reload loads the page again.
func (b *Browser) Reload() {
	b.t.Helper()
	b.call(http.MethodPost, "/refresh", object{}, nil)
}

// Eval returns the value of a JavaScript expression, which may be a promise. It can use $ and $$ to find elements.
func Eval[T any](b *Browser, expression string) (value T) {
	b.t.Helper()
	const helpers = "const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];"
	b.call(http.MethodPost, "/execute/sync", object{"script": helpers + "return (" + expression + ");", "args": []any{}}, &value)
	return value
}

// The keys that have no character, as WebDriver codes them.
const (
	Tab    = "\ue004"
	Enter  = "\ue007"
	Shift  = "\ue008"
	Escape = "\ue00c"
	End    = "\ue010"
	Home   = "\ue011"
	Left   = "\ue012"
	Up     = "\ue013"
	Right  = "\ue014"
	Down   = "\ue015"
)

// Press presses chords one after another. The keys of one chord, such as Shift+Left, are held together.
func (b *Browser) Press(chords ...string) {
	b.t.Helper()
	var actions []object
	for _, chord := range chords {
		for _, action := range []string{"keyDown", "keyUp"} {
			for _, key := range chord {
				actions = append(actions, object{"type": action, "value": string(key)})
			}
		}
	}
	b.act("key", actions)
}

// Click scrolls to an element, and clicks some times with the mouse at x and y from its top left corner.
func (b *Browser) Click(selector string, x, y, times int) {
	b.t.Helper()
	corner := Eval[[2]float64](b, fmt.Sprintf(
		`($(%q).scrollIntoView({block: "center"}), [$(%[1]q).getBoundingClientRect().x, $(%[1]q).getBoundingClientRect().y])`, selector))
	actions := []object{{"type": "pointerMove", "x": int(corner[0]) + x, "y": int(corner[1]) + y, "duration": 0}}
	for range times {
		actions = append(actions, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
	}
	b.act("pointer", actions)
}

func (b *Browser) act(device string, actions []object) {
	b.t.Helper()
	b.call(http.MethodPost, "/actions", object{"actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
	// Without this, two calls of Click could count as a double click.
	b.call(http.MethodDelete, "/actions", nil, nil)
}

// Screenshot returns the window as a PNG picture.
func (b *Browser) Screenshot() (png []byte) {
	b.t.Helper()
	b.call(http.MethodGet, "/screenshot", nil, &png)
	return png
}

// AccessibilityFaults returns what axe-core finds wrong with the page. It skips the test unless CDNASIM_AXE names axe.min.js.
func (b *Browser) AccessibilityFaults() []string {
	b.t.Helper()
	path := os.Getenv("CDNASIM_AXE")
	if path == "" {
		b.t.Skip("set CDNASIM_AXE to the axe.min.js of the npm package axe-core")
	}
	axe, err := os.ReadFile(path)
	if err != nil {
		b.t.Fatal(err)
	}
	b.call(http.MethodPost, "/execute/sync", object{"script": string(axe), "args": []any{}}, nil)
	return Eval[[]string](b, `axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) =>
		violations.map(({id, nodes}) => id + ": " + nodes[0].html + ": " + nodes[0].failureSummary))`)
}
