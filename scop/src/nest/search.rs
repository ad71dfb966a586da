//! The loops that a [`Search`](crate::LoopMark::Search) mark has become.
//!
//! Each statement either computes a temporary of its iteration, or stores under a condition. Suppose that no
//! condition holds in some consecutive iterations, when each is evaluated on the memory as it is before the
//! first. Then the first stores nothing, so the second sees that memory too, and so on: all can be skipped.
//! That needs no fact about dependences.

use super::{Instance, Loop, Nest};
use crate::{Comparison, Expr, ExprKind};

/// The vectors that share one test. More would make each hit dearer.
pub const SEARCHED_VECTORS: i64 = 2;

/// A condition, and the value at which its statement stores.
type Condition<'a> = (&'a Expr, bool);

pub struct Search<'a, 'b> {
    pub scan: &'b Loop<'a>,
    /// The statements in order. Those with no condition compute temporaries.
    pub steps: Vec<(&'b Instance<'a>, Option<Condition<'a>>)>,
    pub lanes: u32,
}

impl<'a> Instance<'a> {
    /// Its guard, or its choice between a new value and the one that the target has.
    fn store_condition(&self) -> Option<Condition<'a>> {
        let is_kept = |side: &Expr| matches!(*side.kind(), ExprKind::Load(at) if self.same_element(at, self.body.target));
        match (&self.body.guard, self.body.value.kind()) {
            (Some(guard), _) => Some((guard, true)),
            (_, ExprKind::Select(condition, a, b)) if is_kept(a) || is_kept(b) => {
                Some((condition, is_kept(b)))
            }
            _ => None,
        }
    }

    fn array_id(&self, access: usize) -> usize {
        self.statement.accesses[access].array.0
    }
}

impl<'a> Loop<'a> {
    /// The loop as a search, if it is marked as one and is one.
    pub fn as_search(&self) -> Option<Search<'a, '_>> {
        let lanes = self.search_lanes.filter(|_| self.step == 1)?;
        let is_plain = |node: &&Nest| matches!(node, Nest::Call(_) | Nest::Sequence(_));
        self.body.nodes().iter().all(is_plain).then_some(())?;
        let steps: Vec<_> = self.body.instances().map(|call| (call, call.store_condition())).collect();
        let writers =
            |array: usize| steps.iter().filter(move |(call, _)| call.array_id(call.body.target) == array);
        let mut has_record = false;
        for (position, &(call, condition)) in steps.iter().enumerate() {
            let (target, tested) = (call.body.target, condition.map_or(&call.body.value, |it| it.0));
            let is_temporary = || {
                let array = call.array_id(target);
                let is_read = |(other, _): &(&Instance, _)| {
                    other
                        .statement
                        .accesses
                        .iter()
                        .any(|access| access.array.0 == array && !access.is_write())
                };
                call.is_local_scalar(target)
                    && writers(array).count() == 1
                    && !steps[..=position].iter().any(is_read)
            };
            // The lanes evaluate it on memory that may be out of date, where it must do no harm.
            let is_harmless = call.may_speculate(tested)
                && !tested.any(&mut Expr::divides_by_data)
                && call.subscripts.iter().flatten().all(Option::is_some)
                && call.has_lanes(tested, self.depth);
            (is_harmless && (condition.is_some() || is_temporary())).then_some(())?;
            // Each store raises the bar for the next, which is what makes stores rare.
            let is_bar = |side: &Expr| {
                matches!(*side.kind(), ExprKind::Load(at)
                    if call.stays(at, self.depth) && writers(call.array_id(at)).any(|step| step.1.is_some()))
            };
            has_record |= tested.any(&mut |part| match part.kind() {
                ExprKind::Compare(Comparison::Eq | Comparison::Ne, ..) => false,
                ExprKind::Compare(_, a, b) => is_bar(a) != is_bar(b),
                _ => false,
            });
        }
        has_record.then_some(Search { scan: self, steps, lanes })
    }
}
