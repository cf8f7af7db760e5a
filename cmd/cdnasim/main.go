// Command cdnasim simulates kernels on AMD CDNA GPUs and explains what limits them.
// Its commands are in package cmd/cli.
package main

import "github.com/cdnasim/cdnasim/cmd/cli"

func main() { cli.Main() }
