//! The choices that must not become branches.
//!
//! LLVM turns a conditional move on the critical path of a loop into a branch, which the data of a
//! recurrence mispredict. It heeds a hint, but drops that when it recognizes a minimum or a maximum,
//! so the printers also hide the pattern. A reduction gets neither: LLVM vectorizes it by that pattern.

use std::collections::HashSet;

use crate::ir::{Function, Inst, Op, Value};

/// The choices between 32-bit or 64-bit integers in loops that store what the next iteration reads.
pub fn unpredictable_choices(function: &Function) -> HashSet<Value> {
    let mut choices = HashSet::new();
    function.body.walk(&mut |inst| {
        let Inst::For(scan) = inst else { return };
        let feeds_back =
            |inst: &Inst| matches!(inst, Inst::Store(_, value) if scan.body.yields.contains(value));
        if scan.body.insts.iter().any(feeds_back) {
            choices.extend(scan.body.insts.iter().filter_map(|inst| match inst {
                Inst::Let(value, Op::Select(..)) => Some(*value),
                _ => None,
            }));
        }
    });
    choices.retain(|&choice| {
        let ty = function.ty(choice);
        !ty.is_vector() && ty.scalar.is_integer() && ty.bytes() >= 4
    });
    choices
}
