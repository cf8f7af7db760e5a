package device

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa"
)

const (
	schema       = 1
	maxFileBytes = 1 << 20
)

//go:embed data/*.json
var data embed.FS

var builtinNames = []string{"mi300x", "mi325x", "mi350x", "mi355x", "mi300a"}

var usualGPU = map[isa.Arch]string{isa.GFX942: "mi300x", isa.GFX950: "mi355x"}

// file is a device file. Keys match in any letter case.
type file struct {
	Schema     int                        `json:"schema"`
	Name       string                     `json:"name"`
	Extends    string                     `json:"extends"`
	Arch       string                     `json:"arch"`
	Partition  string                     `json:"partition"`
	Parameters map[string]json.RawMessage `json:"parameters"`
}

type sourcedValue struct {
	Value  *float64 `json:"value"`
	Basis  Basis    `json:"basis"`
	Source string   `json:"source"`
}

// Builtin returns the GPUs that need no file.
func Builtin() []*Device {
	var devices []*Device
	for _, name := range builtinNames {
		if d, err := builtin(name); err == nil {
			devices = append(devices, d)
		}
	}
	return devices
}

func builtin(name string) (*Device, error) {
	text, err := data.ReadFile("data/" + strings.ToLower(strings.TrimSpace(name)) + ".json")
	if err != nil {
		return nil, suggest.Unknown("GPU", name, builtinNames)
	}
	return parse(text, name)
}

// Load returns a built-in GPU by name, in any letter case, or reads a device file.
func Load(nameOrFile string) (*Device, error) {
	d, err := builtin(nameOrFile)
	if err == nil {
		return d, nil
	}
	if _, missing := os.Stat(nameOrFile); missing != nil && !strings.ContainsAny(nameOrFile, `./\`) {
		if arch, notArch := isa.ParseArch(nameOrFile); notArch == nil {
			return nil, fmt.Errorf("%s is an architecture: name a GPU that has it, such as %s", arch, usualGPU[arch])
		}
		return nil, err
	}
	text, err := textfile.Read(nameOrFile, maxFileBytes)
	if err == nil {
		d, err = parse(text, strings.TrimSuffix(filepath.Base(nameOrFile), filepath.Ext(nameOrFile)))
	}
	if err != nil {
		return nil, fmt.Errorf("device file %s: %w", nameOrFile, err)
	}
	return d, nil
}

func parse(text []byte, defaultName string) (*Device, error) {
	var f file
	if err := decodeObject(text, &f, "schema", "name", "extends", "arch", "partition", "parameters"); err != nil {
		return nil, err
	}
	if err := refuseRepeats(text); err != nil {
		return nil, err
	}
	if f.Schema > schema || f.Schema < 0 {
		return nil, fmt.Errorf("schema %d is not known to this release, which reads schema %d: upgrade cdnasim", f.Schema, schema)
	}
	d, err := f.base()
	if err != nil {
		return nil, err
	}
	if d, err = f.inPartition(d); err != nil {
		return nil, err
	}
	d.Name = defaultName
	if f.Name != "" {
		d.Name = f.Name
	}
	for _, key := range slices.Sorted(maps.Keys(f.Parameters)) {
		if _, err := findField(key); err != nil {
			return nil, err
		}
		v, err := decodeValue(f.Parameters[key])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if err := d.set(key, *v.Value, origin{v.Basis, v.Source}); err != nil {
			return nil, err
		}
	}
	if err := d.Validate(); err != nil {
		return nil, err
	}
	return d, nil
}

// base returns the device that the file's parameters change. A file that names only an architecture
// starts from its first GPU, so that it stays complete when a release adds parameters.
func (f *file) base() (*Device, error) {
	var arch isa.Arch
	if f.Arch != "" {
		var err error
		if arch, err = isa.ParseArch(f.Arch); err != nil {
			return nil, err
		}
	}
	if f.Extends == "" {
		if arch == 0 {
			return nil, errors.New(`it names no GPU to start from: add "extends": "mi300x"`)
		}
		if len(f.Parameters) >= len(fields()) {
			return &Device{Arch: arch, origins: map[string]origin{}}, nil
		}
		return builtin(usualGPU[arch])
	}
	d, err := builtin(f.Extends)
	if err == nil && arch != 0 && arch != d.Arch {
		return nil, fmt.Errorf("it extends %s, which is %s and not %s: remove \"arch\"", d.Name, d.Arch, arch)
	}
	return d, err
}

// inPartition cuts the GPU that the file extends. In any other file the modes only say what the parameters describe.
func (f *file) inPartition(d *Device) (*Device, error) {
	if f.Extends != "" {
		return d.Partitioned(f.Partition)
	}
	p, err := ParsePartition(f.Partition)
	if err == nil && (p.Compute == "") != (p.Memory == "") {
		err = errors.New(`without "extends", "partition" needs both modes, as in "cpx,nps4"`)
	}
	if p != whole {
		d.Partition = p
	}
	return d, err
}

func decodeValue(text []byte) (sourcedValue, error) {
	v := sourcedValue{Basis: User, Source: "device file"}
	if bytes.HasPrefix(text, []byte("{")) {
		if err := decodeObject(text, &v, "value", "basis", "source"); err != nil {
			return v, err
		}
	} else if json.Unmarshal(bytes.Trim(text, `"`), &v.Value) != nil {
		return v, fmt.Errorf("%.40s is not a number: write it with digits and a decimal point only", text)
	}
	if v.Value == nil {
		return v, errors.New("it has no value: give a number")
	}
	v.Basis = Basis(strings.ToLower(strings.TrimSpace(string(v.Basis))))
	if bases := []string{string(Documented), string(Measured), string(Inferred), string(Fitted), string(User)}; !slices.Contains(bases, string(v.Basis)) {
		return v, suggest.Unknown("basis", string(v.Basis), bases)
	}
	return v, nil
}

// decodeObject decodes a JSON object, and suggests the nearest of keys for one that is not among them.
func decodeObject(text []byte, target any, keys ...string) error {
	var members map[string]json.RawMessage
	if err := textfile.DecodeJSON(text, &members); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(keys, strings.ToLower(key)) {
			continue
		}
		if _, err := findField(key); err == nil {
			return fmt.Errorf(`%q is a parameter: put it inside "parameters"`, key)
		}
		return suggest.Unknown("key", key, keys)
	}
	return textfile.DecodeJSON(text, target)
}

// refuseRepeats reports a key that a JSON object, or one inside it, has twice. json.Unmarshal would keep the last.
func refuseRepeats(text []byte) error {
	// open holds the keys of each object that has begun and not ended.
	var open []map[string]bool
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		before, after := text[:decoder.InputOffset()], text[decoder.InputOffset():]
		switch word, _ := token.(string); {
		case token == json.Delim('{'):
			open = append(open, map[string]bool{})
		case token == json.Delim('}'):
			open = open[:len(open)-1]
		case bytes.HasPrefix(bytes.TrimLeft(after, " \t\r\n"), []byte(":")):
			seen, key := open[len(open)-1], strings.ToLower(strings.TrimSpace(word))
			if seen[key] {
				return fmt.Errorf("line %d gives %q a second time: keep one", 1+bytes.Count(before, []byte("\n")), word)
			}
			seen[key] = true
		}
	}
}

// MarshalFile returns a device file that holds every parameter.
func (d *Device) MarshalFile() ([]byte, error) {
	name, err := json.Marshal(d.Name)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, p := range d.Parameters() {
		entry, err := json.Marshal(sourcedValue{&p.Value, p.Basis, p.Source})
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("    %q: %s", p.Key, entry))
	}
	var partition string
	if d.Partition != (Partition{}) {
		partition = fmt.Sprintf("  \"partition\": %q,\n", d.Partition)
	}
	return fmt.Appendf(nil, "{\n  \"schema\": %d,\n  \"name\": %s,\n  \"arch\": %q,\n%s  \"parameters\": {\n%s\n  }\n}\n",
		schema, name, d.Arch, partition, strings.Join(lines, ",\n")), nil
}
