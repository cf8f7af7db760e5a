package asm

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// document is the part of the .amdgpu_metadata YAML that describes how to launch a kernel.
type document struct {
	Version []int            `yaml:"amdhsa.version,flow"`
	Kernels []kernelMetadata `yaml:"amdhsa.kernels"`
	Formats []string         `yaml:"amdhsa.printf,omitempty"`
}

type kernelMetadata struct {
	Name          string        `yaml:".name"`
	Symbol        string        `yaml:".symbol"`
	Args          []argMetadata `yaml:".args,omitempty"`
	KernargBytes  uint32        `yaml:".kernarg_segment_size"`
	KernargAlign  uint32        `yaml:".kernarg_segment_align"`
	LDSBytes      uint32        `yaml:".group_segment_fixed_size"`
	ScratchBytes  uint32        `yaml:".private_segment_fixed_size"`
	MaxThreads    uint16        `yaml:".max_flat_workgroup_size"`
	RequiredBlock []int         `yaml:".reqd_workgroup_size,omitempty,flow"`
	WaveSize      int           `yaml:".wavefront_size"`
	SGPRs         uint16        `yaml:".sgpr_count"`
	Vectors       uint16        `yaml:".vgpr_count"`
	AGPRs         uint16        `yaml:".agpr_count"`
	SGPRSpills    uint32        `yaml:".sgpr_spill_count,omitempty"`
	VGPRSpills    uint32        `yaml:".vgpr_spill_count,omitempty"`

	at      cursor
	formats []string
}

type argMetadata struct {
	Name         string `yaml:".name,omitempty"`
	TypeName     string `yaml:".type_name,omitempty"`
	Offset       uint32 `yaml:".offset"`
	Size         uint32 `yaml:".size"`
	Kind         string `yaml:".value_kind"`
	AddressSpace string `yaml:".address_space,omitempty"`
}

var yamlLine = regexp.MustCompile(`line (\d+): (.*)`)

func (a *assembler) readMetadata(at cursor, body []line) error {
	var text strings.Builder
	for _, l := range body {
		if marker := strings.TrimSpace(l.text); marker != "---" && marker != "..." {
			text.WriteString(l.text)
		}
		text.WriteByte('\n')
	}
	var doc document
	if err := decodeYAML(text.String(), &doc); err != nil {
		message := err.Error()
		if match := yamlLine.FindStringSubmatch(message); match != nil && len(body) > 0 {
			number, _ := strconv.Atoi(match[1])
			at, message = cursor{line: body[max(0, min(number, len(body))-1)]}, match[2]
		}
		return at.errorf("the metadata is not valid: %s", message)
	}
	for _, k := range doc.Kernels {
		k.at, k.formats = at, doc.Formats
		a.metadata = append(a.metadata, k)
	}
	return nil
}

func decodeYAML(text string, doc *document) error {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil || root.IsZero() {
		return err
	}
	if err := checkShape(&root); err != nil {
		return err
	}
	return root.Decode(doc)
}

// checkShape refuses what would make decoding slow: aliases multiply the work, and keys are compared in pairs.
func checkShape(n *yaml.Node) error {
	const maxKeys = 100
	if n.Kind == yaml.AliasNode || n.Kind == yaml.MappingNode && len(n.Content) > 2*maxKeys {
		return errors.New("line " + strconv.Itoa(n.Line) + ": aliases, and maps of over 100 keys, are not supported")
	}
	for _, child := range n.Content {
		if err := checkShape(child); err != nil {
			return err
		}
	}
	return nil
}

func (a *assembler) applyMetadata(kernels []*hsaco.Kernel) error {
	byName := map[string]*hsaco.Kernel{}
	for _, k := range kernels {
		byName[k.Name] = k
	}
	for _, m := range a.metadata {
		name := cmp.Or(strings.TrimSuffix(m.Symbol, ".kd"), m.Name)
		switch {
		case byName[name] == nil:
			return m.at.errorf("the metadata describes %q, which has no .amdhsa_kernel block", name)
		case m.WaveSize != 0 && m.WaveSize != 64:
			return m.at.errorf("the metadata gives %s a .wavefront_size of %d, but waves have 64 lanes", name, m.WaveSize)
		}
		m.applyTo(byName[name])
	}
	return nil
}

func (m *kernelMetadata) applyTo(k *hsaco.Kernel) {
	k.KernargBytes, k.MaxThreads = int(m.KernargBytes), int(m.MaxThreads)
	k.SGPRs, k.SGPRSpills, k.VGPRSpills = cmp.Or(int(m.SGPRs), k.SGPRs), int(m.SGPRSpills), int(m.VGPRSpills)
	copy(k.RequiredBlock[:], m.RequiredBlock)
	// Hand-written metadata often leaves the AGPRs out, and then the descriptor knows better.
	if m.Vectors > 0 && (m.AGPRs > 0 || m.Vectors <= 256) {
		k.VGPRs, k.AGPRs = max(int(m.Vectors)-int(m.AGPRs), 0), int(m.AGPRs)
	}
	k.Args, k.PrintFormats = nil, m.formats
	for _, arg := range m.Args {
		k.Args = append(k.Args, hsaco.Arg{Name: arg.Name, TypeName: arg.TypeName, Kind: arg.Kind, Offset: int(arg.Offset), Size: int(arg.Size)})
	}
}

var addressSpaces = map[string]string{"global_buffer": "global", "dynamic_shared_pointer": "local"}

func metadataOf(k *hsaco.Kernel) kernelMetadata {
	m := kernelMetadata{
		Name: k.Name, Symbol: k.Name + ".kd", KernargBytes: uint32(k.KernargBytes), KernargAlign: 8,
		LDSBytes: uint32(k.Descriptor.LDSBytes), ScratchBytes: uint32(k.Descriptor.ScratchBytes),
		MaxThreads: uint16(k.MaxThreads), WaveSize: 64, SGPRs: uint16(k.SGPRs), Vectors: uint16(k.VGPRs + k.AGPRs), AGPRs: uint16(k.AGPRs),
		SGPRSpills: uint32(k.SGPRSpills), VGPRSpills: uint32(k.VGPRSpills),
	}
	if k.RequiredBlock != [3]int{} {
		m.RequiredBlock = k.RequiredBlock[:]
	}
	for _, arg := range k.Args {
		m.Args = append(m.Args, argMetadata{arg.Name, arg.TypeName, uint32(arg.Offset), uint32(arg.Size), arg.Kind, addressSpaces[arg.Kind]})
	}
	return m
}
