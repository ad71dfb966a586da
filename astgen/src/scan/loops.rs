//! One loop for a group of parts: its stride, its bounds, and whether it is a loop at all.

use num_integer::Integer;
use polyloom_presburger::{Int, tick};
use polyloom_schedule_tree::LoopType;

use super::limits::End;
use super::order::ranges;
use super::order::{Group, definition, group_by_range, runs};
use super::stride::Lattice;
use super::{Level, Part, Scanner};
use crate::affine::{Conjunction, Constraint, Linear, Var, tidy};
use crate::code::{Code, Guarded, Loop, certain_bounds};
use crate::{Error, Result};

/// The most copies of a body that unrolling one dimension makes.
const MAX_UNROLL: i64 = 1 << 16;

impl Scanner<'_> {
    /// Goes on without a loop, for parts that all have the same equality for the dimension.
    pub(super) fn single_value(&mut self, level: Level, parts: Vec<Part>) -> Result<Vec<Guarded>> {
        let equation = definition(&parts[0].pending, level.var()).expect("the caller found the equality");
        let value = equation.without(level.var()).negated();
        let parts = parts.iter().filter_map(|part| self.with_value(part, level.var(), &value)).collect();
        self.descend(level, Some(value), parts)
    }

    pub(super) fn one_loop(
        &mut self,
        level: Level,
        loop_type: LoopType,
        mut parts: Vec<Part>,
    ) -> Result<Vec<Guarded>> {
        let var = level.var();
        let lattice = &self.widen_stride(var, level.lattice, &mut parts);
        let level = Level { lattice, ..level };
        let groups = group_by_range(parts, var);
        let hull = self.context.hull(&ranges(&groups));
        if groups.is_empty() || self.context.excludes(&hull) {
            return Ok(Vec::new());
        }
        let (outer, bounds): (Conjunction, Conjunction) =
            hull.into_iter().partition(|c| c.level() <= level.depth);
        let bounds = bounds.iter().flat_map(Constraint::halves).collect();
        let (bounds, window) = self.context.assuming(&outer, |context| {
            let bounds = context.gist(bounds);
            let is_single = |bound: &&Constraint| {
                let step = bound.expr.coefficient(var).map(Int::abs);
                context.assuming(&bounds, |c| c.greatest(&bound.expr)).is_some_and(|slack| Some(slack) < step)
            };
            let single = bounds.iter().find(is_single).map(|bound| bound.expr.clone());
            let value = single.map(|bound| context.variables.bound(&bound, var));
            (bounds, value.map(|value| (context.simplify(&value), Int::ONE)))
        });
        let window = match window {
            None if loop_type == LoopType::Unroll => Some(self.unroll_window(level, &groups)?),
            window => window,
        };
        let Some((mut value, mut count)) = window else {
            return self.counted(level, &groups, bounds, &outer);
        };
        let mut items = Vec::new();
        while count.is_positive() {
            items.extend(self.iteration(level, &groups, Some(&value))?);
            (value, count) = (value.shifted(1), &count - &Int::ONE);
        }
        Ok(items)
    }

    /// A real loop. `bounds` and `outer` hold in all `groups`.
    fn counted(
        &mut self,
        level: Level,
        groups: &[Group],
        bounds: Conjunction,
        outer: &[Constraint],
    ) -> Result<Vec<Guarded>> {
        let (var, depth) = (level.var(), level.depth);
        let [lower, upper] =
            [End::Lower, End::Upper].map(|end| self.limits(level, groups, &bounds, outer, end));
        let (Some(mut lower), Some(mut upper)) = (lower, upper) else { return Ok(Vec::new()) };
        if lower.is_empty() {
            tick(0)?;
            return Err(Error::new(format!("schedule dimension {depth} has no lower bound")));
        }
        let bounds = certain_bounds(&lower, &upper);
        let items = self.assuming(&bounds, |scanner| {
            scanner.iteration(level, groups, None).map(|items| scanner.context.merge_copies(items))
        });
        let mut items = items?;
        // Inner dimensions may have turned out to bound this one further.
        let mut found = items.first().map_or_else(Vec::new, |first| first.guard.all.clone());
        found.retain(|test| test.is_inequality() && test.level() == var.level() && test.is_convex_in(var));
        found.retain(|test| {
            items.iter().all(|item| self.context.assuming(&bounds, |context| context.requires(item, test)))
        });
        for test in &found {
            items.iter_mut().for_each(|item| item.guard.all.retain(|own| own != test));
            self.tighten(if test.expr.leads_negative() { &mut upper } else { &mut lower }, test);
        }
        let (Lattice { stride, offset }, coincident) = (level.lattice.clone(), level.member.coincident);
        let node =
            |body| Code::Loop(Box::new(Loop { depth, coincident, stride, offset, lower, upper, body }));
        Ok(self.assuming(bounds.iter().chain(&found), |scanner| scanner.wrap(items, depth, outer, node)))
    }

    /// The body for one value of the counter: `value`, or that of the loop around it.
    fn iteration(&mut self, level: Level, groups: &[Group], value: Option<&Linear>) -> Result<Vec<Guarded>> {
        tick(1)?;
        let var = level.var();
        let parts = groups.iter().flat_map(|group| &group.parts);
        let parts = parts.filter_map(|part| match value {
            Some(value) => self.with_value(part, var, value),
            None => Some(part.with(self.pruned(part.pending.clone())?)),
        });
        let mut phased: Vec<_> = parts.map(|part| (part.phase.clone(), part)).collect();
        phased.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut items = Vec::new();
        for (phase, parts) in runs(phased) {
            let member = level.lattice.at(value.unwrap_or(&var.into())).shifted(phase);
            items.extend(self.descend(level, (member != var.into()).then_some(member), parts)?);
        }
        Ok(items)
    }

    fn descend(&mut self, level: Level, value: Option<Linear>, parts: Vec<Part>) -> Result<Vec<Guarded>> {
        self.values.push(value);
        let items = self.step(level.next, parts, level.in_option_domain);
        self.values.pop();
        items
    }

    /// What is left of `part` where `var` has `value`.
    fn with_value(&mut self, part: &Part, var: Var, value: &Linear) -> Option<Part> {
        let (old, new) = part.pending.split_at(part.pending.partition_point(|c| c.level() < var.level()));
        let mut new: Conjunction =
            new.iter().map(|c| self.context.variables.replace_in(c, var, value)).collect();
        new.retain(|constraint| constraint.truth() != Some(true));
        let new = self.pruned(new)?;
        if new.is_empty() {
            return Some(part.with(old.to_vec()));
        }
        let pending = tidy(old.iter().cloned().chain(new))?;
        (!self.context.excludes(&pending)).then(|| part.with(pending))
    }

    /// `pending` without what the context now implies; `None` if it plainly cannot hold.
    fn pruned(&mut self, pending: Conjunction) -> Option<Conjunction> {
        let may_change = pending.iter().any(|constraint| {
            constraint.expr.has_floor() || constraint.modulus().is_some() || constraint.truth().is_some()
        });
        let mut pending = if may_change { self.context.simplify_all(pending)? } else { pending };
        pending.retain(|constraint| !self.context.implies(constraint));
        Some(pending)
    }

    /// The first value and the number of values of the shortest run of counters that covers `groups`.
    fn unroll_window(&mut self, level: Level, groups: &[Group]) -> Result<(Linear, Int)> {
        let var = level.var();
        let mut shapes = Vec::new();
        for case in &self.plan.cases {
            let within = groups.iter().map(|group| {
                group.range.iter().chain(case).chain(&self.hints).cloned().collect::<Conjunction>()
            });
            shapes.extend(within.filter(|shape| !self.context.excludes(shape)));
        }
        // Any lower bound of a group will do as the start, once it is shifted to hold for all.
        let constant = Constraint::non_negative(var.into());
        let bounds = groups.iter().flat_map(|group| &group.range).flat_map(Constraint::halves);
        let mut directions: Vec<Linear> = Vec::new();
        for bound in std::iter::once(constant).chain(bounds).filter(|bound| bound.level() == var.level()) {
            let direction = if bound.expr.leads_negative() { bound.expr.negated() } else { bound.expr };
            if directions.iter().all(|known| known.terms != direction.terms) {
                directions.push(direction);
            }
        }
        let mut windows = Vec::new();
        for direction in directions {
            let mut greatest = |expr: &Linear| {
                let each =
                    shapes.iter().map(|shape| self.context.assuming(shape, |context| context.greatest(expr)));
                each.collect::<Option<Vec<_>>>().map(|each| each.into_iter().max().unwrap_or_default())
            };
            if let (Some(below), Some(above), Some(step)) =
                (greatest(&direction.negated()), greatest(&direction), direction.coefficient(var))
            {
                let count = &(&above + &below).div_floor(step) + &Int::ONE;
                windows.push((self.context.variables.bound(&direction.clone().shifted(below), var), count));
            }
        }
        tick(0)?;
        let problem = match windows.into_iter().min_by(|(_, a), (_, b)| a.cmp(b)) {
            Some((first, count)) if count <= MAX_UNROLL => {
                return Ok((self.context.simplify(&first), count));
            }
            Some((_, count)) => format!("it has {count} values, and the limit is {MAX_UNROLL}"),
            None => "no constant bounds the number of its values".to_owned(),
        };
        Err(Error::new(format!("cannot unroll schedule dimension {}: {problem}", level.depth)))
    }
}
