package threadtrace

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = `{"code":[["; _Z1kv",0,0,"k()",8,6400,0,0,0,0],["s_nop 0",0,1,"",8,6400,0,0,0,0],["s_endpgm",0,2,"",8,6404,2,30,10,12]],
"header":"ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle","version":"3.0.0"}`

func TestCyclesAreIdleTimePlusLatency(t *testing.T) {
	functions, err := parse([]byte(sample))
	require.NoError(t, err)
	require.Len(t, functions, 1)
	assert.Equal(t, "_Z1kv", functions[0].Name)
	assert.EqualValues(t, 2, functions[0].Waves())
	assert.Equal(t, Instruction{Text: "s_endpgm", Object: 8, Address: 6404, Hits: 2, Cycles: 42}, functions[0].Instructions[1])
}

func TestBadFilesGetTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"code":null}`:                          "no wave ran",
		`{"code":[["; k",0,0,"",1,0,0,0]]}`:      "row 0: it has no column Idle",
		`{"code":[["; k",0,0,"",1,0,-1,0,0,0]]}`: `its Hit cannot be "-1"`,
		sample[:60]:                              "not the code of a thread trace",
	} {
		_, err := parse([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, text []byte) {
		functions, _ := parse(text)
		for _, function := range functions {
			assert.GreaterOrEqual(t, function.Waves(), int64(0))
		}
	})
}
