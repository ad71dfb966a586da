//! Composition, products, and the other ways to regroup the tuples of a relation.

use super::{Block, Relation, columns};
use crate::conjunct::map_parts;
use crate::space::Tuple;
use crate::{Dim, Error, Int, Result, Space};

/// How two tuples become one.
type Pairing = fn(&Tuple, &Tuple) -> Tuple;

impl Relation {
    fn input(&self) -> Tuple {
        self.space.tuple_or_empty(Dim::In)
    }

    fn output(&self) -> Tuple {
        self.space.tuple_or_empty(Dim::Out)
    }

    fn between(&self, input: Tuple, output: Tuple) -> Space {
        self.space.with_tuples(Some(input), Some(output))
    }

    fn whole(&self) -> [Block; 1] {
        [(self.n_in() + self.n_out(), 0)]
    }

    fn factors(&self, kind: Dim) -> Result<(&Tuple, &Tuple)> {
        self.space.factors(kind).ok_or_else(|| Error::invalid(format!("{} lacks a nested tuple", self.space)))
    }

    /// Moves blocks of dimensions, and quantifies those that land past `space`.
    fn keeping(&self, space: Space, blocks: &[Block]) -> Result<Self> {
        self.projected(space, &columns(&self.space, &self.space.params, blocks))
    }

    /// Intersects with a set on the dimensions of one kind, or with a parameter set.
    pub(super) fn restrict(&self, kind: Dim, set: &Self) -> Result<Self> {
        if !set.space.is_params() {
            self.space.expect_tuple(kind, &set.space, Dim::Set)?;
        }
        let target = if kind == Dim::Out { self.n_in() } else { 0 };
        self.join(&self.whole(), set, &[(set.n_out(), target)], self.space.clone(), 0)
    }

    pub fn intersect_domain(&self, set: &Self) -> Result<Self> {
        self.restrict(Dim::In, set)
    }

    pub fn intersect_range(&self, set: &Self) -> Result<Self> {
        self.restrict(Dim::Out, set)
    }

    /// A set as a map from `[]`. A map stays.
    pub fn as_range(&self) -> Self {
        self.with_space(self.space.as_map())
    }

    pub fn reverse(&self) -> Self {
        self.permuted(self.space.reverse(), &[(self.n_in(), self.n_out()), (self.n_out(), 0)])
    }

    pub fn wrap(&self) -> Self {
        self.with_space(self.space.wrap())
    }

    pub fn unwrap(&self) -> Result<Self> {
        Ok(self.with_space(self.space.unwrap()?))
    }

    pub fn params(&self) -> Result<Self> {
        self.keeping(self.space.params(), &self.whole())
    }

    pub fn domain(&self) -> Result<Self> {
        self.keeping(self.space.domain(), &self.whole())
    }

    pub fn range(&self) -> Result<Self> {
        self.keeping(self.space.range(), &[(self.n_in(), self.n_out()), (self.n_out(), 0)])
    }

    pub fn apply(&self, map: &Self) -> Result<Self> {
        self.apply_range(map)
    }

    pub fn apply_range(&self, other: &Self) -> Result<Self> {
        self.space.expect_tuple(Dim::Out, &other.space, Dim::In)?;
        let (x, y, z) = (self.n_in(), self.n_out(), other.n_out());
        let space = self.space.with_tuples(self.space.input.clone(), other.space.output.clone());
        self.join(&[(x, 0), (y, x + z)], other, &[(y, x + z), (z, x)], space, y)
    }

    pub fn apply_domain(&self, other: &Self) -> Result<Self> {
        self.space.expect_tuple(Dim::In, &other.space, Dim::In)?;
        let (x, y, z) = (self.n_in(), self.n_out(), other.n_out());
        let space = self.between(other.output(), self.output());
        self.join(&[(x, y + z), (y, z)], other, &[(x, y + z), (z, 0)], space, x)
    }

    /// The points that `graph` maps into this set.
    pub fn preimage(&self, graph: &Self) -> Result<Self> {
        self.space.expect_tuple(Dim::Set, &graph.space, Dim::Out)?;
        let (x, y) = (graph.n_in(), graph.n_out());
        self.join(&[(y, x)], graph, &graph.whole(), graph.space.domain(), y)
    }

    /// The map from each point of this set to each point of `range`.
    pub fn pair_with(&self, range: &Self) -> Result<Self> {
        let space = self.between(self.output(), range.output());
        self.join(&self.whole(), range, &[(range.n_out(), self.n_out())], space, 0)
    }

    pub fn product(&self, other: &Self) -> Result<Self> {
        self.product_by(other, Tuple::pair)
    }

    pub fn flat_product(&self, other: &Self) -> Result<Self> {
        self.product_by(other, Tuple::concatenation)
    }

    fn product_by(&self, other: &Self, pair: Pairing) -> Result<Self> {
        if self.space.is_params() || other.space.is_params() {
            return self.intersect(other);
        }
        let (a, b, c, d) = (self.n_in(), self.n_out(), other.n_in(), other.n_out());
        let input = self.space.is_map().then(|| pair(&self.input(), &other.input()));
        let space = self.space.with_tuples(input, Some(pair(&self.output(), &other.output())));
        self.join(&[(a, 0), (b, a + c)], other, &[(c, a), (d, a + c + b)], space, 0)
    }

    pub fn range_product(&self, other: &Self) -> Result<Self> {
        self.range_product_by(other, Tuple::pair)
    }

    pub fn flat_range_product(&self, other: &Self) -> Result<Self> {
        self.range_product_by(other, Tuple::concatenation)
    }

    fn range_product_by(&self, other: &Self, pair: Pairing) -> Result<Self> {
        self.space.expect_tuple(Dim::In, &other.space, Dim::In)?;
        let (x, y, z) = (self.n_in(), self.n_out(), other.n_out());
        let space = self.between(self.input(), pair(&self.output(), &other.output()));
        self.join(&self.whole(), other, &[(x, 0), (z, x + y)], space, 0)
    }

    pub fn domain_product(&self, other: &Self) -> Result<Self> {
        self.domain_product_by(other, Tuple::pair)
    }

    pub fn flat_domain_product(&self, other: &Self) -> Result<Self> {
        self.domain_product_by(other, Tuple::concatenation)
    }

    fn domain_product_by(&self, other: &Self, pair: Pairing) -> Result<Self> {
        self.space.expect_tuple(Dim::Out, &other.space, Dim::Out)?;
        let (x, y, z) = (self.n_in(), other.n_in(), self.n_out());
        let space = self.between(pair(&self.input(), &other.input()), self.output());
        self.join(&[(x, 0), (z, x + y)], other, &[(y + z, x)], space, 0)
    }

    pub fn identity(&self) -> Result<Self> {
        Self::equal_on_first(&self.space, None)?.intersect_domain(self)
    }

    pub fn deltas(&self) -> Result<Self> {
        self.space.expect_tuple(Dim::In, &self.space, Dim::Out)?;
        let (n, first) = (self.n_in(), 1 + self.space.params.len());
        let columns = columns(&self.space, &self.space.params, &[(n, n), (n, 0)]);
        let parts = map_parts(&self.parts, |part| {
            // The output is the difference plus the input.
            let mut shifted = part.rearranged(&columns, part.n_var());
            for matrix in shifted.matrices_mut() {
                (first..first + n).for_each(|output| matrix.add_column(output + n, output, &Int::ONE));
            }
            shifted.quantified(n)
        })?;
        Ok(Self { space: self.space.domain(), parts })
    }

    pub fn deltas_map(&self) -> Result<Self> {
        self.space.expect_tuple(Dim::In, &self.space, Dim::Out)?;
        self.map_pairs_to(self.input(), &[(0, -1), (self.n_in(), 1)])
    }

    pub fn domain_map(&self) -> Result<Self> {
        self.map_pairs_to(self.input(), &[(0, 1)])
    }

    pub fn range_map(&self) -> Result<Self> {
        self.map_pairs_to(self.output(), &[(self.n_in(), 1)])
    }

    /// Maps each pair to `target`, whose dimension `i` sums `sign * pair[first + i]` over `terms`.
    fn map_pairs_to(&self, target: Tuple, terms: &[(usize, i64)]) -> Result<Self> {
        let (n, first_dim, first_out) = (target.len(), 1 + self.space.params.len(), 1 + self.space.n_var());
        let space = self.between(Tuple::pair(&self.input(), &self.output()), target).checked()?;
        self.permuted(space, &self.whole()).map_parts(|part| {
            let mut part = part.clone();
            for at in 0..n {
                let row = part.equalities.push_zero();
                part.equalities.set(row, first_out + at, Int::MINUS_ONE);
                terms
                    .iter()
                    .for_each(|&(first, sign)| part.equalities.set(row, first_dim + first + at, sign.into()));
            }
            part.simplified()
        })
    }

    pub fn domain_factor_domain(&self) -> Result<Self> {
        let ((a, b), c) = (self.factors(Dim::In)?, self.n_out());
        self.keeping(
            self.between(a.clone(), self.output()),
            &[(a.len(), 0), (b.len(), a.len() + c), (c, a.len())],
        )
    }

    pub fn domain_factor_range(&self) -> Result<Self> {
        let ((a, b), c) = (self.factors(Dim::In)?, self.n_out());
        self.keeping(self.between(b.clone(), self.output()), &[(a.len(), b.len() + c), (b.len() + c, 0)])
    }

    pub fn range_factor_domain(&self) -> Result<Self> {
        let (b, _) = self.factors(Dim::Out)?;
        self.keeping(self.between(self.input(), b.clone()), &self.whole())
    }

    pub fn range_factor_range(&self) -> Result<Self> {
        let (a, (b, c)) = (self.n_in(), self.factors(Dim::Out)?);
        self.keeping(self.between(self.input(), c.clone()), &[(a, 0), (b.len(), a + c.len()), (c.len(), a)])
    }

    pub fn factor_domain(&self) -> Result<Self> {
        self.range_factor_domain()?.domain_factor_domain()
    }

    pub fn factor_range(&self) -> Result<Self> {
        self.range_factor_range()?.domain_factor_range()
    }

    pub fn curry(&self) -> Result<Self> {
        let (a, b) = self.factors(Dim::In)?;
        Ok(self.with_space(self.between(a.clone(), Tuple::pair(b, &self.output()))))
    }

    pub fn uncurry(&self) -> Result<Self> {
        let (b, c) = self.factors(Dim::Out)?;
        Ok(self.with_space(self.between(Tuple::pair(&self.input(), b), c.clone())))
    }

    pub fn zip(&self) -> Result<Self> {
        let ((a, b), (c, d)) = (self.factors(Dim::In)?, self.factors(Dim::Out)?);
        let space = self.between(Tuple::pair(a, c), Tuple::pair(b, d));
        let (a, b, c, d) = (a.len(), b.len(), c.len(), d.len());
        Ok(self.permuted(space, &[(a, 0), (b, a + c), (c, a), (d, a + b + c)]))
    }

    pub fn range_reverse(&self) -> Result<Self> {
        let (a, (b, c)) = (self.n_in(), self.factors(Dim::Out)?);
        let space = self.space.map_tuple(Dim::Out, Tuple::reversed);
        Ok(self.permuted(space, &[(a, 0), (b.len(), a + c.len()), (c.len(), a)]))
    }

    pub fn range_curry(&self) -> Result<Self> {
        let pair = Self::empty(self.space.range().unwrap()?).curry()?.space.wrap();
        let output = pair.tuple_or_empty(Dim::Set).named(self.output().id().cloned());
        Ok(self.with_space(self.between(self.input(), output)))
    }

    /// Intersects with a map or a set, `factor`, whose range is the tuple `inner` at `offset` in this range.
    fn restrict_factor(&self, factor: &Self, inner: &Tuple, offset: usize) -> Result<Self> {
        let input = self.space.input.clone().filter(|_| factor.space.is_map());
        self.space.with_tuples(input, Some(inner.clone())).expect_equal_tuples(&factor.space)?;
        let theirs = [(factor.n_in(), 0), (inner.len(), self.n_in() + offset)];
        self.join(&self.whole(), factor, &theirs, self.space.clone(), 0)
    }

    pub fn intersect_range_factor_domain(&self, factor: &Self) -> Result<Self> {
        self.restrict_factor(factor, self.factors(Dim::Out)?.0, 0)
    }

    pub fn intersect_range_factor_range(&self, factor: &Self) -> Result<Self> {
        let (left, right) = self.factors(Dim::Out)?;
        self.restrict_factor(factor, right, left.len())
    }

    pub fn intersect_range_wrapped_domain(&self, set: &Self) -> Result<Self> {
        self.intersect_range_factor_domain(set)
    }

    pub fn flatten_domain(&self) -> Self {
        self.with_space(self.space.map_tuple(Dim::In, Tuple::flattened))
    }

    pub fn flatten_range(&self) -> Self {
        self.with_space(self.space.map_tuple(Dim::Out, Tuple::flattened))
    }

    pub fn flatten(&self) -> Self {
        self.flatten_domain().flatten_range()
    }

    pub fn fixed_power(&self, exponent: i64) -> Result<Self> {
        self.space.expect_tuple(Dim::In, &self.space, Dim::Out)?;
        let base = if exponent < 0 { self.reverse() } else { self.clone() };
        power(&base, exponent, |a, b| a.apply_range(b)?.coalesce())
    }
}

/// `base` composed with itself `|exponent|` times, by squaring.
pub(super) fn power<T: Clone>(base: &T, exponent: i64, compose: impl Fn(&T, &T) -> Result<T>) -> Result<T> {
    let exponent = exponent.unsigned_abs();
    let top = exponent.checked_ilog2().ok_or_else(|| Error::invalid("the exponent must not be 0"))?;
    (0..top).rev().try_fold(base.clone(), |result, bit| {
        let square = compose(&result, &result)?;
        if exponent >> bit & 1 == 1 { compose(&square, base) } else { Ok(square) }
    })
}
