package cluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// JobArray is a sweep as Slurm runs it: one task for each shard, in the current folder, which all nodes must share.
type JobArray struct {
	// Command is the program and its arguments. Each task adds --shard and --threads.
	Command []string
	// Shards lists those to run, of Count in all.
	Shards []int
	Count  int
	// Journal is the sweep's. The tasks' logs lie beside it.
	Journal string
	// Options are further arguments for sbatch.
	Options []string
	// Wait makes Submit return only when all tasks have ended.
	Wait bool
}

func (a JobArray) script() string {
	return fmt.Sprintf("#!/bin/sh\nexec %s --shard \"$SLURM_ARRAY_TASK_ID/%d\" --threads \"${SLURM_CPUS_PER_TASK:-1}\"\n", plain.Shell(a.Command...), a.Count)
}

// Submit hands the array to sbatch, and returns its job id. A task that fails is no error: its rows are missing.
func (a JobArray) Submit(ctx context.Context) (string, error) {
	log := strings.ReplaceAll(stem(a.Journal), "%", "%%") + fmt.Sprintf(".shard-%%a-of-%d.log", a.Count)
	args := []string{"--parsable", "--job-name=cdnasim-sweep", "--array=" + Spans(a.Shards), "--output=" + log}
	if a.Wait {
		args = append(args, "--wait")
	}
	var messages strings.Builder
	sbatch := exec.CommandContext(ctx, "sbatch", append(args, a.Options...)...)
	sbatch.Stdin, sbatch.Stderr = strings.NewReader(a.script()), &messages
	out, err := sbatch.Output()
	id, _, _ := strings.Cut(strings.TrimSpace(string(out)), ";")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("--slurm needs sbatch on the PATH; without Slurm, run each --shard I/N yourself and then --merge")
	case err != nil && id == "":
		return "", fmt.Errorf("sbatch failed (%w): %s", err, strings.TrimSpace(messages.String()))
	}
	return id, ctx.Err()
}

// Spans writes rising numbers as Slurm does: "1-3,7".
func Spans(indices []int) string {
	var spans []string
	for first := 0; first < len(indices); {
		last := first
		for last+1 < len(indices) && indices[last+1] == indices[last]+1 {
			last++
		}
		span := strconv.Itoa(indices[first])
		if last > first {
			span += "-" + strconv.Itoa(indices[last])
		}
		spans, first = append(spans, span), last+1
	}
	return strings.Join(spans, ",")
}
