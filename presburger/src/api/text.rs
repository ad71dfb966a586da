//! `FromStr`, `Display` and serde for the public types, all in isl's notation.

use std::fmt;
use std::str::FromStr;

use super::{
    Aff, BasicMap, BasicSet, Map, MultiAff, MultiId, MultiPwAff, MultiUnionPwAff, MultiVal, Point, PwAff,
    PwMultiAff, PwQPolynomial, PwQPolynomialFold, Set, UnionMap, UnionPwAff, UnionPwMultiAff,
    UnionPwQPolynomial, UnionPwQPolynomialFold, UnionSet,
};
use crate::notation::{self, Kind, Print};
use crate::{Error, Result, Space};

/// A set or a map, whichever a text holds.
///
/// Unlike [`UnionSet`] and [`UnionMap`] read directly, it keeps the spaces of empty pieces.
///
/// ```
/// # use polyloom_presburger::Literal;
/// assert!(matches!("{ [i] -> [j] }".parse()?, Literal::Map(_)));
/// assert!(matches!("[n] -> { }".parse()?, Literal::Empty(_)));
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug)]
pub enum Literal {
    /// Pieces with at most one tuple.
    Set(UnionSet),
    /// Pieces with two tuples.
    Map(UnionMap),
    /// No pieces, in this parameter space.
    Empty(Space),
}

impl FromStr for Literal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match notation::read_either(text)? {
            (union, Some(Kind::Set)) => Self::Set(UnionSet(union)),
            (union, Some(Kind::Map)) => Self::Map(UnionMap(union)),
            (union, None) => Self::Empty(union.space().clone()),
        })
    }
}

/// Reading, for a type that has `Display`.
macro_rules! readable {
    ($($type:ident: $read:expr;)*) => {$(
        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let read: fn(&str) -> Result<Self> = $read;
                read(text)
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

macro_rules! printable {
    ($($type:ident: $print:expr;)*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                let print: fn(&Self, &mut fmt::Formatter) -> fmt::Result = $print;
                print(self, out)
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                fmt::Display::fmt(self, out)
            }
        }
    )*};
}

/// Both, for a wrapper of what `$read` gives.
macro_rules! notation {
    ($($type:ident: $read:expr;)*) => {$(
        readable! { $type: |text| { let read: fn(&str) -> Result<_> = $read; read(text).map(Self) }; }
        printable! { $type: |value, out| value.0.print(out); }
    )*};
}

notation! {
    BasicSet: |text| notation::read_conjunction(text, Kind::Set);
    BasicMap: |text| notation::read_conjunction(text, Kind::Map);
    Set: |text| notation::read_relation(text, Kind::Set);
    Map: |text| notation::read_relation(text, Kind::Map);
    UnionSet: |text| notation::read_union(text, Kind::Set);
    UnionMap: |text| notation::read_union(text, Kind::Map);
    Aff: |text| Ok(notation::read_total(text, true)?.into_scalar());
    MultiAff: |text| notation::read_total(text, false);
    PwAff: |text| notation::read_piecewise(text, true);
    PwMultiAff: |text| notation::read_piecewise(text, false);
    UnionPwAff: |text| notation::read_functions(text, true);
    UnionPwMultiAff: |text| notation::read_functions(text, false);
    PwQPolynomial: notation::read_polynomial;
    UnionPwQPolynomial: notation::read_polynomials;
    PwQPolynomialFold: notation::read_fold;
    UnionPwQPolynomialFold: notation::read_folds;
}

readable! {
    Space: notation::read_space;
    Point: read_point;
    MultiVal: |text| notation::read_values(text).map(|(space, elements)| Self { space, elements });
    MultiId: |text| notation::read_ids(text).map(|(space, elements)| Self { space, elements });
    MultiPwAff: |text| {
        let (space, slots) = notation::read_outputs(text)?;
        Self::assemble(&space, slots.into_iter().map(PwAff).collect())
    };
    MultiUnionPwAff: |text| {
        let (range, list, domain) = notation::read_function_list(text)?;
        let function = Self::new(&range, &list.into_iter().map(UnionPwAff).collect::<Vec<_>>())?;
        domain.map_or_else(|| Ok(function.clone()), |domain| function.intersect_domain(&UnionSet(domain)))
    };
}

printable! {
    MultiVal: |values, out| notation::print_values(out, &values.space, &values.elements);
    MultiId: |ids, out| notation::print_ids(out, &ids.space, &ids.elements);
    MultiPwAff: |function, out| {
        notation::print_outputs(out, &function.space, &function.slots.iter().map(|slot| &slot.0).collect::<Vec<_>>())
    };
    MultiUnionPwAff: |function, out| {
        let list: Vec<_> = function.elements().iter().map(|element| &element.0).collect();
        let domain = list.is_empty().then(|| function.slots[0].0.domain());
        notation::print_function_list(out, &function.space, &list, domain.as_ref())
    };
}

fn read_point(text: &str) -> Result<Point> {
    let set: Set = text.parse()?;
    match set.sample_point()? {
        Some(point) if set.is_subset(&point.to_set())? => Ok(point),
        _ => Err(Error::parse(text, 0, "expected one point, with a value for each parameter")),
    }
}

impl UnionPwAff {
    /// Reads a list such as `[n] -> [{ S[i] -> [(i)] }, { S[i] -> [(n)] }]`.
    ///
    /// A name before the list is ignored. In the form `([...] : { domain })`, the functions are
    /// restricted to the domain.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        Ok(text.parse::<MultiUnionPwAff>()?.elements().to_vec())
    }

    /// Prints what [`parse_list`](Self::parse_list) reads.
    pub fn display_list(list: &[Self]) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            let items: Vec<_> = list.iter().map(|item| &item.0).collect();
            notation::print_function_list(out, &Space::set(list.len()), &items, None)
        })
    }
}
