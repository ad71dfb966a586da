//! Dataflow, scheduling, legality, and the loop optimizer that is built on them.
//!
//! [`optimize`] takes a region to the versions that the backend prints. The layers below it take
//! plain relations, and work without a region.

#![forbid(unsafe_code)]

mod checker;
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

pub use checker::verify;
pub use error::{Error, Result};
pub use options::{Fusion, MicroKernel, Options};
pub use pipeline::{Optimized, dependences, optimize};
pub use remark::Remark;
