//! Linear forms over index values: the shape of every subscript and loop bound.

use std::ops::{Add, Mul, Sub};

use super::Value;

/// A constant plus multiples of `I64` values. Equal forms compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    /// Sorted by value, with no zero coefficient.
    terms: Vec<(Value, i64)>,
    constant: i64,
}

impl Linear {
    pub fn terms(&self) -> &[(Value, i64)] {
        &self.terms
    }

    pub fn constant(&self) -> i64 {
        self.constant
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_value(&self) -> Option<Value> {
        match self.terms[..] {
            [(value, 1)] if self.constant == 0 => Some(value),
            _ => None,
        }
    }

    pub fn coefficient(&self, value: Value) -> i64 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }

    /// `self - other`, if that is a constant.
    pub fn offset_from(&self, other: &Self) -> Option<i64> {
        (self.terms == other.terms).then(|| self.constant.wrapping_sub(other.constant))
    }

    /// The form with `replacement` in the place of `value`.
    pub fn substitute(&self, value: Value, replacement: &Self) -> Self {
        self.clone() + (replacement.clone() - value) * self.coefficient(value)
    }

    /// The multiples of `divisor` in it, divided by that, and the rest.
    pub fn split_multiples(&self, divisor: i64) -> (Self, Self) {
        let (whole, rest): (Vec<_>, Vec<_>) = self.terms.iter().partition(|t| t.1 % divisor == 0);
        let terms = whole.into_iter().map(|(value, factor)| (value, factor / divisor)).collect();
        (
            Self { terms, constant: self.constant.div_euclid(divisor) },
            Self { terms: rest, constant: self.constant.rem_euclid(divisor) },
        )
    }

    pub fn for_each_value_mut(&mut self, change: &mut impl FnMut(&mut Value)) {
        self.terms.iter_mut().for_each(|term| change(&mut term.0));
        self.normalize();
    }

    /// The form in the notation of C and Rust, with no parentheses around it.
    pub fn to_text(&self, name_of: impl Fn(Value) -> String) -> String {
        let mut text = String::new();
        let mut append = |negative: bool, term: String| {
            text += match (text.is_empty(), negative) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &term;
        };
        for &(value, factor) in self.terms() {
            let name = name_of(value);
            append(factor < 0, if factor.abs() == 1 { name } else { format!("{} * {name}", factor.abs()) });
        }
        if self.constant() != 0 || self.terms().is_empty() {
            append(self.constant() < 0, self.constant().unsigned_abs().to_string());
        }
        text
    }

    fn normalize(&mut self) {
        self.terms.sort_unstable();
        self.terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 = kept.1.wrapping_add(next.1);
            }
            same
        });
        self.terms.retain(|term| term.1 != 0);
    }
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Value> for Linear {
    fn from(value: Value) -> Self {
        Self { terms: vec![(value, 1)], constant: 0 }
    }
}

impl<T: Into<Linear>> Add<T> for Linear {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.terms.extend(other.terms);
        self.constant = self.constant.wrapping_add(other.constant);
        self.normalize();
        self
    }
}

impl<T: Into<Linear>> Sub<T> for Linear {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + other.into() * -1
    }
}

impl Mul<i64> for Linear {
    type Output = Self;

    fn mul(mut self, factor: i64) -> Self {
        self.terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(factor));
        self.constant = self.constant.wrapping_mul(factor);
        self.normalize();
        self
    }
}
