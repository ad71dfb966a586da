//! Rolls up loops that were unrolled by hand, and joins them with the loops for their remainders.

use polyloom_presburger::{Aff, Dim, MultiAff, Set};

use super::drafts::{Draft, DraftAccess, Order};
use super::polynomial::{Atom, Poly};
use super::{Extractor, Outcome, Place};
use crate::{Body, Expr, ExprKind};

/// The statements of a loop that holds no other loop.
fn statements(item: &Order) -> Option<(i64, Vec<usize>)> {
    let Order::Loop { step, body } = item else { return None };
    let each = body.iter().map(|item| if let Order::Statement(index) = item { Some(*index) } else { None });
    Some((*step, each.collect::<Option<_>>()?))
}

/// Whether it holds a function of the instances of its own statement.
fn has_counter(value: &Expr) -> bool {
    value.any(&mut |part| matches!(part.kind(), ExprKind::Affine(_) | ExprKind::Holds(_)))
}

fn is_same_value(a: &Expr, b: &Expr) -> bool {
    !has_counter(a) && format!("{a:?}") == format!("{b:?}")
}

/// Whether `copy` does in each iteration what `first` would do `shift` iterations later.
fn is_copy(first: &Draft, copy: &Draft, counter: Atom, shift: i64) -> bool {
    let (Some(Body { guard: None, value: a, .. }), Some(Body { guard: None, value: b, .. })) =
        (&first.body, &copy.body)
    else {
        return false;
    };
    let is_shifted = |(a, b): (&DraftAccess, &DraftAccess)| {
        let mut path = a.path.clone();
        let is_plain = path.levels.iter_mut().all(|level| {
            let mut atoms = level.index.terms().flat_map(|term| term.0);
            let has_floor = atoms.any(|atom| atom != counter && atom.depth() == counter.depth());
            drop(atoms);
            let shifted =
                level.index.substitute(|atom| (atom == counter).then(|| Poly::from(atom).plus(shift.into())));
            shifted.map(|index| level.index = index).is_some() && !has_floor
        });
        is_plain
            && path.is_same_as(&b.path)
            && (a.kind, a.element, a.conditional) == (b.kind, b.element, b.conditional)
            && a.conditions.is_empty()
            && b.conditions.is_empty()
    };
    is_same_value(a, b)
        && first.accesses.len() == copy.accesses.len()
        && first.accesses.iter().zip(&copy.accesses).all(is_shifted)
}

/// The set as one polyhedron without strides, if it is one.
pub fn simplified(set: Set) -> Outcome<Set> {
    let hull = Set::from(set.remove_divs()?.simple_hull()?);
    Ok(if hull.is_subset(&set)? { hull } else { set.coalesce()? })
}

impl Extractor<'_> {
    pub(super) fn reroll(&mut self, order: &mut [Order], depth: usize) -> Outcome<()> {
        for position in 0..order.len() {
            let Order::Loop { body, .. } = &mut order[position] else { continue };
            self.reroll(body, depth + 1)?;
            let Some((step @ 2.., all)) = statements(&order[position]) else { continue };
            let Some(rolled) = self.rolled(&all, step, depth)? else { continue };
            let kept = &all[..all.len() / step as usize];
            let mut instances = rolled;
            for neighbour in [position.wrapping_sub(1), position + 1] {
                let Some((1, rest)) = order.get(neighbour).and_then(statements) else { continue };
                let is_same = |(a, b): (&usize, &usize)| {
                    is_copy(&self.drafts[*a], &self.drafts[*b], Atom::Counter(depth), 0)
                };
                let Some(remainder) = self.common_instances(&rest)? else { continue };
                let (early, late) =
                    if neighbour < position { (&remainder, &instances) } else { (&instances, &remainder) };
                if rest.len() == kept.len()
                    && kept.iter().zip(&rest).all(is_same)
                    && self.precedes(early, late, depth)?
                {
                    instances = instances.union(&remainder)?;
                    rest.iter().for_each(|index| self.drafts[*index] = Draft::default());
                }
            }
            let instances = simplified(instances)?;
            let place = Place { iterations: instances.clone(), instances };
            all[kept.len()..].iter().for_each(|index| self.drafts[*index] = Draft::default());
            for index in kept {
                self.drafts[*index].accesses.iter_mut().for_each(|access| access.place = place.clone());
            }
            order[position] =
                Order::Loop { step: 1, body: kept.iter().copied().map(Order::Statement).collect() };
        }
        Ok(())
    }

    /// The instances of all these statements, if they have the same.
    fn common_instances(&self, statements: &[usize]) -> Outcome<Option<Set>> {
        let each = statements.iter().map(|index| Some(&self.drafts[*index].accesses.last()?.place.instances));
        let all = each.collect::<Option<Vec<_>>>().unwrap_or_default();
        for pair in all.windows(2) {
            if !pair[0].is_equal(pair[1])? {
                return Ok(None);
            }
        }
        Ok(all.first().copied().cloned())
    }

    /// The instances of the first copy of the body, if it took the place of all `step` copies.
    fn rolled(&self, all: &[usize], step: i64, depth: usize) -> Outcome<Option<Set>> {
        let length = all.len() / step as usize;
        let is_repeated = |(at, index): (usize, &usize)| {
            is_copy(
                &self.drafts[all[at % length]],
                &self.drafts[*index],
                Atom::Counter(depth),
                (at / length) as i64,
            )
        };
        if length == 0 || !all.len().is_multiple_of(step as usize) || !all.iter().enumerate().all(is_repeated)
        {
            return Ok(None);
        }
        let Some(mut shifted) = self.common_instances(all)? else { return Ok(None) };
        let mut union = shifted.clone();
        let back = Aff::var(shifted.space(), Dim::Set, depth)?.add_constant(-1);
        let back = MultiAff::identity(&shifted.space().map_from_set())?.set_at(depth, &back)?;
        for _ in 1..step {
            shifted = shifted.preimage(&back)?;
            union = union.union(&shifted)?;
        }
        Ok(Some(union))
    }

    /// Whether in each run of their loop, all of `early` comes before all of `late`.
    fn precedes(&self, early: &Set, late: &Set, depth: usize) -> Outcome<bool> {
        let mut pairs = polyloom_presburger::Map::from_domain_and_range(early, late)?;
        for outer in 0..depth {
            pairs = pairs.equate(Dim::In, outer, Dim::Out, outer)?;
        }
        Ok(!self.can_happen(&pairs.subtract(&pairs.order_lt(Dim::In, depth, Dim::Out, depth)?)?.wrap())?)
    }
}
