//! Which loops the C compiler vectorizes by itself.

use polyloom_scop::nest::{Instance, Loop, MAX_INTERLEAVED, Nest, as_literal, is_invariant, slope};
use polyloom_scop::{Expr, ExprKind, Storage};

use super::Model;
use super::point::Point;
use crate::plan::widths;

pub fn has_constant_length(scan: &Loop) -> bool {
    as_literal(&scan.lower).and(as_literal(&scan.upper)).is_some()
}

/// The elements by which a counter moves an access, if it stays within a few of them.
pub fn field_step(instance: &Instance, access: usize, depth: usize) -> Option<i64> {
    let array = instance.array(access);
    let pitch = match array.storage {
        Storage::Memory { pitch, .. } => i64::from(pitch / array.element.bytes()),
        _ => 1,
    };
    let mut step = 0_i64;
    for (dimension, slope) in (0..array.rank()).rev().zip(instance.slopes(access, depth).rev()) {
        match slope? {
            0 => {}
            moved => {
                let mut inner = dimension + 1..array.rank();
                let stride = inner
                    .try_fold(pitch, |stride, inner| stride.checked_mul(array.constant_extent(inner)?))?;
                step = step.checked_add(moved.checked_mul(stride)?)?;
            }
        }
    }
    (step.abs() <= MAX_INTERLEAVED).then_some(step)
}

/// Whether the loop writes along a row of which it also reads one element, as with a pivot. Unless its bounds
/// follow that element, the compiler's test for overlap then fails.
fn passes_over_its_operand(call: &Instance, scan: &Loop) -> bool {
    let (accesses, target) = (&call.statement.accesses, call.body.target);
    let Some((_, row)) = call.subscripts[target].split_last().filter(|_| !call.stays(target, scan.depth))
    else {
        return false;
    };
    (0..accesses.len()).filter(|at| accesses[*at].array == accesses[target].array).any(|at| {
        let Some((Some(column), own_row)) = call.subscripts[at].split_last() else { return false };
        let is_free = |depth| {
            !is_invariant(column, depth)
                && [&scan.lower, &scan.upper].iter().all(|it| is_invariant(it, depth))
        };
        let [lower, column, upper] = [&scan.lower, column, &scan.upper].map(as_literal);
        let is_passed = lower.is_some() && lower <= column && column <= upper;
        own_row == row && call.stays(at, scan.depth) && (is_passed || (0..scan.depth).any(is_free))
    })
}

/// Whether a statement depends on a later one of a recent iteration. Compilers keep the order of the
/// statements, so that rules out vectors.
fn depends_backwards(scan: &Loop) -> bool {
    let calls: Vec<_> = scan.body.instances().collect();
    let meets = |(early, a): (&Instance, usize), (late, b): (&Instance, usize)| {
        let [x, y] = [&early.statement.accesses[a], &late.statement.accesses[b]];
        let is_along =
            |at: &Option<_>| at.as_ref().is_some_and(|at| slope(at, scan.depth).is_some_and(|it| it != 0));
        let element = |call: &Instance, access: usize, iteration: i64| {
            let mut point = Point::generic(scan.depth);
            point.set(scan.depth, iteration * scan.step);
            call.subscripts[access]
                .iter()
                .map(|at| Some(point.value(at.as_ref()?)))
                .collect::<Option<Vec<_>>>()
        };
        x.array == y.array
            && (x.is_write() || y.is_write())
            && early.subscripts[a].iter().any(is_along)
            && element(late, b, 500)
                .is_some_and(|it| (501..503).any(|next| element(early, a, next).as_ref() == Some(&it)))
    };
    let accesses = |position: usize| {
        let call = calls[position];
        (0..call.subscripts.len()).map(move |access| (call, access))
    };
    (0..calls.len()).any(|late| (0..late).flat_map(accesses).any(|a| accesses(late).any(|b| meets(a, b))))
}

/// The lanes with which the C compiler runs a loop that has no recurrence.
pub fn automatic_lanes(scan: &Loop, model: &Model) -> u32 {
    let compiler = &model.compiler;
    let mut narrowest = 8;
    for call in scan.body.instances() {
        let mut is_call = |part: &Expr| matches!(part.kind(), ExprKind::Call(..)) && part.can_trap();
        let is_masked = !call.is_branch_free(scan.depth);
        let target = call.body.target;
        let fits = (compiler.has_vector_math || !call.body.value.any(&mut is_call))
            && (!is_masked || model.is_source && compiler.vector_bits >= 256)
            && field_step(call, target, scan.depth).is_some()
            && !passes_over_its_operand(call, scan)
            // A reduction needs no test for overlap.
            && (compiler.versions_loops || has_constant_length(scan) && call.stays(target, scan.depth));
        if !fits
            || !scan.body.nodes().into_iter().flat_map(Nest::controls).all(|at| is_invariant(at, scan.depth))
        {
            return 1;
        }
        narrowest = narrowest.min(widths(&call.body.value).0);
    }
    if model.reloads_pointers || depends_backwards(scan) {
        1
    } else {
        (compiler.vector_bits / 8 / narrowest).max(1)
    }
}
