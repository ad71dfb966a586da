//! `FromStr`, `Display` and serde for the public types, all in isl's notation.

use std::fmt;
use std::str::FromStr;

use super::{
    Aff, BasicMap, BasicSet, Map, MultiAff, PwAff, PwMultiAff, Set, UnionMap, UnionPwAff, UnionPwMultiAff,
    UnionSet,
};
use crate::notation::{self, Kind, Print};
use crate::{Error, Result};

macro_rules! notation {
    ($($type:ident: $read:expr;)*) => {$(
        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let read: fn(&str) -> Result<_> = $read;
                read(text).map(Self)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                self.0.print(out)
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                self.0.print(out)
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
}

impl UnionPwAff {
    /// Reads a list such as `[n] -> [{ S[i] -> [(i)] }, { S[i] -> [(n)] }]`.
    ///
    /// A name before the list is ignored. In the form `([...] : { domain })`, the functions are
    /// restricted to the domain.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        Ok(notation::read_function_list(text)?.into_iter().map(Self).collect())
    }

    /// Prints what [`parse_list`](Self::parse_list) reads.
    pub fn display_list(list: &[Self]) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            notation::print_function_list(out, &list.iter().map(|item| &item.0).collect::<Vec<_>>())
        })
    }
}
