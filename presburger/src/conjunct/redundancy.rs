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
            self.prune_with(&mut tableau, self.plain_needed())?;
        }
        Ok(!tableau.is_empty())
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
            if !self.simplify()? {
                return Ok(None);
            }
            let (has_interior, is_needed) = (self.plain_has_point(1), self.plain_needed());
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
