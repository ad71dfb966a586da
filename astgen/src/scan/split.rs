//! Cutting one dimension into intervals that each get one loop.

use polyloom_presburger::{Int, tick};
use polyloom_schedule_tree::LoopType;

use super::limits::End;
use super::order::{Group, definition, group_by_range, ranges, runs};
use super::{Level, Part, Scanner};
use crate::Result;
use crate::affine::{Conjunction, Constraint, tidy};
use crate::code::{Code, Guarded};
use crate::plan::OptionDomain;

/// Past this many regions, a dimension without options gets one loop with conditions inside.
const MAX_DEFAULT_REGIONS: usize = 16;

/// Past this many distinct ranges, it does so without a search for regions, which is quadratic.
const MAX_DEFAULT_GROUPS: usize = 32;

impl Scanner<'_> {
    pub(super) fn member(&mut self, level: Level, mut parts: Vec<Part>) -> Result<Vec<Guarded>> {
        parts.retain_mut(|part| {
            part.phase = Int::ZERO;
            let bounds = self.in_counters(&self.plan.pieces[part.piece].shadows.levels[level.depth + 1]);
            let bounds = self.context.simplify_all(bounds);
            let pending = bounds.and_then(|bounds| tidy(part.pending.drain(..).chain(bounds)));
            pending.map(|pending| part.pending = pending).is_some()
        });
        let applies = level.in_option_domain || !level.member.continues_option_domain;
        self.option_domains(
            Level { in_option_domain: false, ..level },
            if applies { &level.member.option_domains } else { &[] },
            parts,
        )
    }

    /// Scans what lies before, in and after the first option domain; the other option domains apply outside it.
    fn option_domains(
        &mut self,
        level: Level,
        option_domains: &[OptionDomain],
        parts: Vec<Part>,
    ) -> Result<Vec<Guarded>> {
        tick(1)?;
        let Some((option_domain, others)) = option_domains.split_first().filter(|_| !parts.is_empty()) else {
            return self.interval(level, level.member.loop_type, parts);
        };
        let shape = self.in_counters(&option_domain.shape);
        let shape = self.context.simplify_all(shape);
        let Some(shape) = shape.filter(|shape| !self.restricted(&parts, shape).is_empty()) else {
            return self.option_domains(level, others, parts);
        };
        let mut cuts: Conjunction = shape.iter().flat_map(Constraint::halves).collect();
        cuts.retain(|cut| !parts.iter().all(|part| self.context.assuming(&part.pending, |c| c.implies(cut))));
        let (outer, bounds): (Conjunction, Conjunction) =
            cuts.into_iter().partition(|cut| cut.level() <= level.depth);
        let common = self.common_range(level, &parts);
        let bounds = self.context.assuming(common.iter().chain(&outer), |context| context.gist(bounds));
        let outer = self.context.assuming(common.iter().chain(&bounds), |context| {
            context.gist(tidy(outer.clone()).unwrap_or(outer))
        });
        if outer.is_empty() {
            return self.around_option_domain(level, option_domain, others, &bounds, &parts);
        }
        let inside = self.restricted(&parts, &outer);
        let mut then = self.assuming(&outer, |scanner| {
            scanner.around_option_domain(level, option_domain, others, &bounds, &inside)
        })?;
        let opposite = Vec::from_iter(self.context.opposite(&outer.clone().into()));
        let outside = self.restricted(&parts, &opposite);
        let otherwise = self.assuming(&opposite, |scanner| scanner.option_domains(level, others, outside))?;
        let split = then.len();
        then.extend(otherwise);
        let valid: Conjunction = common.into_iter().filter(|c| c.level() <= level.depth).collect();
        let guard = self.context.hoist(&mut then, level.depth, &valid);
        let otherwise = then.split_off(split);
        let [then, otherwise] = [(then, &outer), (otherwise, &opposite)].map(|(items, facts)| {
            self.context.assuming(guard.all.iter().chain(facts), |context| context.close(items))
        });
        let code = if then == otherwise {
            then
        } else {
            vec![Code::If { condition: outer.into(), then, otherwise }]
        };
        Ok(if code.is_empty() { Vec::new() } else { vec![Guarded { guard, code }] })
    }

    /// Cuts at one bound after the other. What fails a lower bound precedes all that is left, and
    /// what fails an upper bound follows it.
    fn around_option_domain(
        &mut self,
        level: Level,
        option_domain: &OptionDomain,
        others: &[OptionDomain],
        bounds: &[Constraint],
        parts: &[Part],
    ) -> Result<Vec<Guarded>> {
        let Some((bound, bounds)) = bounds.split_first() else {
            let parts = self.restricted(parts, &[]);
            return self.interval(Level { in_option_domain: true, ..level }, option_domain.loop_type, parts);
        };
        let inside = self.restricted(parts, std::slice::from_ref(bound));
        let inside = self.around_option_domain(level, option_domain, others, bounds, &inside)?;
        let outside = self.restricted(parts, &[bound.opposite()]);
        let outside = self.option_domains(level, others, outside)?;
        let (first, second) = if bound.expr.leads_negative() { (inside, outside) } else { (outside, inside) };
        Ok(first.into_iter().chain(second).collect())
    }

    /// What is left of `parts` inside `region`.
    fn restricted<'p>(
        &mut self,
        parts: impl IntoIterator<Item = &'p Part>,
        region: &[Constraint],
    ) -> Vec<Part> {
        let restrict = |part: &Part| {
            let pending = tidy(part.pending.iter().chain(region).cloned())?;
            (!self.context.excludes(&pending)).then(|| part.with(pending))
        };
        parts.into_iter().filter_map(restrict).collect()
    }

    fn common_range(&mut self, level: Level, parts: &[Part]) -> Conjunction {
        let groups = group_by_range(parts.to_vec(), level.var());
        self.context.hull(&ranges(&groups))
    }

    /// Scans parts to which one loop type applies.
    fn interval(&mut self, level: Level, loop_type: LoopType, parts: Vec<Part>) -> Result<Vec<Guarded>> {
        let mut items = Vec::new();
        if let Some(first) = parts.first().and_then(|part| definition(&part.pending, level.var()))
            && let Some(offsets) = (parts.iter())
                .map(|part| definition(&part.pending, level.var()).filter(|own| own.terms == first.terms))
                .map(|equation| Some(-&equation?.constant))
                .collect::<Option<Vec<_>>>()
        {
            // The values differ by constants, as those that stand for textual order do.
            let mut keyed: Vec<_> = offsets.into_iter().zip(parts).collect();
            keyed.sort_by(|(a, _), (b, _)| a.cmp(b));
            for (_, parts) in runs(keyed) {
                items.extend(self.single_value(level, parts)?);
            }
            return Ok(items);
        }
        let mut groups = group_by_range(parts, level.var());
        if groups.len() == 1 {
            return self.one_loop(level, loop_type, parts_of(groups));
        }
        groups.retain(|group| !self.context.excludes(&group.range));
        for component in self.components(level, groups, false)? {
            items.extend(self.component(level, loop_type, parts_of(component))?);
        }
        Ok(items)
    }

    /// Scans parts whose instances interleave.
    fn component(&mut self, level: Level, loop_type: LoopType, mut parts: Vec<Part>) -> Result<Vec<Guarded>> {
        // Ranges that differ by less than the stride are the same in terms of the counter.
        let lattice = &self.widen_stride(level.var(), level.lattice, &mut parts);
        let level = Level { lattice, ..level };
        let groups = group_by_range(parts, level.var());
        let regions = match loop_type {
            _ if groups.len() <= 1 => None,
            LoopType::Separate => {
                let tested = self.tested_ranges(level, &groups);
                Some(self.separated(&slices(&tested))?)
            }
            LoopType::Default => self.default_regions(level, &groups)?,
            _ => None,
        };
        match regions {
            Some(regions) => self.regions(level, loop_type, regions, &groups),
            None => self.one_loop(level, loop_type, parts_of(groups)),
        }
    }

    /// How to cut a dimension that has no option; `None` for one loop.
    fn default_regions(&mut self, level: Level, groups: &[Group]) -> Result<Option<Vec<Conjunction>>> {
        if groups.len() > MAX_DEFAULT_GROUPS {
            return Ok(None);
        }
        if let Some(regions) = self.cheap_separation(level, groups)? {
            return Ok(Some(regions));
        }
        if self.context.convex_union(&ranges(groups)).is_some() {
            return Ok(None);
        }
        // A gap in which the inner loops are empty by themselves costs no test. It is no wider than
        // the ranges themselves if they have both ends in common.
        let hull = self.context.hull(&ranges(groups));
        if [End::Lower, End::Upper].iter().all(|end| !end.bounds(level, &hull).is_empty()) {
            let tested = self.tested_ranges(level, groups);
            if tested.len() == 1 || self.context.convex_union(&slices(&tested)).is_some() {
                return Ok(None);
            }
        }
        self.convex_regions(&ranges(groups))
    }

    /// The separated regions, if they copy little code and spare most iterations a test: they peel off
    /// a first or last iteration, or give a part that skips values a loop with its own stride.
    fn cheap_separation(&mut self, level: Level, groups: &[Group]) -> Result<Option<Vec<Conjunction>>> {
        let var = level.var();
        let (points, spans): (Vec<_>, Vec<_>) =
            groups.iter().partition(|group| definition(&group.range, var).is_some());
        let skips_values = groups
            .iter()
            .flat_map(|group| &group.parts)
            .flat_map(|part| &part.pending)
            .any(|c| !c.is_convex_in(var));
        let copied: usize = spans.iter().map(|group| group.parts.len()).sum();
        if points.len() > 3 || copied > 2 || (points.is_empty() && !skips_values) {
            return Ok(None);
        }
        let tested = self.tested_ranges(level, groups);
        let mut regions = self.separated(&slices(&tested))?;
        regions.retain(|region| {
            groups.iter().any(|group| !self.context.excludes(group.range.iter().chain(region)))
        });
        Ok((regions.len() <= if skips_values { 6 } else { 2 }).then_some(regions))
    }

    /// The distinct ranges of the parts, without the constraints that their inner loops enforce anyway.
    fn tested_ranges(&mut self, level: Level, groups: &[Group]) -> Vec<Conjunction> {
        let mut distinct = Vec::new();
        for Group { range, parts } in groups {
            let range = self.context.gist(range.clone());
            for part in parts {
                let derived = self.plan.pieces[part.piece].shadows.derived.iter();
                let mut derived = self.in_counters(derived.filter(|c| c.level() <= level.var().level()));
                if !level.lattice.stride.is_one() {
                    let member = level.lattice.at(&level.var().into()).shifted(&part.phase);
                    derived
                        .iter_mut()
                        .for_each(|c| *c = self.context.variables.replace_in(c, level.var(), &member));
                }
                let mut tested = range.clone();
                tested.retain(|constraint| !derived.iter().any(|free| free.plainly_implies(constraint)));
                if !distinct.contains(&tested) {
                    distinct.push(tested);
                }
            }
        }
        distinct
    }

    /// Scans disjoint `regions` that cover `groups`, each with a loop of its own where they can be ordered.
    fn regions(
        &mut self,
        level: Level,
        loop_type: LoopType,
        regions: Vec<Conjunction>,
        groups: &[Group],
    ) -> Result<Vec<Guarded>> {
        let mut cut = Vec::new();
        for range in regions {
            let parts = self.restricted(groups.iter().flat_map(|group| &group.parts), &range);
            if !parts.is_empty() {
                cut.push(Group { range, parts });
            }
        }
        let mut items = Vec::new();
        for component in self.components(level, cut, true)? {
            items.extend(self.one_loop(level, loop_type, parts_of(component))?);
        }
        Ok(items)
    }

    /// Disjoint regions in each of which the same shapes are present throughout.
    fn separated(&mut self, shapes: &[&[Constraint]]) -> Result<Vec<Conjunction>> {
        let mut regions: Vec<(Vec<usize>, Conjunction)> = Vec::new();
        for (index, shape) in shapes.iter().enumerate() {
            let mut refined = Vec::new();
            for (mut present, region) in regions {
                let both =
                    tidy(region.iter().chain(*shape).cloned()).filter(|both| !self.context.excludes(both));
                let Some(both) = both else {
                    refined.push((present, region));
                    continue;
                };
                refined.extend(
                    self.context.subtract(&region, shape)?.into_iter().map(|rest| (present.clone(), rest)),
                );
                present.push(index);
                refined.push((present, both));
            }
            refined
                .extend(self.outside(shape, &shapes[..index])?.into_iter().map(|rest| (vec![index], rest)));
            refined.sort();
            regions = Vec::new();
            for (present, alike) in runs(refined) {
                for region in self.coalesced(alike) {
                    regions.push((present.clone(), self.context.gist(region)));
                }
            }
        }
        Ok(regions.into_iter().map(|(_, region)| region).collect())
    }

    /// Few disjoint regions with the points of `shapes`; `None` if it takes too many.
    fn convex_regions(&mut self, shapes: &[&[Constraint]]) -> Result<Option<Vec<Conjunction>>> {
        let merged = self.coalesced(shapes.iter().map(|shape| shape.to_vec()).collect());
        let merged: Vec<_> = merged.iter().map(Vec::as_slice).collect();
        let mut regions = Vec::new();
        for (index, shape) in merged.iter().enumerate() {
            regions.extend(self.outside(shape, &merged[..index])?);
            if regions.len() > MAX_DEFAULT_REGIONS {
                return Ok(None);
            }
        }
        Ok(Some(self.coalesced(regions)))
    }

    fn outside(&mut self, shape: &[Constraint], holes: &[&[Constraint]]) -> Result<Vec<Conjunction>> {
        let mut rest = vec![shape.to_vec()];
        for hole in holes {
            rest = rest
                .iter()
                .map(|part| self.context.subtract(part, hole))
                .collect::<Result<Vec<_>>>()?
                .concat();
        }
        Ok(rest)
    }

    /// Replaces pairs whose union is convex by that union.
    fn coalesced(&mut self, shapes: Vec<Conjunction>) -> Vec<Conjunction> {
        let mut done: Vec<Conjunction> = Vec::new();
        for mut shape in shapes {
            while let Some((at, union)) =
                (0..done.len()).find_map(|at| Some((at, self.context.convex_union(&[&done[at], &shape])?)))
            {
                done.remove(at);
                shape = self.context.gist(union);
            }
            done.push(shape);
        }
        done
    }
}

fn slices(shapes: &[Conjunction]) -> Vec<&[Constraint]> {
    shapes.iter().map(Vec::as_slice).collect()
}

fn parts_of(groups: Vec<Group>) -> Vec<Part> {
    groups.into_iter().flat_map(|group| group.parts).collect()
}
