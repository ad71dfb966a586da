//! The loop optimizer.
//!
//! [`optimize`] takes a region to the versions that the backend prints. The modules are those of
//! [`polyloom_scheduling`], which takes plain relations and works without a region.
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

mod apply;
mod checker;
mod cost;
mod error;
mod memory;
mod options;
mod pipeline;
mod plan;
mod recipe;
mod remark;
mod rewrite;
mod scalars;
mod versions;

pub use checker::verify;
pub use error::{Error, Result};
pub use options::{Compiler, MicroKernel, Options, RECIPES, SOURCE, Winner};
pub use pipeline::{Optimized, dependences, optimize};
use polyloom_scheduling::components;
pub use polyloom_scheduling::{Fusion, dataflow, legality, scheduler, transform};
pub use remark::Remark;
pub use versions::{Estimates, sizes};
