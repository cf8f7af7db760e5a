package main

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/gpu"
)

// verify compares C with a product computed on the host.
func verify(bound *gpu.Bound, size int) error {
	var matrices [3][]float32
	for arg := range matrices {
		data, err := bound.Read(arg)
		if err != nil {
			return err
		}
		for ; len(data) > 0; data = data[2:] {
			matrices[arg] = append(matrices[arg], math.Float32frombits(uint32(binary.LittleEndian.Uint16(data))<<16))
		}
	}
	a, b, c := matrices[0], matrices[1], matrices[2]
	for i := range size {
		for j := range size {
			var want float32
			for k, x := range a[i*size:][:size] {
				want += x * b[j*size+k]
			}
			if got := c[i*size+j]; !(math.Abs(float64(got-want)) <= math.Abs(float64(want))/256+0.001) {
				return fmt.Errorf("element C[%d][%d] is %g and should be %g", i, j, got, want)
			}
		}
	}
	return nil
}
