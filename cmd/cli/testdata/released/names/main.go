// Names uses the Go names that the manual of 0.1.0 shows outside the tutorial's program. Those in tile.go need only compile.
package main

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/kernels/attention"
	"github.com/cdnasim/cdnasim/kernels/chase"
	"github.com/cdnasim/cdnasim/kernels/decode"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/kernels/layernorm"
	"github.com/cdnasim/cdnasim/kernels/mfma"
	"github.com/cdnasim/cdnasim/kernels/rotary"
	"github.com/cdnasim/cdnasim/kernels/stream"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	dev := must(must(device.Load("mi355x")).With("l2.latency_cycles", 300, device.User, "a test"))
	backward := grid.Func("backward", func(i, rows, _, _ int) (int, int) { return rows - 1 - i, 0 })
	l := must(tile.Build(dev, tile.Spec{Name: "copy", Grid: 2, Waves: 1}, func(k *tile.Kernel) {
		from, to := k.Input("from", tile.BF16, 32, 32), k.Output("to", tile.BF16, 32, 32)
		row, _ := k.Place(backward, 2, 1)
		x := k.Reg("x", tile.BF16, 16, 32, tile.Operands(tile.BF16, 16))
		k.Load(x, from.At(row.Mul(16), 0))
		k.Store(to.At(row.Mul(16), 0), x)
	}))
	bound := must(must(gpu.New(dev, gpu.Options{Values: true})).Bind(l))
	result := must(bound.Run(context.Background()))
	fmt.Println("copied:", string(must(bound.Read(0))) == string(must(bound.Read(1))))
	fmt.Println("conflicts:", result.LDS.ConflictCycles)
	fmt.Println("findings:", len(must(check.Run(context.Background(), dev, l, check.Options{})).Findings))
	fmt.Println(string(l.Code.ELF[1:4]), l.Command("copy.hsaco"))

	inst := must(isa.Parse(isa.GFX950, "v_add_f32_e32 v0, v1, v2"))
	fmt.Println(must(isa.Decode(isa.GFX950, must(isa.Encode(nil, &inst)))))
}

func _(w io.Writer, text []byte) error {
	object, _, _ := asm.Assemble("k.s", text, isa.GFX942)
	_ = asm.List(w, object, asm.ListOptions{})
	return asm.Print(w, object)
}

func _(d *device.Device, c attention.Config) (*launch.Launch, error) { return attention.New(d, c) }
func _(d *device.Device, c chase.Config) (*launch.Launch, error)     { return chase.New(d, c) }
func _(d *device.Device, c decode.Config) (*launch.Launch, error)    { return decode.New(d, c) }
func _(d *device.Device, c gemm.Config) (*launch.Launch, error)      { return gemm.New(d, c) }
func _(d *device.Device, c layernorm.Config) (*launch.Launch, error) { return layernorm.New(d, c) }
func _(d *device.Device, c mfma.Config) (*launch.Launch, error)      { return mfma.New(d, c) }
func _(d *device.Device, c rotary.Config) (*launch.Launch, error)    { return rotary.New(d, c) }
func _(d *device.Device, c stream.Config) (*launch.Launch, error)    { return stream.New(d, c) }
