//! A polyhedral engine and loop optimizer.
//!
//! Write a program with the [`Builder`], and [`optimize`] it:
//!
//! ```
//! use polyloom::{Builder, Options, Target, Type};
//!
//! let b = Builder::new();
//! let n = b.parameter("n");
//! let (to, from) = (b.array("to", Type::F32, [n, n]), b.array("from", Type::F32, [n, n]));
//! b.for_range("i", 0, n, |i| {
//!     b.for_range("j", 0, n, |j| b.assign(to.at([j, i]), from.at([i, j])));
//! });
//! let compiled = polyloom::optimize("transpose", &b.finish()?, &Options::new(Target::native()))?;
//!
//! println!("{}\n{}", compiled.plan().tree(), compiled.plan().ast()?);
//! compiled.report().iter().for_each(|note| println!("{note}"));
//! assert!(compiled.to_rust().contains("pub mod r#transpose"));
//! # Ok::<(), polyloom::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | run the stages one by one, and edit the tree between them | [`Plan`] |
//! | do what `polyloom opt` does to a file of C, SCoP or JSCoP | [`Source`] |
//! | do what `polyloom try`, `tune`, `cc`, `calc` and `plot` do | [`driver`], [`calc`], [`plot`] |
//! | do what `polyloom codegen`, `schedule` and `flow` do | [`astgen`], [`scheduling::scheduler`], [`scheduling::dataflow`] |
//! | calculate with integer sets | [`presburger`] |
//!
//! Each layer is a crate of its own, and is re-exported here.

#![forbid(unsafe_code)]

pub use polyloom_astgen as astgen;
pub use polyloom_backend as backend;
pub use polyloom_optimizer as optimizer;
pub use polyloom_presburger as presburger;
pub use polyloom_schedule_tree as schedule_tree;
pub use polyloom_scheduling as scheduling;
pub use polyloom_scop as scop;

pub mod calc;
#[cfg(feature = "cli")]
pub mod cli;
pub mod driver;
mod error;
mod options;
mod pipeline;
pub mod plot;
mod report;
mod source;
mod summary;
mod tuned;

pub use error::{Error, Result};
pub use options::Options;
pub use pipeline::{Compiled, Plan, optimize};
#[doc(no_inline)]
pub use polyloom_scop::{Scop, Target, Type, builder::Builder};
pub use report::{Note, RegionReport, Report, Status};
pub use source::{Emit, Output, Source};
pub use summary::Summary;
pub use tuned::Tuned;

#[cfg(doctest)]
#[doc = include_str!("../tutorial.md")]
struct Tutorial;
