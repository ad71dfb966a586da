//! The printers, and what they share.

pub mod c;
pub mod c_dialect;
mod c_expression;
mod c_extremes;
mod c_masks;
mod c_threads;
mod c_trace;
mod captures;
pub mod features;
pub mod llvm;
mod recurrences;
pub mod rust;

use polyloom_scop::Comparison;

fn comma_separated<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn comparison_sign(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Eq => "==",
        Comparison::Ne => "!=",
        Comparison::Lt => "<",
        Comparison::Le => "<=",
        Comparison::Gt => ">",
        Comparison::Ge => ">=",
    }
}
