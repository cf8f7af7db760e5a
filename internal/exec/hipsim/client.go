package hipsim

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"path/filepath"

	"github.com/cdnasim/cdnasim/gpu"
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
)

const (
	nameBytes      = 64
	maxStringBytes = 1 << 20
)

// args are the words of a request.
type args [16]uint64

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

func (c *client) command(op, address, bytes uint64, path string) {
	data := make([]byte, 0, 32+len(path))
	for _, word := range [...]uint64{op, address, bytes, uint64(len(path))} {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	c.send(append(data, path...))
}

// next waits for the program's next call.
func (c *client) next() (name string, a args) {
	var text [nameBytes]byte
	c.receive(text[:])
	for i := range a {
		a[i] = c.receiveWord()
	}
	return string(bytes.TrimRight(text[:], "\x00")), a
}

func (c *client) read(address uint64, dst []byte) {
	c.command(opRead, address, uint64(len(dst)), "")
	c.receive(dst)
}

func (c *client) write(address uint64, src []byte) {
	c.command(opWrite, address, uint64(len(src)), "")
	c.send(src)
}

// print writes a kernel's output to the program's stdout and stderr.
func (c *client) print(output []gpu.Message) {
	for _, message := range output {
		var stream uint64
		if message.Stderr {
			stream = 1
		}
		c.command(opPrint, stream, uint64(len(message.Text)), "")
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
	c.command(opReadString, address, maxStringBytes, "")
	return c.receiveString()
}

// resolvePath reads a path, and anchors it in the program's working directory.
func (c *client) resolvePath(address uint64) string {
	path := c.readString(address)
	if filepath.IsAbs(path) {
		return path
	}
	c.command(opReadFolder, 0, 0, "")
	return filepath.Join(c.receiveString(), path)
}

func (c *client) receiveString() string {
	text := make([]byte, min(c.receiveWord(), maxStringBytes))
	c.receive(text)
	return string(text)
}

// mapFile maps a file at an address of the program, and reports whether that address was free.
func (c *client) mapFile(address, bytes uint64, path string) bool {
	c.command(opMap, address, bytes, path)
	return c.receiveWord() == 1
}
