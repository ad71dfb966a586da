//! Loop generation from schedule trees.

#![forbid(unsafe_code)]
