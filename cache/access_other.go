//go:build !amd64 || purego

package cache

// No array is vectorised on these hosts, so none of these is called.

func access16(*uint32, uint32) (way int, previous uint32) { return 0, 0 }

func access64(*uint32, uint32) (way int, previous uint32) { return 0, 0 }

func find16(*uint32, uint32) uint32 { return 0 }
