//! Joins two loops that only ever count as one, as `b` and `t` do in `x[(b * T + t) * C + i]`.
//!
//! The inner loop then runs up to `B * T`, and the outer one once, which keeps the order of all instances.
//! A batch of short products so becomes one long one.

use polyloom_presburger::{Dim, Set};

use super::drafts::{Draft, Order, holds};
use super::formula::Formula;
use super::polynomial::{Atom, Poly};
use super::untile::{instances, sees_counters_only_in_sums};
use super::{Extractor, Outcome};
use crate::InputId;

/// The backend joins a nest of two by itself, where its rows turn out to have no gaps.
const MIN_LOOPS: usize = 3;

impl Extractor<'_> {
    pub(super) fn collapse(&mut self, order: &[Order], depth: usize) -> Outcome<()> {
        for item in order {
            let Order::Loop { step, body } = item else { continue };
            self.collapse(body, depth + 1)?;
            let inside: Vec<usize> = (0..self.drafts.len())
                .filter(|index| self.drafts[*index].body.is_some() && holds(body, *index))
                .collect();
            let holds_all = |item: &Order| matches!(item, Order::Loop { step: 1, body } if inside.iter().all(|index| holds(body, *index)));
            let is_deep =
                inside.iter().any(|index| instances(&self.drafts[*index]).dim(Dim::Set) >= MIN_LOOPS);
            if *step == 1 && is_deep && body.iter().any(holds_all) && self.surveys.is_empty() {
                self.collapse_pair(&inside, depth)?;
            }
        }
        Ok(())
    }

    /// Joins the loop at `outer` with the next, if both are around all of `inside`.
    fn collapse_pair(&mut self, inside: &[usize], outer: usize) -> Outcome<()> {
        let first = instances(&self.drafts[inside[0]]).clone();
        let (Some(rows), Some(row)) =
            (self.likely_length(&first, outer)?, self.likely_length(&first, outer + 1)?)
        else {
            return Ok(());
        };
        let [slow, fast] = [outer, outer + 1].map(Atom::Counter);
        let Some((total, position)) = rows.mul(&row).zip(row.mul(&slow.into())) else { return Ok(()) };
        let position = position.add(&fast.into());
        let mut joined: Vec<Draft> = inside.iter().map(|index| self.drafts[*index].clone()).collect();
        for draft in &mut joined {
            if !sees_counters_only_in_sums(draft, outer)? {
                return Ok(());
            }
            for access in &mut draft.accesses {
                let written = access.path.clone();
                let mut is_moved = false;
                for level in &mut access.path.levels {
                    let new = level.index.substitute(|atom| (atom == slow).then(Poly::default));
                    let back = new
                        .as_ref()
                        .and_then(|it| it.substitute(|atom| (atom == fast).then(|| position.clone())));
                    let Some(new) = new.filter(|_| back.as_ref() == Some(&level.index)) else {
                        return Ok(());
                    };
                    is_moved |= std::mem::replace(&mut level.index, new) != level.index;
                }
                if is_moved && !self.is_only_spelling(&written, inside) {
                    return Ok(());
                }
            }
        }
        let (Some(rows), Some(row)) = (self.linear(&rows)?, self.linear(&row)?) else { return Ok(()) };
        let rectangle = [Formula::within(&slow.into(), &rows), Formula::within(&fast.into(), &row)];
        let mut others = Vec::new();
        for draft in &joined {
            others.push(instances(draft).eliminate(Dim::Set, outer, 2)?);
            if !self.restrict(&others[others.len() - 1], &rectangle)?.is_equal(instances(draft))? {
                return Ok(());
            }
        }
        let Some(total) = self.linear(&total)? else { return Ok(()) };
        // The other dimensions still say that both lengths are positive, so no two negative ones make a product.
        let line = [Formula::Zero(slow.into()), Formula::within(&fast.into(), &total)];
        for ((index, mut draft), others) in inside.iter().zip(joined).zip(others) {
            self.set_instances(&mut draft, &self.restrict(&others, &line)?)?;
            self.drafts[*index] = draft;
        }
        Ok(())
    }

    /// Whether all accesses from the root of `path` are like it, and `inside`. Any other would need the rows.
    fn is_only_spelling(&self, path: &super::paths::Path, inside: &[usize]) -> bool {
        self.drafts.iter().enumerate().all(|(index, draft)| {
            let mut same_root = draft.accesses.iter().filter(|access| access.path.root == path.root);
            same_root.all(|access| inside.contains(&index) && access.path.is_same_as(path))
        })
    }

    /// One more than the last value of a counter, in the terms of subscripts, if that is a polynomial.
    fn likely_length(&self, instances: &Set, counter: usize) -> Outcome<Option<Poly>> {
        let [(_, last)] = &instances.dim_max(counter)?.pieces()[..] else {
            return Ok(None);
        };
        let term = |(position, id): (usize, &polyloom_presburger::Id)| {
            let input = InputId(self.inputs.iter().position(|slot| slot.input.name == id.name())?);
            let mut monomial: Vec<_> =
                self.factors(input).unwrap_or(&[input]).iter().copied().map(Atom::Input).collect();
            monomial.sort_unstable_by(|a, b| b.cmp(a));
            Some((monomial, i128::from(last.coefficient(Dim::Param, position).to_i64()?)))
        };
        let constant = last.constant().to_i64().map(|constant| (Vec::new(), i128::from(constant) + 1));
        let length: Option<Poly> =
            last.domain_space().param_ids().iter().enumerate().map(term).chain([constant]).collect();
        Ok(length.filter(|length| length.as_constant().is_none_or(|length| length > 1)))
    }
}
