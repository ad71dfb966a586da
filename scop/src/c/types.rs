//! The types of C, and their layout on LP64 systems.

use std::rc::Rc;

use super::syntax::ExprId;

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: Kind,
    pub constant: bool,
    /// `volatile` or `_Atomic`: each access is an event of its own.
    pub volatile: bool,
    pub restrict: bool,
    /// An attribute changes the alignment, so that records with such a member have no known layout.
    pub realigned: bool,
    /// How many derivations lead to this type.
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Void,
    Bool,
    Integer(Integer),
    Float,
    Double,
    /// With the type of its two parts.
    Complex(Rc<Type>),
    Pointer(Rc<Type>),
    Array(Rc<Type>, Extent),
    Vector(Rc<Type>, u64),
    Record(usize),
    Function(Rc<Type>),
    /// A type that is only carried along, under this description.
    Opaque(&'static str),
}

/// `long` and `long long` are one type here, since they convert and compute alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    pub const INT: Self = Self { bits: 32, signed: true };
    pub const UNSIGNED: Self = Self { bits: 32, signed: false };
    pub const LONG: Self = Self { bits: 64, signed: true };
    pub const SIZE: Self = Self { bits: 64, signed: false };

    pub fn min(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn max(self) -> i128 {
        (1 << (self.bits - u32::from(self.signed))) - 1
    }

    pub fn holds(self, value: i128) -> bool {
        (self.min()..=self.max()).contains(&value)
    }

    pub fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.min()).rem_euclid(1 << self.bits) + self.min()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Extent {
    Constant(u64),
    Variable(ExprId),
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub ty: Type,
    /// Unknown for a bit-field, and after any member whose layout is unknown.
    pub offset: Option<u64>,
}

/// A structure or union. The members of its anonymous members are its own.
#[derive(Debug, Default)]
pub struct Record<'a> {
    pub fields: std::collections::BTreeMap<&'a str, Field>,
    /// Its own members, in order.
    pub members: Vec<(Option<&'a str>, Field)>,
    pub is_union: bool,
    pub layout: Option<Layout>,
    /// A member without a name is anonymous only if its type has no tag.
    pub tagged: bool,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        let depth = match &kind {
            Kind::Pointer(inner) | Kind::Array(inner, _) | Kind::Function(inner) => inner.depth + 1,
            _ => 0,
        };
        Self { kind, constant: false, volatile: false, restrict: false, realigned: false, depth }
    }
}

impl From<Integer> for Type {
    fn from(integer: Integer) -> Self {
        Kind::Integer(integer).into()
    }
}

impl Type {
    pub fn unknown() -> Self {
        Kind::Opaque("an unknown type").into()
    }

    pub fn pointer(self) -> Self {
        Kind::Pointer(Rc::new(self)).into()
    }

    pub fn unqualified(&self) -> Self {
        self.kind.clone().into()
    }

    pub fn integer(&self) -> Option<Integer> {
        match self.kind {
            Kind::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    pub fn is_integral(&self) -> bool {
        matches!(self.kind, Kind::Bool | Kind::Integer(_))
    }

    pub fn is_floating(&self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Double)
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_integral() || self.is_floating()
    }

    pub fn complex(self) -> Self {
        Kind::Complex(Rc::new(self)).into()
    }

    /// The type of the parts of a complex number.
    pub fn part(&self) -> Option<&Type> {
        if let Kind::Complex(part) = &self.kind { Some(part) } else { None }
    }

    /// Whether a value is made of several numbers or pointers, and is no vector.
    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Record(_) | Kind::Complex(_) | Kind::Array(..))
    }

    pub fn pointee(&self) -> Option<&Type> {
        match &self.kind {
            Kind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// Whether both are the same arithmetic, vector or record type, qualifiers aside.
    pub fn computes_like(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Bool, Kind::Bool) | (Kind::Float, Kind::Float) | (Kind::Double, Kind::Double) => true,
            (Kind::Integer(a), Kind::Integer(b)) => a == b,
            (Kind::Vector(a, m), Kind::Vector(b, n)) => m == n && a.computes_like(b),
            (Kind::Complex(a), Kind::Complex(b)) => a.computes_like(b),
            (Kind::Record(a), Kind::Record(b)) => a == b,
            _ => false,
        }
    }

    /// The integer promotions of C11 6.3.1.1.
    pub fn promoted(&self) -> Self {
        match self.kind {
            Kind::Bool | Kind::Integer(Integer { bits: ..32, .. }) => Integer::INT.into(),
            _ => self.unqualified(),
        }
    }

    /// The usual arithmetic conversions of C11 6.3.1.8. A scalar beside a vector is broadcast.
    pub fn common(&self, other: &Self) -> Option<Self> {
        let (a, b) = (self.promoted(), other.promoted());
        match (&a.kind, &b.kind) {
            (Kind::Vector(..), _) if b.is_arithmetic() || a.computes_like(&b) => Some(a),
            (_, Kind::Vector(..)) if a.is_arithmetic() => Some(b),
            _ if !a.is_arithmetic() || !b.is_arithmetic() => None,
            (Kind::Integer(x), Kind::Integer(y)) => {
                Some(if (x.bits, !x.signed) >= (y.bits, !y.signed) { a } else { b })
            }
            (Kind::Double, _) | (Kind::Float, Kind::Float | Kind::Integer(_)) => Some(a),
            _ => Some(b),
        }
    }

    /// `None` for types that are incomplete, variable in size, or not understood.
    pub fn layout(&self, records: &[Record]) -> Option<Layout> {
        let natural = |size| Some(Layout { size, align: size });
        match &self.kind {
            Kind::Bool => natural(1),
            Kind::Integer(integer) => natural(u64::from(integer.bits / 8)),
            Kind::Float => natural(4),
            Kind::Double | Kind::Pointer(_) => natural(8),
            Kind::Array(element, Extent::Constant(count)) => {
                let Layout { size, align } = element.layout(records)?;
                Some(Layout { size: size.checked_mul(*count)?, align })
            }
            Kind::Vector(element, lanes) => natural(element.layout(records)?.size * lanes),
            Kind::Complex(part) => part.layout(records).map(|part| Layout { size: 2 * part.size, ..part }),
            Kind::Record(record) => records.get(*record)?.layout,
            _ => None,
        }
    }

    /// Whether `layout` gives the alignment too. That of wide vectors depends on the target.
    pub fn has_plain_alignment(&self) -> bool {
        !self.realigned
            && match &self.kind {
                Kind::Array(element, _) => element.has_plain_alignment(),
                Kind::Vector(..) => self.layout(&[]).is_some_and(|layout| layout.size <= 16),
                _ => true,
            }
    }

    pub fn describe(&self) -> &'static str {
        match self.kind {
            Kind::Void => "`void`",
            Kind::Bool => "`_Bool`",
            Kind::Integer(_) => "an integer",
            Kind::Float => "`float`",
            Kind::Double => "`double`",
            Kind::Complex(_) => "a complex number",
            Kind::Pointer(_) => "a pointer",
            Kind::Array(..) => "an array",
            Kind::Vector(..) => "a vector",
            Kind::Record(_) => "a structure or union",
            Kind::Function(_) => "a function",
            Kind::Opaque(description) => description,
        }
    }
}
