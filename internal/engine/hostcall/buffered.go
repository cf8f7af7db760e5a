package hostcall

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/hbm"
)

const (
	// printBufferBytes is what ROCm allocates: 4 KiB for each thread of the largest workgroup.
	printBufferBytes = 4 << 20
	// The buffer starts with the count of bytes that calls have taken, and the count that they may take.
	printHeaderBytes = 8
	printRoom        = printBufferBytes - printHeaderBytes

	// hipFormat starts each of HIP's entries in amdhsa.printf. OpenCL's start with an id from 1 up.
	hipFormat = "0:0:"
)

// PrintBuffer receives buffered printf: that of OpenCL, and of HIP with -mprintf-kind=buffered. Each call takes room
// with an atomic and stores a record there, and the host formats the records after the launch.
// The layouts are those that LLVM 22 writes and ROCm's runtime reads.
type PrintBuffer struct {
	// Address is the device address that the kernel is given.
	Address uint64
	formats []string
}

// NewPrintBuffer allocates the buffer for a kernel with some format strings in its metadata. The caller frees it.
func NewPrintBuffer(mem *hbm.Memory, formats []string) (*PrintBuffer, error) {
	addr, err := mem.Alloc(printBufferBytes, func(dst []byte, offset int64) {
		if offset == 0 {
			le.PutUint32(dst[4:], printRoom)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("the buffer for printf: %w", err)
	}
	return &PrintBuffer{addr, formats}, nil
}

// TakesRoomAt reports whether an atomic at this address is a call of printf. A nil PrintBuffer has none.
func (b *PrintBuffer) TakesRoomAt(addr uint64) bool { return b != nil && addr == b.Address }

// recordReader formats the record at the start of some bytes, and returns its size, or 0 if it is not a valid one.
type recordReader func(data []byte) (m Message, size int)

// Output returns what the launch has printed. A nil PrintBuffer has nothing.
func (b *PrintBuffer) Output(mem Memory) []Message {
	var used [4]byte
	if b == nil || mem.Read(b.Address, used[:]) != nil || le.Uint32(used[:]) == 0 {
		return nil
	}
	data := make([]byte, min(le.Uint32(used[:]), printRoom))
	if mem.Read(b.Address+printHeaderBytes, data) != nil {
		return nil
	}
	read := openCLReader(b.formats)
	if len(b.formats) == 0 || strings.HasPrefix(b.formats[0], hipFormat) {
		read = hipReader(b.formats)
	}
	var p printer
	left, largest := printRoom-len(data), 0
	for len(data) >= 4 && p.printed < maxOutputBytes {
		m, size := read(data)
		if size == 0 {
			p.print(Message{Text: "cdnasim: the rest of printf's buffer cannot be read: a call did not finish, or its format is not in the metadata's amdhsa.printf\n"})
			break
		}
		p.print(m)
		data, largest = data[size:], max(largest, size)
	}
	// A call that finds no room leaves no trace. The device library keeps a header's worth spare.
	if left < largest+printHeaderBytes {
		p.print(Message{Text: "cdnasim: printf's buffer of 4 MiB is full, so any later calls printed nothing, as on a GPU\n"})
	}
	return p.output
}

// appendText adds a string to a message's arguments.
func (a arguments) appendText(text string) arguments {
	return append(append(a, text...), make([]byte, 8-len(text)%8)...)
}

// hipReader reads records of a control word, a format string or its hash, and arguments as a host call has them.
// The metadata gives each constant format as 0:0:HASH,TEXT.
func hipReader(formats []string) recordReader {
	const toStderr, hashed, sizeShift, controlBytes, hashBytes = 1, 2, 2, 4, 8
	byHash := map[uint64]string{}
	for _, entry := range formats {
		digits, text, _ := strings.Cut(strings.TrimPrefix(entry, hipFormat), ",")
		if hash, err := strconv.ParseUint(digits, 16, 64); err == nil {
			byHash[hash] = text
		}
	}
	return func(data []byte) (Message, int) {
		control := le.Uint32(data)
		size := int(control >> sizeShift)
		if size < controlBytes+hashBytes || size > len(data) {
			return Message{}, 0
		}
		args := arguments(data[controlBytes:size])
		if control&hashed != 0 {
			text, known := byHash[args.word()]
			if !known {
				return Message{}, 0
			}
			args = append(arguments{}.appendText(text), args...)
		}
		return Message{Text: format(args), Stderr: control&toStderr != 0}, size
	}
}
