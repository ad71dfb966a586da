//! A polyhedral engine and loop optimizer.
//!
//! [`optimize`] takes a C file to a faster one, and [`driver`] puts that into a build. The layers
//! underneath are crates of their own, and are re-exported here.

#![forbid(unsafe_code)]

pub use polyloom_astgen as astgen;
pub use polyloom_backend as backend;
pub use polyloom_optimizer as optimizer;
pub use polyloom_presburger as presburger;
pub use polyloom_schedule_tree as schedule_tree;
pub use polyloom_scop as scop;

pub mod calc;
pub mod driver;
mod pipeline;
pub mod plot;
mod report;

pub use pipeline::{Emit, Options, Output, optimize};
pub use report::{Note, RegionReport, Report, Status};
