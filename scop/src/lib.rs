//! The polyhedral program model, and the ways to get one.
//!
//! A [`Scop`] says what a region of a program computes, and a [`Target`] what it should run on.
//!
//! | module | feature | a `Scop` from |
//! |---|---|---|
//! | [`builder`] | | calls in Rust |
//! | `c` | `c` | a C file |
//! | `json` | `json` | polyloom's own format, which it also writes |
//! | `jscop` | `jscop` | Polly's format, which it also writes |
//!
//! All features are on by default.

#![forbid(unsafe_code)]

pub mod builder;
#[cfg(feature = "c")]
pub mod c;
mod error;
#[cfg(feature = "jscop")]
pub mod jscop;
#[cfg(feature = "json")]
pub mod json;
#[cfg(any(feature = "json", feature = "jscop"))]
mod located;
mod model;
#[doc(hidden)]
pub mod nest;
mod target;
mod validate;

pub use error::Error;
pub use model::*;
pub use target::{Cache, Target};
