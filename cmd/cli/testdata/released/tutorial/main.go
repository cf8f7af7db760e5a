// Tutorial builds the three GEMMs of docs/tutorial.md, checks their results and times them.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/launch"
)

// A builder returns a kernel that computes C = A × Bᵀ for square matrices.
type builder func(dev *device.Device, size int) (*launch.Launch, error)

func main() {
	name := flag.String("gpu", "mi300x", "device to simulate")
	size := flag.Int("size", 1024, "edge of the matrices, a multiple of 256")
	flag.Parse()
	dev, err := device.Load(*name)
	if err != nil {
		log.Fatal(err)
	}
	for _, build := range []builder{direct, shared, pingPong} {
		l, result, err := run(dev, build, *size)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-9s matrix units %2.0f%% busy\n", l.Name, 100*result.MFMAUtilization)
	}
}

func run(dev *device.Device, build builder, size int) (*launch.Launch, *gpu.Result, error) {
	l, err := build(dev, size)
	if err != nil {
		return nil, nil, err
	}
	g, err := gpu.New(dev, gpu.Options{Values: true})
	if err != nil {
		return nil, nil, err
	}
	bound, err := g.Bind(l)
	if err != nil {
		return nil, nil, err
	}
	result, err := bound.Run(context.Background())
	if err != nil {
		return nil, nil, err
	}
	return l, result, verify(bound, size)
}
