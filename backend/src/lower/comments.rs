//! Names a loop after the source, and says what it does.

use std::collections::BTreeSet;

use polyloom_scop::nest::{Loop, is_invariant};

use super::{Lowering, identifier};
use crate::ir::Linear;

/// A loop that only moves the bounds of another counts the tiles of that.
fn counter_name(scan: &Loop) -> Option<String> {
    scan.source_counter().map(str::to_owned).or_else(|| {
        let mut moved = scan.body.loops().filter(|inner| !is_invariant(&inner.lower, scan.depth));
        Some(format!("{}_tile", counter_name(moved.next()?)?.trim_end_matches("_tile")))
    })
}

impl Lowering<'_> {
    /// Outermost and innermost loops get a comment.
    pub(super) fn describe(&mut self, scan: &Loop, counter: &Linear, lanes: u32) {
        let Some(counter) = counter.as_value() else { return };
        if let Some(name) = counter_name(scan) {
            self.builder.name(counter, identifier(&name));
        }
        let is_outermost = self.enclosing.is_empty();
        if !is_outermost && scan.body.loops().any(|inner| inner.unroll.is_none()) {
            return;
        }
        let store = |call: &polyloom_scop::nest::Instance| match call.statement.line {
            0 => format!("fills {}", identifier(&call.target().name)),
            line => format!("line {line} writes {}", identifier(&call.target().name)),
        };
        let stores: BTreeSet<String> = scan.body.instances().map(store).collect();
        let version = is_outermost.then(|| format!("version {}", self.label));
        let vectors = (lanes > 1).then(|| format!("{lanes} lanes"));
        self.builder
            .comment(counter, Vec::from_iter(version.into_iter().chain(stores).chain(vectors)).join(", "));
    }
}
