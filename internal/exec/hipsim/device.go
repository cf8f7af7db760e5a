package hipsim

import (
	"cmp"
	"slices"

	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// runtimeVersion is 7.0.0, whose rule for hipGetLastError the stand-in follows.
const runtimeVersion = 70_000_000

var deviceCalls = []call{
	{"hipInit", "unsigned", accept},
	{"hipGetDeviceCount", "int *", answer(1)},
	{"hipGetDevice", "int *", answer(0)},
	{"hipRuntimeGetVersion", "int *", answer(runtimeVersion)},
	{"hipDriverGetVersion", "int *", answer(runtimeVersion)},
	{"hipSetDevice", "int", onDevice(0, accept)},
	{"hipDeviceGet", "hipDevice_t *, int", onDevice(1, answer(0))},
	{"hipDeviceCanAccessPeer", "int *, int, int", onDevice(1, onDevice(2, answer(0)))},
	{"hipSetDeviceFlags", "unsigned", func(s *session, a args) error {
		s.deviceFlags = int(a[0])
		return nil
	}},
	{"hipGetDeviceFlags", "unsigned *", func(s *session, a args) error { return s.putInt(a[0], s.deviceFlags) }},
	{"hipChooseDeviceR0600", "int *, const hipDeviceProp_tR0600 *", answer(0)},
	{"hipDeviceEnablePeerAccess", "int, unsigned", noPeer},
	{"hipDeviceDisablePeerAccess", "int", noPeer},
	{"hipDeviceComputeCapability", "int *, int *, hipDevice_t", onDevice(2, (*session).computeCapability)},
	{"hipDeviceGetUuid", "hipUUID *, hipDevice_t", onDevice(1, func(s *session, a args) error { return s.putBytes(a[0], []byte(uuid)) })},
	{"hipCtxCreate", "hipCtx_t *, unsigned, hipDevice_t", onDevice(2, giveContext)},
	{"hipCtxGetCurrent", "hipCtx_t *", giveContext},
	{"hipDevicePrimaryCtxRetain", "hipCtx_t *, hipDevice_t", onDevice(1, giveContext)},
	{"hipDevicePrimaryCtxRelease", "hipDevice_t", onDevice(0, accept)},
	{"hipCtxSetCurrent", "hipCtx_t", accept},
	{"hipCtxDestroy", "hipCtx_t", accept},
	{"hipDeviceGetCacheConfig", "hipFuncCache_t *", answer(0)},
	{"hipDeviceSetCacheConfig", "hipFuncCache_t", accept},
	{"hipDeviceSetSharedMemConfig", "hipSharedMemConfig", accept},
	{"hipDeviceSynchronize", "", func(s *session, _ args) error { return cmp.Or(s.refuseDuringCapture(), s.awaitAll()) }},
	{"hipDeviceSetLimit", "enum hipLimit_t, size_t", (*session).setLimit},
	{"hipDeviceGetLimit", "size_t *, enum hipLimit_t", (*session).getLimit},
	{"hipDeviceReset", "", (*session).reset},
	{"hipGetDevicePropertiesR0600", "hipDeviceProp_tR0600 *, int", onDevice(1, (*session).getProperties)},
	{"hipDeviceGetAttribute", "int *, hipDeviceAttribute_t, int", onDevice(2, (*session).getAttribute)},
	{"hipDeviceGetName", "char *, int, hipDevice_t", onDevice(2, func(s *session, a args) error { return s.putText(a, s.name()) })},
	{"hipDeviceGetPCIBusId", "char *, int, int", onDevice(2, func(s *session, a args) error { return s.putText(a, "0000:00:00.0") })},
	{"hipDeviceTotalMem", "size_t *, hipDevice_t", onDevice(1, func(s *session, a args) error {
		return s.putWord(a[0], uint64(s.dev.HBM.Bytes))
	})},
}

func noPeer(*session, args) error { return hip.InvalidDevice }

// giveContext hands out the one context, which stands for the device.
func giveContext(s *session, a args) error { return s.putWord(a[0], 0x400) }

// onDevice checks the device number in one argument before it serves a call.
func onDevice(arg int, serve func(*session, args) error) func(*session, args) error {
	return func(s *session, a args) error {
		if a[arg] != 0 {
			return hip.InvalidDevice
		}
		return serve(s, a)
	}
}

// The values of hipLimit_t. Only the stack's has an effect: output and the heap grow as needed.
const (
	stackLimit = iota
	printfLimit
	heapLimit
	limitCount
)

var defaultLimits = [limitCount]uint64{stackLimit: abi.DynamicStackBytes, printfLimit: 1 << 20, heapLimit: 8 << 20}

func (s *session) setLimit(a args) error {
	switch {
	case a[0] >= limitCount:
		return failure(hip.UnsupportedLimit, "limit %d is not supported", int32(a[0]))
	case a[0] == stackLimit && a[1] > abi.MaxScratchBytes:
		return failure(hip.InvalidValue, "a thread's stack holds at most %d bytes", abi.MaxScratchBytes)
	}
	s.limits[a[0]] = a[1]
	return nil
}

func (s *session) getLimit(a args) error {
	if a[1] >= limitCount {
		return failure(hip.UnsupportedLimit, "limit %d is not supported", int32(a[1]))
	}
	return s.putWord(a[0], s.limits[a[1]])
}

func (s *session) name() string { return s.dev.Name + " (simulated by cdnasim)" }

// putText fills the buffer a[0] of a[1] bytes.
func (s *session) putText(a args, text string) error {
	size := int(int32(a[1]))
	if size < 1 {
		return hip.InvalidValue
	}
	return s.putBytes(a[0], append([]byte(text[:min(len(text), size-1)]), 0))
}

func (s *session) computeCapability(a args) error {
	return cmp.Or(s.putInt(a[0], majorVersion), s.putInt(a[1], int(minorVersions[s.dev.Arch])))
}

// reset frees the program's allocations, streams and events. Code and __managed__ variables stay.
func (s *session) reset(args) error {
	// A fault is already noted, and the reset is the way to recover from it.
	_ = s.awaitAll()
	for _, r := range slices.Clone(s.regions) {
		if r.registered {
			s.removeRegion(r)
		} else if !r.variable {
			if err := s.release(r); err != nil {
				return err
			}
		}
	}
	clear(s.streams)
	clear(s.defaultStreams)
	clear(s.events)
	s.broken, s.queues, s.mirrors = nil, nil, nil
	return nil
}
