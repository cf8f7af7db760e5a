package hip

import (
	"errors"
	"fmt"
)

// Status is a hipError_t. Every value but Success is an error.
type Status int32

// The statuses that the project returns or tells apart.
const (
	Success                Status = 0
	InvalidValue           Status = 1
	OutOfMemory            Status = 2
	InvalidConfiguration   Status = 9
	InvalidPitch           Status = 12
	InvalidSymbol          Status = 13
	InvalidMemcpyDirection Status = 21
	InsufficientDriver     Status = 35
	MissingConfiguration   Status = 52
	InvalidDeviceFunction  Status = 98
	NoDevice               Status = 100
	InvalidDevice          Status = 101
	InvalidImage           Status = 200
	NoBinaryForGPU         Status = 209
	UnsupportedLimit       Status = 215
	FileNotFound           Status = 301
	InvalidHandle          Status = 400
	IllegalState           Status = 401
	NotFound               Status = 500
	NotReady               Status = 600
	IllegalAddress         Status = 700
	ContextIsDestroyed     Status = 709
	AlreadyRegistered      Status = 712
	NotRegistered          Status = 713
	LaunchFailure          Status = 719
	CooperativeTooLarge    Status = 720
	NotSupported           Status = 801
	CaptureUnsupported     Status = 900
	CaptureInvalidated     Status = 901
	CaptureMerge           Status = 902
	CaptureUnmatched       Status = 903
	CaptureUnjoined        Status = 904
	CaptureIsolation       Status = 905
	CaptureImplicit        Status = 906
	CapturedEvent          Status = 907
	GraphUpdateFailure     Status = 910
	Unknown                Status = 999
)

// StatusText is a status's name in C, and what it means.
type StatusText struct{ Name, Meaning string }

// Statuses describes each status above, as hipGetErrorName and hipGetErrorString do.
var Statuses = map[Status]StatusText{
	Success:                {"hipSuccess", "no error"},
	InvalidValue:           {"hipErrorInvalidValue", "invalid argument"},
	OutOfMemory:            {"hipErrorOutOfMemory", "out of memory"},
	InvalidConfiguration:   {"hipErrorInvalidConfiguration", "invalid configuration argument"},
	InvalidPitch:           {"hipErrorInvalidPitchValue", "invalid pitch argument"},
	InvalidSymbol:          {"hipErrorInvalidSymbol", "invalid device symbol"},
	InvalidMemcpyDirection: {"hipErrorInvalidMemcpyDirection", "invalid copy direction for memcpy"},
	InsufficientDriver:     {"hipErrorInsufficientDriver", "driver version is insufficient for runtime version"},
	MissingConfiguration:   {"hipErrorMissingConfiguration", "__global__ function call is not configured"},
	InvalidDeviceFunction:  {"hipErrorInvalidDeviceFunction", "invalid device function"},
	NoDevice:               {"hipErrorNoDevice", "no ROCm-capable device is detected"},
	InvalidDevice:          {"hipErrorInvalidDevice", "invalid device ordinal"},
	InvalidImage:           {"hipErrorInvalidImage", "device kernel image is invalid"},
	NoBinaryForGPU:         {"hipErrorNoBinaryForGpu", "no kernel image is available for execution on the device"},
	UnsupportedLimit:       {"hipErrorUnsupportedLimit", "limit is not supported on this architecture"},
	FileNotFound:           {"hipErrorFileNotFound", "file not found"},
	InvalidHandle:          {"hipErrorInvalidHandle", "invalid resource handle"},
	IllegalState:           {"hipErrorIllegalState", "the operation cannot be performed in the present state"},
	NotFound:               {"hipErrorNotFound", "named symbol not found"},
	NotReady:               {"hipErrorNotReady", "device not ready"},
	IllegalAddress:         {"hipErrorIllegalAddress", "an illegal memory access was encountered"},
	ContextIsDestroyed:     {"hipErrorContextIsDestroyed", "context is destroyed"},
	AlreadyRegistered:      {"hipErrorHostMemoryAlreadyRegistered", "part or all of the requested memory range is already mapped"},
	NotRegistered:          {"hipErrorHostMemoryNotRegistered", "pointer does not correspond to a registered memory region"},
	LaunchFailure:          {"hipErrorLaunchFailure", "unspecified launch failure"},
	CooperativeTooLarge:    {"hipErrorCooperativeLaunchTooLarge", "too many blocks in cooperative launch"},
	NotSupported:           {"hipErrorNotSupported", "operation not supported"},
	CaptureUnsupported:     {"hipErrorStreamCaptureUnsupported", "operation not permitted when stream is capturing"},
	CaptureInvalidated:     {"hipErrorStreamCaptureInvalidated", "operation failed due to a previous error during capture"},
	CaptureMerge:           {"hipErrorStreamCaptureMerge", "operation would result in a merge of separate capture sequences"},
	CaptureUnmatched:       {"hipErrorStreamCaptureUnmatched", "capture was not ended in the same stream as it began"},
	CaptureUnjoined:        {"hipErrorStreamCaptureUnjoined", "capturing stream has unjoined work"},
	CaptureIsolation:       {"hipErrorStreamCaptureIsolation", "dependency created on uncaptured work in another stream"},
	CaptureImplicit:        {"hipErrorStreamCaptureImplicit", "operation would make the legacy stream depend on a capturing blocking stream"},
	CapturedEvent:          {"hipErrorCapturedEvent", "operation not permitted on an event last recorded in a capturing stream"},
	GraphUpdateFailure:     {"hipErrorGraphExecUpdateFailure", "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update"},
	Unknown:                {"hipErrorUnknown", "unknown error"},
}

func (s Status) Error() string {
	if text, ok := Statuses[s]; ok {
		return fmt.Sprintf("%s (%s)", text.Name, text.Meaning)
	}
	return fmt.Sprintf("HIP error %d", int32(s))
}

// ErrUnavailable is wrapped by errors which mean that this machine has no ROCm or no GPU.
var ErrUnavailable = errors.New("no AMD GPU is usable")
