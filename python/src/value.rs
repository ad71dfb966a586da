//! The operands and results of calls, as one type.

use polyloom::presburger::*;
use polyloom::schedule_tree::{Cursor, Node, ScheduleTree};

use crate::failure::{Failure, Result, refuse};

/// What a call can take. A value is widened to `TYPE` before `of` sees it.
pub trait Operand<'a>: Sized {
    const TYPE: Type;

    fn of(value: &'a Value) -> Result<Self>;
}

/// What a call can give.
pub trait Outcome {
    fn into_value(self) -> Result<Value>;
}

/// Declares the values that are objects in Python. Each variant has the name of its class.
macro_rules! values {
    ($($class:ident($type:ty),)*) => {
        #[derive(Clone)]
        pub enum Value {
            $($class($type),)*
            None,
            Bool(bool),
            Number(Rational),
            /// An infinity, or NaN.
            Float(f64),
            Text(String),
            List(Vec<Value>),
            Tuple(Vec<Value>),
        }

        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Type {
            $($class,)*
            None,
            Bool,
            Number,
            Text,
            List,
            Any,
        }

        /// The names of the classes, in the order of [`Type`].
        pub const CLASSES: &[&str] = &[$(stringify!($class)),*];

        impl Value {
            pub fn type_of(&self) -> Type {
                match self {
                    $(Self::$class(_) => Type::$class,)*
                    Self::None => Type::None,
                    Self::Bool(_) => Type::Bool,
                    Self::Number(_) | Self::Float(_) => Type::Number,
                    Self::Text(_) => Type::Text,
                    Self::List(_) | Self::Tuple(_) => Type::List,
                }
            }
        }

        borrowed!($($class: $type),*);
        $(impl Outcome for $type {
            fn into_value(self) -> Result<Value> {
                Ok(Value::$class(self))
            }
        })*
    };
}

macro_rules! borrowed {
    ($($variant:ident: $type:ty),*) => {$(
        impl<'a> Operand<'a> for &'a $type {
            const TYPE: Type = Type::$variant;

            fn of(value: &'a Value) -> Result<Self> {
                if let Value::$variant(inner) = value { Ok(inner) } else { Err(value.is_no(Self::TYPE)) }
            }
        }
    )*};
}

values! {
    Id(Id),
    Space(Space),
    Point(Point),
    BasicSet(BasicSet),
    Set(Set),
    UnionSet(UnionSet),
    BasicMap(BasicMap),
    Map(Map),
    UnionMap(UnionMap),
    Aff(Aff),
    PwAff(PwAff),
    UnionPwAff(UnionPwAff),
    MultiAff(MultiAff),
    PwMultiAff(PwMultiAff),
    UnionPwMultiAff(UnionPwMultiAff),
    MultiPwAff(MultiPwAff),
    MultiUnionPwAff(MultiUnionPwAff),
    MultiVal(MultiVal),
    MultiId(MultiId),
    PwQPolynomial(PwQPolynomial),
    UnionPwQPolynomial(UnionPwQPolynomial),
    PwQPolynomialFold(PwQPolynomialFold),
    UnionPwQPolynomialFold(UnionPwQPolynomialFold),
    Schedule(ScheduleTree),
    ScheduleNode(Cursor),
    Subtree(Node),
}

borrowed!(Number: Rational, Text: str, List: [Value]);

impl Value {
    pub fn is_no(&self, wanted: Type) -> Failure {
        Failure::WrongTypes(format!("expected {wanted:?}, but found {:?}", self.type_of()))
    }

    pub fn get<'a, T: Operand<'a>>(&'a self) -> Result<T> {
        T::of(self)
    }
}

impl<'a> Operand<'a> for &'a Value {
    const TYPE: Type = Type::Any;

    fn of(value: &'a Value) -> Result<Self> {
        Ok(value)
    }
}

impl Operand<'_> for bool {
    const TYPE: Type = Type::Bool;

    fn of(value: &Value) -> Result<Self> {
        if let Value::Bool(truth) = value { Ok(*truth) } else { Err(value.is_no(Self::TYPE)) }
    }
}

impl<'a> Operand<'a> for &'a Int {
    const TYPE: Type = Type::Number;

    fn of(value: &'a Value) -> Result<Self> {
        let number: &Rational = value.get()?;
        if number.is_integer() { Ok(number.numer()) } else { refuse(format!("{number} is not an integer")) }
    }
}

impl Operand<'_> for i64 {
    const TYPE: Type = Type::Number;

    fn of(value: &Value) -> Result<Self> {
        let number: &Int = value.get()?;
        number.to_i64().map_or_else(|| refuse(format!("{number} does not fit 64 bits")), Ok)
    }
}

impl Operand<'_> for usize {
    const TYPE: Type = Type::Number;

    fn of(value: &Value) -> Result<Self> {
        let number: i64 = value.get()?;
        number.try_into().or_else(|_| refuse(format!("{number} is no position or count")))
    }
}

/// The kinds of dimension, in the order of their numbers in `dim_type`, from 1.
pub const KINDS: [Dim; 3] = [Dim::Param, Dim::In, Dim::Out];

impl Operand<'_> for Dim {
    const TYPE: Type = Type::Number;

    fn of(value: &Value) -> Result<Self> {
        match value.get::<usize>()? {
            number @ 1..=3 => Ok(KINDS[number - 1]),
            _ => refuse("the kind of dimension must be param, in_, out or set"),
        }
    }
}

/// A list whose elements are widened to `T`.
impl<T: Clone> Operand<'_> for Vec<T>
where
    for<'b> &'b T: Operand<'b>,
{
    const TYPE: Type = Type::List;

    fn of(value: &Value) -> Result<Self> {
        value.get::<&[Value]>()?.iter().map(|item| item.widened(<&T>::TYPE)?.get::<&T>().cloned()).collect()
    }
}

macro_rules! outcomes {
    ($($type:ty: $convert:expr;)*) => {$(
        impl Outcome for $type {
            fn into_value(self) -> Result<Value> {
                let convert: fn(Self) -> Value = $convert;
                Ok(convert(self))
            }
        }
    )*};
}

outcomes! {
    Value: |value| value;
    bool: Value::Bool;
    Rational: Value::Number;
    Int: |number| Value::Number(number.into());
    usize: |count| Value::Number(Int::from(count).into());
    String: Value::Text;
    &str: |text| Value::Text(text.into());
}

impl<T: Outcome, E: Into<Failure>> Outcome for std::result::Result<T, E> {
    fn into_value(self) -> Result<Value> {
        self.map_err(Into::into)?.into_value()
    }
}

impl<T: Outcome> Outcome for Option<T> {
    fn into_value(self) -> Result<Value> {
        self.map_or(Ok(Value::None), T::into_value)
    }
}

impl<T: Outcome> Outcome for Vec<T> {
    fn into_value(self) -> Result<Value> {
        self.into_iter().map(T::into_value).collect::<Result<_>>().map(Value::List)
    }
}

macro_rules! tuples {
    ($(($($item:ident $position:tt),*))*) => {$(
        impl<$($item: Outcome),*> Outcome for ($($item,)*) {
            fn into_value(self) -> Result<Value> {
                Ok(Value::Tuple(vec![$(self.$position.into_value()?),*]))
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// A minimum as isl gives it: NaN if there is no point, and an infinity if there is no bound.
pub fn least(optimum: Optimum<impl Into<Rational>>) -> Value {
    extremum(optimum, f64::NEG_INFINITY)
}

/// The counterpart of [`least`].
pub fn greatest(optimum: Optimum<impl Into<Rational>>) -> Value {
    extremum(optimum, f64::INFINITY)
}

fn extremum(optimum: Optimum<impl Into<Rational>>, infinity: f64) -> Value {
    match optimum {
        Optimum::Empty => Value::Float(f64::NAN),
        Optimum::Unbounded => Value::Float(infinity),
        Optimum::Finite(number) => Value::Number(number.into()),
    }
}
