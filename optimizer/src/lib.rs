//! Dataflow, scheduling, legality, and the loop optimizer that is built on them.
//!
//! [`optimize`] takes a region to the versions that the backend prints. The layers below it take
//! plain relations, and work without a region.

#![forbid(unsafe_code)]

mod checker;
mod components;
pub mod dataflow;
mod error;
pub mod legality;
mod options;
mod pipeline;
mod plan;
mod product;
mod remark;
mod rewrite;
mod scalars;
pub mod scheduler;
pub mod transform;

pub use checker::verify;
pub use error::{Error, Result};
pub use options::{Fusion, MicroKernel, Options};
pub use pipeline::{Optimized, dependences, optimize};
pub use remark::Remark;
