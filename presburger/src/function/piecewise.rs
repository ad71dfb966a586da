//! Tuples of expressions on disjoint sets in one space.

use std::borrow::Cow;
use std::sync::Arc;

use super::affine::{context_on, gist_exprs, product};
use super::multi::{compose, composed_space, paired_space};
use super::{Comparison, Multi};
use crate::conjunct::{self, Columns, Conjunct, Expr, Parts, Piece, best_of};
use crate::relation::{Member, Relation, aligning_columns};
use crate::solve::Goal;
use crate::space::Tuple;
use crate::{Dim, Id, Result, Space};

#[derive(Clone, Debug)]
pub(crate) struct Piecewise {
    pub space: Space,
    /// With disjoint domains.
    pub pieces: Vec<Piece>,
}

impl From<Multi> for Piecewise {
    fn from(Multi { space, exprs }: Multi) -> Self {
        let domain = Parts::from_iter([Conjunct::universe(space.offset(Dim::Out)).into()]);
        Self { space, pieces: vec![Piece { domain, values: exprs }] }
    }
}

impl Multi {
    pub fn graph(&self) -> Result<Relation> {
        Piecewise::from(self.clone()).graph()
    }
}

impl Member for Piecewise {
    fn space(&self) -> &Space {
        &self.space
    }

    fn is_void(&self) -> bool {
        self.pieces.is_empty()
    }

    fn with_params(&self, params: &Arc<[Id]>) -> Self {
        self.embedded(self.space.with_params(params.clone()))
    }
}

impl Piecewise {
    pub fn empty(space: Space) -> Self {
        Self { space, pieces: Vec::new() }
    }

    /// The same function in a space with more parameters, or with a domain tuple that it lacks.
    pub fn embedded(&self, space: Space) -> Self {
        if space == self.space {
            return Self { space, pieces: self.pieces.clone() };
        }
        let columns = aligning_columns(&self.space.domain(), &space.params);
        self.rearranged(space, &columns)
    }

    /// The function on the parameters of both and, if it has no domain tuple, on that of `domain`.
    fn on(&self, domain: &Space) -> Result<Cow<'_, Self>> {
        let domain = super::Affine::common_domain(&self.space.domain(), domain)?;
        let space = domain.with_tuples(domain.output.clone(), self.space.output.clone());
        Ok(if space == self.space { Cow::Borrowed(self) } else { Cow::Owned(self.embedded(space)) })
    }

    /// Both functions on the same domain.
    fn on_same_domain<'a>(&'a self, other: &'a Self) -> Result<(Cow<'a, Self>, Cow<'a, Self>)> {
        let ours = self.on(&other.space.domain())?;
        let space = ours.space.with_tuples(ours.space.input.clone(), other.space.output.clone());
        let theirs =
            if space == other.space { Cow::Borrowed(other) } else { Cow::Owned(other.embedded(space)) };
        Ok((ours, theirs))
    }

    /// Both functions in the same space.
    fn matched<'a>(&'a self, other: &'a Self) -> Result<(Cow<'a, Self>, Cow<'a, Self>)> {
        self.space.expect_tuple(Dim::Out, &other.space, Dim::Out)?;
        self.on_same_domain(other)
    }

    fn with_pieces(&self, mut pieces: Vec<Piece>) -> Self {
        pieces.retain(|piece| !piece.domain.is_empty());
        Self { space: self.space.clone(), pieces }
    }

    pub fn align_params(&self, model: &Space) -> Self {
        self.with_params(&model.merged_params(&self.space))
    }

    pub fn split(&self) -> impl Iterator<Item = (Relation, Multi)> {
        self.pieces.iter().map(|piece| {
            let set = Relation { space: self.space.domain(), parts: piece.domain.clone() };
            (set, Multi { space: self.space.clone(), exprs: piece.values.clone() })
        })
    }

    pub fn as_total(&self) -> Option<Multi> {
        self.split().find(|(set, _)| set.plain_is_universe()).map(|(_, function)| function)
    }

    pub fn domain(&self) -> Relation {
        let parts = self.pieces.iter().flat_map(|piece| piece.domain.iter().cloned()).collect();
        Relation { space: self.space.domain(), parts }
    }

    pub fn graph(&self) -> Result<Relation> {
        let (first, n_var) = (self.space.offset(Dim::Out), self.space.n_var());
        let columns: Columns = (0..=first).collect();
        let mut parts = Parts::new();
        for Piece { domain, values } in &self.pieces {
            let mut outputs = Conjunct::universe(n_var);
            for (at, value) in values.iter().enumerate() {
                let imported = outputs.locals.import(&value.locals, columns.clone());
                outputs.fit_locals();
                let row = outputs
                    .equalities
                    .push(value.numerator.row().scattered(&imported, outputs.width()).row());
                outputs.equalities.set(row, 1 + first + at, -&value.denominator);
            }
            for part in domain {
                let mut graph = outputs.clone();
                graph.absorb(part, &columns);
                parts.extend(graph.into_part()?);
            }
        }
        Ok(Relation { space: self.space.clone(), parts })
    }

    /// Replaces the values of each piece by those for `space`, which has the same domain.
    pub fn map_values(&self, space: Space, change: impl Fn(&[Expr]) -> Vec<Expr>) -> Self {
        let change = |piece: &Piece| Piece { domain: piece.domain.clone(), values: change(&piece.values) };
        Self {
            space,
            pieces: self.pieces.iter().filter(|piece| !piece.domain.is_empty()).map(change).collect(),
        }
    }

    /// Transforms each output, given its position.
    pub fn map_exprs(&self, transform: impl Fn(usize, &Expr) -> Expr) -> Self {
        self.map_values(self.space.clone(), |values| {
            values.iter().enumerate().map(|(at, expr)| transform(at, expr)).collect()
        })
    }

    pub fn at(&self, position: usize) -> Result<Self> {
        self.space.vars(Dim::Out, position, 1)?;
        Ok(self.map_values(self.space.domain().with_scalar_range(), |values| vec![values[position].clone()]))
    }

    pub fn involves_dims(&self, kind: Dim, first: usize, n: usize) -> Result<bool> {
        Ok(self.involves(self.space.domain().vars(kind.in_set(), first, n)?))
    }

    pub(super) fn involves(&self, vars: std::ops::Range<usize>) -> bool {
        self.pieces.iter().any(|piece| {
            piece.domain.iter().any(|part| part.involves(vars.clone()))
                || piece.values.iter().any(|expr| expr.involves(vars.clone()))
        })
    }

    /// Combines the values of two functions on the same domain, where both are defined.
    fn overlay(
        &self,
        other: &Self,
        combine: impl Fn(&[Expr], &[Expr]) -> Result<Vec<Expr>>,
    ) -> Result<Vec<Piece>> {
        let multiplies = self.pieces.len() > 1 && other.pieces.len() > 1;
        let mut pieces = Vec::new();
        for a in &self.pieces {
            for b in &other.pieces {
                let domain = conjunct::intersect(&a.domain, &b.domain)?;
                let is_void = domain.is_empty() || (multiplies && conjunct::is_empty(&domain)?);
                if !is_void {
                    pieces.push(Piece { domain, values: combine(&a.values, &b.values)? });
                }
            }
        }
        Ok(pieces)
    }

    fn zip(&self, other: &Self, operation: impl Fn(&Expr, &Expr) -> Result<Expr>) -> Result<Self> {
        let (a, b) = self.matched(other)?;
        Ok(a.with_pieces(a.overlay(&b, |x, y| x.iter().zip(y).map(|(x, y)| operation(x, y)).collect())?))
    }

    pub fn add(&self, other: &Self) -> Result<Self> {
        self.zip(other, |a, b| Ok(a.plus(b)))
    }

    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.zip(other, |a, b| Ok(a.minus(b)))
    }

    pub fn mul(&self, other: &Self) -> Result<Self> {
        self.zip(other, product)
    }

    pub fn union_add(&self, other: &Self) -> Result<Self> {
        let (a, b) = self.matched(other)?;
        let mut sum = a.add(&b)?;
        sum.pieces.retain(|piece| !matches!(conjunct::is_empty(&piece.domain), Ok(true)));
        if sum.pieces.is_empty() {
            sum.pieces.extend(a.pieces.iter().chain(&b.pieces).cloned());
        } else {
            sum.pieces.extend(a.subtract_domain(&b.domain())?.pieces);
            sum.pieces.extend(b.subtract_domain(&a.domain())?.pieces);
        }
        Ok(sum)
    }

    fn concatenate(&self, other: &Self, pair: fn(&Tuple, &Tuple) -> Tuple) -> Result<Self> {
        let (a, b) = self.on_same_domain(other)?;
        Ok(Self {
            space: paired_space(&a.space, &b.space, pair)?,
            pieces: a.overlay(&b, |x, y| Ok([x, y].concat()))?,
        })
    }

    pub fn range_product(&self, other: &Self) -> Result<Self> {
        self.concatenate(other, Tuple::pair)
    }

    pub fn flat_range_product(&self, other: &Self) -> Result<Self> {
        self.concatenate(other, Tuple::concatenation)
    }

    fn union_best(&self, goal: Goal, other: &Self) -> Result<Self> {
        let (a, b) = self.matched(other)?;
        Ok(a.with_pieces(best_of(a.pieces.clone(), b.pieces.clone(), goal)?))
    }

    pub fn union_min(&self, other: &Self) -> Result<Self> {
        self.union_best(Goal::Min, other)
    }

    pub fn union_max(&self, other: &Self) -> Result<Self> {
        self.union_best(Goal::Max, other)
    }

    /// The better of both, where both are defined.
    pub fn extremum(&self, goal: Goal, other: &Self) -> Result<Self> {
        self.intersect_domain(&other.domain())?.union_best(goal, &other.intersect_domain(&self.domain())?)
    }

    /// For functions with one output.
    pub fn compare(&self, comparison: Comparison, other: &Self) -> Result<Relation> {
        let difference = self.sub(other)?;
        let mut set = Relation::empty(difference.space.domain());
        for Piece { domain, mut values } in difference.pieces {
            for (expr, is_equality) in comparison.constraints(values.swap_remove(0)) {
                for part in &domain {
                    let mut part = Conjunct::clone(part);
                    part.constrain(&expr, is_equality);
                    set.parts.extend(part.into_part()?);
                }
            }
        }
        Ok(set)
    }

    /// Replaces each piece, given a set on the same domain.
    fn within(&self, set: &Relation, change: impl Fn(&Piece, &Parts) -> Result<Piece>) -> Result<Self> {
        let function = self.on(&set.space)?;
        let set = context_on(set, &function.space.domain())?;
        Ok(function.with_pieces(
            function.pieces.iter().map(|piece| change(piece, &set.parts)).collect::<Result<_>>()?,
        ))
    }

    pub fn intersect_domain(&self, set: &Relation) -> Result<Self> {
        self.within(set, |piece, set| {
            Ok(Piece { domain: conjunct::intersect(&piece.domain, set)?, values: piece.values.clone() })
        })
    }

    pub fn subtract_domain(&self, set: &Relation) -> Result<Self> {
        self.within(set, |piece, set| {
            Ok(Piece { domain: conjunct::subtract(&piece.domain, set)?, values: piece.values.clone() })
        })
    }

    pub fn intersect_params(&self, params: &Relation) -> Result<Self> {
        params.space.expect_equal_tuples(&self.space.params())?;
        self.intersect_domain(params)
    }

    pub fn gist(&self, context: &Relation) -> Result<Self> {
        let mut simple = self.within(context, |piece, context| {
            let reached = conjunct::intersect(&piece.domain, context)?;
            let domain = if conjunct::is_empty(&reached)? {
                Parts::new()
            } else {
                conjunct::gist(&piece.domain, context)?
            };
            Ok(Piece { domain, values: gist_exprs(&piece.values, &reached)? })
        })?;
        // The domains have grown outside the context, where they may overlap.
        for at in 1..simple.pieces.len() {
            let earlier: Parts =
                simple.pieces[..at].iter().flat_map(|piece| piece.domain.iter().cloned()).collect();
            simple.pieces[at].domain = conjunct::subtract(&simple.pieces[at].domain, &earlier)?;
        }
        Ok(simple)
    }

    pub fn gist_params(&self, context: &Relation) -> Result<Self> {
        context.space.expect_equal_tuples(&self.space.params())?;
        self.gist(context)
    }

    pub fn coalesce(&self) -> Result<Self> {
        let mut merged: Vec<Piece> = Vec::new();
        'pieces: for piece in &self.pieces {
            for earlier in &mut merged {
                let earlier_serves = agree_on(&earlier.values, &piece.values, &piece.domain)?;
                if earlier_serves || agree_on(&earlier.values, &piece.values, &earlier.domain)? {
                    if !earlier_serves {
                        earlier.values.clone_from(&piece.values);
                    }
                    earlier.domain.extend(piece.domain.iter().cloned());
                    continue 'pieces;
                }
            }
            merged.push(piece.clone());
        }
        for piece in &mut merged {
            piece.domain = conjunct::coalesce(&piece.domain)?;
        }
        Ok(self.with_pieces(merged))
    }

    pub fn pullback(&self, inner: &Self) -> Result<Self> {
        let (outer, inner) = self.aligned(inner);
        let mut result = Self::empty(composed_space(&outer.space, &inner.space)?);
        for (reach, function) in inner.split() {
            for (set, Multi { exprs, .. }) in outer.split() {
                let is_total = set.space.is_params() || set.plain_is_universe();
                let domain = match is_total {
                    true if !set.space.is_params() => reach.clone(),
                    true => reach.intersect(&set)?,
                    false => set.preimage(&function.graph()?)?.intersect(&reach)?,
                };
                if !domain.is_void() && (is_total || !domain.is_empty()?) {
                    result.pieces.push(Piece {
                        domain: domain.parts,
                        values: compose(&exprs, &function.exprs, &result.space),
                    });
                }
            }
        }
        Ok(result)
    }

    pub fn is_equal(&self, other: &Self) -> Result<bool> {
        let (a, b) = self.matched(other)?;
        for piece in a.sub(&b)?.pieces {
            let zeros: Vec<Expr> = piece.values.iter().map(|value| value.minus(value)).collect();
            if !agree_on(&piece.values, &zeros, &piece.domain)? {
                return Ok(false);
            }
        }
        a.domain().is_equal(&b.domain())
    }

    pub fn plain_is_equal(&self, other: &Self) -> bool {
        let same = |(a, b): (&Piece, &Piece)| {
            conjunct::plain_is_equal(&a.domain, &b.domain)
                && a.values.iter().zip(&b.values).all(|(x, y)| x.plain_is_equal(y))
        };
        self.matched(other)
            .is_ok_and(|(a, b)| a.pieces.len() == b.pieces.len() && a.pieces.iter().zip(&b.pieces).all(same))
    }
}

/// Whether two tuples of expressions are equal at every point of `domain`.
fn agree_on(left: &[Expr], right: &[Expr], domain: &Parts) -> Result<bool> {
    for difference in left.iter().zip(right).map(|(a, b)| a.minus(b)).filter(|d| !d.numerator.row().is_zero())
    {
        for (expr, _) in Comparison::Ne.constraints(difference) {
            for part in domain {
                let mut differing = Conjunct::clone(part);
                differing.constrain(&expr, false);
                if !differing.is_empty()? {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}
