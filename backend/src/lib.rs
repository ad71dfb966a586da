//! A kernel IR with vector types, printed as C, Rust or LLVM IR.

#![forbid(unsafe_code)]
