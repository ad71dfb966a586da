//! The polyhedral program model and its readers.
//!
//! A [`Scop`] says what a region of a program computes, and a [`Target`] what it should run on.
//! With the feature `c`, which is on by default, the module `c` reads regions from C files.

#![forbid(unsafe_code)]

#[cfg(feature = "c")]
pub mod c;
mod model;
mod target;

pub use model::*;
pub use target::{Cache, Target, TargetError};
