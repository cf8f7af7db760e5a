package plain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"4096": 4096, "4k": 4096, "4 KiB": 4096, "1.5MB": 3 << 19, "64B": 64, "1e3": 1000, "65_536": 65536, "0x1b": 27, "010": 10, "1T": 1 << 40,
	} {
		got, ok := ParseSize(text, 1, 1<<40)
		assert.True(t, ok, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "k", "0", "-4", "1.5", "2T", "4kk", "4i", "nan", "inf", "0x", "0x4k", "1,024"} {
		_, ok := ParseSize(text, 1, 1<<40)
		assert.False(t, ok, text)
	}
}

func FuzzParseSize(f *testing.F) {
	f.Add("1.5 MiB")
	f.Fuzz(func(t *testing.T, text string) {
		if size, ok := ParseSize(text, 1, 1<<40); ok {
			assert.True(t, size >= 1 && size <= 1<<40, size)
		}
	})
}
