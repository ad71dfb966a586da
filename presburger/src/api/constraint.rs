//! A single equality or inequality.

use std::fmt;

use super::{Aff, BasicSet};
use crate::function::Affine;
use crate::{Dim, Int, Result, Space};

/// States that a quasi-affine expression with integer coefficients is zero, or not negative.
///
/// ```
/// # use polyloom_presburger::{Aff, Constraint, Dim, Set, Space};
/// let space = Space::set(1);
/// let at_least_3 = Constraint::inequality(&Aff::var(&space, Dim::Set, 0)?.add_constant(-3));
/// let set = Set::universe(&space).add_constraint(&at_least_3)?;
/// assert!(set.is_equal(&"{ [i] : i >= 3 }".parse()?)?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
pub struct Constraint {
    aff: Aff,
    is_equality: bool,
}

impl Constraint {
    pub(crate) fn from_parts((aff, is_equality): (Affine, bool)) -> Self {
        Self { aff: Aff(aff), is_equality }
    }

    /// `aff = 0`.
    pub fn equality(aff: &Aff) -> Self {
        Self { aff: aff.numerator(), is_equality: true }
    }

    /// `aff >= 0`.
    pub fn inequality(aff: &Aff) -> Self {
        Self { aff: aff.numerator(), is_equality: false }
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

    /// The constant term.
    pub fn constant(&self) -> Int {
        self.aff.constant()
    }

    /// The coefficient of a dimension outside floors.
    ///
    /// For a constraint of a map, `Dim::Set` counts the inputs, then the outputs.
    ///
    /// # Panics
    /// If there is no such dimension.
    pub fn coefficient(&self, kind: Dim, position: usize) -> Int {
        self.aff.coefficient(kind, position)
    }

    /// Whether one of the dimensions occurs, also inside a floor.
    pub fn involves_dims(&self, kind: Dim, first: usize, n: usize) -> Result<bool> {
        self.aff.involves_dims(kind, first, n)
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
