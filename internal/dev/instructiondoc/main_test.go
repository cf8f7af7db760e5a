package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePageIsCurrent(t *testing.T) {
	var want strings.Builder
	require.NoError(t, writePage(&want))
	got, err := os.ReadFile("../../../docs/instructions.md")
	require.NoError(t, err)
	require.Equal(t, want.String(), strings.ReplaceAll(string(got), "\r\n", "\n"), "run make generate")
}
