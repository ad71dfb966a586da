//! The types of numbers, inferred by unification.

use polyloom_scop::Type;
use proc_macro2::Span;

use crate::refusal::{Refusal, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Primitive {
    pub name: &'static str,
    pub ty: Type,
}

impl Primitive {
    pub const BOOL: Self = Self { name: "bool", ty: Type::Bool };
    pub const I32: Self = Self { name: "i32", ty: Type::I32 };
    pub const F64: Self = Self { name: "f64", ty: Type::F64 };
    /// Optimized code runs only where pointers have 64 bits.
    pub const USIZE: Self = Self { name: "usize", ty: Type::U64 };
    /// What iterators compute with: an integer that cannot overflow.
    pub const EXACT: Self = Self { name: "an exact integer", ty: Type::I64 };
    /// An integer from outside whose type is not known. It is used only within the range that all types
    /// of 32 and 64 bits share.
    pub const ANY_INTEGER: Self = Self { name: "AnyInteger", ty: Type::U32 };

    pub fn named(name: &str) -> Option<Self> {
        use Type::*;
        let all = [
            ("bool", Bool),
            ("i8", I8),
            ("i16", I16),
            ("i32", I32),
            ("i64", I64),
            ("isize", I64),
            ("u8", U8),
            ("u16", U16),
            ("u32", U32),
            ("u64", U64),
            ("usize", U64),
            ("f32", F32),
            ("f64", F64),
        ];
        all.into_iter().find(|known| known.0 == name).map(|(name, ty)| Self { name, ty })
    }

    /// The least and the greatest value, unless it is a float.
    pub fn range(self) -> Option<(i128, i128)> {
        if self == Self::ANY_INTEGER { Some((0, i32::MAX.into())) } else { self.ty.range() }
    }
}

/// What is known about a type so far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Any,
    Integer,
    Float,
    Known(Primitive),
}

impl Sort {
    fn admits(self, other: Self) -> bool {
        match (self, other) {
            (Self::Any, _) => true,
            (Self::Integer, Self::Known(it)) => it.ty.is_integer(),
            (Self::Float, Self::Known(it)) => it.ty.is_float(),
            _ => self == other,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Known(it) => it.name,
            Self::Float => "a float",
            _ => "an integer",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeId(usize);

impl TypeId {
    pub const EXACT: Self = Self(0);
    pub const BOOL: Self = Self(1);
    pub const USIZE: Self = Self(2);
}

/// A forest in which each type points to one that it equals.
pub struct Types(Vec<(usize, Sort)>);

impl Types {
    pub fn new() -> Self {
        Self(
            [Primitive::EXACT, Primitive::BOOL, Primitive::USIZE]
                .map(Sort::Known)
                .into_iter()
                .enumerate()
                .collect(),
        )
    }

    pub fn fresh(&mut self, sort: Sort) -> TypeId {
        self.0.push((self.0.len(), sort));
        TypeId(self.0.len() - 1)
    }

    pub fn known(&mut self, primitive: Primitive) -> TypeId {
        self.fresh(Sort::Known(primitive))
    }

    fn representative(&self, TypeId(mut id): TypeId) -> usize {
        while self.0[id].0 != id {
            id = self.0[id].0;
        }
        id
    }

    pub fn sort(&self, id: TypeId) -> Sort {
        self.0[self.representative(id)].1
    }

    pub fn unify(&mut self, a: TypeId, b: TypeId, span: Span) -> Result<()> {
        let sort = match (self.sort(a), self.sort(b)) {
            (wide, narrow) | (narrow, wide) if wide.admits(narrow) => narrow,
            (a, b) => {
                let reason = format!("{} meets {}", a.name(), b.name());
                return Err(Refusal::new(span, reason, "convert one with `as`"));
            }
        };
        let (a, b) = (self.representative(a), self.representative(b));
        for id in [a, b] {
            self.0[id] = (a.min(b), sort);
        }
        Ok(())
    }

    /// Gives a type that is still open the value `guess`, if it admits that.
    pub fn suggest(&mut self, id: TypeId, guess: Primitive) {
        let id = self.representative(id);
        if self.0[id].1.admits(Sort::Known(guess)) {
            self.0[id].1 = Sort::Known(guess);
        }
    }

    /// The type, or the one that Rust gives a literal that nothing constrains.
    pub fn get(&self, id: TypeId) -> Primitive {
        match self.sort(id) {
            Sort::Known(primitive) => primitive,
            Sort::Float => Primitive::F64,
            Sort::Integer | Sort::Any => Primitive::I32,
        }
    }
}
