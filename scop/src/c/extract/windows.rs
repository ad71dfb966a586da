//! Arrays whose rows need not lie side by side: windows that overlap, run-time increments, slices of rows.
//!
//! Each stride is then a dimension of its own, and no subscript has to stay within an extent.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::arrays::Member;
use super::assumptions::Standing;
use super::formula::Formula;
use super::paths::Level;
use super::polynomial::{Atom, Poly};
use super::{Extractor, Outcome};
use crate::{AccessKind, InputId, Layout};

/// The factors of a monomial that change in the region, and those that do not.
fn split(monomial: Vec<Atom>) -> (Vec<Atom>, Vec<Atom>) {
    monomial.into_iter().partition(|atom| atom.depth() > 0)
}

impl Extractor<'_> {
    /// Gives a flat array its dimensions. If it is only read, what data adds to a subscript gets the first.
    pub(super) fn unflatten(
        &mut self,
        extents: &mut Vec<Option<Poly>>,
        members: &mut [Member],
    ) -> Outcome<Layout> {
        let flat: Vec<Level> = members.iter().map(|member| member.levels[0].clone()).collect();
        let has_data = flat.iter().any(|level| level.data.is_some());
        let is_written = members.iter().any(|member| member.access.kind != AccessKind::Read);
        if has_data && (is_written || flat.iter().all(|level| level.index.depth() == 0)) {
            return Ok(Layout::Dense);
        }
        members.iter_mut().for_each(|member| member.levels[0].data = None);
        self.delinearize(extents, members)?;
        match self.strides(extents, members, has_data)? {
            Some(mut strides) => {
                for (member, level) in members.iter_mut().zip(flat).filter(|_| has_data) {
                    member.levels.insert(0, Level { index: Poly::default(), ..level });
                }
                strides.splice(..0, has_data.then(|| self.as_input(&1.into())).flatten());
                *extents = vec![None; strides.len() + 1];
                return Ok(Layout::Strided(strides));
            }
            None if has_data => {
                extents.truncate(1);
                members.iter_mut().zip(flat).for_each(|(member, level)| member.levels = vec![level]);
            }
            None => {}
        }
        Ok(Layout::Dense)
    }

    /// The strides, if they are wanted or serve better than these extents.
    fn strides(
        &mut self,
        extents: &[Option<Poly>],
        members: &mut [Member],
        is_wanted: bool,
    ) -> Outcome<Option<Vec<InputId>>> {
        let mut strides = vec![Poly::from(1)];
        for extent in extents[1..].iter().rev().flatten() {
            let Some(stride) = strides[0].mul(extent) else { return Ok(None) };
            strides.insert(0, stride);
        }
        let is_nonlinear = |level: &Level| {
            level.index.terms().any(|(monomial, _)| monomial.len() > 1 && monomial[0].depth() > 0)
        };
        let mut levels = members.iter().flat_map(|member| &member.levels);
        if levels.any(is_nonlinear) {
            return self.by_monomials(&strides, members);
        }
        // Rows that are written, each from its start, can only lie side by side.
        let is_written = members.iter().any(|member| member.access.kind != AccessKind::Read);
        let mut is_dense = !is_wanted;
        for (dimension, extent) in extents.iter().enumerate() {
            let Some(extent) = extent.as_ref().filter(|extent| extent.degree() > 0) else { continue };
            let (mut is_within, mut is_forwards, mut is_from_start) = (true, true, false);
            for member in &*members {
                let (Some(column), instances) =
                    (self.linear(&member.levels[dimension].index)?, &member.access.place.instances)
                else {
                    return Ok(None);
                };
                is_within &= self.holds_on(instances, &Formula::within(&column, extent))?;
                is_forwards &= self.holds_on(instances, &Formula::NonNegative(column.clone()))?;
                is_from_start |=
                    self.standing(instances, &Formula::NonNegative(column.plus(-1)))? != Standing::Always;
            }
            is_dense &= is_within || is_written && is_forwards && is_from_start;
        }
        if is_dense { Ok(None) } else { self.as_inputs(&strides) }
    }

    /// The last stride is 1, and needs none.
    fn as_inputs(&mut self, polys: &[Poly]) -> Outcome<Option<Vec<InputId>>> {
        polys[..polys.len() - 1]
            .iter()
            .map(|poly| Ok(self.linear(poly)?.and_then(|poly| self.as_input(&poly))))
            .collect()
    }

    /// Gives a dimension to each product of inputs that multiplies a counter.
    fn by_monomials(&mut self, strides: &[Poly], members: &mut [Member]) -> Outcome<Option<Vec<InputId>>> {
        let flat = |member: &Member| {
            let mut levels = member.levels.iter().zip(strides);
            levels.try_fold(Poly::default(), |sum, (level, stride)| Some(sum.add(&level.index.mul(stride)?)))
        };
        let Some(flat) = members.iter().map(flat).collect::<Option<Vec<_>>>() else { return Ok(None) };
        let mut keys = vec![Vec::new()];
        for (varying, fixed) in flat.iter().flat_map(Poly::terms).map(|term| split(term.0)) {
            match varying.len() {
                0 => {}
                1 => keys.push(fixed),
                _ => return Ok(None),
            }
        }
        keys.sort_by_key(|key| Reverse((key.len(), key.clone())));
        keys.dedup();
        let strides: Vec<Poly> = keys.iter().map(|key| Poly::from_iter([(key.clone(), 1)])).collect();
        let Some(strides) = self.as_inputs(&strides)? else { return Ok(None) };
        for (member, index) in members.iter_mut().zip(flat) {
            let mut subscripts = BTreeMap::<usize, Poly>::new();
            for (monomial, coefficient) in index.terms() {
                let (varying, fixed) = split(monomial.clone());
                let (dimension, rest) = keys
                    .iter()
                    .position(|key| *key == fixed)
                    .map_or((keys.len() - 1, monomial), |at| (at, varying));
                let subscript = subscripts.entry(dimension).or_default();
                *subscript = subscript.add(&Poly::from_iter([(rest, coefficient)]));
            }
            let size = member.levels[0].size.clone();
            let level = |dimension| Level {
                index: subscripts.remove(&dimension).unwrap_or_default(),
                data: None,
                size: size.clone(),
            };
            member.levels = (0..keys.len()).map(level).collect();
        }
        Ok(Some(strides))
    }
}
