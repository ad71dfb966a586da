//! Boolean operations, comparisons and simplifications in one space.

use super::{Member, Relation};
use crate::conjunct::{self, Conjunct};
use crate::{Dim, Error, Result};

impl Relation {
    pub fn intersect(&self, other: &Self) -> Result<Self> {
        match (self.space.is_params(), other.space.is_params()) {
            (false, true) => self.intersect_params(other),
            (true, false) => other.intersect_params(self),
            _ => {
                let (a, b) = self.matched(other)?;
                Ok(a.with_parts(conjunct::intersect(&a.parts, &b.parts)?))
            }
        }
    }

    pub fn intersect_params(&self, params: &Self) -> Result<Self> {
        if !params.space.is_params() {
            return Err(Error::mismatch(&self.space.params(), &params.space));
        }
        self.restrict(Dim::Param, params)
    }

    pub fn union(&self, other: &Self) -> Result<Self> {
        let (a, b) = self.matched(other)?;
        let mut both = a.into_owned();
        both.add_parts(&b);
        crate::tick(1 + both.parts.len() as u64 / 64)?;
        Ok(both)
    }

    /// Adds the disjuncts of a relation in the same space. A few are checked for repeats.
    pub(super) fn add_parts(&mut self, other: &Self) {
        const CHECKED: usize = 32;
        let n_checked = self.parts.len().min(CHECKED);
        for part in &other.parts {
            if !self.parts[..n_checked].iter().any(|own| own.is_universe() || own == part) {
                self.parts.push(part.clone());
            }
        }
    }

    pub fn subtract(&self, other: &Self) -> Result<Self> {
        let (a, b) = self.matched(other)?;
        Ok(a.with_parts(conjunct::subtract(&a.parts, &b.parts)?))
    }

    pub fn complement(&self) -> Result<Self> {
        Self::universe(self.space.clone()).subtract(self)
    }

    pub fn is_empty(&self) -> Result<bool> {
        conjunct::is_empty(&self.parts)
    }

    pub fn plain_is_empty(&self) -> bool {
        self.is_void()
    }

    pub fn plain_is_universe(&self) -> bool {
        self.parts.iter().any(|part| part.is_universe())
    }

    pub fn is_subset(&self, other: &Self) -> Result<bool> {
        let (a, b) = self.matched(other)?;
        conjunct::is_subset(&a.parts, &b.parts)
    }

    pub fn is_strict_subset(&self, other: &Self) -> Result<bool> {
        Ok(self.is_subset(other)? && !other.is_subset(self)?)
    }

    pub fn is_equal(&self, other: &Self) -> Result<bool> {
        let (a, b) = self.matched(other)?;
        Ok(conjunct::is_subset(&a.parts, &b.parts)? && conjunct::is_subset(&b.parts, &a.parts)?)
    }

    pub fn plain_is_equal(&self, other: &Self) -> bool {
        self.matched(other).is_ok_and(|(a, b)| conjunct::plain_is_equal(&a.parts, &b.parts))
    }

    pub fn is_disjoint(&self, other: &Self) -> Result<bool> {
        let (a, b) = self.matched(other)?;
        conjunct::is_disjoint(&a.parts, &b.parts)
    }

    pub fn gist(&self, context: &Self) -> Result<Self> {
        if context.space.is_params() && !self.space.is_params() {
            return self.gist_params(context);
        }
        let (a, b) = self.matched(context)?;
        Ok(a.with_parts(conjunct::gist(&a.parts, &b.parts)?))
    }

    pub fn gist_params(&self, context: &Self) -> Result<Self> {
        self.gist(&Self::universe(self.space.clone()).intersect_params(context)?)
    }

    pub fn gist_domain(&self, context: &Self) -> Result<Self> {
        self.gist(&Self::universe(self.space.clone()).intersect_domain(context)?)
    }

    pub fn gist_range(&self, context: &Self) -> Result<Self> {
        self.gist(&Self::universe(self.space.clone()).intersect_range(context)?)
    }

    pub fn subtract_domain(&self, set: &Self) -> Result<Self> {
        self.subtract(&Self::universe(self.space.clone()).intersect_domain(set)?)
    }

    pub fn subtract_range(&self, set: &Self) -> Result<Self> {
        self.subtract(&Self::universe(self.space.clone()).intersect_range(set)?)
    }

    pub fn coalesce(&self) -> Result<Self> {
        Ok(self.with_parts(conjunct::coalesce(&self.parts)?))
    }

    pub fn compute_divs(&self) -> Result<Self> {
        Ok(self.with_parts(conjunct::compute_divs(&self.parts)?))
    }

    pub fn make_disjoint(&self) -> Result<Self> {
        Ok(self.with_parts(conjunct::make_disjoint(&self.parts)?))
    }

    pub fn detect_equalities(&self) -> Result<Self> {
        self.map_parts(Conjunct::with_all_equalities)
    }

    pub fn remove_redundancies(&self) -> Result<Self> {
        self.map_parts(|part| part.clone().irredundant())
    }

    pub fn remove_divs(&self) -> Result<Self> {
        self.map_parts(|part| part.without_locals(|_| true))
    }

    pub fn remove_unknown_divs(&self) -> Result<Self> {
        self.map_parts(Conjunct::without_existentials)
    }

    pub fn affine_hull(&self) -> Result<Self> {
        Ok(Self::of(conjunct::affine_hull(&self.parts)?, self.space.clone()))
    }

    pub fn simple_hull(&self) -> Result<Self> {
        if self.parts.len() == 1 {
            return Ok(self.clone());
        }
        Ok(Self::of(conjunct::simple_hull(&self.parts, true)?, self.space.clone()))
    }

    pub fn unshifted_simple_hull(&self) -> Result<Self> {
        Ok(Self::of(conjunct::simple_hull(&self.parts, false)?, self.space.clone()))
    }

    pub fn convex_hull(&self) -> Result<Self> {
        Ok(Self::of(conjunct::convex_hull(&self.parts)?, self.space.clone()))
    }
}
