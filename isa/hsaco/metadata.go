package hsaco

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const (
	metadataNote     = 32
	metadataOwner    = "AMDGPU\x00"
	maxMetadataDepth = 16
	maxMetadataBytes = 64 << 20
	printFormatsKey  = "amdhsa.printf"
)

// record is a MessagePack map. Toolchains disagree on which keys exist, so absent ones read as zero.
type record map[string]any

func (r record) text(key string) string {
	s, _ := r[key].(string)
	return s
}

func (r record) number(key string) int { return asNumber(r[key]) }

func (r record) list(key string) []any {
	list, _ := r[key].([]any)
	return list
}

func asNumber(value any) int {
	switch n := value.(type) {
	case int64:
		return int(min(max(n, 0), math.MaxInt32))
	case uint64:
		return int(min(n, math.MaxInt32))
	}
	return 0
}

// decodeMetadata returns the kernel records of one metadata note. Each is given the note's format strings.
func decodeMetadata(note []byte) ([]record, error) {
	if len(note) > maxMetadataBytes {
		return nil, fmt.Errorf("the kernel metadata is larger than the limit of %d MiB", maxMetadataBytes>>20)
	}
	value, err := decodeValue(msgpack.NewDecoder(bytes.NewReader(note)), 0)
	if err != nil {
		return nil, fmt.Errorf("the kernel metadata is damaged: %w", err)
	}
	root, _ := value.(record)
	if _, ok := root["amdhsa.kernels"]; !ok {
		return nil, errors.New("the kernel metadata is damaged: it has no amdhsa.kernels")
	}
	var formats []string
	for _, item := range root.list(printFormatsKey) {
		text, _ := item.(string)
		formats = append(formats, text)
	}
	var kernels []record
	for _, item := range root.list("amdhsa.kernels") {
		kernel, _ := item.(record)
		if kernel.text(".symbol") == "" {
			return nil, errors.New("the kernel metadata is damaged: a kernel has no .symbol")
		}
		kernel[printFormatsKey] = formats
		kernels = append(kernels, kernel)
	}
	return kernels, nil
}

// decodeValue bounds the depth and trusts no length, which the library's own walk does not.
func decodeValue(d *msgpack.Decoder, depth int) (any, error) {
	code, err := d.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case depth > maxMetadataDepth:
		return nil, errors.New("it nests too deeply")
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		return decodeRecord(d, depth)
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		n, err := d.DecodeArrayLen()
		var list []any
		for ; n > 0 && err == nil; n-- {
			var item any
			item, err = decodeValue(d, depth+1)
			list = append(list, item)
		}
		return list, err
	case msgpcode.IsExt(code):
		return nil, errors.New("it holds a MessagePack extension")
	}
	return d.DecodeInterfaceLoose()
}

func decodeRecord(d *msgpack.Decoder, depth int) (record, error) {
	n, err := d.DecodeMapLen()
	r := record{}
	for ; n > 0 && err == nil; n-- {
		var key string
		if key, err = d.DecodeString(); err == nil {
			r[key], err = decodeValue(d, depth+1)
		}
	}
	return r, err
}

// applyMetadata fills in what the descriptor does not hold.
func (k *Kernel) applyMetadata(r record) error {
	k.KernargBytes = max(r.number(".kernarg_segment_size"), k.Descriptor.KernargBytes)
	if n := r.number(".max_flat_workgroup_size"); n > 0 {
		k.MaxThreads = n
	}
	if shape := r.list(".reqd_workgroup_size"); len(shape) == len(k.RequiredBlock) {
		for i, n := range shape {
			k.RequiredBlock[i] = asNumber(n)
		}
	}
	k.PrintFormats, _ = r[printFormatsKey].([]string)
	k.SGPRs, k.SGPRSpills, k.VGPRSpills = r.number(".sgpr_count"), r.number(".sgpr_spill_count"), r.number(".vgpr_spill_count")
	// .vgpr_count includes the AGPRs, and hand-written kernels often give no .agpr_count.
	total := r.number(".vgpr_count")
	k.AGPRs = r.number(".agpr_count")
	if k.AGPRs == 0 && total > maxVGPRs {
		k.AGPRs = total - k.Descriptor.AccumOffset
	}
	k.VGPRs = max(total-k.AGPRs, 0)
	for _, item := range r.list(".args") {
		a, _ := item.(record)
		arg := Arg{Name: a.text(".name"), TypeName: a.text(".type_name"), Kind: a.text(".value_kind"), Offset: a.number(".offset"), Size: a.number(".size")}
		k.Args = append(k.Args, arg)
		k.KernargBytes = max(k.KernargBytes, arg.Offset+arg.Size)
	}
	if k.KernargBytes > MaxKernargBytes {
		return fmt.Errorf("its arguments take %d bytes; the limit is %d", k.KernargBytes, MaxKernargBytes)
	}
	return nil
}

func (k *Kernel) metadata() map[string]any {
	vectors := k.VGPRs
	if k.AGPRs > 0 {
		vectors = alignUp(k.VGPRs, 4) + k.AGPRs
	}
	r := map[string]any{
		".name": k.Name, ".symbol": k.Name + descriptorSuffix, ".wavefront_size": 64,
		".kernarg_segment_size": k.KernargBytes, ".kernarg_segment_align": 8,
		".group_segment_fixed_size": k.Descriptor.LDSBytes, ".private_segment_fixed_size": k.Descriptor.ScratchBytes,
		".uses_dynamic_stack": k.Descriptor.DynamicStack, ".max_flat_workgroup_size": k.MaxThreads,
		".sgpr_count": k.SGPRs, ".vgpr_count": vectors, ".agpr_count": k.AGPRs,
		".sgpr_spill_count": k.SGPRSpills, ".vgpr_spill_count": k.VGPRSpills,
	}
	if k.RequiredBlock != [3]int{} {
		r[".reqd_workgroup_size"] = k.RequiredBlock[:]
	}
	args := make([]any, len(k.Args))
	for i, arg := range k.Args {
		args[i] = arg.metadata()
	}
	r[".args"] = args
	return r
}

func (a Arg) metadata() map[string]any {
	r := map[string]any{".offset": a.Offset, ".size": a.Size, ".value_kind": a.Kind}
	if a.Name != "" {
		r[".name"] = a.Name
	}
	if a.TypeName != "" {
		r[".type_name"] = a.TypeName
	}
	switch a.Kind {
	case "global_buffer":
		r[".address_space"] = "global"
	case "dynamic_shared_pointer":
		r[".address_space"], r[".pointee_align"] = "local", 16
	}
	return r
}

// encodeNote returns the contents of the .note section.
func encodeNote(target string, kernels []*Kernel) ([]byte, error) {
	records := make([]any, len(kernels))
	root := map[string]any{"amdhsa.version": []int{1, 2}, "amdhsa.target": target, "amdhsa.kernels": records}
	for i, k := range kernels {
		if records[i] = k.metadata(); len(k.PrintFormats) > 0 {
			root[printFormatsKey] = k.PrintFormats
		}
	}
	var body bytes.Buffer
	encoder := msgpack.NewEncoder(&body)
	encoder.SetSortMapKeys(true)
	encoder.UseCompactInts(true)
	err := encoder.Encode(root)
	note := appendWords(nil, uint32(len(metadataOwner)), uint32(body.Len()), metadataNote)
	note = padTo(append(note, metadataOwner...), 4)
	return padTo(append(note, body.Bytes()...), 4), err
}

func appendWords(dst []byte, words ...uint32) []byte {
	for _, word := range words {
		dst = le.AppendUint32(dst, word)
	}
	return dst
}

func padTo(data []byte, unit int) []byte {
	return append(data, make([]byte, alignUp(len(data), unit)-len(data))...)
}
