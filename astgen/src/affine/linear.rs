//! Variables and sparse affine expressions.

use std::cmp::Ordering;

use num_integer::Integer;
use polyloom_presburger::Int;
use smallvec::SmallVec;

/// An integer variable. Variables sort by level, and a floor after all that it depends on.
///
/// Parameters have level 0 and schedule dimension `d` has level `d + 1`. A floor has the level of
/// its numerator. Free variables, which are still to be eliminated, come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Var(u64);

impl Var {
    pub const FREE_LEVEL: usize = u32::MAX as usize;
    const FLOORS: usize = 1 << 31;

    fn new(level: usize, index: usize) -> Self {
        Self((level as u64) << 32 | index as u64)
    }

    pub fn parameter(index: usize) -> Self {
        Self::new(0, index)
    }

    pub fn time(depth: usize) -> Self {
        Self::new(depth + 1, 0)
    }

    pub fn free(index: usize) -> Self {
        Self::new(Self::FREE_LEVEL, index)
    }

    pub fn floor(level: usize, index: usize) -> Self {
        Self::new(level, Self::FLOORS + index)
    }

    pub fn level(self) -> usize {
        (self.0 >> 32) as usize
    }

    /// The position among the parameters, the free variables or the floors.
    pub fn index(self) -> usize {
        self.0 as usize & (Self::FLOORS - 1)
    }

    pub fn is_floor(self) -> bool {
        self.0 as usize & Self::FLOORS != 0
    }

    pub fn is_free(self) -> bool {
        self.level() == Self::FREE_LEVEL
    }
}

/// A sum of multiples of variables, in their order and none zero, plus a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Linear {
    pub terms: SmallVec<[(Var, Int); 3]>,
    pub constant: Int,
}

impl From<Var> for Linear {
    fn from(var: Var) -> Self {
        Self::term(var, Int::ONE)
    }
}

impl From<Int> for Linear {
    fn from(constant: Int) -> Self {
        Self { terms: SmallVec::new(), constant }
    }
}

impl Linear {
    pub fn term(var: Var, coefficient: Int) -> Self {
        let mut term = Self::default();
        term.add_term(var, &coefficient);
        term
    }

    pub fn level(&self) -> usize {
        self.terms.last().map_or(0, |(var, _)| var.level())
    }

    pub fn vars(&self) -> impl DoubleEndedIterator<Item = Var> {
        self.terms.iter().map(|(var, _)| *var)
    }

    pub fn has_floor(&self) -> bool {
        self.vars().any(Var::is_floor)
    }

    pub fn coefficient(&self, var: Var) -> Option<&Int> {
        self.terms.iter().find(|(other, _)| *other == var).map(|(_, coefficient)| coefficient)
    }

    pub fn without(&self, var: Var) -> Self {
        let terms = self.terms.iter().filter(|(other, _)| *other != var).cloned().collect();
        Self { terms, constant: self.constant.clone() }
    }

    pub fn add_term(&mut self, var: Var, coefficient: &Int) {
        match self.terms.binary_search_by_key(&var, |(other, _)| *other) {
            Ok(at) => {
                self.terms[at].1 += coefficient;
                if self.terms[at].1.is_zero() {
                    self.terms.remove(at);
                }
            }
            Err(at) if !coefficient.is_zero() => self.terms.insert(at, (var, coefficient.clone())),
            Err(_) => {}
        }
    }

    /// `self + factor * other`
    pub fn plus_times(mut self, factor: &Int, other: &Self) -> Self {
        for (var, coefficient) in &other.terms {
            self.add_term(*var, &(factor * coefficient));
        }
        self.constant += &(factor * &other.constant);
        self
    }

    pub fn plus(self, other: &Self) -> Self {
        self.plus_times(&Int::ONE, other)
    }

    pub fn minus(self, other: &Self) -> Self {
        self.plus_times(&Int::from(-1), other)
    }

    pub fn shifted(mut self, amount: impl Into<Int>) -> Self {
        self.constant += &amount.into();
        self
    }

    pub fn times(&self, factor: &Int) -> Self {
        self.map(|value| value * factor)
    }

    pub fn negated(&self) -> Self {
        self.map(|value| -value)
    }

    /// Applies `change` to each coefficient and to the constant.
    pub fn map(&self, change: impl Fn(&Int) -> Int) -> Self {
        let terms = self.terms.iter().map(|(var, coefficient)| (*var, change(coefficient)));
        Self {
            terms: terms.filter(|(_, coefficient)| !coefficient.is_zero()).collect(),
            constant: change(&self.constant),
        }
    }

    /// The greatest common divisor of the coefficients; zero for a constant.
    pub fn content(&self) -> Int {
        let mut divisor = Int::ZERO;
        for (_, coefficient) in self.terms.iter().rev() {
            divisor = divisor.gcd(coefficient);
            if divisor.is_one() {
                break;
            }
        }
        divisor
    }

    /// A congruent expression with coefficients in `(-modulus/2, modulus/2]` and a constant in `[0, modulus)`.
    pub fn reduced(&self, modulus: &Int) -> Self {
        let mut reduced = self.map(|value| {
            let residue = value.mod_floor(modulus);
            if &residue + &residue > *modulus { &residue - modulus } else { residue }
        });
        reduced.constant = self.constant.mod_floor(modulus);
        reduced
    }

    pub fn leads_negative(&self) -> bool {
        self.terms.last().is_some_and(|(_, coefficient)| coefficient.is_negative())
    }

    /// Whether the two differ at most in their constants, once one is negated.
    pub fn opposes(&self, other: &Self) -> bool {
        self.terms.len() == other.terms.len()
            && self.terms.iter().zip(&other.terms).all(|((a, x), (b, y))| a == b && (x + y).is_zero())
    }

    /// `k * self + l * other` without `var`, for the least `k > 0`; and `k`. `other` must have `var`.
    pub fn cancel(&self, var: Var, other: &Self) -> (Self, Int) {
        let (Some(own), Some(pivot)) = (self.coefficient(var), other.coefficient(var)) else {
            return (self.clone(), Int::ONE);
        };
        let scale = &pivot.abs() / &own.gcd(pivot);
        (self.times(&scale).plus_times(&-(&(own * &scale) / pivot), other), scale)
    }

    /// Orders from what is cheap to evaluate and can be tested early to what is not.
    pub fn compare_cost(&self, other: &Self) -> Ordering {
        let cost = |e: &Self| {
            let products = e.terms.iter().filter(|(_, coefficient)| !coefficient.abs().is_one()).count();
            (e.level(), e.has_floor(), e.terms.len(), products)
        };
        cost(self).cmp(&cost(other))
    }
}
