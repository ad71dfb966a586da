//! Tuples of numbers and of identifiers.

use super::{Aff, MultiAff};
use crate::space::Tuple;
use crate::{Dim, Error, Id, Int, Rational, Result, Space};

/// A rational number for each dimension of a set space.
///
/// Values are `==` if their [`Space`]s and their numbers are.
///
/// ```
/// # use polyloom_presburger::{MultiAff, MultiVal};
/// let sizes: MultiVal = "{ [32, 8] }".parse()?;
/// let tile = "{ S[i, j] -> [i, j] }".parse::<MultiAff>()?.scale_down_multi_val(&sizes)?.floor();
/// assert!(tile.plain_is_equal(&"{ S[i, j] -> [i // 32, j // 8] }".parse()?));
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use]
pub struct MultiVal {
    pub(crate) space: Space,
    pub(crate) elements: Vec<Rational>,
}

/// An identifier for each dimension of a set space: the parameters to which a tuple is bound.
///
/// Values are `==` if their [`Space`]s and their identifiers are.
///
/// ```
/// # use polyloom_presburger::{MultiId, Set};
/// let thread: MultiId = "{ [x, y] }".parse()?;
/// let condition = "{ [i, j] : 0 <= j < i }".parse::<Set>()?.bind(&thread)?;
/// assert!(condition.is_equal(&"[x, y] -> { : 0 <= y < x }".parse()?)?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use]
pub struct MultiId {
    pub(crate) space: Space,
    pub(crate) elements: Vec<Id>,
}

/// Fails unless `space` has `n` outputs.
pub(super) fn expect_size(space: &Space, n: usize) -> Result<()> {
    if space.is_params() || space.dim(Dim::Out) != n {
        return Err(Error::invalid(format!("{n} elements do not fit {space}")));
    }
    Ok(())
}

/// The set space of two ranges together.
pub(super) fn paired_range(a: &Space, b: &Space, pair: fn(&Tuple, &Tuple) -> Tuple) -> Result<Space> {
    let both = pair(&a.tuple_or_empty(Dim::Out), &b.tuple_or_empty(Dim::Out));
    a.with_tuples(None, Some(both)).with_params(a.merged_params(b)).checked()
}

macro_rules! tuple_of_constants {
    ($($type:ident, $element:ident;)*) => {$(
        impl $type {
            /// One element for each dimension of `space`. A map space is wrapped.
            pub fn new(space: &Space, elements: impl IntoIterator<Item = impl Into<$element>>) -> Result<Self> {
                let (space, elements): (_, Vec<_>) = (space.wrap(), elements.into_iter().map(Into::into).collect());
                expect_size(&space, elements.len())?;
                Ok(Self { space, elements })
            }

            /// The set space.
            pub fn space(&self) -> &Space {
                &self.space
            }

            /// The elements.
            pub fn elements(&self) -> &[$element] {
                &self.elements
            }

            /// Replaces one element.
            pub fn set_at(&self, position: usize, element: impl Into<$element>) -> Result<Self> {
                self.space.vars(Dim::Set, position, 1)?;
                let mut changed = self.clone();
                changed.elements[position] = element.into();
                Ok(changed)
            }

            /// `[self -> other]`.
            pub fn range_product(&self, other: &Self) -> Result<Self> {
                self.concatenate(other, Tuple::pair)
            }

            /// `[self, other]`.
            pub fn flat_range_product(&self, other: &Self) -> Result<Self> {
                self.concatenate(other, Tuple::concatenation)
            }

            fn concatenate(&self, other: &Self, pair: fn(&Tuple, &Tuple) -> Tuple) -> Result<Self> {
                let space = paired_range(&self.space, &other.space, pair)?;
                Ok(Self { space, elements: [&self.elements[..], &other.elements].concat() })
            }
        }
    )*};
}

tuple_of_constants! {
    MultiVal, Rational;
    MultiId, Id;
}

impl MultiVal {
    /// Zero for each dimension of `space`. A map space is wrapped.
    pub fn zero(space: &Space) -> Self {
        let space = space.wrap().with_range();
        Self { elements: vec![Int::ZERO.into(); space.dim(Dim::Set)], space }
    }

    fn zip(&self, other: &Self, operation: fn(&Rational, &Rational) -> Rational) -> Result<Self> {
        self.space.expect_equal_tuples(&other.space)?;
        Self::new(&self.space, self.elements.iter().zip(&other.elements).map(|(a, b)| operation(a, b)))
    }

    /// `-self`.
    pub fn neg(&self) -> Self {
        Self { space: self.space.clone(), elements: self.elements.iter().map(|value| -value).collect() }
    }

    /// The sum, element by element.
    pub fn add(&self, other: &Self) -> Result<Self> {
        self.zip(other, |a, b| a + b)
    }

    /// The difference, element by element.
    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.zip(other, |a, b| a - b)
    }

    /// The product, element by element.
    pub fn scale_multi_val(&self, other: &Self) -> Result<Self> {
        self.zip(other, |a, b| a * b)
    }

    /// The smaller of each two elements.
    pub fn min(&self, other: &Self) -> Result<Self> {
        self.zip(other, |a, b| a.min(b).clone())
    }

    /// The greater of each two elements.
    pub fn max(&self, other: &Self) -> Result<Self> {
        self.zip(other, |a, b| a.max(b).clone())
    }

    /// The constant function of the parameters. `insert_domain` gives it a domain.
    pub fn to_multi_aff(&self) -> Result<MultiAff> {
        MultiAff::zero(&self.space).add_constant_multi_val(self)
    }
}

impl MultiId {
    /// The function of the parameters whose outputs are the parameters with these identifiers.
    pub fn to_multi_aff(&self) -> Result<MultiAff> {
        let params = Space::from_params(self.elements.iter().cloned());
        let affs: Vec<Aff> = self.elements.iter().map(|id| Aff::param(&params, id)).collect();
        MultiAff::new(&self.space.with_params(params.params), &affs)
    }

    /// The tuple without parameters, and with the identifiers as the names of its dimensions.
    pub(super) fn labelled_space(&self) -> Space {
        let label = |tuple: &Tuple| tuple.with_dim_ids(&self.elements);
        self.space.map_tuple(Dim::Set, label).with_params(Default::default())
    }
}
