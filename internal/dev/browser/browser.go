// Package browser drives headless Chromium and Firefox for tests, through the WebDriver protocol.
package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

// Browser is a window of a running browser. Its methods fail the test on any error.
type Browser struct {
	t       *testing.T
	session string
}

type object = map[string]any

// Each runs a test in Chromium and in Firefox, and skips a browser that is absent or has no driver.
// Neither browser can look up a host, so a page that needs the network fails.
func Each(t *testing.T, test func(t *testing.T, b *Browser)) {
	t.Run("chromium", func(t *testing.T) {
		args := append(strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-smooth-scrolling
			--disable-component-update --disable-sync --no-proxy-server --window-size=1280,900`), "--host-resolver-rules=MAP * ~NOTFOUND")
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		test(t, start(t, "chromedriver", object{"goog:chromeOptions": object{"binary": testtool.Need(t, "chromium"), "args": args}}))
	})
	t.Run("firefox", func(t *testing.T) {
		if _, err := exec.LookPath("geckodriver"); err != nil {
			t.Skip("geckodriver is not installed")
		}
		test(t, start(t, "geckodriver", object{"moz:firefoxOptions": object{
			"binary": testtool.Need(t, "firefox-esr"), "args": strings.Fields("--headless --width 1280 --height 900"),
			"prefs": object{"network.dns.disabled": true, "network.proxy.type": 0, "general.smoothScroll": false, "dom.ipc.processPrelaunch.enabled": false},
		}}))
	})
}

var listening = regexp.MustCompile(`(?:successfully on port |Listening on 127\.0\.0\.1:)(\d+)`)

func start(t *testing.T, driver string, capabilities object) *Browser {
	cmd := exec.Command(testtool.Need(t, driver), "--port=0")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	var port []string
	for lines := bufio.NewScanner(out); port == nil; port = listening.FindStringSubmatch(lines.Text()) {
		if !lines.Scan() {
			t.Fatalf("%s ended before it named its port", driver)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, out) }()
	b := &Browser{t, "http://127.0.0.1:" + port[1] + "/session"}
	var session struct{ SessionID string }
	b.call(http.MethodPost, "", object{"capabilities": object{"alwaysMatch": capabilities}}, &session)
	b.session += "/" + session.SessionID
	t.Cleanup(func() { b.call(http.MethodDelete, "", nil, nil) })
	return b
}

// For returns the same window for a subtest.
func (b *Browser) For(t *testing.T) *Browser { return &Browser{t, b.session} }

var client = http.Client{Timeout: 2 * time.Minute}

// call sends a command, and decodes the value of its answer into result unless that is nil.
func (b *Browser) call(method, path string, command, result any) {
	b.t.Helper()
	if err := b.try(method, path, command, result); err != nil {
		b.t.Fatalf("%s %s: %v", method, path, err)
	}
}

func (b *Browser) try(method, path string, command, result any) error {
	var body bytes.Buffer
	if command != nil {
		if err := json.NewEncoder(&body).Encode(command); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, b.session+path, &body)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct{ Value json.RawMessage }
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%.600s", answer.Value)
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer.Value, result)
}
