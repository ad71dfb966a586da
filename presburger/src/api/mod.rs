//! The public types: thin, typed wrappers around relations and functions.
//!
//! Sets and maps share one representation, and the types here keep them apart. Most methods only
//! unwrap their arguments and wrap the result, so they are declared in tables by [`forward!`].

use crate::{Dim, Id, Int, Optimum, Rational, Result, Space};

/// Declares methods that call the method of the same name on the wrapped value.
macro_rules! forward {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, $($arg: $type),*) -> $result {
            $crate::api::Wrap::wrap(self.0.$name($($crate::api::Unwrap::inner($arg)),*))
        }
    )*};
}

/// Makes `$public` a wrapper of `$inner`.
macro_rules! wrapper {
    ($($public:ident($inner:ty)),*) => {$(
        impl $crate::api::Wrap<$inner> for $public {
            fn wrap(inner: $inner) -> Self {
                Self(inner)
            }
        }

        impl<'a> $crate::api::Unwrap for &'a $public {
            type Inner = &'a $inner;

            fn inner(self) -> Self::Inner {
                &self.0
            }
        }
    )*};
}

mod aff;
mod arithmetic;
mod bindings;
mod closure;
mod constants;
mod constraint;
mod domains;
mod farkas;
mod geometry;
mod maps;
mod multi;
mod nesting;
mod ordering;
mod piecewise;
mod point;
mod polynomial;
mod relations;
mod sets;
mod solver;
mod text;
mod types;
mod vertices;

pub use constants::{MultiId, MultiVal};
pub use multi::{MultiPwAff, MultiUnionPwAff};
pub use polynomial::{
    PwQPolynomial, PwQPolynomialFold, QPolynomial, Term, UnionPwQPolynomial, UnionPwQPolynomialFold,
};
pub use solver::Solver;
pub use text::Literal;
pub use types::{
    Aff, BasicMap, BasicSet, Constraint, FixedBox, Map, MultiAff, Point, PwAff, PwMultiAff, Set, Stride,
    UnionMap, UnionPwAff, UnionPwMultiAff, UnionSet,
};
pub use vertices::{Chamber, Generators, Vertex, Vertices};

/// Turns an internal result into its public form.
pub(crate) trait Wrap<Inner> {
    fn wrap(inner: Inner) -> Self;
}

/// Turns a public argument into its internal form.
pub(crate) trait Unwrap {
    type Inner;

    fn inner(self) -> Self::Inner;
}

macro_rules! unchanged {
    (results: $($result:ty),*; arguments: $($argument:ty),*) => {
        $(impl Wrap<$result> for $result {
            fn wrap(inner: Self) -> Self {
                inner
            }
        })*
        $(#[allow(clippy::extra_unused_lifetimes)]
        impl<'a> Unwrap for $argument {
            type Inner = Self;

            fn inner(self) -> Self {
                self
            }
        })*
    };
}

unchanged! {
    results: bool, usize, Int, Rational, Space, Optimum<Int>, Optimum<Rational>;
    arguments: usize, i64, Dim, &'a Id, &'a Int, &'a Rational, &'a Space
}

impl<Inner, T: Wrap<Inner>> Wrap<Result<Inner>> for Result<T> {
    fn wrap(inner: Result<Inner>) -> Self {
        inner.map(T::wrap)
    }
}

impl<Inner, T: Wrap<Inner>> Wrap<Option<Inner>> for Option<T> {
    fn wrap(inner: Option<Inner>) -> Self {
        inner.map(T::wrap)
    }
}

impl<Inner, T: Wrap<Inner>> Wrap<Vec<Inner>> for Vec<T> {
    fn wrap(inner: Vec<Inner>) -> Self {
        inner.into_iter().map(T::wrap).collect()
    }
}

impl<A, B, T: Wrap<A>, U: Wrap<B>> Wrap<(A, B)> for (T, U) {
    fn wrap((first, second): (A, B)) -> Self {
        (T::wrap(first), U::wrap(second))
    }
}
