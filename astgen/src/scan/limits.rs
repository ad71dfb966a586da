//! Where a loop over several groups of parts starts and ends.

use super::order::{Group, ranges};
use super::{Level, Scanner};
use crate::affine::{Conjunction, Constraint};
use crate::code::Limit;

/// With more limits than this at one end, none is made conditional.
const MAX_CONDITIONAL: usize = 4;

/// How far one limit may reach past another before that is worth a condition.
const MAX_OVERSHOOT: i64 = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Lower,
    Upper,
}

impl End {
    pub fn bounds(self, level: Level, constraints: &[Constraint]) -> Conjunction {
        let halves = constraints.iter().filter(|c| c.level() > level.depth).flat_map(Constraint::halves);
        halves.filter(|half| half.expr.leads_negative() == (self == End::Upper)).collect()
    }
}

impl Scanner<'_> {
    /// The limits at one end of a loop over `groups`, in all of which `common` and `outer` hold.
    /// There are none if it has no such end, and the result is `None` if the groups turn out empty.
    pub(super) fn limits(
        &mut self,
        level: Level,
        groups: &[Group],
        common: &[Constraint],
        outer: &[Constraint],
        end: End,
    ) -> Option<Vec<Limit>> {
        let shared = Limit { bounds: end.bounds(level, common), condition: Vec::new() };
        if groups.len() == 1 && !shared.bounds.is_empty() {
            return Some(vec![shared]);
        }
        let mut limits: Vec<Limit> = Vec::new();
        for Group { range, .. } in groups {
            let stated = end.bounds(level, range);
            if stated.is_empty() && !self.context.excludes(range) {
                return Some(if shared.bounds.is_empty() { Vec::new() } else { vec![shared] });
            }
            let mut condition: Conjunction =
                range.iter().filter(|c| c.level() <= level.depth).cloned().collect();
            let bounds = self.context.assuming(&condition, |context| context.gist(stated));
            condition.retain(|constraint| !outer.contains(constraint));
            match limits.iter_mut().find(|limit| limit.bounds == bounds) {
                Some(limit) => limit.condition.retain(|constraint| condition.contains(constraint)),
                // Only a contradiction among the outer dimensions implies all bounds of this one.
                None if bounds.is_empty() => {}
                None => limits.push(Limit { bounds, condition }),
            }
        }
        if limits.is_empty() {
            return None;
        }
        if self.assuming(outer, |scanner| scanner.make_conditional(groups, &mut limits)) {
            return Some(limits);
        }
        let is_stated = |bound| limits.iter().any(|limit| limit.bounds.contains(bound));
        if !shared.bounds.is_empty() && shared.bounds.iter().all(is_stated) {
            return Some(vec![shared]);
        }
        for position in (0..limits.len()).rev() {
            let Limit { bounds, .. } = limits.remove(position);
            let covers =
                |other: &Limit| self.context.assuming(&bounds, |c| other.bounds.iter().all(|b| c.implies(b)));
            if !limits.iter().any(covers) {
                limits.insert(position, Limit { bounds, condition: Vec::new() });
            }
        }
        // The groups' own bounds are tighter than shifted ones, so they may cost one more test. But one that
        // counts on its group being live can reach far past the shared bounds at other times.
        let count: usize = limits.iter().map(|limit| limit.bounds.len()).sum();
        let is_loose = |limit: &Limit| self.overshoots(limit.bounds.iter().chain(outer), &shared);
        let prefers_own = count <= shared.bounds.len() + 1 && !limits.iter().any(is_loose);
        Some(if shared.bounds.is_empty() || prefers_own { limits } else { vec![shared] })
    }

    /// Whether `facts` allow values far beyond a limit.
    fn overshoots<'c>(&mut self, facts: impl IntoIterator<Item = &'c Constraint>, limit: &Limit) -> bool {
        self.context.assuming(facts, |context| {
            let mut reach = limit.bounds.iter().map(|bound| context.greatest(&bound.expr.negated()));
            reach.any(|reach| reach.is_none_or(|reach| reach > MAX_OVERSHOOT))
        })
    }

    /// Keeps the condition of each limit that could otherwise stretch the loop far, for the sake of
    /// a group that is not even live. Returns whether there is any; if so, the first has none.
    fn make_conditional(&mut self, groups: &[Group], limits: &mut [Limit]) -> bool {
        if !(2..=MAX_CONDITIONAL).contains(&limits.len()) {
            return false;
        }
        limits.sort_by_key(|limit| limit.condition.len());
        let overshoots = |limit: &Limit| {
            !limit.condition.is_empty()
                && self.overshoots(limit.bounds.iter().chain(&limits[0].condition), &limits[0])
        };
        let needed: Vec<bool> = [false].into_iter().chain(limits[1..].iter().map(overshoots)).collect();
        if !needed.contains(&true) || self.context.convex_union(&ranges(groups)).is_some() {
            return false;
        }
        for (limit, needed) in limits.iter_mut().zip(needed) {
            let condition = std::mem::take(&mut limit.condition);
            if needed {
                limit.condition = self.context.gist(condition);
            }
        }
        true
    }

    /// Adds a bound that holds wherever the loop runs a call.
    pub(super) fn tighten(&mut self, limits: &mut Vec<Limit>, bound: &Constraint) {
        if limits.is_empty() {
            limits.push(Limit { bounds: Vec::new(), condition: Vec::new() });
        }
        for limit in limits {
            limit.bounds.push(bound.clone());
            let needed = self.context.gist(limit.bounds.clone());
            if !needed.is_empty() {
                limit.bounds = needed;
            }
        }
    }
}
