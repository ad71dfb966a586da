//! The points of a relation.

use super::Relation;
use crate::conjunct::{Conjunct, Probe, points};
use crate::solve::Solver;
use crate::{Charge, Int, Result, Space};

/// A point: a value for each variable of a space.
pub(crate) struct Located {
    pub space: Space,
    pub values: Vec<Int>,
}

impl Relation {
    fn locate(&self, mut values: Vec<Int>) -> Located {
        values.truncate(self.space.n_var());
        Located { space: self.space.clone(), values }
    }

    pub fn sample_point(&self) -> Result<Option<Located>> {
        let sample = |part: &Conjunct| Probe::new(part.clone())?.point();
        let found = self.parts.iter().find_map(|part| sample(part).transpose()).transpose()?;
        Ok(found.map(|values| self.locate(values)))
    }

    /// For a relation with at most one disjunct.
    pub fn lexmin_point(&self) -> Result<Option<Located>> {
        let least = self.parts.first().map(|part| Solver::new(part.system())?.lexmin(part.n_var()));
        Ok(least.transpose()?.flatten().map(|values| self.locate(values)))
    }

    /// In lexicographic order.
    pub fn points(&self) -> Result<Vec<Located>> {
        self.charged_points(&mut Charge::default())
    }

    pub(super) fn charged_points(&self, charge: &mut Charge) -> Result<Vec<Located>> {
        Ok(points(&self.parts, charge)?.into_iter().map(|values| self.locate(values)).collect())
    }
}
