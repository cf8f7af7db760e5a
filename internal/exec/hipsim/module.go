package hipsim

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// module is the code for this GPU out of one image. A fat binary's is loaded when it is first needed.
type module struct {
	object *hsaco.Object
	loaded *gpu.Module
	// managed maps the pointer of each __managed__ variable to its memory.
	managed map[string]*region
}

type function struct {
	module *module
	kernel *hsaco.Kernel
	// name is for people, and digest tells kernels of one name apart.
	name   string
	digest uint32
}

// symbol is a kernel or a variable that the compiler registered. binary and name are addresses in the program.
type symbol struct {
	binary, name uint64
	function     *function
	variable     *region
}

var moduleCalls = []call{
	{"hipModuleLoad", "hipModule_t *, const char *", (*session).loadFile},
	{"hipModuleLoadData", "hipModule_t *, const void *", (*session).loadData},
	{"hipModuleLoadDataEx", "hipModule_t *, const void *, unsigned, hipJitOption *, void **", (*session).loadData},
	{"hipModuleUnload", "hipModule_t", (*session).unload},
	{"hipModuleGetFunction", "hipFunction_t *, hipModule_t, const char *", (*session).getFunction},
	{"hipModuleGetGlobal", "hipDeviceptr_t *, size_t *, hipModule_t, const char *", (*session).getGlobal},
	{"hipGetFuncBySymbol", "hipFunction_t *, const void *", byStub(1, func(s *session, f *function, a args) error {
		return create(s, s.functions, a[0], f)
	})},
	{"hipGetSymbolAddress", "void **, const void *", aboutVariable(func(r *region) uint64 { return r.start })},
	{"hipGetSymbolSize", "size_t *, const void *", aboutVariable(func(r *region) uint64 { return r.bytes })},
}

func (s *session) loadFile(a args) error {
	image, err := textfile.ReadRaw(s.client.resolvePath(a[1]), hsaco.MaxFileBytes)
	if err != nil {
		return failure(hip.FileNotFound, "%v", err)
	}
	return s.createModule(a[0], image)
}

func (s *session) loadData(a args) error {
	image, err := s.readImage(a[1])
	if err != nil {
		return err
	}
	return s.createModule(a[0], image)
}

func (s *session) createModule(result uint64, image []byte) error {
	m := &module{}
	if err := s.loadImage(m, image); err != nil {
		return err
	}
	return create(s, s.modules, result, m)
}

func (s *session) loadImage(m *module, image []byte) error {
	objects, err := hsaco.Open(image)
	if err != nil {
		return failure(hip.InvalidImage, "%v", err)
	}
	i := slices.IndexFunc(objects, func(o *hsaco.Object) bool { return o.Arch == s.dev.Arch })
	if i < 0 {
		return failure(hip.NoBinaryForGPU, "the code is for %s, but %s is %s: choose another --gpu, or compile with --offload-arch=%[3]s",
			objects[0].Arch, s.dev.Name, s.dev.Arch)
	}
	if m.loaded, err = s.gpu.Load(objects[i]); err != nil {
		return failure(hip.InvalidImage, "%v", err)
	}
	m.object = objects[i]
	for name, r := range m.managed {
		// The compiler leaves out a variable that no kernel uses.
		if pointer, _, err := m.loaded.Symbol(name); err == nil {
			if err := s.gpu.Write(pointer, binary.LittleEndian.AppendUint64(nil, r.start)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) unload(a args) error {
	m := s.modules[a[0]]
	maps.DeleteFunc(s.functions, func(_ uint64, f *function) bool { return f.module == m })
	return destroy(s.modules, "module", a[0])
}

// function finds a kernel by its symbol alone, as HIP does.
func (m *module) function(name string) *function {
	if i := slices.IndexFunc(m.object.Kernels, func(k *hsaco.Kernel) bool { return k.Name == name }); i >= 0 {
		k := m.object.Kernels[i]
		return &function{m, k, k.DisplayName(), crc32.ChecksumIEEE(k.Code)}
	}
	return nil
}

func (s *session) getFunction(a args) error {
	m, err := lookup(s.modules, "module", a[1])
	if err != nil {
		return err
	}
	name := s.client.readString(a[2])
	f := m.function(name)
	if f == nil {
		return failure(hip.NotFound, "the module has no kernel with the symbol %.200q", name)
	}
	return create(s, s.functions, a[0], f)
}

func (s *session) global(m *module, name string, missing hip.Status) (*region, error) {
	address, size, err := m.loaded.Symbol(name)
	if err != nil {
		return nil, failure(missing, "%v", err)
	}
	r := &region{start: address, bytes: uint64(size), kind: deviceMemory, variable: true}
	s.addRegion(r)
	return r, nil
}

func (s *session) getGlobal(a args) error {
	m, err := lookup(s.modules, "module", a[2])
	if err != nil {
		return err
	}
	r, err := s.global(m, s.client.readString(a[3]), hip.NotFound)
	if err == nil {
		s.putOptional(a[0], 8, r.start)
		s.putOptional(a[1], 8, r.bytes)
	}
	return err
}

func (s *session) register(a args) error {
	if s.binaries[a[0]] == nil {
		s.binaries[a[0]] = &module{managed: map[string]*region{}}
	}
	s.symbols[a[1]] = &symbol{binary: a[0], name: a[2]}
	return nil
}

func (s *session) registerManaged(a args) error {
	pointer, initial, name, size := a[1], a[2], a[3], a[4]
	r, err := s.allocate(managedMemory, max(size, 1), true)
	if err != nil {
		return err
	}
	r.variable = true
	if err := s.register(args{a[0], r.start, name}); err != nil {
		return err
	}
	s.symbols[r.start].variable = r
	s.binaries[a[0]].managed[s.client.readString(name)] = r
	s.client.read(initial, r.shared[:size])
	return s.putWord(pointer, r.start)
}

func (s *session) unregister(a args) error {
	maps.DeleteFunc(s.symbols, func(_ uint64, sym *symbol) bool { return sym.binary == a[1] })
	delete(s.binaries, a[1])
	return nil
}

// resolve loads the fat binary that a registered symbol belongs to, and reads the symbol's name.
func (s *session) resolve(sym *symbol) (*module, string, error) {
	m := s.binaries[sym.binary]
	if m.object == nil {
		image, err := s.readImage(sym.binary)
		if err == nil {
			err = s.loadImage(m, image)
		}
		if err != nil {
			return nil, "", err
		}
	}
	return m, s.client.readString(sym.name), nil
}

// variable finds a __device__, __constant__ or __managed__ variable by its address on the host.
func (s *session) variable(shadow uint64) (*region, error) {
	sym := s.symbols[shadow]
	if sym == nil {
		return nil, failure(hip.InvalidSymbol, "%#x is not a __device__ or __constant__ variable", shadow)
	}
	if sym.variable != nil {
		return sym.variable, nil
	}
	m, name, err := s.resolve(sym)
	if err == nil {
		sym.variable, err = s.global(m, name, hip.InvalidSymbol)
	}
	return sym.variable, err
}

func aboutVariable(fact func(*region) uint64) func(*session, args) error {
	return func(s *session, a args) error {
		r, err := s.variable(a[1])
		if err != nil {
			return err
		}
		return s.putWord(a[0], fact(r))
	}
}

// registeredFunction finds a kernel by its function on the host.
func (s *session) registeredFunction(stub uint64) (*function, error) {
	sym := s.symbols[stub]
	if sym == nil {
		return nil, failure(hip.InvalidDeviceFunction, "%#x is not a __global__ function", stub)
	}
	if sym.function == nil {
		m, name, err := s.resolve(sym)
		if err != nil {
			return nil, err
		}
		if sym.function = m.function(name); sym.function == nil {
			return nil, failure(hip.InvalidDeviceFunction, "the program's %s code has no kernel %.200q", s.dev.Arch, name)
		}
	}
	return sym.function, nil
}

// byStub serves a call that names a kernel by its function on the host.
func byStub(arg int, serve func(*session, *function, args) error) func(*session, args) error {
	return func(s *session, a args) error {
		f, err := s.registeredFunction(a[arg])
		if err != nil {
			return err
		}
		return serve(s, f, a)
	}
}

// byHandle serves a call that names a kernel by a hipFunction_t.
func byHandle(arg int, serve func(*session, *function, args) error) func(*session, args) error {
	return func(s *session, a args) error {
		f, err := lookup(s.functions, "function", a[arg])
		if err != nil {
			return err
		}
		return serve(s, f, a)
	}
}
