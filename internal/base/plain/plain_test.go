package plain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFormats(t *testing.T) {
	for want, got := range map[string]string{
		"-123,456": Count(-123456), "1,000": Count(1000), "1,235": Number(1234.6), "12.3": Number(12.34), "0.00123": Number(0.001234),
		"1.25 KiB": Size(1280), "192 GiB": Size(int64(192) << 30), "1.25 GB": Bytes(1.25e9), "1.50 ms": Time(1500),
		"<1%": Percent(0.001), ">99%": Percent(0.999), "100%": Percent(1), "1 wave": Plural(1, "wave"), "2 waves": Plural(2, "wave"),
		"a [2Jb": Line("a\x1b[2Jb"), "one two\n  three": Wrap("one two three", 8, "  "),
	} {
		assert.Equal(t, want, got)
	}
}
