package device

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
)

// Basis says how a value is known.
type Basis string

// The bases. A value that was changed after seeing the model's error is Fitted; User marks a bare number in a device file.
const (
	Documented Basis = "documented"
	Measured   Basis = "measured"
	Inferred   Basis = "inferred"
	Fitted     Basis = "fitted"
	User       Basis = "user"
)

// Parameter is one number of a device.
type Parameter struct {
	Key    string  `json:"key"`
	Value  float64 `json:"value"`
	Basis  Basis   `json:"basis"`
	Source string  `json:"source"`
	// Meaning says what the number stands for.
	Meaning string `json:"meaning"`
	// Min and Max bound the value; Integer says that it must be whole.
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
	Integer bool    `json:"integer"`
}

type origin struct {
	basis  Basis
	source string
}

// field ties a parameter to its place in Device.
type field struct {
	Parameter
	index []int
}

var fields = sync.OnceValue(func() []field { return taggedFields(reflect.TypeFor[Device](), nil) })

func taggedFields(parent reflect.Type, path []int) []field {
	var found []field
	for i := range parent.NumField() {
		member, index := parent.Field(i), append(slices.Clone(path), i)
		if member.Type.Kind() == reflect.Struct {
			found = append(found, taggedFields(member.Type, index)...)
		} else if tag := strings.Split(member.Tag.Get("key"), ","); len(tag) == 3 {
			least, _ := strconv.ParseFloat(tag[1], 64)
			greatest, _ := strconv.ParseFloat(tag[2], 64)
			found = append(found, field{index: index, Parameter: Parameter{
				Key: tag[0], Meaning: member.Tag.Get("doc"), Min: least, Max: greatest,
				Integer: member.Type.Kind() != reflect.Float64,
			}})
		}
	}
	return found
}

func findField(key string) (field, error) {
	var keys []string
	for _, f := range fields() {
		if strings.EqualFold(f.Key, strings.TrimSpace(key)) {
			return f, nil
		}
		keys = append(keys, f.Key)
	}
	return field{}, suggest.Unknown("device parameter", key, keys)
}

// Parameters lists every number of the device.
func (d *Device) Parameters() []Parameter {
	var list []Parameter
	for _, f := range fields() {
		list = append(list, d.read(f))
	}
	return list
}

// Parameter returns the number with the given key, such as "l2.latency_cycles".
func (d *Device) Parameter(key string) (Parameter, error) {
	f, err := findField(key)
	if err != nil {
		return Parameter{}, err
	}
	return d.read(f), nil
}

func (d *Device) read(f field) Parameter {
	p := f.Parameter
	p.Basis, p.Source = d.origins[f.Key].basis, d.origins[f.Key].source
	switch value := reflect.ValueOf(d).Elem().FieldByIndex(f.index); {
	case value.CanFloat():
		p.Value = value.Float()
	case value.CanInt():
		p.Value = float64(value.Int())
	case value.Bool():
		p.Value = 1
	}
	return p
}

// With returns a copy of the device with one parameter changed.
func (d *Device) With(key string, value float64, basis Basis, source string) (*Device, error) {
	changed := d.clone()
	if err := changed.set(key, value, origin{basis, source}); err != nil {
		return nil, err
	}
	if err := changed.Validate(); err != nil {
		return nil, err
	}
	return changed, nil
}

func (d *Device) clone() *Device {
	copied := *d
	copied.origins = map[string]origin{}
	maps.Copy(copied.origins, d.origins)
	return &copied
}

func (d *Device) set(key string, value float64, from origin) error {
	f, err := findField(key)
	if err != nil {
		return err
	}
	if err := f.admit(value); err != nil {
		return err
	}
	switch target := reflect.ValueOf(d).Elem().FieldByIndex(f.index); {
	case target.CanFloat():
		target.SetFloat(value)
	case target.CanInt():
		target.SetInt(int64(value))
	default:
		target.SetBool(value != 0)
	}
	d.origins[f.Key] = from
	return nil
}

func (p Parameter) admit(value float64) error {
	plain := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	if !(value >= p.Min && value <= p.Max) {
		return fmt.Errorf("%s is %v: give a value from %s to %s", p.Key, value, plain(p.Min), plain(p.Max))
	}
	if p.Integer && value != math.Trunc(value) {
		return fmt.Errorf("%s is %v: give a whole number", p.Key, value)
	}
	return nil
}

// Validate reports the first parameter that is out of range or at odds with another.
func (d *Device) Validate() error {
	for _, p := range d.Parameters() {
		if err := p.admit(p.Value); err != nil {
			return err
		}
	}
	const line = 128
	for _, ratio := range []struct {
		name        string
		whole, unit int
	}{
		{"l1.bytes / (128 x l1.ways)", d.L1.Bytes, line * d.L1.Ways},
		{"l2.bytes / (128 x l2.ways)", d.L2.Bytes, line * d.L2.Ways},
		{"llc.bytes / (128 x llc.ways x hbm.stacks)", d.LLC.Bytes, line * d.LLC.Ways * d.HBM.Stacks},
		{"icache.bytes", d.ICache.Bytes, 1},
		{"scalar.bytes", d.Scalar.Bytes, 1},
		{"l2.channels", d.L2.Channels, 1},
		{"hbm.stacks", d.HBM.Stacks, 1},
		{"hbm.channels_per_stack", d.HBM.ChannelsPerStack, 1},
		{"tlb.entry_bytes", d.TLB.EntryBytes, 1},
		{"tlb.reach_bytes", d.TLB.ReachBytes, 1},
	} {
		if ratio.whole%ratio.unit != 0 || bits.OnesCount(uint(ratio.whole/ratio.unit)) != 1 {
			return fmt.Errorf("%s is %g: make it a power of two", ratio.name, float64(ratio.whole)/float64(ratio.unit))
		}
	}
	if d.L2.LatencyCycles < d.L1.LatencyCycles {
		return fmt.Errorf("l2.latency_cycles (%d) includes l1.latency_cycles (%d): make it at least as large", d.L2.LatencyCycles, d.L1.LatencyCycles)
	}
	// The host's memory for a channel's backlog grows with the time that a line takes.
	const leastChannelGBps = 0.5
	h := d.HBM
	if rate := h.PeakGBps * min(h.ReadEfficiency, h.WriteEfficiency) * h.MixedEfficiency / float64(h.Stacks*h.ChannelsPerStack); rate < leastChannelGBps {
		return fmt.Errorf("hbm.peak_gbps and the efficiencies leave each channel %.2g GB/s, below the limit of %g: raise them or use fewer channels", rate, leastChannelGBps)
	}
	if d.Power.IdleW >= d.Power.LimitW {
		return fmt.Errorf("power.idle_w (%g) leaves nothing of power.limit_w (%g): make it smaller", d.Power.IdleW, d.Power.LimitW)
	}
	return nil
}
