//! Undoes tiling by hand, so that the optimizer sees the plain nest and chooses its own tiles.

use std::collections::BTreeMap;

use polyloom_presburger::{Aff, Dim, Map, MultiAff, Set, Space, UnionMap};
use polyloom_schedule_tree::ScheduleTree;

use super::arrays::Accesses;
use super::assemble::schedule;
use super::drafts::{Draft, Order, body_around, holds, statement_id};
use super::polynomial::{Atom, Poly};
use super::reroll::simplified;
use super::{Extractor, Outcome, Place};
use crate::{Expr, ExprKind};

type Drafts = [(usize, Draft)];

pub fn instances(draft: &Draft) -> &Set {
    &draft.accesses[draft.accesses.len() - 1].place.instances
}

/// Whether the counters from `depth` on show nowhere but as plain terms of subscripts.
pub fn sees_counters_only_in_sums(draft: &Draft, depth: usize) -> Outcome<bool> {
    let Some(body) = &draft.body else { return Ok(false) };
    let mut pending: Vec<&Expr> = body.guard.iter().chain([&body.value]).collect();
    while let Some(expr) = pending.pop() {
        pending.extend(expr.operands());
        match expr.kind() {
            ExprKind::Holds(set) if !set.involves_dims(Dim::Set, 0, set.dim(Dim::Set))? => {}
            ExprKind::Holds(_) | ExprKind::Affine(_) => return Ok(false),
            _ => {}
        }
    }
    let is_plain = |atom: Atom| atom.depth() <= depth || matches!(atom, Atom::Counter(_));
    let mut levels = draft.accesses.iter().flat_map(|access| &access.path.levels);
    Ok(draft.accesses.iter().flat_map(|access| &access.conditions).all(|condition| condition.depth() == 0)
        && levels
            .all(|level| level.data.is_none() && level.index.terms().flat_map(|term| term.0).all(is_plain)))
}

/// Whether the statement does not look at the counter, and the other counters tell its value.
fn is_indifferent(draft: &Draft, depth: usize) -> Outcome<bool> {
    let levels = draft.accesses.iter().flat_map(|access| &access.path.levels);
    let mut atoms = levels.flat_map(|level| level.index.terms()).flat_map(|term| term.0);
    let all = instances(draft);
    Ok(atoms.all(|atom| atom != Atom::Counter(depth))
        && sees_counters_only_in_sums(draft, depth)?
        && all.dim(Dim::Set) > depth + 1
        && Map::from_domain(all).move_dims(Dim::Out, 0, Dim::In, depth, 1)?.is_single_valued()?)
}

/// The set without floors of counters, if bounds on each counter say the same, as they do for whole tiles.
fn without_tile_numbers(set: Set) -> Outcome<Set> {
    let set = simplified(set)?;
    if !set.involves_locals() {
        return Ok(set);
    }
    let mut hull = Set::from(set.remove_divs()?.simple_hull()?);
    for counter in 0..set.dim(Dim::Set) {
        let last = set.dim_max(counter)?.coalesce()?.insert_domain(set.space())?;
        hull = hull.intersect(&last.ge_set(&Aff::var(set.space(), Dim::Set, counter)?.into())?)?;
    }
    Ok(if hull.is_subset(&set)? { hull.coalesce()?.remove_redundancies()? } else { set })
}

/// The expression with its conditions on parameters in another space.
fn in_space(expr: &Expr, space: &Space) -> Outcome<Expr> {
    match expr.kind() {
        ExprKind::Holds(set) => {
            Ok(Expr::new(expr.ty(), ExprKind::Holds(Set::universe(space).intersect_params(&set.params()?)?)))
        }
        _ => expr.map_operands(|operand| in_space(operand, space)),
    }
}

/// The order without the loops over tiles. Notes their depths for each statement, outermost first.
fn without_tiles(
    order: &[Order],
    depth: usize,
    drafts: &Drafts,
    tiles: &mut BTreeMap<usize, Vec<usize>>,
) -> Outcome<Vec<Order>> {
    let mut plain = Vec::new();
    for item in order {
        let Order::Loop { step, body } = item else {
            plain.push(item.clone());
            continue;
        };
        let inside: Vec<_> = drafts.iter().filter(|(index, _)| holds(body, *index)).collect();
        let is_tile = inside
            .iter()
            .try_fold(true, |all, (_, draft)| Outcome::Ok(all && is_indifferent(draft, depth)?))?;
        inside.iter().filter(|_| is_tile).for_each(|(index, _)| tiles.entry(*index).or_default().push(depth));
        let body = without_tiles(body, depth + 1, drafts, tiles)?;
        plain.extend(if is_tile { body } else { vec![Order::Loop { step: *step, body }] });
    }
    Ok(plain)
}

fn times(order: &[Order], domains: &BTreeMap<usize, Set>) -> Outcome<UnionMap> {
    let (sets, node) = schedule(order, 0, domains)?;
    Ok(ScheduleTree::new(sets.into_iter().collect(), node)?.flat_schedule()?)
}

/// An inner counter that the statement adds a multiple of the outer one to, and that multiple.
fn partner(draft: &Draft, outer: usize) -> Option<(usize, i128)> {
    let mut indices = draft.accesses.iter().flat_map(|access| &access.path.levels).map(|level| &level.index);
    indices.find_map(|index| {
        let (mut monomial, coefficient) =
            index.terms().find(|term| term.0.first() == Some(&Atom::Counter(outer)))?;
        (outer + 1..instances(draft).dim(Dim::Set)).find_map(|inner| {
            monomial[0] = Atom::Counter(inner);
            let own = index.coefficient(&monomial);
            (own != 0 && coefficient % own == 0).then(|| (inner, coefficient / own))
        })
    })
}

impl Extractor<'_> {
    /// Each access keeps its own conditions, which must mention no counter.
    pub(super) fn set_instances(&self, draft: &mut Draft, instances: &Set) -> Outcome<()> {
        for access in &mut draft.accesses {
            access.place = Place {
                instances: self.restrict(instances, &access.conditions)?,
                iterations: instances.clone(),
            };
        }
        Ok(())
    }

    /// The statement with the counter at `inner` greater by `factor` times that at `outer`.
    fn skewed(&self, draft: &Draft, [outer, inner]: [usize; 2], factor: i128) -> Outcome<Option<Draft>> {
        let Some(before) = Poly::from(Atom::Counter(outer))
            .mul(&factor.into())
            .map(|shift| Poly::from(Atom::Counter(inner)).sub(&shift))
        else {
            return Ok(None);
        };
        let space = instances(draft).space();
        let back = Aff::var(space, Dim::Set, inner)?.sub(&Aff::var(space, Dim::Set, outer)?.scale(factor))?;
        let instances =
            instances(draft).preimage(&MultiAff::identity(&space.map_from_set())?.set_at(inner, &back)?)?;
        let mut draft = draft.clone();
        self.set_instances(&mut draft, &instances)?;
        for access in &mut draft.accesses {
            for level in &mut access.path.levels {
                let Some(index) =
                    level.index.substitute(|atom| (atom == Atom::Counter(inner)).then(|| before.clone()))
                else {
                    return Ok(None);
                };
                level.index = index;
            }
        }
        Ok(Some(draft))
    }

    /// Where a loop counts tiles and others count within one, as in `a[ii + i]`, lets those count from the
    /// start of the array. That changes no order.
    pub(super) fn join_counters(&mut self, order: &[Order], depth: usize) -> Outcome<()> {
        for item in order {
            let Order::Loop { body, .. } = item else { continue };
            let inside: Vec<usize> = (0..self.drafts.len())
                .filter(|index| self.drafts[*index].body.is_some() && holds(body, *index))
                .collect();
            let mut joined: Vec<(usize, (usize, i128), Draft)> = Vec::new();
            for &index in inside.iter().filter(|_| self.surveys.is_empty()) {
                let Some(shift @ (inner, factor)) = partner(&self.drafts[index], depth) else { break };
                let Some(draft) = self.skewed(&self.drafts[index], [depth, inner], factor)? else { break };
                // All statements of the inner loop must move alike.
                let shares_loop =
                    |other: usize, at: usize| holds(body_around(body, other, at - depth), index);
                let mut others =
                    joined.iter().filter(|(other, (at, _), _)| shares_loop(*other, inner.min(*at)));
                if !is_indifferent(&draft, depth)? || others.any(|other| other.1 != shift) {
                    break;
                }
                joined.push((index, shift, draft));
            }
            if joined.len() == inside.len() {
                joined.into_iter().for_each(|(index, _, draft)| self.drafts[index] = draft);
            }
            self.join_counters(body, depth + 1)?;
        }
        Ok(())
    }

    /// Drops the loops over tiles, if all accesses that conflict keep their order. Returns whether it did.
    pub(super) fn untile(
        &self,
        order: &mut Vec<Order>,
        drafts: &mut Drafts,
        accesses: &Accesses,
    ) -> Outcome<bool> {
        let mut tiles = BTreeMap::new();
        let plain = without_tiles(order, 0, drafts, &mut tiles)?;
        if tiles.is_empty() || !self.surveys.is_empty() {
            return Ok(false);
        }
        let (mut old, mut new, mut renaming) = (BTreeMap::new(), BTreeMap::new(), UnionMap::empty());
        for (index, draft) in &*drafts {
            let domain = instances(draft).set_tuple_id(&statement_id(*index));
            let mut to_plain = Map::identity(&domain.space().map_from_set())?.intersect_domain(&domain)?;
            for depth in tiles.get(index).into_iter().flatten().rev() {
                to_plain = to_plain.project_out(Dim::Out, *depth, 1)?;
            }
            to_plain = to_plain.set_tuple_id(Dim::Out, &statement_id(*index));
            if !to_plain.is_injective()? {
                return Ok(false);
            }
            new.insert(*index, to_plain.range()?);
            old.insert(*index, domain);
            renaming = renaming.add_map(&to_plain)?;
        }
        let relations = |only_writes: bool| {
            accesses.values().filter(move |it| it.is_write() || !only_writes).map(|it| it.relation.clone())
        };
        let conflicts = relations(true)
            .collect::<UnionMap>()
            .apply_range(&relations(false).collect::<UnionMap>().reverse())?;
        let (before, after) = (times(order, &old)?, renaming.apply_range(&times(&plain, &new)?)?);
        let ordered = conflicts.union(&conflicts.reverse())?.intersect(&before.lex_lt(&before)?)?;
        if !ordered.intersect(&after.lex_gt(&after)?)?.intersect_params(&self.known()?)?.is_empty()? {
            return Ok(false);
        }
        for (index, draft) in drafts {
            let Some(depths) = tiles.get(index) else { continue };
            let instances = without_tile_numbers(
                depths
                    .iter()
                    .rev()
                    .try_fold(instances(draft).clone(), |set, depth| set.project_out(Dim::Set, *depth, 1))?,
            )?;
            let space = instances.space().set_tuple_id(Dim::Set, &statement_id(*index));
            if let Some(body) = &mut draft.body {
                for expr in body.guard.iter_mut().chain([&mut body.value]) {
                    *expr = in_space(expr, &space)?;
                }
            }
            let moved = |atom| match atom {
                Atom::Counter(at) => {
                    Some(Poly::from(Atom::Counter(at - depths.partition_point(|depth| *depth < at))))
                }
                _ => None,
            };
            self.set_instances(draft, &instances)?;
            for access in &mut draft.accesses {
                for level in &mut access.path.levels {
                    level.index = level.index.substitute(moved).expect("new names keep a polynomial tame");
                }
            }
        }
        *order = plain;
        Ok(true)
    }
}
