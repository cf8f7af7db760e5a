// Package hip calls AMD's HIP runtime, libamdhip64, without cgo, and holds the parts of its binary interface
// that the project relies on. A test compiles every constant, offset and signature here against the HIP headers.
package hip

import (
	"bytes"
	"encoding/binary"
)

// Attribute is a hipDeviceAttribute_t.
type Attribute int32

// The attributes that the binding asks for.
const (
	WallClockRate Attribute = 10017
	NumberOfXCCs  Attribute = 10018
)

// Values of hipMemcpyKind.
const (
	HostToHost     = 0
	HostToDevice   = 1
	DeviceToHost   = 2
	DeviceToDevice = 3
	CopyDefault    = 4
	// DeviceToDeviceNoCU asks for a copy engine.
	DeviceToDeviceNoCU = 1024
)

// Event flags.
const (
	EventDisableTiming      = 0x2
	EventDisableSystemFence = 0x20000000
)

// The markers in a launch's "extra" array.
const (
	ParamBufferPointer = 1
	ParamBufferSize    = 2
	ParamEnd           = 3
)

// StandInSymbol is exported only by the simulator's stand-in for libamdhip64.
const StandInSymbol = "cdnasimStandIn"

// Environment variables that `cdnasim exec` sets for the program it runs.
const (
	// LibraryEnv names the libamdhip64 to load ahead of any other.
	LibraryEnv = "CDNASIM_HIP_LIB"
	// StretchEnv is the factor by which time limits on the host should grow.
	StretchEnv = "CDNASIM_TIME_STRETCH"
	// PartitionEnv gives the modes of the simulated GPU, as in "cpx,nps4", for which a real one has files in sysfs.
	PartitionEnv = "CDNASIM_PARTITION"
)

// Properties is a hipDeviceProp_tR0600, the layout of ROCm 6 and 7.
type Properties [1472]byte

// Field locates a member of a C struct.
type Field struct{ Offset, Size int }

// Put stores an integer in the field.
func (f Field) Put(data []byte, value int64) {
	copy(data[f.Offset:][:f.Size], binary.LittleEndian.AppendUint64(nil, uint64(value)))
}

// PropertyFields maps the members of hipDeviceProp_tR0600 that are in use to their places.
var PropertyFields = map[string]Field{
	"name": {0, 256}, "totalGlobalMem": {288, 8}, "sharedMemPerBlock": {296, 8}, "regsPerBlock": {304, 4},
	"warpSize": {308, 4}, "memPitch": {312, 8}, "maxThreadsPerBlock": {320, 4},
	"maxThreadsDim[0]": {324, 4}, "maxThreadsDim[1]": {328, 4}, "maxThreadsDim[2]": {332, 4},
	"maxGridSize[0]": {336, 4}, "maxGridSize[1]": {340, 4}, "maxGridSize[2]": {344, 4},
	"clockRate": {348, 4}, "totalConstMem": {352, 8}, "major": {360, 4}, "minor": {364, 4},
	"textureAlignment": {368, 8}, "multiProcessorCount": {388, 4}, "canMapHostMemory": {400, 4},
	"concurrentKernels": {576, 4}, "unifiedAddressing": {604, 4}, "memoryClockRate": {608, 4},
	"memoryBusWidth": {612, 4}, "l2CacheSize": {616, 4}, "maxThreadsPerMultiProcessor": {624, 4},
	"sharedMemPerMultiprocessor": {640, 8}, "regsPerMultiprocessor": {648, 4}, "managedMemory": {652, 4},
	"cooperativeLaunch": {688, 4}, "sharedMemPerBlockOptin": {696, 8}, "gcnArchName": {1160, 256},
	"maxSharedMemoryPerMultiProcessor": {1416, 8}, "clockInstructionRate": {1424, 4},
	"uuid": {256, 16}, "texturePitchAlignment": {376, 8}, "deviceOverlap": {384, 4}, "surfaceAlignment": {568, 8},
	"ECCEnabled": {580, 4}, "asyncEngineCount": {600, 4}, "persistingL2CacheMaxSize": {620, 4},
	"streamPrioritiesSupported": {628, 4}, "globalL1CacheSupported": {632, 4}, "localL1CacheSupported": {636, 4},
	"hostNativeAtomicSupported": {664, 4}, "concurrentManagedAccess": {676, 4}, "maxBlocksPerMultiProcessor": {712, 4},
	"hostRegisterSupported": {728, 4}, "memoryPoolsSupported": {744, 4}, "arch": {1428, 4},
}

func (p *Properties) member(name string) []byte {
	f := PropertyFields[name]
	return p[f.Offset:][:f.Size]
}

// Int reads an integer member.
func (p *Properties) Int(name string) int64 {
	var word [8]byte
	copy(word[:], p.member(name))
	return int64(binary.LittleEndian.Uint64(word[:]))
}

// Text reads a string member.
func (p *Properties) Text(name string) string { return cString(p.member(name)) }

// SetText writes a string member, cut to fit.
func (p *Properties) SetText(name, text string) {
	member := p.member(name)
	copy(member[:len(member)-1], text)
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}
