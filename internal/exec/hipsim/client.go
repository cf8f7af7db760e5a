package hipsim

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"path/filepath"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// The commands of standin/link.c.
const (
	opReturn = iota
	opRead
	opWrite
	opReadString
	opReadFolder
	opMap
	opUnmap
	opPrint
	opGather
	opHostFunction
	opCallback
)

// queueState tells the program what the GPU's queues hold.
type queueState uint64

const (
	queuesIdle queueState = iota
	queuesBusy
	// queuesWatched means work whose end the host can see without making a call.
	queuesWatched
)

const (
	nameBytes      = 64
	maxStringBytes = 1 << 20
)

// args are the words of a request.
type args [16]uint64

// request is a call that the program has made.
type request struct {
	name string
	args args
	// thread numbers the calling thread, and nanos is the program's monotonic clock.
	thread, nanos uint64
}

// client is the program's end of a connection. After a failure it does nothing, reads give zeros, and err is set.
type client struct {
	in  *bufio.Reader
	out *bufio.Writer
	err error
}

func newClient(conn io.ReadWriter) *client {
	return &client{in: bufio.NewReader(conn), out: bufio.NewWriter(conn)}
}

func (c *client) send(data []byte) {
	if c.err == nil {
		_, c.err = c.out.Write(data)
	}
}

func (c *client) receive(dst []byte) {
	if c.err == nil {
		c.err = c.out.Flush()
	}
	if c.err == nil {
		_, c.err = io.ReadFull(c.in, dst)
	}
	if c.err != nil {
		clear(dst)
	}
}

func (c *client) receiveWord() uint64 {
	var word [8]byte
	c.receive(word[:])
	return binary.LittleEndian.Uint64(word[:])
}

func (c *client) command(op, address, bytes, extra uint64) { c.sendWords(op, address, bytes, extra) }

func (c *client) sendWords(words ...uint64) {
	var word [8]byte
	for _, w := range words {
		binary.LittleEndian.PutUint64(word[:], w)
		c.send(word[:])
	}
}

// next waits for the program's next call.
func (c *client) next() (r request) {
	var text [nameBytes]byte
	c.receive(text[:])
	r.name = string(bytes.TrimRight(text[:], "\x00"))
	for i := range r.args {
		r.args[i] = c.receiveWord()
	}
	r.thread = c.receiveWord()
	r.nanos = c.receiveWord()
	return r
}

// finishCall lets the program go on, with its clocks later by some GPU time.
func (c *client) finishCall(status hip.Status, gpuNanos uint64, queues queueState) {
	c.command(opReturn, uint64(status), gpuNanos, uint64(queues))
}

// gather reads a value of each size through an array of pointers, and reports whether none of them was null.
func (c *client) gather(pointers uint64, sizes []int) (values []byte, ok bool) {
	var list []byte
	total := 0
	for _, size := range sizes {
		list, total = binary.LittleEndian.AppendUint32(list, uint32(size)), total+size
	}
	c.command(opGather, pointers, uint64(len(sizes)), uint64(total))
	c.send(list)
	answer := make([]byte, 1+total)
	c.receive(answer)
	return answer[1:], answer[0] == 0
}

// callBack has the program run a function of its own, some GPU time later, and waits for its return.
func (c *client) callBack(op, function, data, stream, gpuNanos uint64) {
	c.sendWords(op, function, data, stream, gpuNanos)
	c.receiveWord()
}

func (c *client) read(address uint64, dst []byte) {
	c.command(opRead, address, uint64(len(dst)), 0)
	c.receive(dst)
}

func (c *client) write(address uint64, src []byte) {
	c.command(opWrite, address, uint64(len(src)), 0)
	c.send(src)
}

// print writes a kernel's output to the program's stdout and stderr.
func (c *client) print(output []gpu.Message) {
	for _, message := range output {
		var stream uint64
		if message.Stderr {
			stream = 1
		}
		c.command(opPrint, stream, uint64(len(message.Text)), 0)
		c.send([]byte(message.Text))
	}
}

// readInt reads an unsigned integer of up to 8 bytes.
func (c *client) readInt(address uint64, size int) uint64 {
	var word [8]byte
	c.read(address, word[:size])
	return binary.LittleEndian.Uint64(word[:])
}

func (c *client) readString(address uint64) string {
	if address == 0 {
		return ""
	}
	c.command(opReadString, address, maxStringBytes, 0)
	return c.receiveString()
}

// resolvePath reads a path, and anchors it in the program's working directory.
func (c *client) resolvePath(address uint64) string {
	path := c.readString(address)
	if filepath.IsAbs(path) {
		return path
	}
	c.command(opReadFolder, 0, 0, 0)
	return filepath.Join(c.receiveString(), path)
}

func (c *client) receiveString() string {
	text := make([]byte, min(c.receiveWord(), maxStringBytes))
	c.receive(text)
	return string(text)
}

// mapFile maps a file at an address of the program, and reports whether that address was free.
func (c *client) mapFile(address, bytes uint64, path string) bool {
	c.command(opMap, address, bytes, uint64(len(path)))
	c.send([]byte(path))
	return c.receiveWord() == 1
}
