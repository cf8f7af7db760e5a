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
	FileNotFound           Status = 301
	InvalidHandle          Status = 400
	NotFound               Status = 500
	NotReady               Status = 600
	IllegalAddress         Status = 700
	LaunchFailure          Status = 719
	CooperativeTooLarge    Status = 720
	NotSupported           Status = 801
	Unknown                Status = 999
)

// StatusText is a status's name in C, and what it means.
type StatusText struct{ Name, Meaning string }

// Statuses describes each status above.
var Statuses = map[Status]StatusText{
	Success:                {"hipSuccess", "no error"},
	InvalidValue:           {"hipErrorInvalidValue", "invalid argument"},
	OutOfMemory:            {"hipErrorOutOfMemory", "out of memory"},
	InvalidConfiguration:   {"hipErrorInvalidConfiguration", "invalid launch configuration"},
	InvalidPitch:           {"hipErrorInvalidPitchValue", "invalid pitch"},
	InvalidSymbol:          {"hipErrorInvalidSymbol", "invalid device symbol"},
	InvalidMemcpyDirection: {"hipErrorInvalidMemcpyDirection", "invalid copy direction"},
	InsufficientDriver:     {"hipErrorInsufficientDriver", "the driver is too old for the runtime"},
	MissingConfiguration:   {"hipErrorMissingConfiguration", "a launch has no configuration"},
	InvalidDeviceFunction:  {"hipErrorInvalidDeviceFunction", "invalid device function"},
	NoDevice:               {"hipErrorNoDevice", "no GPU was found"},
	InvalidDevice:          {"hipErrorInvalidDevice", "invalid device number"},
	InvalidImage:           {"hipErrorInvalidImage", "invalid code object"},
	NoBinaryForGPU:         {"hipErrorNoBinaryForGpu", "no code for this GPU"},
	FileNotFound:           {"hipErrorFileNotFound", "file not found"},
	InvalidHandle:          {"hipErrorInvalidHandle", "invalid handle"},
	NotFound:               {"hipErrorNotFound", "symbol not found"},
	NotReady:               {"hipErrorNotReady", "not ready"},
	IllegalAddress:         {"hipErrorIllegalAddress", "a kernel accessed an illegal address"},
	LaunchFailure:          {"hipErrorLaunchFailure", "a launch failed"},
	CooperativeTooLarge:    {"hipErrorCooperativeLaunchTooLarge", "too many workgroups for a cooperative launch"},
	NotSupported:           {"hipErrorNotSupported", "operation not supported"},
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
