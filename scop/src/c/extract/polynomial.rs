//! Integer polynomials. Subscripts are kept in this form until it is known how to delinearize them.

use std::collections::BTreeMap;

use crate::InputId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    Input(InputId),
    /// A floor or a choice, and how many of the outer counters it may depend on.
    Term {
        index: usize,
        depth: usize,
    },
    /// The counter of the loop at this depth.
    Counter(usize),
}

impl Atom {
    pub fn depth(self) -> usize {
        match self {
            Self::Input(_) => 0,
            Self::Term { depth, .. } => depth,
            Self::Counter(position) => position + 1,
        }
    }
}

/// Each monomial lists its atoms in descending order, and no coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Poly(BTreeMap<Vec<Atom>, i128>);

impl From<i128> for Poly {
    fn from(value: i128) -> Self {
        Self::from_iter([(Vec::new(), value)])
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Self::from_iter([(vec![atom], 1)])
    }
}

impl FromIterator<(Vec<Atom>, i128)> for Poly {
    fn from_iter<I: IntoIterator<Item = (Vec<Atom>, i128)>>(terms: I) -> Self {
        let mut sum = BTreeMap::new();
        for (monomial, coefficient) in terms {
            *sum.entry(monomial).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }
}

impl Poly {
    pub fn terms(&self) -> impl Iterator<Item = (Vec<Atom>, i128)> + '_ {
        self.0.iter().map(|(monomial, &coefficient)| (monomial.clone(), coefficient))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i128> {
        (self.degree() == 0).then(|| self.coefficient(&[]))
    }

    pub fn coefficient(&self, monomial: &[Atom]) -> i128 {
        self.0.get(monomial).copied().unwrap_or(0)
    }

    pub fn degree(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    /// How many of the outer counters it may depend on.
    pub fn depth(&self) -> usize {
        self.0.keys().flatten().map(|atom| atom.depth()).max().unwrap_or(0)
    }

    pub fn add(&self, other: &Self) -> Self {
        self.terms().chain(other.terms()).collect()
    }

    pub fn neg(&self) -> Self {
        self.terms().map(|(monomial, coefficient)| (monomial, -coefficient)).collect()
    }

    pub fn sub(&self, other: &Self) -> Self {
        self.add(&other.neg())
    }

    pub fn plus(&self, constant: i128) -> Self {
        self.add(&constant.into())
    }

    /// Whether it is so small that no sum that is formed from it can overflow.
    pub fn is_tame(&self) -> bool {
        self.0.len() <= 256 && self.degree() <= 6 && self.0.values().all(|c| c.abs() < 1 << 80)
    }

    /// `None` if the product would not be tame.
    pub fn mul(&self, other: &Self) -> Option<Self> {
        let mut products = Vec::new();
        for (left, a) in &self.0 {
            for (right, b) in &other.0 {
                let mut monomial = [&left[..], &right[..]].concat();
                monomial.sort_unstable_by(|a, b| b.cmp(a));
                products.push((monomial, a.checked_mul(*b).filter(|c| c.unsigned_abs() < 1 << 80)?));
            }
        }
        Some(Self::from_iter(products)).filter(Self::is_tame)
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i128 {
        self.0.values().fold(0, |gcd, c| num_integer::gcd(gcd, *c))
    }

    pub fn divided_exactly(&self, divisor: i128) -> Option<Self> {
        self.terms().map(|(monomial, c)| (c % divisor == 0).then_some((monomial, c / divisor))).collect()
    }

    /// The polynomial with each atom replaced for which there is a `value`.
    pub fn substitute(&self, mut value: impl FnMut(Atom) -> Option<Self>) -> Option<Self> {
        self.terms().try_fold(Self::default(), |sum, (monomial, coefficient)| {
            let mut factors = monomial.into_iter().map(|atom| value(atom).unwrap_or_else(|| atom.into()));
            Some(sum.add(&factors.try_fold(Self::from(coefficient), |product, factor| product.mul(&factor))?))
        })
    }

    /// The greatest term in the graded lexicographic order.
    pub fn leading_term(&self) -> Option<(Vec<Atom>, i128)> {
        self.terms().max_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)))
    }

    /// For each atom that varies, the invariant that multiplies it. `None` for a product of two.
    pub fn strides(&self) -> Option<Vec<Self>> {
        let mut strides = BTreeMap::<Atom, Self>::new();
        for (monomial, coefficient) in self.terms() {
            let (varying, fixed): (Vec<_>, _) = monomial.into_iter().partition(|atom| atom.depth() > 0);
            match varying[..] {
                [] => {}
                [atom] => drop(strides.entry(atom).or_default().0.insert(fixed, coefficient)),
                _ => return None,
            }
        }
        Some(strides.into_values().collect())
    }

    /// A quotient and a remainder with `self = quotient * divisor + remainder`. Coefficients are
    /// divided to the nearest integer, from the greatest monomial down.
    pub fn divide(&self, divisor: &Self) -> Option<(Self, Self)> {
        let (leading, unit) = divisor.leading_term()?;
        let (mut quotient, mut remainder, mut rest) = (Self::default(), Self::default(), self.clone());
        while let Some((monomial, coefficient)) = rest.leading_term() {
            let mut cofactor = monomial.clone();
            let divides = leading.iter().all(|atom| {
                cofactor.iter().position(|other| other == atom).map(|at| cofactor.remove(at)).is_some()
            });
            if divides {
                let nearest = num_integer::div_floor(2 * coefficient + unit - unit.signum(), 2 * unit);
                let step = Self::from_iter([(cofactor, nearest)]);
                rest = rest.sub(&step.mul(divisor)?);
                quotient = quotient.add(&step);
            }
            remainder.0.extend(rest.0.remove_entry(&monomial));
            if !quotient.is_tame() || !remainder.is_tame() {
                return None;
            }
        }
        Some((quotient, remainder))
    }
}
