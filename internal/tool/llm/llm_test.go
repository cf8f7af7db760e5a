package llm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels"
)

// released gives the sizes of released models, with the number of parameters that their makers state, in billions.
var released = map[string]float64{
	`{"model_type": "llama", "num_hidden_layers": 80, "hidden_size": 8192, "intermediate_size": 28672, "num_attention_heads": 64,
	  "num_key_value_heads": 8, "vocab_size": 128256}`: 70.6,
	`{"architectures": ["Qwen2ForCausalLM"], "num_hidden_layers": 24, "hidden_size": 896, "intermediate_size": 4864, "num_attention_heads": 14,
	  "num_key_value_heads": 2, "vocab_size": 151936, "tie_word_embeddings": true, "sliding_window": 32768, "use_sliding_window": false}`: 0.494,
	`{"architectures": ["MixtralForCausalLM"], "num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32,
	  "num_key_value_heads": 8, "vocab_size": 32000, "num_local_experts": 8, "num_experts_per_tok": 2, "sliding_window": null}`: 46.7,
	`{"architectures": ["Qwen3MoeForCausalLM"], "num_hidden_layers": 94, "hidden_size": 4096, "intermediate_size": 12288, "num_attention_heads": 64,
	  "num_key_value_heads": 4, "head_dim": 128, "vocab_size": 151936, "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 1536}`: 235,
	`{"architectures": ["DeepseekV2ForCausalLM"], "num_hidden_layers": 27, "hidden_size": 2048, "intermediate_size": 10944, "num_attention_heads": 16,
	  "vocab_size": 102400, "n_routed_experts": 64, "n_shared_experts": 2, "num_experts_per_tok": 6, "moe_intermediate_size": 1408, "first_k_dense_replace": 1,
	  "q_lora_rank": null, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128}`: 15.7,
	`{"architectures": ["DeepseekV3ForCausalLM"], "num_hidden_layers": 61, "hidden_size": 7168, "intermediate_size": 18432, "num_attention_heads": 128,
	  "vocab_size": 129280, "n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8, "moe_intermediate_size": 2048, "first_k_dense_replace": 3,
	  "q_lora_rank": 1536, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128}`: 671,
}

func TestPlansHoldEveryWeightAndBuild(t *testing.T) {
	dev, err := device.Load("mi300x")
	require.NoError(t, err)
	for config, billions := range released {
		m, err := parseModel([]byte(config))
		require.NoError(t, err)
		whole := newPlan(m, Serving{Context: 100, TensorParallel: 1, DType: "bf16", KVDType: "bf16"}, 3)
		assert.InEpsilon(t, billions, whole.weights/2e9, 0.003, m.Family)
		half := newPlan(m, Serving{Context: 1 << 20, TensorParallel: 2, DType: "fp8", KVDType: "bf16"}, 37)
		assert.InEpsilon(t, whole.weights/4, half.weights, 0.3, m.Family)
		for _, o := range half.ops {
			_, err := kernels.Build(o.kernel, dev, o.options)
			assert.NoError(t, err, o.command())
		}
	}
}

func TestAWindowBoundsTheCache(t *testing.T) {
	m, err := parseModel([]byte(`{"model_type": "mistral", "num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 14336,
		"num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 32000, "sliding_window": 4096}`))
	require.NoError(t, err)
	for context, tokens := range map[int]float64{1000: 1000, 30_000: 4096} {
		assert.InDelta(t, 5*tokens*32*2*8*128, newPlan(m, Serving{context, 1, "bf16", "fp8"}, 5).cache, 0)
	}
}

func FuzzParseModel(f *testing.F) {
	for config := range released {
		f.Add([]byte(config))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := parseModel(text)
		if err != nil {
			return
		}
		if s, err := (Serving{Context: 5000, TensorParallel: 2}).resolve(m); err == nil {
			assert.Positive(t, newPlan(m, s, 3).weights)
		}
	})
}
