// Package hbm is device memory: its contents, which are sparse and filled lazily, and the timing of its channels.
package hbm
