//! Schedule trees: the order of statement instances, as a tree that can be edited.
//!
//! The nodes are those of Grosser, Verdoolaege and Cohen, "Polyhedral AST Generation Is More Than
//! Scanning Polyhedra" (TOPLAS 2015). Build a tree bottom-up from [`Node`]s, read it from isl's
//! YAML, or edit one through a [`Cursor`]. Trees are immutable and share their subtrees.
//!
//! Sets and functions are those of [`polyloom_presburger`], and `parse` reads them in isl's notation.
//!
//! ```
//! use polyloom_schedule_tree::{Band, Node, ScheduleTree, Tiling};
//!
//! let band = Band::new(["{ S[i] -> [(i)] }".parse()?]);
//! let tree = ScheduleTree::new("{ S[i] : 0 <= i < 100 }".parse()?, Node::band(band, Node::leaf()))?;
//! let tiled = tree.cursor().child(0)?.tile(&[8.into()], Tiling::default())?.tree();
//! let expected = "{ S[i] -> [floor(i/8), i mod 8] : 0 <= i < 100 }".parse()?;
//! assert!(tiled.flat_schedule()?.is_equal(&expected)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod band;
mod band_edits;
mod check;
mod cursor;
mod dot;
mod error;
mod graft;
mod node;
mod read;
mod schedules;
mod tree;
mod write;
// For polyloom's other crates, which require this exact version. No part of the stable interface.
#[doc(hidden)]
pub mod yaml;

pub use band::{Band, LoopType, Member};
pub use band_edits::Tiling;
pub use cursor::Cursor;
pub use error::{Error, Result};
pub use node::{Kind, Node};
pub use tree::ScheduleTree;
