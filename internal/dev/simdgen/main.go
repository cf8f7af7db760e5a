// Command simdgen writes the amd64 vector kernels of the matrix and memop packages.
// It is a module of its own, so that building cdnasim does not need avo.
package main

import (
	"flag"
	"log"

	"github.com/mmcloughlin/avo/build"
)

func main() {
	set := flag.String("set", "", "the kernels to write: matrix or memop")
	flag.Parse()
	build.ConstraintExpr("!purego")
	switch *set {
	case "matrix":
		for _, x := range []extension{avx2, avx512} {
			x.product(16)
			x.product(32)
			x.addIntegers()
			x.unpackBF16()
			x.unpackF16()
			x.unpackI8()
			x.unpackSmall()
		}
	case "memop":
		spread()
		join()
		shift()
		breaks()
		gather(2)
		gather(4)
		scatter8()
		scatter16()
		wideSpread()
		wideJoin()
		wideBreaks()
		wideSpan()
		survey()
		pullLanes()
		transposeShorts()
		for _, bytes := range []int{1, 2, 4, 8, 12, 16} {
			gatherRows(bytes)
			scatterRows(bytes)
		}
	default:
		log.Fatalf("unknown set %q: use matrix or memop", *set)
	}
	build.Generate()
}
