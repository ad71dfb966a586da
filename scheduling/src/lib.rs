//! Dataflow, scheduling, legality and checked transformations, on plain relations and schedule trees.
//!
//! ```
//! use polyloom_scheduling::legality;
//! use polyloom_scheduling::scheduler::{Constraints, Options};
//!
//! let mut constraints = Constraints::new("{ S[i] : 0 <= i < 10 }".parse()?);
//! constraints.validity = "{ S[i] -> S[i - 1] }".parse()?;
//! let tree = constraints.schedule(&Options::default())?;
//! legality::check(&tree, &constraints.validity)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

// For polyloom's other crates, which require this exact version. No part of the stable interface.
#[doc(hidden)]
pub mod components;
pub mod dataflow;
mod error;
pub mod legality;
pub mod scheduler;
pub mod transform;

pub use error::{Error, Result};
pub use scheduler::Fusion;

#[cfg(doctest)]
#[doc = include_str!("../guides/add-a-transformation.md")]
#[doc = include_str!("../guides/move-from-isl.md")]
struct Guides;
