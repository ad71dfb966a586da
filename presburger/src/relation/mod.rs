//! Disjunctions in a space: the one representation of all sets and maps.
//!
//! The variables are the parameters, the inputs and the outputs, in this order. A set has no
//! input tuple. The methods are documented where `api` makes them public.

use std::borrow::Cow;
use std::sync::Arc;

use crate::conjunct::{self, Columns, Conjunct, Parts, map_parts};
use crate::{Dim, Id, Result, Space};

mod algebra;
mod compose;
mod constraints;
mod dimensions;
mod family;
mod order;
mod points;
mod union;

pub(crate) use dimensions::{moved, moving};
pub(crate) use family::{Family, Member};
pub(crate) use points::Located;
pub(crate) use union::Union;

#[derive(Clone, Debug)]
pub(crate) struct Relation {
    pub space: Space,
    pub parts: Parts,
}

/// Says that the next `.0` dimensions move to position `.1`, counted after the parameters.
type Block = (usize, usize);

/// Where the constant and the variables of `space` go when its parameters become `params`.
fn columns(space: &Space, params: &[Id], blocks: &[Block]) -> Columns {
    let n_moved: usize = blocks.iter().map(|(len, _)| len).sum();
    let mut columns = Columns::from_elem(0, 1 + space.params.len() + n_moved);
    let (on_params, mut rest) = columns[1..].split_at_mut(space.params.len());
    space.param_positions(params).zip(on_params).for_each(|(position, column)| *column = 1 + position);
    for &(len, target) in blocks {
        let (block, later) = rest.split_at_mut(len);
        block.iter_mut().zip(1 + params.len() + target..).for_each(|(column, moved)| *column = moved);
        rest = later;
    }
    columns
}

/// Where the constant and the variables of `space` go when only its parameters change.
pub(crate) fn aligning_columns(space: &Space, params: &[Id]) -> Columns {
    columns(space, params, &[(space.n_var() - space.params.len(), 0)])
}

impl Member for Relation {
    fn space(&self) -> &Space {
        &self.space
    }

    fn is_void(&self) -> bool {
        self.parts.is_empty()
    }

    fn with_params(&self, params: &Arc<[Id]>) -> Self {
        let space = self.space.with_params(params.clone());
        if self.space.has_params(params) {
            return self.with_space(space);
        }
        self.rearranged(space, &aligning_columns(&self.space, params))
    }
}

impl Relation {
    pub fn universe(space: Space) -> Self {
        Self::of(Some(Conjunct::universe(space.n_var())), space)
    }

    pub fn empty(space: Space) -> Self {
        Self { space, parts: Parts::new() }
    }

    pub fn of(conjunct: Option<Conjunct>, space: Space) -> Self {
        Self { space, parts: conjunct.into_iter().map(Into::into).collect() }
    }

    /// The same constraints in a space with as many variables.
    pub fn with_space(&self, space: Space) -> Self {
        Self { space, parts: self.parts.clone() }
    }

    fn with_parts(&self, parts: Parts) -> Self {
        Self { space: self.space.clone(), parts }
    }

    pub fn disjuncts(&self) -> impl Iterator<Item = Self> {
        self.parts.iter().map(|part| self.with_parts(Parts::from_iter([part.clone()])))
    }

    pub fn align_params(&self, model: &Space) -> Self {
        self.with_params(&model.merged_params(&self.space))
    }

    pub fn n_in(&self) -> usize {
        self.space.dim(Dim::In)
    }

    pub fn n_out(&self) -> usize {
        self.space.dim(Dim::Out)
    }

    pub fn map_parts(&self, transform: impl FnMut(&Conjunct) -> Result<Option<Conjunct>>) -> Result<Self> {
        Ok(self.with_parts(map_parts(&self.parts, transform)?))
    }

    /// Both operands, once their tuples are known to match, with the same parameters.
    fn matched<'a>(&'a self, other: &'a Self) -> Result<(Cow<'a, Self>, Cow<'a, Self>)> {
        self.space.expect_equal_tuples(&other.space)?;
        Ok(self.aligned(other))
    }

    /// Moves the constant and the variables to `columns` in `space`.
    fn rearranged(&self, space: Space, columns: &[usize]) -> Self {
        let n_var = space.n_var();
        Self { space, parts: self.parts.iter().map(|part| part.rearranged(columns, n_var).into()).collect() }
    }

    /// Moves blocks of dimensions within `space`, which has the same parameters.
    fn permuted(&self, space: Space, blocks: &[Block]) -> Self {
        self.rearranged(space, &columns(&self.space, &self.space.params, blocks))
    }

    /// Moves the constant and the variables to `columns`, and quantifies those past `space`.
    fn projected(&self, space: Space, columns: &[usize]) -> Result<Self> {
        let n_var = self.space.n_var();
        let parts = map_parts(&self.parts, |part| {
            let moved = if columns.is_sorted() { part.clone() } else { part.rearranged(columns, n_var) };
            moved.quantified(n_var - space.n_var())
        })?;
        Ok(Self { space, parts })
    }

    /// The conjunction of two relations whose dimensions are moved into `space`, and into
    /// `n_hidden` quantified dimensions after it. The parameters of `space` are replaced.
    fn join(
        &self,
        ours: &[Block],
        other: &Self,
        theirs: &[Block],
        mut space: Space,
        n_hidden: usize,
    ) -> Result<Self> {
        space.params = self.space.merged_params(&other.space);
        let space = space.checked()?;
        let (ours, theirs) =
            (columns(&self.space, &space.params, ours), columns(&other.space, &space.params, theirs));
        let parts = conjunct::product(&self.parts, &other.parts, |a, b| {
            let joined = Conjunct::joined(a, &ours, b, &theirs, space.n_var() + n_hidden);
            Ok(joined.quantified(n_hidden)?.map(Into::into))
        })?;
        Ok(Self { space, parts })
    }
}
