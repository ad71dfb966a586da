//! Undoes register tiling by hand: a local array of sums lives in the elements that it is copied to.

use std::collections::BTreeSet;

use polyloom_presburger::Dim;

use super::drafts::{Draft, DraftAccess, Order, body_around, holds};
use super::formula::Formula;
use super::paths::{Level, Path, Root};
use super::polynomial::{Atom, Poly};
use super::{Extractor, Outcome};
use crate::{AccessKind, Body, ExprKind};

/// The read and the write of `result[...] = local[p][q]`, where `p` and `q` are the innermost counters.
/// Also returns how many loops lie around those.
fn as_copy(draft: &Draft) -> Option<(&DraftAccess, &DraftAccess, usize)> {
    let (Some(Body { guard: None, value, .. }), [read, write]) = (&draft.body, &draft.accesses[..]) else {
        return None;
    };
    let depth = write.place.instances.dim(Dim::Set).checked_sub(read.path.levels.len())?;
    let is_counter = |(at, level): (usize, &Level)| level.index == Atom::Counter(depth + at).into();
    let fits = matches!(
        (value.kind(), read.path.root, write.path.root),
        (ExprKind::Load(_), Root::Local(_), Root::Input(_))
    ) && !read.path.levels.is_empty()
        && !(read.path.has_data() || write.path.has_data())
        && read.path.levels.iter().enumerate().all(is_counter);
    (fits && separates(&write.path, depth..depth + read.path.levels.len())).then_some((read, write, depth))
}

/// Whether each of these counters moves a dimension of its own, so that no two of their values share an element.
fn separates(path: &Path, counters: std::ops::Range<usize>) -> bool {
    let mut strides = BTreeSet::new();
    let terms = || {
        path.levels
            .iter()
            .enumerate()
            .flat_map(|(at, level)| level.index.terms().map(move |term| (at, term.0)))
    };
    let is_plain = terms().all(|(_, monomial)| {
        monomial
            .iter()
            .enumerate()
            .all(|(at, atom)| matches!(atom, Atom::Input(_)) || at == 0 && matches!(atom, Atom::Counter(_)))
    });
    is_plain
        && counters.into_iter().all(|position| {
            let mut own = terms().filter(|(_, monomial)| monomial.first() == Some(&Atom::Counter(position)));
            matches!((own.next(), own.next()), (Some((level, monomial)), None) if strides.insert((level, monomial[1..].to_vec())))
        })
}

impl Extractor<'_> {
    pub(super) fn move_accumulators(&mut self, order: &[Order]) -> Outcome<()> {
        for copy in 0..self.drafts.len() {
            let Some((read, write, depth)) = as_copy(&self.drafts[copy]) else { continue };
            let (read, write) = (read.clone(), write.clone());
            if !self.can_move(order, copy, [&read, &write], depth)? {
                continue;
            }
            self.drafts[copy] = Draft::default();
            for access in self
                .drafts
                .iter_mut()
                .flat_map(|draft| &mut draft.accesses)
                .filter(|it| it.path.root == read.path.root)
            {
                let own = std::mem::replace(&mut access.path, write.path.clone()).levels;
                let subscript = |atom| {
                    if let Atom::Counter(at) = atom {
                        Some(own[at.checked_sub(depth)?].index.clone())
                    } else {
                        None
                    }
                };
                for level in &mut access.path.levels {
                    level.index = level
                        .index
                        .substitute(subscript)
                        .ok_or_else(|| super::Stop::Engine("a subscript is too large".into()))?;
                }
            }
        }
        Ok(())
    }

    /// The array must be declared beside the copy, which ends its life and covers it. Meanwhile nothing
    /// else may use the result.
    fn can_move(
        &self,
        order: &[Order],
        copy: usize,
        [read, write]: [&DraftAccess; 2],
        depth: usize,
    ) -> Outcome<bool> {
        let (Root::Local(symbol), beside) = (read.path.root, body_around(order, copy, depth)) else {
            return Ok(false);
        };
        let (with_copy, rank) = (body_around(beside, copy, 1), read.path.levels.len());
        if self.loops_around_declaration(symbol) != Some(depth) {
            return Ok(false);
        }
        for (index, draft) in self.drafts.iter().enumerate().filter(|(index, _)| *index != copy) {
            polyloom_presburger::tick(beside.len() as u64)?;
            for access in &draft.accesses {
                if access.path.root == write.path.root && holds(beside, index) {
                    return Ok(false);
                } else if access.path.root != read.path.root {
                    continue;
                }
                let sizes = |path: &Path| {
                    (path.offset, path.levels.iter().map(|level| level.size.clone()).collect::<Vec<_>>())
                };
                let is_affine = |level: &Level| level.data.is_none() && level.index.degree() <= 1;
                if index > copy
                    || holds(with_copy, index)
                    || access.kind == AccessKind::MayWrite
                    || access.element != read.element
                    || sizes(&access.path) != sizes(&read.path)
                    || !access.path.levels.iter().all(is_affine)
                {
                    return Ok(false);
                }
                let (instances, own) = (&access.place.instances, access.place.instances.dim(Dim::Set));
                let is_subscript = |(at, level): (usize, &Level)| {
                    Formula::Zero(Poly::from(Atom::Counter(own + at)).sub(&level.index))
                };
                let subscripts: Vec<_> = access.path.levels.iter().enumerate().map(is_subscript).collect();
                let touched = self.restrict(&instances.add_dims(Dim::Set, rank)?, &subscripts)?.project_out(
                    Dim::Set,
                    depth,
                    own - depth,
                )?;
                if self.can_happen(&touched.subtract(&write.place.instances)?)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
