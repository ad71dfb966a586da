//! The constraints of a relation as affine functions.

use super::Affine;
use crate::conjunct::{Conjunct, Expr};
use crate::relation::{Member, Relation};
use crate::{Error, Int, Result};

impl Relation {
    /// Adds constraints, each an expression and whether it is an equality.
    pub fn constrain(&self, constraints: Vec<(&Affine, bool)>) -> Result<Self> {
        let mut space = self.space.wrap();
        for (aff, _) in &constraints {
            if !aff.domain.is_params() {
                space.expect_equal_tuples(&aff.domain)?;
            }
            space.params = space.merged_params(&aff.domain);
        }
        let mut added = Conjunct::universe(space.n_var());
        for (aff, is_equality) in constraints {
            added.constrain(&aff.expr_on(&space), is_equality);
        }
        self.over(&space.params).map_parts(|part| part.conjunction(&added).simplified())
    }

    /// The constraints of the only disjunct, or one that is false if there is none.
    pub fn constraints(&self) -> Result<Vec<(Affine, bool)>> {
        let space = self.space.wrap();
        let Some(part) = self.parts.first() else {
            return Ok(vec![(Affine::new(space, Expr::constant(self.space.n_var(), Int::MINUS_ONE)), false)]);
        };
        if part.locals.has_existentials() {
            return Err(Error::invalid("the constraints involve an existential variable"));
        }
        let constraint = |(at, row)| {
            (Affine::new(space.clone(), Expr::of_row(&part.locals, row)), at < part.equalities.height())
        };
        Ok(part.constraints().enumerate().map(constraint).collect())
    }
}
