//! The conversions that happen by themselves: from text, and from a type to a wider one.

use std::borrow::Cow;

use polyloom::presburger::*;

use crate::failure::{Result, refuse};
use crate::value::{Outcome, Type, Value};

/// A type that is one step narrower than another, with its conversion.
type Step = (Type, fn(&Value) -> Result<Value>);

macro_rules! widenings {
    ($($wide:ident: $($narrow:ident),*;)*) => {
        fn steps_to(wide: Type) -> &'static [Step] {
            match wide {
                $(Type::$wide => &[$(
                    (Type::$narrow, |value| $wide::from(value.get::<&$narrow>()?.clone()).into_value()),
                )*],)*
                _ => &[],
            }
        }
    };
}

widenings! {
    Set: BasicSet, Point;
    UnionSet: Set;
    Map: BasicMap;
    UnionMap: Map;
    PwAff: Aff;
    UnionPwAff: PwAff;
    MultiAff: Aff;
    PwMultiAff: MultiAff, PwAff;
    UnionPwMultiAff: PwMultiAff, UnionPwAff;
    MultiPwAff: PwMultiAff;
    MultiUnionPwAff: MultiPwAff, UnionPwAff;
    UnionPwQPolynomial: PwQPolynomial;
    UnionPwQPolynomialFold: PwQPolynomialFold;
}

/// isl stops reading at the end of a value, so programs get away with `{ [i] }}`. Any other rest is refused here.
fn without_stray_braces(text: &str) -> &str {
    let mut rest = text;
    for _ in text.matches('{').count()..text.matches('}').count() {
        rest = rest.trim_end().strip_suffix('}').unwrap_or(rest);
    }
    rest
}

/// Declares the types that have a notation.
macro_rules! notation {
    ($($class:ident)*) => {
        fn read(text: &str, wanted: Type) -> Result<Value> {
            match wanted {
                $(Type::$class => Ok(Value::$class(without_stray_braces(text).parse()?)),)*
                Type::Id => Ok(Value::Id(Id::new(text))),
                Type::Number => text.parse().map(Value::Number).or_else(|_| refuse(format!("{text:?} is no number"))),
                _ => refuse(format!("a {wanted:?} cannot be read from text")),
            }
        }

        impl Value {
            pub fn to_text(&self) -> Option<String> {
                match self {
                    $(Self::$class(inner) => Some(inner.to_string()),)*
                    _ => None,
                }
            }
        }
    };
}

notation! {
    Space Point BasicSet Set UnionSet BasicMap Map UnionMap Aff PwAff UnionPwAff MultiAff PwMultiAff
    UnionPwMultiAff MultiPwAff MultiUnionPwAff MultiVal MultiId PwQPolynomial UnionPwQPolynomial
    PwQPolynomialFold UnionPwQPolynomialFold Schedule
}

impl Type {
    /// Whether a value of this type may stand for `wanted`. Text may still fail to parse.
    pub fn fits(self, wanted: Self) -> bool {
        self == wanted
            || wanted == Self::Any
            || (self, wanted) == (Self::Bool, Self::Number)
            || (self == Self::Text && !matches!(wanted, Self::Bool | Self::List))
            || steps_to(wanted).iter().any(|(narrow, _)| self.fits(*narrow))
    }
}

impl Value {
    pub fn widened(&self, wanted: Type) -> Result<Cow<'_, Self>> {
        let own = self.type_of();
        if own == wanted || wanted == Type::Any {
            return Ok(Cow::Borrowed(self));
        }
        if let Self::Text(text) = self {
            return read(text, wanted).map(Cow::Owned);
        }
        if let (Self::Bool(truth), Type::Number) = (self, wanted) {
            return usize::from(*truth).into_value().map(Cow::Owned);
        }
        let step = steps_to(wanted).iter().find(|(narrow, _)| own.fits(*narrow));
        let (narrow, widen) = step.ok_or_else(|| self.is_no(wanted))?;
        widen(self.widened(*narrow)?.as_ref()).map(Cow::Owned)
    }
}
