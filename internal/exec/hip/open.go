package hip

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// Runtime is one GPU of a loaded libamdhip64. Only the goroutine that opened it may use it.
type Runtime struct {
	// Library is the file that was loaded, and Simulated says that it is the simulator's stand-in.
	Library   string
	Simulated bool

	api     api
	device  int32
	devices int32
	staging unsafe.Pointer
	events  []uint64
	modules []uint64
	buffers []uint64
	pinner  runtime.Pinner
}

// Open loads the HIP runtime and selects a device. An empty library searches the usual places.
// HIP keeps the current device for each thread, so the calling goroutine is locked to its thread for good.
func Open(library string, device int) (*Runtime, error) {
	runtime.LockOSThread()
	r, err := load(candidates(library))
	if err != nil {
		return nil, err
	}
	if status := r.api.Init(0); status != Success {
		return nil, r.noDevice("hipInit", status)
	}
	if status := r.api.DeviceCount(&r.devices); status != Success {
		return nil, r.noDevice("hipGetDeviceCount", status)
	}
	if device < 0 || device >= int(r.devices) {
		return nil, fmt.Errorf("%w: there is no device %d; HIP sees %d, numbered from 0", ErrUnavailable, device, r.devices)
	}
	r.device = int32(device)
	return r, checked("hipSetDevice", r.api.SetDevice(r.device))
}

// Roots lists the folders in which ROCm may be installed, the likeliest first.
func Roots() []string {
	versioned, _ := filepath.Glob("/opt/rocm-*") // The pattern is valid.
	slices.Reverse(versioned)
	roots := append([]string{"/opt/rocm"}, versioned...)
	if root := os.Getenv("ROCM_PATH"); root != "" && root != roots[0] {
		roots = slices.Insert(roots, 0, root)
	}
	return roots
}

func candidates(library string) []string {
	if library == "" {
		library = os.Getenv(LibraryEnv)
	}
	var folders []string
	switch info, err := os.Stat(library); {
	case library == "":
		for _, root := range Roots() {
			folders = append(folders, filepath.Join(root, "lib"))
		}
		// The dynamic loader's own search comes after ROCM_PATH and before the default folders.
		folders = slices.Insert(folders, min(len(os.Getenv("ROCM_PATH")), 1), "")
	case err != nil:
		return []string{library}
	case info.IsDir():
		folders = []string{absolute(library), absolute(filepath.Join(library, "lib"))}
	default:
		return []string{absolute(library)}
	}
	var paths []string
	for _, folder := range folders {
		for _, name := range []string{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"} {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// absolute keeps the loader from searching for a file that lies in the working directory.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

func (r *Runtime) noDevice(call string, status Status) error {
	return fmt.Errorf("%w: %s was loaded, but %s returned %w. %s", ErrUnavailable, r.Library, call, status, driverAdvice())
}

// driverAdvice names the likeliest reason why HIP sees no GPU.
func driverAdvice() string {
	if _, err := os.Stat("/dev/kfd"); err != nil {
		return "/dev/kfd is missing: the amdgpu driver is not loaded, or the container was started without --device=/dev/kfd --device=/dev/dri"
	}
	for _, name := range []string{"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"} {
		if value, set := os.LookupEnv(name); set {
			return fmt.Sprintf("%s=%q may hide the GPUs", name, value)
		}
	}
	return "Check that this user may open /dev/kfd and /dev/dri (groups render and video)"
}

func checked(call string, status Status) error {
	if status != Success {
		return fmt.Errorf("%s returned %w", call, status)
	}
	return nil
}

// Info describes a device. What could not be read is zero.
type Info struct {
	Name, Arch                        string
	CUs, XCDs, Devices                int
	MemoryBytes                       int64
	MaxClockMHz, WallClockMHz         float64
	ComputePartition, MemoryPartition string
	// Version is the HIP runtime's, such as "6.3.42134".
	Version string
}

// Info describes the selected device.
func (r *Runtime) Info() (Info, error) {
	// The spare room keeps a later, larger layout from overwriting other memory.
	p := &new([4]Properties)[0]
	if err := checked("hipGetDevicePropertiesR0600", r.api.Properties(p, r.device)); err != nil {
		return Info{}, err
	}
	var version int32
	if err := checked("hipRuntimeGetVersion", r.api.RuntimeVersion(&version)); err != nil {
		return Info{}, err
	}
	arch, _, _ := strings.Cut(p.Text("gcnArchName"), ":")
	info := Info{
		Name: p.Text("name"), Arch: arch, CUs: int(p.Int("multiProcessorCount")), Devices: int(r.devices),
		MemoryBytes: p.Int("totalGlobalMem"), MaxClockMHz: float64(p.Int("clockRate")) / 1e3,
		XCDs: r.optional(NumberOfXCCs), WallClockMHz: float64(r.optional(WallClockRate)) / 1e3,
		Version: fmt.Sprintf("%d.%d.%d", version/10_000_000, version/100_000%100, version%100_000),
	}
	var bus [64]byte
	if status := r.api.PCIBusID(&bus[0], int32(len(bus)-1), r.device); r.Simulated {
		info.ComputePartition, info.MemoryPartition, _ = strings.Cut(strings.ToUpper(os.Getenv(PartitionEnv)), ",")
	} else if status == Success {
		info.ComputePartition, info.MemoryPartition = readPartition("/sys/bus/pci/devices", cString(bus[:]))
	}
	return info, nil
}

// readPartition reads a GPU's modes. HIP may give a partition's number as its PCI function, but only function 0 has the files.
func readPartition(devices, bus string) (compute, memory string) {
	slot, _, _ := strings.Cut(strings.ToLower(bus), ".")
	folder := filepath.Join(devices, slot+".0")
	return readSetting(filepath.Join(folder, "current_compute_partition")), readSetting(filepath.Join(folder, "current_memory_partition"))
}

// optional reads an attribute that older runtimes lack.
func (r *Runtime) optional(a Attribute) int {
	var value int32
	if r.api.Attribute(&value, a, r.device) != Success {
		return 0
	}
	return int(value)
}

// readSetting reads a file of the driver, which containers often hide and virtual functions fill with UNKNOWN.
func readSetting(path string) string {
	data, err := os.ReadFile(path)
	if text := strings.TrimSpace(string(data)); err == nil && !strings.EqualFold(text, "unknown") {
		return text
	}
	return ""
}
