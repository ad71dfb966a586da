//! Which groups of parts can be scanned one after the other.

use polyloom_presburger::{Int, tick};

use super::{Level, Part, Scanner};
use crate::Result;
use crate::affine::{Conjunction, Constraint, Linear, Relation, Var};
use crate::plan::{Piece, Step};

/// Parts, and constraints that hold in all of them and allow an interval of the current dimension.
pub(super) struct Group {
    pub range: Conjunction,
    pub parts: Vec<Part>,
}

/// Groups the parts that have the same range of `var`.
pub(super) fn group_by_range(parts: Vec<Part>, var: Var) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for part in parts {
        let range = || part.pending.iter().filter(|constraint| constraint.is_convex_in(var));
        match groups.iter_mut().rfind(|group| group.range.iter().eq(range())) {
            Some(group) => group.parts.push(part),
            None => groups.push(Group { range: range().cloned().collect(), parts: vec![part] }),
        }
    }
    groups
}

/// The equality that gives `var` as an affine expression of outer dimensions, if there is one.
pub(super) fn definition(constraints: &[Constraint], var: Var) -> Option<&Linear> {
    let unit = (var, Int::from(1));
    let defines = |c: &&Constraint| c.relation == Relation::Zero && c.expr.terms.last() == Some(&unit);
    constraints.iter().find(defines).map(|constraint| &constraint.expr)
}

impl Scanner<'_> {
    /// The strongly connected components of "may have to run before", in an order that respects it.
    /// If `disjoint`, no two groups have a value of the dimension in common.
    pub(super) fn components(
        &mut self,
        level: Level,
        groups: Vec<Group>,
        disjoint: bool,
    ) -> Result<Vec<Vec<Group>>> {
        let count = groups.len();
        tick((count as u64).saturating_pow(2))?;
        let (var, other_var) = (level.var(), Var::free(0));
        let variables = &mut self.context.variables;
        let renamed: Vec<Conjunction> = (groups.iter())
            .map(|group| {
                group.range.iter().map(|c| variables.replace_in(c, var, &other_var.into())).collect()
            })
            .collect();
        let distance = Linear::from(other_var).minus(&var.into());
        // Kept transitively closed, so that pairs already in one component need no test.
        let mut precedes: Vec<Vec<bool>> = (0..count).map(|a| (0..count).map(|b| a == b).collect()).collect();
        for (a, first) in groups.iter().enumerate() {
            let base = self.context.facts().len();
            self.context.assume(&first.range);
            for b in a + 1..count {
                if precedes[a][b] && precedes[b][a] {
                    continue;
                }
                let count = self.context.facts().len();
                self.context.assume(&renamed[b]);
                if !self.context.is_empty() {
                    for (from, to, gap) in [(a, b, distance.clone()), (b, a, distance.negated())] {
                        if !precedes[from][to]
                            && self.may_lead(level, &groups[from], &groups[to], &gap, disjoint)
                        {
                            connect(&mut precedes, from, to);
                        }
                    }
                }
                self.context.truncate(count);
            }
            self.context.truncate(base);
        }
        // In a transitive relation, whatever comes strictly earlier has fewer predecessors.
        let rank = |a: usize| {
            let predecessors = (0..count).filter(|&b| precedes[b][a] && !precedes[a][b]).count();
            (predecessors, (0..count).position(|b| precedes[a][b] && precedes[b][a]))
        };
        let mut ranked: Vec<_> = groups.into_iter().enumerate().map(|(a, group)| (rank(a), group)).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(runs(ranked).map(|(_, component)| component).collect())
    }

    /// Whether an instance of `first` may have to run before one of `second`, which is `gap` later.
    fn may_lead(
        &mut self,
        level: Level,
        first: &Group,
        second: &Group,
        gap: &Linear,
        disjoint: bool,
    ) -> bool {
        let widest = self.context.greatest(gap);
        if widest.as_ref().is_none_or(Int::is_positive) {
            return true;
        }
        let piece = |part: &Part| &self.plan.pieces[part.piece];
        let leads_in_tie =
            |a| second.parts.iter().any(|b| leads_below(piece(a), piece(b), level.next, level.depth + 1));
        !disjoint
            && widest.is_some_and(|widest| !widest.is_negative())
            && first.parts.iter().any(leads_in_tie)
    }
}

/// Collects the neighbours that have equal keys.
pub(super) fn runs<K: PartialEq, T>(items: Vec<(K, T)>) -> impl Iterator<Item = (K, Vec<T>)> {
    let mut items = items.into_iter().peekable();
    std::iter::from_fn(move || {
        let (key, first) = items.next()?;
        let rest = std::iter::from_fn(|| items.next_if(|(other, _)| *other == key)).map(|(_, item)| item);
        let run = std::iter::once(first).chain(rest).collect();
        Some((key, run))
    })
}

fn connect(precedes: &mut [Vec<bool>], from: usize, to: usize) {
    let successors = precedes[to].clone();
    for row in precedes.iter_mut().filter(|row| row[from] && !row[to]) {
        row.iter_mut().zip(&successors).for_each(|(known, new)| *known |= new);
    }
}

/// Whether `step` may need an instance of `a` before one of `b` that has the same outer values.
fn leads_below(a: &Piece, b: &Piece, step: &Step, depth: usize) -> bool {
    match step {
        Step::Leaf => false,
        // Two visits to an extension with the same outer values would run its instances twice.
        Step::Extension(..) => true,
        Step::Mark(_, next) | Step::Assumption(_, next) => leads_below(a, b, next, depth),
        Step::Branches { ordered, children } => {
            let (leaves, child) = &children[children.partition_point(|(leaves, _)| leaves.end <= a.leaf)];
            if leaves.contains(&b.leaf) {
                leads_below(a, b, child, depth)
            } else {
                *ordered && a.leaf < b.leaf
            }
        }
        Step::Member(_, next) => {
            let [own, other] =
                [a, b].map(|piece| definition(&piece.shadows.levels[depth + 1], Var::time(depth)));
            match own.zip(other).filter(|(own, other)| own.terms == other.terms) {
                Some((own, other)) if own.constant == other.constant => leads_below(a, b, next, depth + 1),
                Some((own, other)) => own.constant > other.constant,
                None => true,
            }
        }
    }
}

pub(super) fn ranges(groups: &[Group]) -> Vec<&[Constraint]> {
    groups.iter().map(|group| group.range.as_slice()).collect()
}
