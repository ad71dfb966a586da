//! Dataflow, scheduling and loop optimization.

#![forbid(unsafe_code)]
