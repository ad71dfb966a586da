//! A single equality or inequality.

use std::fmt;

use super::{Aff, BasicSet, Constraint};
use crate::function::Affine;
use crate::{Dim, Int, Result, Space};

impl Constraint {
    /// A constraint of a set or map in `space`.
    pub(crate) fn of(space: &Space, (aff, is_equality): (Affine, bool)) -> Self {
        Self { aff: Aff(aff), is_equality, n_in: space.is_map().then(|| space.dim(Dim::In)) }
    }

    /// Where `n` dimensions of a kind start among those of the expression.
    fn locate(&self, kind: Dim, first: usize, n: usize) -> Result<usize> {
        let Some(n_in) = self.n_in else { return Ok(first) };
        self.space().unwrap()?.vars(kind, first, n)?;
        Ok(if kind == Dim::Out { n_in + first } else { first })
    }

    /// `aff = 0`.
    pub fn equality(aff: &Aff) -> Self {
        Self { aff: aff.numerator(), is_equality: true, n_in: None }
    }

    /// `aff >= 0`.
    pub fn inequality(aff: &Aff) -> Self {
        Self { aff: aff.numerator(), is_equality: false, n_in: None }
    }

    /// Whether the expression is zero, rather than not negative.
    pub fn is_equality(&self) -> bool {
        self.is_equality
    }

    /// The expression. Its denominator is 1.
    pub fn aff(&self) -> &Aff {
        &self.aff
    }

    /// The set space of the variables. For a constraint of a map, it is the wrapped map space.
    pub fn space(&self) -> &Space {
        self.aff.domain_space()
    }

    /// The number of dimensions of a kind: of the map, for a constraint of a map.
    pub fn dim(&self, kind: Dim) -> usize {
        match (kind, self.n_in) {
            (Dim::In, Some(n_in)) => n_in,
            (Dim::Out, Some(n_in)) => self.aff.dim(kind) - n_in,
            _ => self.aff.dim(kind),
        }
    }

    /// The constant term.
    pub fn constant(&self) -> Int {
        self.aff.constant()
    }

    /// The coefficient of a dimension outside floors.
    ///
    /// For a constraint of a map, `Dim::In` and `Dim::Out` are those of the map.
    ///
    /// # Panics
    /// If there is no such dimension.
    pub fn coefficient(&self, kind: Dim, position: usize) -> Int {
        self.aff.coefficient(kind, self.locate(kind, position, 1).unwrap_or_else(|error| panic!("{error}")))
    }

    /// Whether one of the dimensions occurs, also inside a floor.
    pub fn involves_dims(&self, kind: Dim, first: usize, n: usize) -> Result<bool> {
        self.aff.involves_dims(kind, self.locate(kind, first, n)?, n)
    }

    /// The points that satisfy the constraint.
    pub fn to_basic_set(&self) -> Result<BasicSet> {
        BasicSet::universe(self.space()).add_constraint(self)
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        crate::notation::print_constraint(out, &self.aff.0, self.is_equality)
    }
}

impl fmt::Debug for Constraint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
