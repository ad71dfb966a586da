//! Schedule trees for polyhedral compilers.

#![forbid(unsafe_code)]
