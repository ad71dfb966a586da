//! Quasi-affine conditions and terms, and their translation into sets and functions.
//!
//! They are independent of any space, so one can be built before its statement has a name and
//! before all parameters are known. Every polynomial in them has degree at most one.

use polyloom_presburger::{Aff, Dim, Id, PwAff, Set, Space, tick};

use super::polynomial::{Atom, Poly};
use super::{Extractor, Outcome};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Formula {
    NonNegative(Poly),
    Zero(Poly),
    NonZero(Poly),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// The floor of a quotient, by a positive divisor.
    Floor(Poly, i128),
    Select(Formula, Poly, Poly),
}

impl Formula {
    pub fn at_most(low: &Poly, high: &Poly) -> Self {
        Self::NonNegative(high.sub(low))
    }

    pub fn less(low: &Poly, high: &Poly) -> Self {
        Self::NonNegative(high.sub(low).plus(-1))
    }

    /// `0 <= index < extent`
    pub fn within(index: &Poly, extent: &Poly) -> Self {
        Self::All(vec![Self::NonNegative(index.clone()), Self::less(index, extent)])
    }

    pub fn not(&self) -> Self {
        match self {
            Self::NonNegative(poly) => Self::NonNegative(poly.neg().plus(-1)),
            Self::Zero(poly) => Self::NonZero(poly.clone()),
            Self::NonZero(poly) => Self::Zero(poly.clone()),
            Self::All(parts) => Self::Any(parts.iter().map(Self::not).collect()),
            Self::Any(parts) => Self::All(parts.iter().map(Self::not).collect()),
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::NonNegative(poly) | Self::Zero(poly) | Self::NonZero(poly) => poly.depth(),
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::depth).max().unwrap_or(0),
        }
    }

    pub fn conjuncts(self) -> Vec<Self> {
        match self {
            Self::All(parts) => parts.into_iter().flat_map(Self::conjuncts).collect(),
            other => vec![other],
        }
    }
}

impl Extractor<'_> {
    /// Equal terms get one atom, so that they cancel.
    pub(super) fn term(&mut self, term: Term) -> Poly {
        let depth = match &term {
            Term::Floor(dividend, divisor) if let Some(quotient) = dividend.divided_exactly(*divisor) => {
                return quotient;
            }
            Term::Select(_, a, b) if a == b => return a.clone(),
            Term::Floor(dividend, divisor) => match dividend.as_constant() {
                Some(value) => return value.div_euclid(*divisor).into(),
                None => dividend.depth(),
            },
            Term::Select(condition, a, b) => condition.depth().max(a.depth()).max(b.depth()),
        };
        let index = *self.term_indices.entry(term).or_insert_with_key(|term| {
            self.terms.push(term.clone());
            self.terms.len() - 1
        });
        Atom::Term { index, depth }.into()
    }

    pub(super) fn function_of(&self, poly: &Poly, space: &Space) -> Outcome<PwAff> {
        let mut plain = Aff::from_constant(space, poly.coefficient(&[]));
        let mut pieces = Vec::new();
        for (monomial, coefficient) in poly.terms() {
            tick(1)?;
            debug_assert!(monomial.len() <= 1, "the polynomial was not made linear");
            match monomial.first() {
                None => {}
                Some(&Atom::Counter(position)) => {
                    plain = plain.add(&Aff::var(space, Dim::Set, position)?.scale(coefficient))?;
                }
                Some(&Atom::Input(input)) => {
                    let id = Id::new(&self.inputs[input.0].input.name);
                    plain = plain.add(&Aff::param(space, &id).scale(coefficient))?;
                }
                Some(&Atom::Term { index, .. }) => {
                    let value = match &self.terms[index] {
                        Term::Floor(dividend, divisor) => {
                            self.function_of(dividend, space)?.scale_down(*divisor)?.floor()
                        }
                        Term::Select(condition, then, otherwise) => self
                            .function_of(then, space)?
                            .select(&self.set_of(condition, space)?, &self.function_of(otherwise, space)?)?,
                    };
                    pieces.push(value.scale(coefficient));
                }
            }
        }
        Ok(pieces.iter().try_fold(PwAff::from(plain), |sum, piece| sum.add(piece))?)
    }

    pub(super) fn set_of(&self, formula: &Formula, space: &Space) -> Outcome<Set> {
        Ok(match formula {
            Formula::NonNegative(poly) => self.function_of(poly, space)?.nonneg_set()?,
            Formula::Zero(poly) => self.function_of(poly, space)?.zero_set()?,
            Formula::NonZero(poly) => self.function_of(poly, space)?.ne_set(&Aff::zero(space).into())?,
            Formula::All(parts) => self.restrict(&Set::universe(space), parts)?,
            Formula::Any(parts) => {
                let mut union = Set::empty(space);
                for part in parts {
                    union = union.union(&self.set_of(part, space)?)?;
                }
                union
            }
        })
    }

    pub(super) fn restrict(&self, set: &Set, conditions: &[Formula]) -> Outcome<Set> {
        let mut set = set.clone();
        for condition in conditions {
            set = set.intersect(&self.set_of(condition, set.space())?)?;
            if set.n_basic_set() > 1 {
                set = set.coalesce()?;
            }
        }
        Ok(set)
    }
}
