package llm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/kernels/mla"
)

// Serving says how a model is run.
type Serving struct {
	// Context is the number of cached tokens of each request.
	Context int `json:"context"`
	// TensorParallel is the number of GPUs that share each layer.
	TensorParallel int `json:"tensor_parallel"`
	// DType is the type of the layers' weights; "" takes it from the config. KVDType is that of the cache.
	DType   string `json:"dtype"`
	KVDType string `json:"kv_dtype"`
}

// weightBytes is the size of one weight, with its share of the scales in the MX types.
var weightBytes = map[string]float64{"bf16": 2, "fp16": 2, "fp8": 1, "int8": 1, "mxfp8": 1 + 1.0/32, "mxfp4": 0.5 + 1.0/32}

// resolve fills in the defaults, and checks that the model can be run in this way.
func (s Serving) resolve(m *Model) (Serving, error) {
	aliases := strings.NewReplacer("bfloat16", "bf16", "float16", "fp16")
	s.DType, s.KVDType = aliases.Replace(strings.ToLower(s.DType)), aliases.Replace(strings.ToLower(cmp.Or(s.KVDType, "bf16")))
	method, t := m.Quantization.Method, s.TensorParallel
	if s.DType == "" && (method == "fp8" || method == "fbgemm_fp8") {
		s.DType = "fp8"
	} else if s.DType == "" && method != "" {
		return s, fmt.Errorf("the model is quantised with %.40q, which the library has no kernels for: choose a type with --dtype", method)
	}
	switch s.DType = cmp.Or(s.DType, "bf16"); {
	case weightBytes[s.DType] == 0:
		return s, suggest.Unknown("--dtype", s.DType, []string{"bf16", "fp16", "fp8", "int8", "mxfp8", "mxfp4"})
	case s.KVDType != "bf16" && s.KVDType != "fp8":
		return s, suggest.Unknown("--kv-dtype", s.KVDType, []string{"bf16", "fp8"})
	case s.KVDType == "fp8" && m.latent():
		return s, fmt.Errorf("a %s model uses the mla kernel, whose cache is bf16: leave out --kv-dtype", m.Family)
	case m.routedLayers() > 0 && !slices.Contains([]string{"bf16", "fp16", "fp8"}, s.DType):
		return s, fmt.Errorf("the moe kernel has no %s: the nearest that works is --dtype fp8", s.DType)
	case m.Heads%t != 0 || !m.latent() && m.KVHeads%t != 0 && t%m.KVHeads != 0:
		return s, fmt.Errorf("--tensor-parallel %d does not share out %d heads and %d KV heads evenly", t, m.Heads, m.KVHeads)
	}
	return s, nil
}

// op is a use of a library kernel, count times in a step.
type op struct {
	name, kernel string
	options      map[string]string
	count        int
	// scale is how many times larger the real problem is than the one that the options give.
	scale float64
}

// plan is one GPU's share of a step.
type plan struct {
	*Model
	Serving
	batch int
	ops   []op
	// weights and cache are in bytes. allReduces counts the sums of the hidden state over the GPUs.
	weights, cache float64
	allReduces     int
}

func newPlan(m *Model, s Serving, batch int) *plan {
	p := &plan{Model: m, Serving: s, batch: batch}
	p.norm("norm", 2*m.Layers, batch, m.Hidden, "residual", "true", "quantize", p.activations())
	if m.latent() {
		p.latentAttention()
	} else {
		p.attention()
	}
	routed := m.routedLayers()
	p.mlp("", m.Layers-routed, m.Intermediate)
	if routed > 0 {
		p.experts(routed)
	}
	// The embedding and the head stay in BF16.
	p.norm("final norm", 1, batch, m.Hidden, "residual", "true")
	p.gemm("head", 1, p.share(m.Vocabulary), m.Hidden, "bf16")
	if !m.Tied {
		p.weights += 2 * float64(p.share(m.Vocabulary)*m.Hidden)
	}
	if s.TensorParallel > 1 {
		p.allReduces = 2*m.Layers + 1
	}
	return p
}

// share is one GPU's part of a dimension, padded as serving frameworks do.
func (p *plan) share(n int) int {
	const granule = 16
	if p.TensorParallel == 1 {
		return n
	}
	return (n + granule*p.TensorParallel - 1) / (granule * p.TensorParallel) * granule
}

// add takes the options as names and values in turn.
func (p *plan) add(name, kernel string, count int, options ...any) {
	o := op{name: name, kernel: kernel, count: count, scale: 1, options: map[string]string{}}
	for pair := range slices.Chunk(options, 2) {
		o.options[fmt.Sprint(pair[0])] = fmt.Sprint(pair[1])
	}
	if count > 0 {
		p.ops = append(p.ops, o)
	}
}

func (p *plan) gemm(name string, count, n, k int, dtype string, more ...any) {
	p.weights += float64(float64(count) * float64(n*k) * weightBytes[dtype])
	p.add(name, "gemm", count, append([]any{"m", p.batch, "n", n, "k", k, "dtype", dtype}, more...)...)
}

func (p *plan) norm(name string, count, rows, width int, more ...any) {
	p.add(name, "rmsnorm", count, append([]any{"batch", 1, "seq", rows, "hidden", width}, more...)...)
}

// activations is the type that a norm must give the GEMM after it. FP8 stands for the other narrow types.
func (p *plan) activations() string {
	if weightBytes[p.DType] < 2 {
		return "fp8"
	}
	return "none"
}

// project is a GEMM whose input no norm has quantised. A quantising norm, which moves the same bytes, stands for that kernel.
func (p *plan) project(name string, count, n, k int) {
	const widest = 32768
	if pieces := (k + widest - 1) / widest; p.activations() != "none" {
		p.norm("quantise for "+name, count, p.batch*pieces, (k/pieces+7)/8*8, "quantize", "fp8")
	}
	p.gemm(name, count, n, k, p.DType)
}

func (p *plan) mlp(prefix string, count, intermediate int) {
	p.gemm(prefix+"gate and up", count, 2*p.share(intermediate), p.Hidden, p.DType, "epilogue", "swiglu")
	p.project(prefix+"down", count, p.Hidden, p.share(intermediate))
}

func (p *plan) experts(count int) {
	intermediate, dtype := p.share(p.ExpertIntermediate), strings.Replace(p.DType, "fp16", "bf16", 1)
	p.gemm("router", count, p.Experts, p.Hidden, "bf16")
	p.weights += float64(3 * float64(count*p.Experts) * float64(p.Hidden*intermediate) * weightBytes[dtype])
	// Models are trained to use their experts evenly.
	p.add("experts", "moe", count, "tokens", p.batch, "experts", p.Experts, "top-k", p.TopK, "hidden", p.Hidden, "intermediate", intermediate, "dtype", dtype, "imbalance", 1)
	if p.SharedIntermediate > 0 {
		p.mlp("shared ", count, p.SharedIntermediate)
	}
}

func (p *plan) attention() {
	heads, kvHeads := p.Heads/p.TensorParallel, max(p.KVHeads/p.TensorParallel, 1)
	p.gemm("qkv", p.Layers, (heads+2*kvHeads)*p.HeadDim, p.Hidden, p.DType)
	if strings.HasPrefix(p.Family, "qwen3") {
		p.norm("qk norm", p.Layers, p.batch*(heads+kvHeads), p.HeadDim)
	}
	p.add("rotary", "rotary", p.Layers, "batch", 1, "heads", heads+kvHeads, "seq", p.batch, "head-dim", p.HeadDim)
	options := []any{"heads", heads, "kv-heads", kvHeads, "head-dim", p.HeadDim, "kv-dtype", p.KVDType}
	tokenBytes, windowed := 2*float64(kvHeads*p.HeadDim)*weightBytes[p.KVDType], 0
	if p.Context > p.Window {
		windowed = p.windowLayers()
	}
	p.attend("attention", "decode", p.Layers-windowed, p.Context, tokenBytes, options...)
	p.attend("window attention", "decode", windowed, p.Window, tokenBytes, options...)
	p.project("attention output", p.Layers, p.Hidden, heads*p.HeadDim)
}

// latentAttention moves each head's query into the latent space and its result out again. One GEMM with the same
// weights and operations stands for each of those two batches of small ones.
func (p *plan) latentAttention() {
	heads, cached := p.Heads/p.TensorParallel, mla.Latent+mla.Rotary
	if queries := heads * (p.PlainDim + p.RotaryDim); p.QueryRank == 0 {
		p.gemm("q and latent", p.Layers, queries+cached, p.Hidden, p.DType)
	} else {
		p.gemm("q and latent", p.Layers, p.QueryRank+cached, p.Hidden, p.DType)
		p.norm("q norm", p.Layers, p.batch, p.QueryRank, "quantize", p.activations())
		p.gemm("q up", p.Layers, queries, p.QueryRank, p.DType)
	}
	p.norm("latent norm", p.Layers, p.batch, mla.Latent)
	p.add("rotary", "rotary", p.Layers, "batch", 1, "heads", heads+1, "seq", p.batch, "head-dim", mla.Rotary)
	p.gemm("q to latent", p.Layers, heads*mla.Latent, p.PlainDim, "bf16")
	p.attend("attention", "mla", p.Layers, p.Context, float64(2*cached), "heads", heads)
	p.gemm("latent to v", p.Layers, heads*p.ValueDim, mla.Latent, "bf16")
	p.project("attention output", p.Layers, p.Hidden, heads*p.ValueDim)
}

// attend adds the kernel that reads the cache. A layer's cache may be larger than the GPU, so of a large one
// only a part is simulated: one that keeps the GPU busy for long enough that its time grows with its size.
func (p *plan) attend(name, kernel string, count, tokens int, tokenBytes float64, options ...any) {
	const mostBytes, leastTokens = 1 << 30, 1024
	if count == 0 {
		return
	}
	p.cache += float64(float64(count*p.batch) * float64(tokens) * tokenBytes)
	most := int(mostBytes / tokenBytes)
	seq := min(tokens, max(most/p.batch, leastTokens))
	batch := min(p.batch, max(most/seq, 1))
	p.add(name, kernel, count, append(options, "batch", batch, "seq", seq)...)
	p.ops[len(p.ops)-1].scale = float64(p.batch) * float64(tokens) / float64(batch*seq)
}
