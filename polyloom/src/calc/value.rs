//! What an expression evaluates to.

use std::fmt;

use polyloom_presburger::{
    Error, Int, Literal, Map, Optimum, Point, Set, Space, UnionMap, UnionPwMultiAff, UnionPwQPolynomial,
    UnionPwQPolynomialFold, UnionSet,
};
use polyloom_schedule_tree::ScheduleTree;

/// The value of an expression. It is displayed in isl's notation, and on one line unless it
/// is a schedule or a listing.
///
/// ```
/// assert_eq!(polyloom::calc::Value::NegativeInfinity.to_string(), "-infty");
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// Sets in any number of spaces.
    Set(UnionSet),
    /// Maps in any number of spaces.
    Map(UnionMap),
    /// `{ }`, which serves as a set and as a map, with its parameter space.
    Empty(Space),
    /// Piecewise quasi-affine functions, such as a vertex.
    Function(UnionPwMultiAff),
    /// Piecewise quasi-polynomials, such as a count.
    Polynomial(UnionPwQPolynomial),
    /// Piecewise minima or maxima of quasi-polynomials, such as a bound.
    Fold(UnionPwQPolynomialFold),
    /// `True` or `False`.
    Truth(bool),
    /// An integer.
    Integer(Int),
    /// `infty`, the maximum of what has no upper bound.
    Infinity,
    /// `-infty`.
    NegativeInfinity,
    /// `NaN`, the optimum over an empty set.
    NotANumber,
    /// A string, displayed in quotes.
    String(String),
    /// `(a, b, ..)`.
    List(Vec<Value>),
    /// A schedule tree.
    Schedule(ScheduleTree),
    /// Lines that are displayed as they are: generated loops, or the answers of another script.
    Listing(String),
}

impl Value {
    /// What `typeof` gives.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Set(_) | Self::Empty(_) => "set",
            Self::Map(_) => "map",
            Self::Function(_) => "function",
            Self::Polynomial(_) => "piecewise quasipolynomial",
            Self::Fold(_) => "piecewise quasipolynomial fold",
            Self::Truth(_) => "boolean",
            Self::Integer(_) | Self::Infinity | Self::NegativeInfinity | Self::NotANumber => "value",
            Self::String(_) => "string",
            Self::List(_) => "list",
            Self::Schedule(_) => "schedule",
            Self::Listing(_) => "listing",
        }
    }

    /// A set, a map, a polynomial or a fold. Of the ways to fail, the one that read furthest is reported.
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let or = |read: fn(&str) -> Result<Self, Error>| {
            move |first: Error| match first.offset() {
                Some(reached) => read(text)
                    .map_err(|next| if next.offset().is_none_or(|at| at > reached) { next } else { first }),
                None => Err(first),
            }
        };
        (text.parse().map(Literal::into_value))
            .or_else(or(|text| text.parse().map(Self::Polynomial)))
            .or_else(or(|text| text.parse().map(Self::Fold)))
    }

    pub(super) fn first_of_pair(&self) -> Option<&Self> {
        if let Self::List(items) = self
            && let [first, _] = &items[..]
        {
            Some(first)
        } else {
            None
        }
    }

    pub(super) fn optimum(optimum: Optimum<Int>, unbounded: Self) -> Self {
        match optimum {
            Optimum::Empty => Self::NotANumber,
            Optimum::Unbounded => unbounded,
            Optimum::Finite(value) => Self::Integer(value),
        }
    }
}

/// What an operation may return. Unlike `From`, it adds nothing to the public interface.
pub(super) trait IntoValue {
    fn into_value(self) -> Value;
}

macro_rules! conversions {
    ($($source:ty => $convert:expr,)*) => {$(
        impl IntoValue for $source {
            fn into_value(self) -> Value {
                let convert: fn(Self) -> Value = $convert;
                convert(self)
            }
        }
    )*};
}

conversions! {
    Value => |value| value,
    bool => Value::Truth,
    Int => Value::Integer,
    UnionSet => Value::Set,
    UnionMap => Value::Map,
    UnionPwQPolynomial => Value::Polynomial,
    UnionPwQPolynomialFold => Value::Fold,
    Set => |set| Value::Set(set.into()),
    Map => |map| Value::Map(map.into()),
    Option<Point> => |point| Value::Set(point.map(UnionSet::from).unwrap_or_default()),
    Literal => |literal| match literal {
        Literal::Set(set) => Value::Set(set),
        Literal::Map(map) => Value::Map(map),
        Literal::Empty(params) => Value::Empty(params),
    },
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Set(set) => set.fmt(out),
            Self::Map(map) => map.fmt(out),
            Self::Empty(params) => UnionSet::empty().align_params(params).fmt(out),
            Self::Function(function) => function.fmt(out),
            Self::Polynomial(function) => function.fmt(out),
            Self::Fold(function) => function.fmt(out),
            Self::Truth(truth) => out.write_str(if *truth { "True" } else { "False" }),
            Self::Integer(value) => value.fmt(out),
            Self::Infinity => out.write_str("infty"),
            Self::NegativeInfinity => out.write_str("-infty"),
            Self::NotANumber => out.write_str("NaN"),
            Self::String(text) => write!(out, "\"{text}\""),
            Self::List(items) => {
                write!(out, "({})", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Schedule(tree) => out.write_str(tree.to_string().trim_end()),
            Self::Listing(lines) => out.write_str(lines.trim_end()),
        }
    }
}
