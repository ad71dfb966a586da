//! Simplifications that need a tableau.

use super::{Conjunct, Probe};
use crate::Result;
use crate::solve::{Slack, Tableau};

impl Conjunct {
    /// Drops the inequalities that the others imply. Fails if there is no rational point.
    pub(super) fn prune(&mut self) -> Result<bool> {
        let mut tableau = self.tableau()?;
        if !tableau.is_empty() {
            self.prune_with(&mut tableau)?;
        }
        Ok(!tableau.is_empty())
    }

    fn prune_with(&mut self, tableau: &mut Tableau) -> Result<()> {
        let mut redundant = vec![false; self.inequalities.height()];
        for row in (0..redundant.len()).rev() {
            redundant[row] = tableau.remove_if_redundant(row as Slack)?;
        }
        self.inequalities.retain(|row, _| !redundant[row]);
        Ok(())
    }

    /// The normal form, with the equalities that the rational points show, and no inequality that
    /// they show to be redundant. `None` if there is no rational point.
    pub fn irredundant(self) -> Result<Option<Self>> {
        Ok(self.irredundant_probe()?.map(|probe| probe.conjunct))
    }

    /// [`irredundant`](Self::irredundant), with a tableau that has the same points.
    pub(super) fn irredundant_probe(mut self) -> Result<Option<Probe>> {
        loop {
            let Some(simple) = self.simplified()? else {
                return Ok(None);
            };
            self = simple;
            let mut tableau = self.tableau()?;
            if tableau.is_empty() {
                return Ok(None);
            }
            let (n_equality, n_local) = (self.equalities.height(), self.locals.len());
            for row in 0..self.inequalities.height() {
                if tableau.is_tight(row as Slack)? {
                    self.equalities.push(self.inequalities.row(row));
                }
            }
            if self.equalities.height() == n_equality {
                let n_inequality = self.inequalities.height();
                self.prune_with(&mut tableau)?;
                // With fewer bounds, a local may now go.
                if n_local == 0 || self.inequalities.height() == n_inequality {
                    return Ok(Some(Probe { conjunct: self, tableau }));
                }
            }
        }
    }
}
