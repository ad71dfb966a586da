//! Arithmetic between functions and constants.

use super::{
    Aff, MultiAff, MultiPwAff, MultiUnionPwAff, MultiVal, PwAff, PwMultiAff, UnionPwAff, UnionPwMultiAff,
};
use crate::conjunct::Expr;
use crate::function::Multi;
use crate::{Dim, Error, Int, Rational, Result};

/// The same operation on every output.
macro_rules! with_a_number {
    ($($type:ident),*) => {$(
        impl $type {
            /// `-self`.
            pub fn neg(&self) -> Self {
                self.map_outputs(|_, expr| expr.negated())
            }

            /// Rounds down.
            pub fn floor(&self) -> Self {
                self.map_outputs(|_, expr| expr.floor())
            }

            /// Rounds up.
            pub fn ceil(&self) -> Self {
                self.map_outputs(|_, expr| expr.ceil())
            }

            /// `self + value`.
            pub fn add_constant(&self, value: impl Into<Int>) -> Self {
                let value = value.into();
                self.map_outputs(|_, expr| expr.plus_constant(&value))
            }

            /// `self * factor`.
            pub fn scale(&self, factor: impl Into<Int>) -> Self {
                let factor = factor.into();
                self.map_outputs(|_, expr| expr.scaled(&factor, &Int::ONE))
            }

            /// `self / divisor`, not rounded. The divisor must be positive.
            pub fn scale_down(&self, divisor: impl Into<Int>) -> Result<Self> {
                let divisor = divisor.into().positive()?;
                Ok(self.map_outputs(|_, expr| expr.scaled(&Int::ONE, &divisor)))
            }

            /// `self - modulus * floor(self / modulus)`. The modulus must be positive.
            pub fn modulo(&self, modulus: impl Into<Int>) -> Result<Self> {
                let modulus = modulus.into().positive()?;
                Ok(self.map_outputs(|_, expr| expr.modulo(&modulus)))
            }
        }
    )*};
}

with_a_number!(Aff, MultiAff, PwAff, PwMultiAff, MultiPwAff, UnionPwAff, UnionPwMultiAff, MultiUnionPwAff);

/// An operation with a number of its own for each output.
macro_rules! with_a_tuple {
    ($($type:ident),*) => {$(
        impl $type {
            fn zip_values(&self, values: &MultiVal, operation: fn(&Expr, &Rational) -> Expr) -> Result<Self> {
                self.space().expect_tuple(Dim::Out, values.space(), Dim::Set)?;
                Ok(self.map_outputs(|at, expr| operation(expr, &values.elements()[at])))
            }

            /// Adds to each output its value.
            pub fn add_constant_multi_val(&self, values: &MultiVal) -> Result<Self> {
                self.zip_values(values, |expr, value| expr.plus(&scaled(&Expr::constant(expr.n_var(), Int::ONE), value)))
            }

            /// Multiplies each output by its factor.
            pub fn scale_multi_val(&self, factors: &MultiVal) -> Result<Self> {
                self.zip_values(factors, scaled)
            }

            /// Divides each output by its divisor, without rounding. The divisors must be positive.
            pub fn scale_down_multi_val(&self, divisors: &MultiVal) -> Result<Self> {
                self.zip_values(positive(divisors)?, |expr, divisor| scaled(expr, &divisor.recip()))
            }

            /// Reduces each output by its modulus. The moduli must be positive.
            pub fn modulo_multi_val(&self, moduli: &MultiVal) -> Result<Self> {
                self.zip_values(positive(moduli)?, |expr, modulus| {
                    expr.minus(&scaled(&scaled(expr, &modulus.recip()).floor(), modulus))
                })
            }
        }
    )*};
}

with_a_tuple!(MultiAff, PwMultiAff, MultiPwAff, MultiUnionPwAff);

fn scaled(expr: &Expr, factor: &Rational) -> Expr {
    expr.scaled(factor.numer(), factor.denom())
}

fn positive(divisors: &MultiVal) -> Result<&MultiVal> {
    let are_positive = divisors.elements().iter().all(|divisor| divisor.numer().is_positive());
    if are_positive {
        Ok(divisors)
    } else {
        Err(Error::invalid(format!("the divisors {divisors} are not all positive")))
    }
}

impl Aff {
    fn map_outputs(&self, transform: impl Fn(usize, &Expr) -> Expr) -> Self {
        self.with(transform(0, &self.0.expr))
    }
}

impl MultiAff {
    fn map_outputs(&self, transform: impl Fn(usize, &Expr) -> Expr) -> Self {
        let exprs = self.0.exprs.iter().enumerate().map(|(at, expr)| transform(at, expr)).collect();
        Self(Multi { space: self.0.space.clone(), exprs })
    }
}

macro_rules! piecewise {
    ($($type:ident),*) => {$(
        impl $type {
            fn map_outputs(&self, transform: impl Fn(usize, &Expr) -> Expr) -> Self {
                Self(self.0.map_exprs(transform))
            }
        }
    )*};
}

piecewise!(PwAff, PwMultiAff, UnionPwAff, UnionPwMultiAff);

impl PwAff {
    /// `self / divisor`, rounded towards zero as in C. The divisor must be positive.
    pub fn tdiv_q(&self, divisor: impl Into<Int>) -> Result<Self> {
        let quotient = self.scale_down(divisor)?;
        quotient.floor().select(&self.nonneg_set()?, &quotient.ceil())
    }

    /// The remainder of [`tdiv_q`](Self::tdiv_q), which has the sign of `self` as in C.
    pub fn tdiv_r(&self, divisor: impl Into<Int>) -> Result<Self> {
        let divisor = divisor.into();
        self.modulo(divisor.clone())?.select(&self.nonneg_set()?, &self.neg().modulo(divisor)?.neg())
    }
}
