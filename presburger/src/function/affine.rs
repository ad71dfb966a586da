//! One expression on a whole space.

use std::borrow::Cow;

use crate::conjunct::{Conjunct, Expr, Part, Probe, simple_hull};
use crate::relation::{Member, Relation, aligning_columns};
use crate::solve::{Optimum, ceil, floor};
use crate::{Dim, Error, Int, Rational, Result, Space};

#[derive(Clone, Debug)]
pub(crate) struct Affine {
    /// A set space or a parameter space.
    pub domain: Space,
    pub expr: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Comparison {
    /// The alternatives for `left - right` to compare so to 0: each an expression, and whether it
    /// must be zero rather than not negative.
    pub fn constraints(self, difference: Expr) -> impl Iterator<Item = (Expr, bool)> {
        let second = (self == Self::Ne).then(|| (difference.strict(), false));
        let first = match self {
            Self::Eq | Self::Ge => difference,
            Self::Gt => difference.strict(),
            Self::Le => difference.negated(),
            Self::Lt | Self::Ne => difference.negated().strict(),
        };
        std::iter::once((first, self == Self::Eq)).chain(second)
    }
}

impl Affine {
    pub fn new(domain: Space, expr: Expr) -> Self {
        Self { domain, expr }
    }

    /// The expression in a space that has its parameters, and starts with its dimensions.
    pub fn expr_on(&self, space: &Space) -> Cow<'_, Expr> {
        if self.domain.has_params(&space.params) && self.expr.n_var() == space.n_var() {
            return Cow::Borrowed(&self.expr);
        }
        Cow::Owned(self.expr.rearranged(&aligning_columns(&self.domain, &space.params), space.n_var()))
    }

    /// A domain for both: the same tuple, or the only one, and the parameters of both.
    pub fn common_domain(a: &Space, b: &Space) -> Result<Space> {
        if !a.is_params() && !b.is_params() {
            a.expect_equal_tuples(b)?;
        }
        Ok(if a.is_params() { b } else { a }.with_params(a.merged_params(b)))
    }

    fn combine(&self, other: &Self, operation: impl Fn(&Expr, &Expr) -> Result<Expr>) -> Result<Self> {
        let domain = Self::common_domain(&self.domain, &other.domain)?;
        let expr = operation(&self.expr_on(&domain), &other.expr_on(&domain))?;
        Ok(Self { domain, expr })
    }

    pub fn add(&self, other: &Self) -> Result<Self> {
        self.combine(other, |a, b| Ok(a.plus(b)))
    }

    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.combine(other, |a, b| Ok(a.minus(b)))
    }

    pub fn mul(&self, other: &Self) -> Result<Self> {
        self.combine(other, product)
    }

    pub fn compare(&self, comparison: Comparison, other: &Self) -> Result<Relation> {
        let Self { domain, expr } = self.sub(other)?;
        let mut set = Relation::empty(domain);
        for (expr, is_equality) in comparison.constraints(expr) {
            let mut conjunct = Conjunct::universe(expr.n_var());
            conjunct.constrain(&expr, is_equality);
            set.parts.extend(conjunct.into_part()?);
        }
        Ok(set)
    }

    pub fn plain_is_equal(&self, other: &Self) -> bool {
        self.sub(other).is_ok_and(|difference| difference.expr.numerator.row().is_zero())
    }

    pub fn involves_dims(&self, kind: Dim, first: usize, n: usize) -> Result<bool> {
        Ok(self.expr.involves(self.domain.vars(kind.in_set(), first, n)?))
    }

    pub fn align_params(&self, model: &Space) -> Self {
        let domain = self.domain.align_params(model);
        Self { expr: self.expr_on(&domain).into_owned(), domain }
    }

    pub fn on_domain(&self, domain: &Space) -> Result<Self> {
        let domain = domain.wrap().with_params(domain.merged_params(&self.domain));
        let (ours, theirs) = (self.domain.dim(Dim::Set), domain.dim(Dim::Set));
        if ours > theirs && self.involves_dims(Dim::Set, theirs, ours - theirs)? {
            return Err(Error::mismatch(&self.domain, &domain));
        }
        Ok(Self { expr: self.expr_on(&domain).into_owned(), domain })
    }

    pub fn substitute(&self, kind: Dim, position: usize, value: &Self) -> Result<Self> {
        // The parameters of `self` come first in the common domain, so the position stays.
        let domain = Self::common_domain(&self.domain, &value.domain)?;
        let n_var = domain.n_var();
        let mut values: Vec<Expr> = (0..n_var).map(|var| Expr::var(n_var, var)).collect();
        values[domain.vars(kind.in_set(), position, 1)?.start] = value.expr_on(&domain).into_owned();
        Ok(Self { expr: self.expr_on(&domain).substituted(&values, n_var), domain })
    }

    pub fn eval(&self, space: &Space, values: &[Int]) -> Result<Rational> {
        if Self::common_domain(space, &self.domain)? != *space {
            return Err(Error::mismatch(&self.domain, space));
        }
        Ok(self.expr_on(space).eval(values))
    }
}

pub(super) fn product(a: &Expr, b: &Expr) -> Result<Expr> {
    a.times(b).ok_or_else(|| Error::invalid("a product needs a constant factor"))
}

/// A set as a context on `domain`, whose parameters must include its own.
pub(crate) fn context_on(context: &Relation, domain: &Space) -> Result<Relation> {
    let context = context.over(&domain.params).into_owned();
    if context.space.is_params() {
        Relation::universe(domain.clone()).intersect_params(&context)
    } else {
        Ok(context)
    }
}

/// Simplifies expressions within a context: substitutes its equalities, and replaces floors, and
/// sums of floors, that it fixes.
pub(super) fn gist_exprs(exprs: &[Expr], context: &[Part]) -> Result<Vec<Expr>> {
    let Some(hull) = simple_hull(context, false)?.map_or(Ok(None), Conjunct::simplified)? else {
        return Ok(exprs.to_vec());
    };
    let n_var = hull.n_var();
    let mut values: Vec<Expr> = (0..n_var).map(|var| Expr::var(n_var, var)).collect();
    for row in hull.equalities.rows() {
        if let Some(column) = row.last_nonzero().filter(|&column| column <= n_var && row.get(column).is_one())
        {
            values[column - 1] = values[column - 1].minus(&Expr::linear(row.slice(0..1 + n_var).to_vector()));
        }
    }
    let has_floors = exprs.iter().any(|expr| !expr.locals.is_empty());
    let mut context = if has_floors { Some(Probe::new(hull)?) } else { None };
    let mut settle = |expr: Expr| match &mut context {
        Some(context) if !expr.locals.is_empty() => Ok(fixed_value(&expr, context)?.unwrap_or(expr)),
        _ => Ok(expr),
    };
    let simplify = |expr: &Expr| {
        let rewritten = expr.rewritten(&values, n_var, |argument| settle(argument.floor()))?;
        settle(rewritten)
    };
    exprs.iter().map(simplify).collect()
}

/// The expression as a constant, if the rational points of the context show that it is one.
fn fixed_value(expr: &Expr, context: &mut Probe) -> Result<Option<Expr>> {
    let row = context.embed(expr)?;
    Ok(match (context.tableau.minimum(row.row())?, context.tableau.maximum(row.row())?) {
        (Optimum::Finite(low), Optimum::Finite(high)) if ceil(&low) == floor(&high) => {
            Some(Expr::constant(expr.n_var(), ceil(&low)).scaled(&Int::ONE, &expr.denominator))
        }
        _ => None,
    })
}
