//! A polyhedral engine and loop optimizer.

#![forbid(unsafe_code)]

pub use polyloom_astgen as astgen;
pub use polyloom_backend as backend;
pub use polyloom_optimizer as optimizer;
pub use polyloom_presburger as presburger;
pub use polyloom_schedule_tree as schedule_tree;
pub use polyloom_scop as scop;

pub mod calc;
