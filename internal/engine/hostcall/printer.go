package hostcall

import (
	"math"
	"slices"
	"strings"
)

// maxOutputBytes bounds what a launch prints, and separately its unfinished messages.
const maxOutputBytes = 16 << 20

// Message is the text of one call of printf.
type Message struct {
	Text string
	// Stderr marks the text of a failed assertion.
	Stderr bool
}

// printer joins the pieces in which messages arrive.
type printer struct {
	unfinished    map[uint64][]byte
	lastID        uint64
	held, printed int
	output        []Message
}

// receive takes a piece, and returns the descriptor for the next one or, after the last, printf's result.
func (p *printer) receive(descriptor uint64, words []byte) uint64 {
	const first, last, countBit, idBit, failed = 1, 2, 5, 8, math.MaxUint64
	id, piece := descriptor>>idBit, words[:8*(descriptor>>countBit&7)]
	if descriptor&first != 0 && p.held < maxOutputBytes {
		if p.unfinished == nil {
			p.unfinished = map[uint64][]byte{}
		}
		p.lastID++
		id, p.unfinished[p.lastID] = p.lastID, nil
	}
	data, known := p.unfinished[id]
	if !known {
		return 0
	}
	if p.held < maxOutputBytes {
		data, p.held = append(data, piece...), p.held+len(piece)
	}
	if descriptor&last == 0 {
		p.unfinished[id] = data
		return id << idBit
	}
	delete(p.unfinished, id)
	p.held -= len(data)
	if len(data) < 8 {
		return failed
	}
	text := format(data[8:])
	p.print(Message{Text: text, Stderr: data[0]&1 != 0})
	return uint64(len(text))
}

func (p *printer) print(m Message) {
	if p.printed >= maxOutputBytes || m.Text == "" {
		return
	}
	p.output = append(p.output, m)
	if p.printed += len(m.Text); p.printed >= maxOutputBytes {
		p.output = append(p.output, Message{Text: "cdnasim: the launch has printed 16 MiB, and the rest is left out\n"})
	}
}

// Output returns what the launch has printed. A nil Host has nothing.
func (h *Host) Output() []Message {
	if h == nil {
		return nil
	}
	return h.printer.output
}

// Assertion returns the text of the first assertion that has failed, on one line, or else nothing.
func (h *Host) Assertion() string {
	output := h.Output()
	if i := slices.IndexFunc(output, func(m Message) bool { return m.Stderr }); i >= 0 {
		return strings.TrimSuffix(strings.Join(strings.Fields(output[i].Text), " "), ".")
	}
	return ""
}
