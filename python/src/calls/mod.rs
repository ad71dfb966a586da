//! The engine's calls, mostly under the engine's names.
//!
//! A call is listed for a narrow type only if islpy's result is narrow too. Other operands are widened.

mod counting;
mod functions;
mod hashing;
mod loops;
mod relations;
mod spaces;
mod trees;

use crate::table::Table;

/// A set as a condition on the parameters. As in isl, one with the tuple `[]` will do.
macro_rules! condition {
    ($set:ident) => {
        if $set.dim(Dim::Set) == 0 { $set.params()? } else { $set.clone() }
    };
}
use condition;

pub fn table() -> Table {
    let mut table = Table::default();
    spaces::add(&mut table);
    relations::add(&mut table);
    hashing::add(&mut table);
    functions::add(&mut table);
    counting::add(&mut table);
    trees::add(&mut table);
    loops::add(&mut table);
    table
}
