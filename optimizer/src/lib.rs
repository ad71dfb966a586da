//! Dataflow, scheduling, legality, and the loop optimizer that is built on them.
//!
//! [`optimize`] takes a region to the versions that the backend prints. The layers below it take
//! plain relations, and work without a region.
//!
//! ```
//! use polyloom_optimizer::{Options, optimize, verify};
//! use polyloom_scop::{Target, Type, builder::Builder};
//!
//! let b = Builder::new();
//! let n = b.parameter("n");
//! let x = b.array("x", Type::F64, [n, n]);
//! b.for_range("j", 0, n, |j| b.for_range("i", 0, n, |i| b.assign(x.at([i, j]), 0.0)));
//! let scop = b.finish()?;
//!
//! let optimized = optimize(&scop, &Options::new(Target::native()))?;
//! assert!(optimized.remarks.iter().any(|remark| remark.message.contains("interchanged")));
//! verify(&scop, &optimized.versions[0])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
