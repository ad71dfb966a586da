//! A tuple of expressions on a whole space.

use std::sync::Arc;

use super::Affine;
use super::affine::{context_on, gist_exprs};
use crate::conjunct::Expr;
use crate::relation::{Member, Relation, aligning_columns};
use crate::space::Tuple;
use crate::{Dim, Error, Id, Result, Space};

#[derive(Clone, Debug)]
pub(crate) struct Multi {
    pub space: Space,
    /// One for each output.
    pub exprs: Vec<Expr>,
}

impl From<Affine> for Multi {
    fn from(Affine { domain, expr }: Affine) -> Self {
        Self { space: domain.with_scalar_range(), exprs: vec![expr] }
    }
}

impl Member for Multi {
    fn space(&self) -> &Space {
        &self.space
    }

    fn is_void(&self) -> bool {
        false
    }

    fn with_params(&self, params: &Arc<[Id]>) -> Self {
        let space = self.space.with_params(params.clone());
        let (columns, n_var) = (aligning_columns(&self.space.domain(), params), space.offset(Dim::Out));
        Self { space, exprs: self.exprs.iter().map(|expr| expr.rearranged(&columns, n_var)).collect() }
    }
}

impl Affine {
    pub fn pullback(&self, inner: &Multi) -> Result<Self> {
        Ok(Multi::from(self.clone()).pullback(inner)?.into_scalar())
    }

    pub fn gist(&self, context: &Relation) -> Result<Self> {
        Ok(Multi::from(self.clone()).gist(context)?.into_scalar())
    }
}

impl Multi {
    pub fn from_affs(space: &Space, affs: Vec<&Affine>) -> Result<Self> {
        if affs.len() != space.dim(Dim::Out) {
            return Err(Error::invalid(format!("{} functions do not fit {space}", affs.len())));
        }
        let mut domain = space.domain();
        for aff in &affs {
            if !aff.domain.is_params() {
                domain.expect_equal_tuples(&aff.domain)?;
            }
            domain.params = domain.merged_params(&aff.domain);
        }
        let exprs = affs.iter().map(|aff| aff.expr_on(&domain).into_owned()).collect();
        Ok(Self { space: space.with_range().with_params(domain.params), exprs })
    }

    /// The function whose outputs are the inputs from `first` on.
    pub fn selection(space: Space, first: usize) -> Self {
        let (first, n_var) = (space.offset(Dim::In) + first, space.offset(Dim::Out));
        Self { exprs: (0..space.dim(Dim::Out)).map(|at| Expr::var(n_var, first + at)).collect(), space }
    }

    /// The first output, which must exist.
    pub fn into_scalar(mut self) -> Affine {
        Affine::new(self.space.domain(), self.exprs.swap_remove(0))
    }

    pub fn at(&self, position: usize) -> Result<Affine> {
        self.space.vars(Dim::Out, position, 1)?;
        Ok(Affine::new(self.space.domain(), self.exprs[position].clone()))
    }

    pub fn set_at(&self, position: usize, aff: &Affine) -> Result<Self> {
        self.space.vars(Dim::Out, position, 1)?;
        let affs: Vec<Affine> = (0..self.exprs.len())
            .map(|at| if at == position { Ok(aff.clone()) } else { self.at(at) })
            .collect::<Result<_>>()?;
        Self::from_affs(&self.space, affs.iter().collect())
    }

    pub fn align_params(&self, model: &Space) -> Self {
        self.with_params(&model.merged_params(&self.space))
    }

    fn zip(&self, other: &Self, operation: fn(&Expr, &Expr) -> Expr) -> Result<Self> {
        self.space.expect_equal_tuples(&other.space)?;
        let (a, b) = self.aligned(other);
        Ok(Self {
            space: a.space.clone(),
            exprs: a.exprs.iter().zip(&b.exprs).map(|(x, y)| operation(x, y)).collect(),
        })
    }

    pub fn add(&self, other: &Self) -> Result<Self> {
        self.zip(other, Expr::plus)
    }

    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.zip(other, Expr::minus)
    }

    pub fn plain_is_equal(&self, other: &Self) -> bool {
        self.sub(other)
            .is_ok_and(|difference| difference.exprs.iter().all(|expr| expr.numerator.row().is_zero()))
    }

    pub fn pullback(&self, inner: &Self) -> Result<Self> {
        let (outer, inner) = self.aligned(inner);
        let space = composed_space(&outer.space, &inner.space)?;
        Ok(Self { exprs: compose(&outer.exprs, &inner.exprs, &space), space })
    }

    fn concatenate(&self, other: &Self, pair: fn(&Tuple, &Tuple) -> Tuple) -> Result<Self> {
        let (a, b) = self.aligned(other);
        Ok(Self { space: paired_space(&a.space, &b.space, pair)?, exprs: [&a.exprs[..], &b.exprs].concat() })
    }

    pub fn range_product(&self, other: &Self) -> Result<Self> {
        self.concatenate(other, Tuple::pair)
    }

    pub fn flat_range_product(&self, other: &Self) -> Result<Self> {
        self.concatenate(other, Tuple::concatenation)
    }

    pub fn gist(&self, context: &Relation) -> Result<Self> {
        if !context.space.is_params() {
            self.space.expect_tuple(Dim::In, &context.space, Dim::Set)?;
        }
        let function = self.over(&self.space.merged_params(&context.space));
        let context = context_on(context, &function.space.domain())?;
        Ok(Self { space: function.space.clone(), exprs: gist_exprs(&function.exprs, &context.parts)? })
    }
}

/// The space of `outer(inner(x))`, for equal parameters. `outer` may be on the parameters alone.
pub(super) fn composed_space(outer: &Space, inner: &Space) -> Result<Space> {
    if outer.is_map() {
        outer.expect_tuple(Dim::In, inner, Dim::Out)?;
    }
    Ok(outer.with_tuples(inner.input.clone(), outer.output.clone()))
}

/// The expressions of `outer(inner(x))` in its `space`.
pub(super) fn compose(outer: &[Expr], inner: &[Expr], space: &Space) -> Vec<Expr> {
    let n_var = space.offset(Dim::Out);
    let values: Vec<Expr> =
        (0..space.params.len()).map(|var| Expr::var(n_var, var)).chain(inner.iter().cloned()).collect();
    outer.iter().map(|expr| expr.substituted(&values[..expr.n_var()], n_var)).collect()
}

/// The space of a function that has the outputs of two others, for equal parameters.
pub(super) fn paired_space(a: &Space, b: &Space, pair: fn(&Tuple, &Tuple) -> Tuple) -> Result<Space> {
    a.expect_tuple(Dim::In, b, Dim::In)?;
    a.with_tuples(a.input.clone(), Some(pair(&a.tuple_or_empty(Dim::Out), &b.tuple_or_empty(Dim::Out))))
        .checked()
}
