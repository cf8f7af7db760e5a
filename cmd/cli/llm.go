package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/ranges"
	"github.com/cdnasim/cdnasim/internal/tool/llm"
	"github.com/cdnasim/cdnasim/report"
)

func init() { addCommand(newLLMCommand) }

type llmFlags struct {
	sim            simFlags
	plot           plotFlags
	serving        llm.Serving
	batch, context string
}

func newLLMCommand() *cobra.Command {
	var f llmFlags
	cmd := &cobra.Command{
		Use:   "llm CONFIG.json",
		Short: "Time a decode step of a language model",
		Long: `Simulate each distinct kernel of one decode step, and print the step's time, each kernel's share,
and whether the weights and the cache fit. CONFIG is the config.json of a Hugging Face model
of the Llama, Mistral, Mixtral, Qwen or DeepSeek families, or the folder that holds it.`,
		Example: `  cdnasim llm config.json --batch 1 --context 2048
  cdnasim llm config.json --batch 1..256x4 --context 8k --tensor-parallel 8 --dtype fp8 --plot decode.png`,
		Args: needArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.batch, "batch", "1", "requests in a step, or a `LIST` of such numbers, as in 1,8,64 or 1..256x2")
	flags.StringVar(&f.context, "context", "2048", "`N` cached tokens of each request")
	flags.IntVar(&f.serving.TensorParallel, "tensor-parallel", 1, "share each layer among `N` GPUs, and simulate one of them")
	flags.StringVar(&f.serving.DType, "dtype", "", "the weights' `TYPE`: bf16, fp16, fp8, int8, mxfp8 or mxfp4 (default bf16, or fp8 if the config says so)")
	flags.StringVar(&f.serving.KVDType, "kv-dtype", "bf16", "the cache's `TYPE`: bf16 or fp8")
	f.plot.register(cmd)
	f.sim.register(cmd)
	return cmd
}

// sizes reads the batches, and sets the context.
func (f *llmFlags) sizes() (batches []int, err error) {
	texts, err := ranges.List(f.batch)
	if err != nil {
		return nil, fmt.Errorf("--batch: %w", err)
	}
	if len(texts) == 0 || len(texts) > llm.MaxBatches {
		return nil, fmt.Errorf("--batch takes 1 to %d batches, not %d", llm.MaxBatches, len(texts))
	}
	for _, text := range texts {
		batch, ok := plain.ParseSize(text, 1, llm.MaxBatch)
		if !ok {
			return nil, fmt.Errorf("--batch takes whole numbers from 1 to %d, not %q", llm.MaxBatch, text)
		}
		if !slices.Contains(batches, int(batch)) {
			batches = append(batches, int(batch))
		}
	}
	context, ok := plain.ParseSize(f.context, 1, llm.MaxContext)
	if f.serving.Context = int(context); !ok {
		return nil, fmt.Errorf("--context takes a whole number from 1 to %d, not %q", llm.MaxContext, f.context)
	}
	if t := f.serving.TensorParallel; t < 1 || t > llm.MaxTensorParallel {
		return nil, fmt.Errorf("--tensor-parallel must be from 1 to %d, the GPUs of one node, not %d", llm.MaxTensorParallel, t)
	}
	return batches, nil
}

func (f *llmFlags) run(cmd *cobra.Command, path string) error {
	batches, sizeErr := f.sizes()
	options, optionErr := f.sim.options()
	dev, deviceErr := f.sim.device()
	model, modelErr := llm.ReadModel(path)
	if err := cmp.Or(sizeErr, optionErr, deviceErr, modelErr, f.plot.check()); err != nil {
		return err
	}
	bar := newProgressBar(cmd, "simulating")
	r, err := llm.Run(cmd.Context(), dev, model, f.serving, batches, report.Settings{Options: options, Launches: f.sim.launches}, bar.update)
	if bar.clear(); err != nil {
		return err
	}
	for _, flag := range givenSimFlags(cmd) {
		r.AddToCommands("--" + flag.Name + "=" + flag.Value.String())
	}
	if printWarnings(cmd, r.Warnings); f.plot.path != "" {
		err = r.Plot(f.plot.path, f.plot.size)
	}
	if f.sim.json {
		return errors.Join(err, printJSON(cmd, r))
	}
	return errors.Join(err, r.WriteText(cmd.OutOrStdout()))
}
