package launch

// Footprint says which memory each workgroup of a tiled kernel touches, and when. It is for the quick
// cache model of package locality. The simulator never reads it.
type Footprint struct {
	// The workgroups compute a grid of Rows by Cols tiles. RowName and ColName say what those stand for.
	Rows, Cols       int
	RowName, ColName string
	// Group is the number of consecutive rows that a head-first order keeps together.
	Group int
	// Choices holds the options that the kernel settled on, among them "order".
	Choices map[string]string
	// Streams lists the accesses of one tile's workgroup, which ends with the last of them.
	Streams func(row, col int) []Stream
}

// Stream is a walk over the blocks of a window, one block in each step of a workgroup's main loop.
type Stream struct {
	Window
	// The stream starts in step Start with block First, and takes Count blocks.
	Start, First, Count int
}

// Window is a rectangle of a buffer, cut into blocks.
type Window struct {
	// Arg is the buffer's index in Launch.Args.
	Arg    int
	Access Access
	// The window has Rows rows of Bytes bytes. They start at Offset and lie Pitch bytes apart.
	Offset, Pitch, Rows, Bytes int64
	// A block is BlockRows whole rows, or BlockBytes bytes of every row. With neither, the window is one block.
	BlockRows, BlockBytes int64
	// Burst is how many adjacent bytes one instruction takes of a row, if fewer than 64.
	Burst int64
}

// Access is what a stream does to its bytes.
type Access uint8

// The accesses.
const (
	Load Access = iota
	Store
	Atomic
)

// Once returns the stream that touches the whole window in one step.
func (w Window) Once(access Access, step int) Stream {
	w.Access = access
	return Stream{Window: w, Start: step, Count: 1}
}
