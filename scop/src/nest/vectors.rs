//! The one test of what can run in vectors.
//!
//! A mark says that the iterations of a loop are independent. They run in lanes only if they are also
//! neighbours, and take one path through the loops inside. Within a statement, masks can keep their paths apart.

use super::index::{as_literal, is_invariant, slope};
use super::{Instance, Loop, Nest, Widening};
use crate::{Access, Array, BinaryOp, Expr, ExprKind, Layout, Storage, Subscript, Type};

/// Elements that lie up to this far apart are loaded as whole vectors, and sorted by shuffles.
pub const MAX_INTERLEAVED: i64 = 4;
/// The remainder of a shorter vector is not worth another copy of the body.
const MIN_OVERLAPPED_LANES: u32 = 8;

impl<'a> Instance<'a> {
    /// The array of an access.
    pub fn array(&self, access: usize) -> &'a Array {
        &self.arrays[self.statement.accesses[access].array.0]
    }

    /// Whether an access goes to memory that generated code provides.
    pub fn is_local(&self, access: usize) -> bool {
        !matches!(self.array(access).storage, Storage::Memory { .. })
    }

    /// Whether an access goes to a scalar of our own, so that it can never fault.
    pub fn is_local_scalar(&self, access: usize) -> bool {
        self.is_local(access) && self.array(access).rank() == 0
    }

    /// Whether the counter at `depth` leaves an access at one element.
    pub fn stays(&self, access: usize, depth: usize) -> bool {
        self.slopes(access, depth).all(|slope| slope == Some(0))
    }

    /// What the counter at `depth` adds to each subscript of an access, where that is a constant.
    pub fn slopes(&self, access: usize, depth: usize) -> impl DoubleEndedIterator<Item = Option<i64>> {
        let each = self.subscripts[access].iter().zip(&self.statement.accesses[access].subscripts);
        each.map(move |subscript| match subscript {
            (Some(index), _) if is_invariant(index, depth) => Some(0),
            (Some(index), _) => slope(index, depth),
            (None, Subscript::Data(value)) => self.is_uniform(value, depth).then_some(0),
            (None, Subscript::Affine(_)) => None,
        })
    }

    /// Whether the counter at `depth` changes nothing in an expression, unless its loop stores to what that loads.
    /// Each iteration may have its own copy of a local scalar.
    pub fn is_uniform(&self, expr: &Expr, depth: usize) -> bool {
        !expr.any(&mut |part| match *part.kind() {
            ExprKind::Load(access) => self.is_local_scalar(access) || !self.stays(access, depth),
            ExprKind::Affine(_) | ExprKind::Holds(_) => !is_invariant(self.affine_value(part), depth),
            _ => false,
        })
    }

    /// The elements by which the counter at `depth` moves an access that stays in one dense row.
    pub fn row_step(&self, access: usize, depth: usize) -> Option<i64> {
        let array = self.array(access);
        let is_dense =
            !matches!(array.storage, Storage::Memory { pitch, .. } if pitch != array.element.bytes());
        let mut slopes = self.slopes(access, depth);
        let step = slopes.next_back()??;
        (is_dense && slopes.all(|slope| slope == Some(0))).then_some(step)
    }

    /// Whether consecutive values of the counter at `depth` reach adjacent elements.
    pub fn is_contiguous(&self, access: usize, depth: usize) -> bool {
        self.row_step(access, depth) == Some(1)
    }

    /// Whether the loop at `along` walks along a row of an access, and that at `across` from row to row.
    pub fn is_transposed(&self, access: usize, along: usize, across: usize) -> bool {
        matches!(self.row_step(access, along), Some(1 | -1)) && self.row_step(access, across).is_none()
    }

    /// Whether evaluating a part of the statement does no harm where the source skips it.
    pub fn may_speculate(&self, expr: &Expr) -> bool {
        let certain = self.body.guard.as_ref().unwrap_or(&self.body.value);
        !expr.any(&mut |part| match *part.kind() {
            ExprKind::Load(access) => {
                !self.is_local_scalar(access)
                    && !certain.always_loads(&|other| self.same_element(access, other))
            }
            _ => part.can_trap(),
        })
    }

    /// The accesses with affine subscripts that it loads through, whichever way its choices go.
    pub fn certain_loads(&self) -> impl Iterator<Item = usize> {
        let certain = self.body.guard.as_ref().unwrap_or(&self.body.value);
        (0..self.subscripts.len()).filter(|at| {
            self.subscripts[*at].iter().all(Option::is_some) && certain.always_loads(&|other| other == *at)
        })
    }

    /// The condition under which it stores, and what it stores then. To choose the value that the target
    /// already has is not to store, for a loop at `depth` whose iterations all choose alike.
    pub fn guarded_value(&self, depth: Option<usize>) -> (Option<&'a Expr>, &'a Expr) {
        match (&self.body.guard, self.body.value.kind(), depth) {
            (None, ExprKind::Select(condition, value, kept), Some(depth))
                if matches!(*kept.kind(), ExprKind::Load(at) if self.same_element(at, self.body.target))
                    && self.is_uniform(condition, depth) =>
            {
                (Some(condition), value)
            }
            (guard, ..) => (guard.as_ref(), &self.body.value),
        }
    }

    /// Whether each operation of `expr` has a form for the lanes of the loop at `depth`.
    pub(super) fn has_lanes(&self, expr: &Expr, depth: usize) -> bool {
        !expr.any(&mut |part| match part.kind() {
            ExprKind::Holds(_) => !is_invariant(self.affine_value(part), depth),
            ExprKind::Unary(_, a) | ExprKind::Binary(_, a, _) | ExprKind::Compare(_, a, _) => {
                a.ty() == Type::Bool
            }
            _ => false,
        })
    }

    fn data_subscripts(&self) -> impl Iterator<Item = &'a Expr> {
        self.statement.accesses.iter().flat_map(Access::data_subscripts)
    }

    /// Whether all lanes of the loop at `depth` run the same operations.
    pub fn is_branch_free(&self, depth: usize) -> bool {
        let mut branches = |expr: &Expr| matches!(expr.kind(), ExprKind::Select(_, a, b) if !(self.may_speculate(a) && self.may_speculate(b)));
        let (guard, value) = self.guarded_value(Some(depth));
        guard.into_iter().chain(self.data_subscripts()).all(|expr| self.is_uniform(expr, depth))
            && self.has_lanes(value, depth)
            && !value.any(&mut branches)
    }

    /// Whether the lanes of the loop at `depth` can take different paths under masks: a lane that the
    /// source skips cannot trap, and each access is one vector or one element of a plain array.
    fn is_maskable(&self, depth: usize) -> bool {
        let is_plain = |access: usize| {
            !matches!(self.array(access).layout, Layout::Rows { .. })
                && (self.stays(access, depth) || self.is_contiguous(access, depth))
        };
        let mut parts = self.body.guard.iter().chain([&self.body.value]);
        self.data_subscripts().next().is_none()
            && (0..self.subscripts.len()).all(is_plain)
            && (self.body.guard.is_none() || self.is_contiguous(self.body.target, depth))
            && parts.all(|expr| self.has_lanes(expr, depth) && !expr.any(&mut Expr::can_trap))
    }

    /// The instruction that could compute the term of its sum.
    pub fn widening(&self) -> Option<Widening> {
        let is_added = matches!(self.body.value.kind(), ExprKind::Binary(BinaryOp::Add, ..));
        Widening::of(self.summand().filter(|_| is_added)?, &|a, b| self.same_element(a, b))
    }

    /// The term of `target = target + term`, if it does not look at the target's array.
    fn summand(&self) -> Option<&'a Expr> {
        let (target, accesses) = (self.body.target, &self.statement.accesses);
        let is_target =
            |expr: &Expr| matches!(*expr.kind(), ExprKind::Load(at) if self.same_element(at, target));
        let term = match self.body.value.kind() {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) if is_target(a) => b,
            ExprKind::Binary(BinaryOp::Add, a, b) if is_target(b) => a,
            _ => return None,
        };
        let mut sees_sum = |part: &Expr| matches!(*part.kind(), ExprKind::Load(at) if accesses[at].array == accesses[target].array);
        (!term.any(&mut sees_sum)).then_some(term)
    }
}

/// A loop around `target = target + term`, or around unrolled copies of it with different targets.
/// Each lane adds up its share, and the lanes are added at the end.
pub struct Sum<'a, 'b> {
    pub scan: &'b Loop<'a>,
    pub instance: &'b Instance<'a>,
    /// The loop over the copies, its first value and its length.
    pub copies: Option<(&'b Loop<'a>, i64, u32)>,
    pub lanes: u32,
}

impl<'a> Loop<'a> {
    /// Whether independent iterations could run in lanes, each with its own target.
    pub(super) fn fits_lanes(&self) -> bool {
        let uniform = |node: &Nest| node.controls().into_iter().all(|index| is_invariant(index, self.depth));
        let has_vector_form = |call: &Instance| {
            let target = call.body.target;
            (!call.stays(target, self.depth) || call.is_local_scalar(target))
                && (call.is_branch_free(self.depth) || call.is_maskable(self.depth))
        };
        // Only a whole block of rows is worth its transposes.
        let is_partial =
            self.unroll.is_some() && as_literal(&self.lower).and(as_literal(&self.upper)).is_none();
        let crosses_rows = |call: &Instance| {
            !call.is_local_scalar(call.body.target) && !call.is_contiguous(call.body.target, self.depth)
        };
        self.step == 1
            && !(is_partial && self.body.instances().any(crosses_rows))
            && self.body.nodes().into_iter().all(uniform)
            && self.body.instances().all(has_vector_form)
    }

    /// Whether a vector loop ends with a vector that overlaps the one before, in the place of scalar iterations.
    /// To run an iteration again does no harm if the loop reads nothing that it writes, its temporaries aside.
    pub fn overlaps_last_vector(&self) -> bool {
        let stores = || self.body.instances().filter(|call| !call.is_local_scalar(call.body.target));
        let is_written = |access: &Access| {
            stores().any(|call| call.statement.accesses[call.body.target].array == access.array)
        };
        let mut accesses = self.body.instances().flat_map(|call| &call.statement.accesses);
        self.lanes >= Some(MIN_OVERLAPPED_LANES)
            && self.unroll.is_none()
            && accesses.all(|it| it.is_write() || !is_written(it))
    }

    /// Whether it runs several sweeps in lockstep, each on all its rows. Other loops under that mark take the edges.
    pub fn has_whole_sweeps(&self) -> bool {
        let is_whole = |rows: &Loop| as_literal(&rows.lower).and(as_literal(&rows.upper)).is_some();
        self.is_lockstep && matches!(self.body, Nest::Sequence(_)) && self.body.loops().all(is_whole)
    }

    /// The lanes of the vectors inside, if they lie across rows that this loop walks along. So many of its
    /// iterations then run at once, as squares of elements that are transposed in registers.
    pub fn transposed_lanes(&self) -> Option<u32> {
        let Nest::Loop(rows) = &self.body else { return None };
        let is_whole =
            rows.unroll.is_some() && as_literal(&rows.lower).and(as_literal(&rows.upper)).is_some();
        let is_transposed = |call: &Instance| {
            (0..call.subscripts.len()).any(|at| call.is_transposed(at, self.depth, rows.depth))
        };
        let is_plain = self.step == 1
            && self.unroll.is_none()
            && self.lanes.is_none()
            && rows.body.loops().next().is_none();
        rows.lanes.filter(|_| is_plain && is_whole && rows.body.instances().any(is_transposed))
    }

    /// The one statement of the loop, if its guard has the same value in all iterations.
    pub fn uniformly_guarded(&self) -> Option<&Instance<'a>> {
        let Nest::Call(call) = &self.body else { return None };
        let guard =
            call.guarded_value(Some(self.depth)).0.filter(|guard| call.is_uniform(guard, self.depth))?;
        let accesses = &call.statement.accesses;
        let mut pending = vec![guard];
        while let Some(expr) = pending.pop() {
            pending.extend(expr.operands());
            if let ExprKind::Load(at) = *expr.kind() {
                (accesses[at].array != accesses[call.body.target].array).then_some(())?;
                pending.extend(accesses[at].data_subscripts());
            }
        }
        Some(call)
    }

    /// The loop as a sum in vectors, if it is marked as one and is one.
    pub fn as_sum(&self, may_reorder_floats: bool) -> Option<Sum<'a, '_>> {
        let lanes = self.sum_lanes.filter(|_| self.step == 1)?;
        let (instance, copies) = match &self.body {
            Nest::Call(instance) => (instance, None),
            Nest::Loop(inner) if inner.step == 1 => {
                let Nest::Call(instance) = &inner.body else { return None };
                let [first, last] = [&inner.lower, &inner.upper].map(as_literal);
                let count =
                    u32::try_from(last? - first? + 1).ok().filter(|count| Some(*count) <= inner.unroll)?;
                (instance, Some((&**inner, first?, count)))
            }
            _ => return None,
        };
        // Nothing else is written in the loop, so only the target's array can carry a value.
        let may_reorder = may_reorder_floats || instance.summand()?.ty().is_integer();
        let is_sum = instance.summand().is_some() && instance.stays(instance.body.target, self.depth);
        (may_reorder && is_sum && instance.body.guard.is_none() && instance.is_branch_free(self.depth))
            .then_some(Sum { scan: self, instance, copies, lanes })
    }
}
