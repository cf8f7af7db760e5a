// Package llm works out a decode step of a language model from the library's kernels, each simulated once.
//
// The embedding, the head and the routers stay in BF16. A quantising rmsnorm stands for each kernel that only
// quantises. In latent attention, one GEMM with the same weights and operations stands for each batch of small ones,
// and the cache is always BF16. Tensor parallelism divides the heads, the intermediate sizes and the vocabulary. It
// repeats KV heads if there are too few, and keeps a latent cache whole on every GPU.
package llm

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/kernels/mla"
)

const maxConfigBytes = 16 << 20

// families gives the model_type of each architecture that is known.
var families = map[string]string{
	"LlamaForCausalLM": "llama", "MistralForCausalLM": "mistral", "MixtralForCausalLM": "mixtral",
	"Qwen2ForCausalLM": "qwen2", "Qwen2MoeForCausalLM": "qwen2_moe", "Qwen3ForCausalLM": "qwen3", "Qwen3MoeForCausalLM": "qwen3_moe",
	"DeepseekForCausalLM": "deepseek", "DeepseekV2ForCausalLM": "deepseek_v2", "DeepseekV3ForCausalLM": "deepseek_v3",
}

// Model holds the keys of a Hugging Face config.json that decide the shapes. The families name some of them differently.
type Model struct {
	Architectures []string `json:"architectures"`
	Family        string   `json:"model_type"`

	Layers       int  `json:"num_hidden_layers"`
	Hidden       int  `json:"hidden_size"`
	Intermediate int  `json:"intermediate_size"`
	Vocabulary   int  `json:"vocab_size"`
	Tied         bool `json:"tie_word_embeddings"`
	Positions    int  `json:"max_position_embeddings"`

	Heads   int `json:"num_attention_heads"`
	KVHeads int `json:"num_key_value_heads"`
	HeadDim int `json:"head_dim"`
	// Qwen's layers from FullLayers on have the window, and only if UseWindow is set.
	Window     int  `json:"sliding_window"`
	UseWindow  bool `json:"use_sliding_window"`
	FullLayers int  `json:"max_window_layers"`

	QueryRank int `json:"q_lora_rank"`
	KVRank    int `json:"kv_lora_rank"`
	PlainDim  int `json:"qk_nope_head_dim"`
	RotaryDim int `json:"qk_rope_head_dim"`
	ValueDim  int `json:"v_head_dim"`

	Experts            int   `json:"num_experts"`
	LocalExperts       int   `json:"num_local_experts"`
	RoutedExperts      int   `json:"n_routed_experts"`
	TopK               int   `json:"num_experts_per_tok"`
	ExpertIntermediate int   `json:"moe_intermediate_size"`
	SharedIntermediate int   `json:"shared_expert_intermediate_size"`
	SharedExperts      int   `json:"n_shared_experts"`
	FirstDense         int   `json:"first_k_dense_replace"`
	RoutedEvery        int   `json:"moe_layer_freq"`
	SparseStep         int   `json:"decoder_sparse_step"`
	DenseLayers        []int `json:"mlp_only_layers"`

	Quantization struct {
		Method string `json:"quant_method"`
	} `json:"quantization_config"`
}

// ReadModel reads a config.json, or the one in a model's folder.
func ReadModel(path string) (*Model, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "config.json")
	}
	text, err := textfile.Read(path, maxConfigBytes)
	if err != nil {
		return nil, err
	}
	m, err := parseModel(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func parseModel(text []byte) (*Model, error) {
	m := &Model{}
	// An unknown architecture may give a key another type, and is then the better thing to report.
	decodeErr := textfile.DecodeJSON(text, m)
	name := m.Family
	if len(m.Architectures) > 0 {
		name, m.Family = m.Architectures[0], families[m.Architectures[0]]
	}
	switch known := strings.Join(slices.Sorted(maps.Keys(families)), ", "); {
	case name == "":
		return nil, cmp.Or(decodeErr, fmt.Errorf(`it has neither "architectures" nor "model_type", as a Hugging Face config.json does. The known architectures are %s`, known))
	case !slices.Contains(slices.Collect(maps.Values(families)), m.Family):
		return nil, fmt.Errorf("the architecture %.80q is not known. The known ones are %s", name, known)
	case decodeErr != nil:
		return nil, decodeErr
	}
	m.fillDefaults()
	return m, m.check()
}

func (m *Model) fillDefaults() {
	m.KVHeads, m.HeadDim = cmp.Or(m.KVHeads, m.Heads), cmp.Or(m.HeadDim, m.Hidden/max(m.Heads, 1))
	m.Experts = cmp.Or(m.RoutedExperts, m.LocalExperts, m.Experts)
	if m.Family == "mixtral" {
		m.ExpertIntermediate = m.Intermediate
	}
	m.SharedIntermediate = cmp.Or(m.SharedIntermediate, m.SharedExperts*m.ExpertIntermediate)
	if strings.HasPrefix(m.Family, "qwen") && !m.UseWindow {
		m.Window = 0
	}
}

func (m *Model) latent() bool { return m.Family == "deepseek_v2" || m.Family == "deepseek_v3" }

func (m *Model) check() error {
	const most = 1 << 21
	type size struct {
		key         string
		value, from int
	}
	sizes := []size{
		{"num_hidden_layers", m.Layers, 1}, {"hidden_size", m.Hidden, 1}, {"intermediate_size", m.Intermediate, 1}, {"vocab_size", m.Vocabulary, 1},
		{"num_attention_heads", m.Heads, 1}, {"num_key_value_heads", m.KVHeads, 1}, {"head_dim", m.HeadDim, 1}, {"q_lora_rank", m.QueryRank, 0},
		{"max_window_layers", m.FullLayers, 0}, {"the shared experts' intermediate size", m.SharedIntermediate, 0},
	}
	if m.Experts != 0 || m.Family == "mixtral" || strings.HasSuffix(m.Family, "_moe") {
		sizes = append(sizes, size{"the number of experts", m.Experts, 1}, size{"num_experts_per_tok", m.TopK, 1}, size{"moe_intermediate_size", m.ExpertIntermediate, 1})
	}
	if m.latent() {
		sizes = append(sizes, size{"qk_nope_head_dim", m.PlainDim, 1}, size{"v_head_dim", m.ValueDim, 1})
	}
	for _, s := range sizes {
		if s.value == 0 && s.from > 0 {
			return fmt.Errorf("%s is missing or 0, and a %s model needs it", s.key, m.Family)
		} else if s.value < s.from || s.value > most {
			return fmt.Errorf("%s is %d, which is outside %d to %d", s.key, s.value, s.from, most)
		}
	}
	if m.latent() && (m.KVRank != mla.Latent || m.RotaryDim != mla.Rotary) {
		return fmt.Errorf("kv_lora_rank is %d and qk_rope_head_dim %d, but the mla kernel has only %d and %d", m.KVRank, m.RotaryDim, mla.Latent, mla.Rotary)
	}
	return nil
}

// routedLayers counts the layers whose MLP is a set of experts.
func (m *Model) routedLayers() (n int) {
	dense := map[int]bool{}
	for _, layer := range m.DenseLayers {
		dense[layer] = true
	}
	for layer := max(m.FirstDense, 0); m.Experts > 0 && layer < m.Layers; layer++ {
		if layer%max(m.RoutedEvery, 1) == 0 && (layer+1)%max(m.SparseStep, 1) == 0 && !dense[layer] {
			n++
		}
	}
	return n
}

// windowLayers counts the layers that see only the last Window tokens.
func (m *Model) windowLayers() int {
	if m.Window <= 0 {
		return 0
	}
	return max(m.Layers-m.FullLayers, 0)
}
