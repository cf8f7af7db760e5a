package alu

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// TestExamples runs testdata/examples.txt, whose first lines describe it.
func TestExamples(t *testing.T) {
	text, err := os.ReadFile("testdata/examples.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(line, " | ")
		if strings.HasPrefix(line, "#") || strings.TrimSpace(line) == "" {
			continue
		}
		require.Len(t, fields, 3, line)
		t.Run(fields[0], func(t *testing.T) {
			code, old := strings.CutPrefix(fields[0], "gfx942: ")
			s := newState()
			for lane := range uint32(wave.Lanes) {
				s.VGPR[8][lane], s.VGPR[9][lane] = lane, 0x100+lane
			}
			for setting := range strings.FieldsSeq(fields[1]) {
				places, value := parseSetting(t, s, setting)
				for _, p := range places {
					*p = value
				}
			}
			s.SCC = s.XCD != 0
			program(t, choose(old, isa.GFX942, isa.GFX950), code)(s)
			s.XCD = uint32(bit(s.SCC))
			for setting := range strings.FieldsSeq(fields[2]) {
				places, want := parseSetting(t, s, setting)
				for _, p := range places {
					require.Equal(t, want, *p, "%s, but it is %x", setting, *p)
				}
			}
		})
	}
}

// parseSetting reads NAME=HEX, and returns the words that NAME stands for. XCD stands in for SCC.
func parseSetting(t *testing.T, s *wave.State, setting string) (places []*uint32, value uint32) {
	t.Helper()
	number := func(text string, base int) uint32 {
		n, err := strconv.ParseUint(text, base, 32)
		require.NoError(t, err, setting)
		return uint32(n)
	}
	name, hex, _ := strings.Cut(setting, "=")
	named := map[string]*uint32{
		"mode": &s.Mode, "scc": &s.XCD, "m0": &s.SGPR[isa.M0], "vcc": &s.SGPR[isa.VCC], "exec": &s.SGPR[isa.EXEC],
	}
	switch reg, lane, oneLane := strings.Cut(name[1:], "."); {
	case named[name] != nil:
		places = append(places, named[name])
	case name[0] == 's':
		places = append(places, &s.SGPR[number(reg, 10)])
	case oneLane:
		places = append(places, &s.VGPR[number(reg, 10)][number(lane, 10)])
	default:
		for i := range wave.Lanes {
			places = append(places, &s.VGPR[number(reg, 10)][i])
		}
	}
	return places, number(hex, 16)
}

func TestFLOPs(t *testing.T) {
	for name, want := range map[string]int{
		"v_add_f32": 1, "v_fmac_f64": 2, "v_pk_fma_f16": 4, "v_dot2c_f32_f16": 4, "v_fma_mix_f32": 2, "v_exp_f32": 1,
		"v_add_u32": 0, "v_max_f32": 0, "v_cvt_f32_f16": 0, "s_add_u32": 0,
	} {
		op, ok := isa.Lookup(isa.GFX942, name)
		require.True(t, ok, name)
		require.Equal(t, want, FLOPs(&isa.Inst{Op: op}), name)
	}
}
