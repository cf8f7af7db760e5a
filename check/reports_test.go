package check

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
)

type faultCase struct {
	name          string
	grid, threads int
	args          string
	kind          Kind
	message       string
}

func (c faultCase) assertFound(t *testing.T, findings []Finding) {
	for _, f := range findings {
		if f.Kind == c.kind {
			assert.Contains(t, f.Message, c.message)
			return
		}
	}
	t.Errorf("no %s among %v", c.kind, findings)
}

// Each kernel has the same kind of fault as a public bug report, which -DBAD turns on.
func TestFaultsFromPublicReports(t *testing.T) {
	for i, c := range []faultCase{
		{"last_group_no_acquire", 16, 64, "buf:u32:256:iota buf:u32:256:1 buf:i32:1 buf:u32:16 i32:16", StaleRead, "invalidation is missing"},
		{"flag_without_release", 4, 64, "buf:u32:64 buf:i32:1 buf:u32:192", StaleRead, "The write-back is missing"},
		{"unawaited_write_back", 2, 64, "buf:u32:64 buf:i32:1 buf:u32:64", StaleRead, "wait after the write-back"},
		{"cached_poll", 2, 64, "buf:i32:1 buf:u32:64", GlobalRace, "scope is too narrow"},
		{"early_arrival", 4, 256, "buf:u32:256 buf:i32:1 buf:u32:1024 i32:4", StaleRead, "wait for that access"},
		{"clear_while_adding", 4, 64, "buf:u32:256:iota buf:u32:64:77 buf:i32:1", GlobalRace, "nothing orders"},
		{"crowded_grid_barrier", 400, 64, "buf:i32:1 buf:u32:25600 i32:400 i32:3", Deadlock, "cannot start"},
		{"signed_offset", 3, 64, "buf:u8:3221225472:9 buf:u32:192 u32:1073741824", OutOfBounds, "turns negative"},
		{"wrapped_store", 6, 64, "buf:u8:6442450944 u32:1073741824", OutOfBounds, "has wrapped"},
		{"next_variable", 1, 64, "buf:u32:48 i32:48", OutOfBounds, "offset 192 of the variable squares"},
		{"next_buffer", 3, 64, "buf:i32:4194304 buf:i32:16777216:1 i32:2 i64:2097152", OutOfBounds, "offset 25165568 of the buffer of argument 0"},
		{"half_wave_partials", 1, 256, "buf:u32:256:iota buf:u32:1", Uninitialized, "LDS"},
		{"lanes_collide", 1, 128, "buf:u32:128:iota buf:u32:128", LDSRace, "Lanes 0 and 32"},
		{"barrier_in_branch", 1, 128, "buf:u32:128:iota buf:u32:256 i32:96", LDSRace, "no barrier"},
		{"split_asm_wait", 1, 64, "buf:u32:512:iota buf:u32:256", MissingWait, "is read while"},
	} {
		t.Run(c.name, func(t *testing.T) {
			findings := func(flags ...string) []Finding {
				obj := compileFile(t, []isa.Arch{isa.GFX942, isa.GFX950}[i%2], "reports/"+c.name+".hip", flags...)
				return checked(t, launchOf(t, obj, obj.Kernels[0], c.grid, c.threads, c.args), Options{MaxCycles: 200_000}).Findings
			}
			assert.Empty(t, findings())
			c.assertFound(t, findings("-DBAD"))
		})
	}
}

func TestFaultsInAssembly(t *testing.T) {
	for _, c := range []faultCase{
		{"address_clobber", 1, 64, "buf:f32:1024:iota buf:f32:256", MissingWait, "early-clobber"},
		{"early_use", 1, 64, "buf:f32:64:iota buf:f32:64", MissingWait, "is read while"},
		{"direct_lds_count", 1, 64, "buf:u32:192:iota buf:u32:64", MissingWait, "direct load"},
		{"no_barrier", 1, 128, "buf:u32:128", LDSRace, "barrier"},
		{"early_reuse", 1, 128, "buf:u32:128", LDSRace, "barrier"},
		{"mfma_early_read", 1, 64, "buf:f16:512:1.5 buf:f32:256", WaitStates, "wait states"},
		{"store_past_end", 1, 128, "buf:u32:100 u32:100", OutOfBounds, "offset 400"},
		{"unwritten_halo", 1, 64, "buf:u32:64", Uninitialized, "LDS"},
		{"endless_spin", 1, 64, "buf:u32:128", Deadlock, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
				findings := func(side string) []Finding {
					text, err := os.ReadFile("testdata/pairs/" + c.name + "." + side + ".s")
					require.NoError(t, err)
					obj, _, err := asm.Assemble("k.s", text, arch)
					require.NoError(t, err)
					return checked(t, launchOf(t, obj, obj.Kernels[0], c.grid, c.threads, c.args), Options{MaxCycles: 200_000}).Findings
				}
				assert.Empty(t, findings("good"))
				c.assertFound(t, findings("bad"))
			}
		})
	}
}
