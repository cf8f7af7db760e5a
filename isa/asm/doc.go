// Package asm turns assembly text into code objects and back, with no toolchain.
//
// It reads what clang, hipcc and Triton print, and the macros and expressions of hand-written kernels.
//
// # Limits
//
//   - The text, with its includes, may have 64 MiB, and 2,097,152 lines that are not blank or comments.
//   - Macros, repetitions and includes may produce 1,048,576 lines and 64 MiB, and may nest 100 deep.
//   - There may be 2,097,152 labels, settings of symbols and terms that wait for a later symbol, and 2,000 terms in an
//     expression.
//   - Code and initialised data may have 64 MiB.
//
// Text for code object version 3 or 4 gives an object of version 5.
//
// # Differences from LLVM 22
//
//   - Some operands that the encoding holds and LLVM refuses are accepted, such as constants as the scales of an MFMA.
//   - What LLVM drops or changes without a message is refused or kept, such as sc1 on an f64 atomic with AGPRs, or
//     src_scc as a destination.
//   - An instruction with bits set in fields that its opcode does not use is decoded, where LLVM may show .long. One
//     whose bits LLVM's syntax cannot express is printed as .long, with the instruction in a comment.
//   - A literal made of numbers that are set later in the file keeps its value, where LLVM may make it PC-relative.
package asm
