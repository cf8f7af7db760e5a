package cluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// JobArray is a sweep as Slurm runs it, in the current folder, which all nodes must share.
// Each shard has a task of its own number, unless the cluster allows too few: each task then runs several in turn.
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

// command runs the shard whose number is in a shell variable.
func (a JobArray) command(variable string) string {
	return fmt.Sprintf(`%s --shard "$%s/%d" --threads "${SLURM_CPUS_PER_TASK:-1}"`, plain.Shell(a.Command...), variable, a.Count)
}

func (a JobArray) script() string {
	return "#!/bin/sh\nexec " + a.command("SLURM_ARRAY_TASK_ID") + "\n"
}

// share deals the shards out to at most so many tasks, numbered from 1. A shard that fails does not stop the others of its task.
func (a JobArray) share(most int) (tasks []int, script string) {
	var cases strings.Builder
	for task := 1; task <= min(most, len(a.Shards)); task++ {
		tasks = append(tasks, task)
		fmt.Fprintf(&cases, "%d) set --", task)
		for i := task - 1; i < len(a.Shards); i += most {
			fmt.Fprintf(&cases, " %d", a.Shards[i])
		}
		cases.WriteString(" ;;\n")
	}
	return tasks, "#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in\n" + cases.String() + "esac\nstatus=0\nfor shard do\n" +
		a.command("shard") + " || status=$?\ndone\nexit $status\n"
}

var (
	maxArraySize  = regexp.MustCompile(`(?m)^MaxArraySize\s*=\s*(\d+)`)
	maxArrayTasks = regexp.MustCompile(`(?i)\bmax_array_tasks=(\d+)`)
)

// highestIndex returns the highest number that a task may have. If scontrol does not tell, it is that of Slurm's default.
func (a JobArray) highestIndex(ctx context.Context) (int, error) {
	const defaultSize = 1001
	config, _ := exec.CommandContext(ctx, "scontrol", "show", "config").Output() // Some sites keep users from running it.
	setting := func(pattern *regexp.Regexp, otherwise int) int {
		if match := pattern.FindSubmatch(config); match != nil {
			if value, err := strconv.Atoi(string(match[1])); err == nil {
				return value
			}
		}
		return otherwise
	}
	size := setting(maxArraySize, defaultSize)
	highest := min(size-1, setting(maxArrayTasks, size))
	if highest < 1 {
		return 0, fmt.Errorf("this cluster allows no job array (MaxArraySize is %d): submit each --shard I/%d yourself, and then --merge", size, a.Count)
	}
	return highest, nil
}

// Submit hands the array to sbatch, and returns its job id. A task that fails is no error: its rows are missing.
func (a JobArray) Submit(ctx context.Context) (string, error) {
	highest, err := a.highestIndex(ctx)
	if err != nil {
		return "", err
	}
	tasks, script, log := a.Shards, a.script(), fmt.Sprintf(".shard-%%a-of-%d.log", a.Count)
	if a.Shards[len(a.Shards)-1] > highest {
		tasks, script = a.share(highest)
		log = ".task-%a.log"
	}
	log = strings.ReplaceAll(stem(a.Journal), "%", "%%") + log
	args := []string{"--parsable", "--job-name=cdnasim-sweep", "--array=" + Spans(tasks), "--output=" + log}
	if a.Wait {
		args = append(args, "--wait")
	}
	var messages strings.Builder
	sbatch := exec.CommandContext(ctx, "sbatch", append(args, a.Options...)...)
	sbatch.Stdin, sbatch.Stderr = strings.NewReader(script), &messages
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
