//! Simplifications that need a tableau.

use super::Conjunct;
use crate::Result;
use crate::solve::{Slack, Tableau};

type Flags = smallvec::SmallVec<[bool; 64]>;

impl Conjunct {
    /// Drops the inequalities that the others imply. Fails if there is no rational point.
    pub(super) fn prune(&mut self) -> Result<bool> {
        let mut tableau = self.tableau()?;
        if !tableau.is_empty() {
            self.prune_with(&mut tableau, self.sole_bounds())?;
        }
        Ok(!tableau.is_empty())
    }

    /// For each inequality, whether it alone keeps some variable from going one way for ever.
    fn sole_bounds(&self) -> Flags {
        let mut is_sole = Flags::from_elem(false, self.inequalities.height());
        // In normal form, each equality without locals only defines a variable that nothing else uses.
        let is_free = |&column: &usize| {
            let mut users = self.equalities.rows_using(column);
            !self.locals.numerators.uses_column(column) && (self.locals.is_empty() || users.next().is_none())
        };
        for column in (1..=self.n_var()).filter(is_free) {
            for mut bounds in [1, -1].map(|sign| self.inequalities.rows_with_sign(column, sign)) {
                if let (Some(only), None) = (bounds.next(), bounds.next()) {
                    is_sole[only] = true;
                }
            }
        }
        is_sole
    }

    /// Tests the inequalities that are not known to be needed.
    fn prune_with(&mut self, tableau: &mut Tableau, mut is_needed: Flags) -> Result<()> {
        for (row, is_needed) in is_needed.iter_mut().enumerate().rev() {
            *is_needed = *is_needed || !tableau.remove_if_redundant(row as Slack)?;
        }
        self.inequalities.retain(|row, _| is_needed[row]);
        Ok(())
    }

    /// The normal form, with the equalities that the rational points show, and no inequality that
    /// they show to be redundant. `None` if there is no rational point.
    pub fn irredundant(self) -> Result<Option<Self>> {
        Ok(self.reduced()?.map(|(conjunct, _)| conjunct))
    }

    /// [`irredundant`](Self::irredundant), with a tableau that has the same points. There is none if the
    /// conjunct plainly has an integer point, and plainly needs all its inequalities.
    pub(super) fn reduced(mut self) -> Result<Option<(Self, Option<Tableau>)>> {
        loop {
            let Some(simple) = self.simplified()? else {
                return Ok(None);
            };
            self = simple;
            let (has_interior, is_needed) = (self.plain_has_point(1), self.sole_bounds());
            if has_interior && !is_needed.contains(&false) {
                return Ok(Some((self, None)));
            }
            let mut tableau = self.tableau()?;
            if tableau.is_empty() {
                return Ok(None);
            }
            let (n_equality, n_local) = (self.equalities.height(), self.locals.len());
            for row in (0..self.inequalities.height()).filter(|_| !has_interior) {
                if tableau.is_tight(row as Slack)? {
                    self.equalities.push(self.inequalities.row(row));
                }
            }
            if self.equalities.height() == n_equality {
                let n_inequality = self.inequalities.height();
                self.prune_with(&mut tableau, is_needed)?;
                // With fewer bounds, a local may now go.
                if n_local == 0 || self.inequalities.height() == n_inequality {
                    return Ok(Some((self, Some(tableau))));
                }
            }
        }
    }
}
