//! Adding, moving and removing the variables on which a function is defined.

use std::ops::Range;

use super::{Multi, Piecewise};
use crate::conjunct::{Columns, Piece};
use crate::relation::{Member, moving};
use crate::space::Tuple;
use crate::{Dim, Error, Id, Result, Space};

/// A new domain, and where the constant and the variables of the old one go in it.
pub(crate) struct Reshaping {
    domain: Space,
    columns: Columns,
    /// The variables that the new domain lacks, which must not occur.
    dropped: Range<usize>,
}

impl Reshaping {
    fn new(domain: Space, columns: Columns) -> Self {
        Self { domain, columns, dropped: 0..0 }
    }

    /// A domain that starts with the variables of `old`.
    pub fn extend(old: &Space, domain: Space) -> Self {
        Self::new(domain, (0..=old.n_var()).collect())
    }

    pub fn insert(old: &Space, kind: Dim, position: usize, n: usize) -> Result<Self> {
        let domain = old.insert_dims(kind, position, n)?;
        let first = domain.vars(kind, position, n)?.start;
        let columns = moving(domain.n_var(), &(old.n_var()..domain.n_var()), first);
        Ok(Self::new(domain, columns[..=old.n_var()].into()))
    }

    /// Removes `dropped`, which `domain` lacks.
    pub fn remove(old: &Space, dropped: Range<usize>, domain: Space) -> Self {
        let mut columns = moving(old.n_var(), &dropped, domain.n_var());
        // An unused column is zero, so it can go anywhere.
        dropped.clone().for_each(|var| columns[1 + var] = 0);
        Self { domain, columns, dropped }
    }

    pub fn moved(old: &Space, to: Dim, position: usize, from: Dim, first: usize, n: usize) -> Result<Self> {
        let (domain, columns) = crate::relation::moved(old, to, position, from, first, n)?;
        Ok(Self::new(domain, columns))
    }

    /// `[b -> a]` for `[a -> b]`.
    pub fn reverse(old: &Space) -> Result<Self> {
        let pair = old.unwrap()?;
        let columns = moving(old.n_var(), &pair.vars(Dim::Out, 0, pair.dim(Dim::Out))?, pair.offset(Dim::In));
        Ok(Self::new(old.map_tuple(Dim::Set, Tuple::reversed), columns))
    }

    /// The parameters `ids` of the parameter space `old` become the dimensions of `tuple`.
    pub fn unbind(old: &Space, ids: &[Id], tuple: &Space) -> Result<Self> {
        old.expect_equal_tuples(&old.params())?;
        if Space::from_params(ids.iter().cloned()).params.len() != ids.len() {
            return Err(Error::invalid("the identifiers must be distinct"));
        }
        let kept = Space::from_params(old.params.iter().filter(|id| !ids.contains(id)).cloned());
        let variables: Vec<Id> = kept.params.iter().chain(ids).cloned().collect();
        let columns = std::iter::once(0).chain(old.param_positions(&variables).map(|var| 1 + var)).collect();
        Ok(Self::new(tuple.with_params(kept.params).checked()?, columns))
    }
}

impl Piecewise {
    /// Moves the constant and the variables of the domain to `columns` in `space`.
    pub(super) fn rearranged(&self, space: Space, columns: &[usize]) -> Self {
        let n_var = space.offset(Dim::Out);
        let moved = |piece: &Piece| Piece {
            domain: piece.domain.iter().map(|part| part.rearranged(columns, n_var).into()).collect(),
            values: piece.values.iter().map(|expr| expr.rearranged(columns, n_var)).collect(),
        };
        Self { space, pieces: self.pieces.iter().map(moved).collect() }
    }

    pub fn reshaped(&self, Reshaping { domain, columns, dropped }: &Reshaping) -> Result<Self> {
        if self.involves(dropped.clone()) {
            return Err(Error::invalid("the function depends on a dimension that is to be dropped"));
        }
        let space = domain.with_tuples(domain.output.clone(), self.space().output.clone()).checked()?;
        Ok(self.rearranged(space, columns))
    }
}

impl Multi {
    pub fn reshaped(&self, reshaping: &Reshaping) -> Result<Self> {
        let Piecewise { space, mut pieces } = Piecewise::from(self.clone()).reshaped(reshaping)?;
        Ok(Self { space, exprs: pieces.swap_remove(0).values })
    }
}
