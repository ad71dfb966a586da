//! Exact integer sets, maps and quasi-affine functions.

#![forbid(unsafe_code)]
