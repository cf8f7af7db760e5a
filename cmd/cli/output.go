package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
)

// jsonSchema is the "schema" of the commands' JSON. Adding a key does not change it.
const jsonSchema = 1

func addJSONFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "json", false, "print one JSON object")
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// newTable aligns tab-separated cells in columns when it is flushed.
func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// notef prints a message that is not a result.
func notef(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), format+"\n", args...)
}

// checkOutputs fails before a long job if a file that it is to write cannot be created. Empty paths are ignored.
func checkOutputs(paths ...string) error {
	for _, path := range paths {
		if path == "" {
			continue
		}
		if strings.HasPrefix(path, "--") {
			return fmt.Errorf("a file's name is missing before %s; for a file of that name, write ./%[1]s", path)
		}
		if err := atomicfile.Check(path); err != nil {
			return err
		}
	}
	return nil
}
