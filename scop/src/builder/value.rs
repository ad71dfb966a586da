//! The handles that a program is written with, and their operators.

use std::{fmt, ops};

use super::Builder;
use super::terms::{Op, TermId};
use crate::error::{Error, require};
use crate::{ArrayId, BinaryOp, Comparison, Type, UnaryOp};

/// An index, a condition or a number.
///
/// It stands for an expression, not for a result: each statement that uses it evaluates it anew.
/// Counters and parameters are `i64`. Operands must have the same type, and a literal takes the type
/// of the other operand. The operators mean what they mean in Rust, except that `&` and `|` on
/// conditions evaluate their right side only if they need it, and that what would panic in Rust or
/// overflow a signed integer must not happen.
///
/// An index or a condition is *affine* if it is made of counters, parameters and integer literals
/// with `+`, `-`, `*` by a literal, `/` and `%` by a positive literal, [`min`](Self::min),
/// [`max`](Self::max), comparisons, `&`, `|`, `!` and [`select`](Self::select).
///
/// ```
/// use polyloom_scop::{Type, builder::Builder};
///
/// let b = Builder::new();
/// let pixels = b.array("pixels", Type::U8, [256]);
/// b.for_range("i", 0, 256, |i| {
///     let brighter = (pixels.at(i).cast(Type::I32) * 5 / 4).min(255);
///     b.when((i % 4).ne(3), || b.assign(pixels.at(i), brighter.cast(Type::U8)));
/// });
/// b.finish()?;
/// # Ok::<(), polyloom_scop::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Value<'b> {
    pub(super) builder: &'b Builder,
    pub(super) term: TermId,
}

/// An array of a [`Builder`].
///
/// ```
/// use polyloom_scop::{Type, builder::Builder};
///
/// let b = Builder::new();
/// let n = b.parameter("n");
/// let points = b.array("points", Type::F64, (n, 3));
/// b.for_range("i", 0, n, |i| b.assign(points.at((i, 2)), 0.0));
/// b.finish()?;
/// # Ok::<(), polyloom_scop::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct ArrayRef<'b> {
    pub(super) builder: &'b Builder,
    pub(super) array: ArrayId,
}

impl<'b> ArrayRef<'b> {
    /// The element at affine subscripts, to read or to [`assign`](Builder::assign).
    #[track_caller]
    pub fn at(self, subscripts: impl Operands<'b>) -> Value<'b> {
        let subscripts = subscripts.terms(self.builder);
        self.builder.value(|draft| {
            let array = &draft.arrays[self.array.0];
            require(subscripts.len() == array.rank(), || {
                format!("`{}` takes {} subscripts, not {}", array.name, array.rank(), subscripts.len())
            })?;
            Ok(Op::Element(self.array, array.element, subscripts))
        })
    }
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident: $op:ident($comparison:ident);)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self, other: impl Operand<'b>) -> Self {
            let other = other.term(self.builder);
            self.builder.value(|_| Ok(Op::$op(Comparison::$comparison, self.term, other)))
        }
    )*};
}

impl<'b> Value<'b> {
    comparisons! {
        /// The condition `self == other`.
        eq: Compare(Eq);
        /// The condition `self != other`.
        ne: Compare(Ne);
        /// The condition `self < other`.
        lt: Compare(Lt);
        /// The condition `self <= other`.
        le: Compare(Le);
        /// The condition `self > other`.
        gt: Compare(Gt);
        /// The condition `self >= other`.
        ge: Compare(Ge);
        /// The lesser of the two. A NaN is ignored.
        min: Extreme(Lt);
        /// The greater of the two. A NaN is ignored.
        max: Extreme(Gt);
    }

    /// `if self { then } else { otherwise }`. Only the chosen side is evaluated.
    ///
    /// Subscripts need to be within their extents only where an affine condition lets them be evaluated.
    #[track_caller]
    pub fn select(self, then: impl Operand<'b>, otherwise: impl Operand<'b>) -> Self {
        let (then, otherwise) = (then.term(self.builder), otherwise.term(self.builder));
        self.builder.value(|_| Ok(Op::Select(self.term, then, otherwise)))
    }

    /// Converts a number or a condition to a number, as `as` does. A float must fit an integer type
    /// that it is converted to.
    #[track_caller]
    pub fn cast(self, ty: Type) -> Self {
        self.builder.value(|_| Ok(Op::Cast(ty, self.term)))
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident: $op:ident;)*) => {$(
        impl<'b, T: Operand<'b>> ops::$trait<T> for Value<'b> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                let other = other.term(self.builder);
                self.builder.value(|_| Ok(Op::Binary(BinaryOp::$op, self.term, other)))
            }
        }

        // One type for each kind of literal, so that the type of `2 * i` is known at once.
        operators!(@left $trait::$method: i64, f64);
    )*};
    (@left $trait:ident::$method:ident: $($number:ty),*) => {$(
        impl<'b> ops::$trait<Value<'b>> for $number {
            type Output = Value<'b>;

            #[track_caller]
            fn $method(self, other: Value<'b>) -> Value<'b> {
                ops::$trait::$method(other.builder.constant(self), other)
            }
        }
    )*};
}

operators! {
    Add::add: Add;
    Sub::sub: Sub;
    Mul::mul: Mul;
    Div::div: Div;
    Rem::rem: Rem;
    BitAnd::bitand: And;
    BitOr::bitor: Or;
    BitXor::bitxor: Xor;
    Shl::shl: Shl;
    Shr::shr: Shr;
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.value(|_| Ok(Op::Unary(UnaryOp::Neg, self.term)))
    }
}

impl ops::Not for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.builder.value(|_| Ok(Op::Unary(UnaryOp::Not, self.term)))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Value").field(&self.term).finish()
    }
}

impl fmt::Debug for ArrayRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ArrayRef").field(&self.array).finish()
    }
}

/// A [`Value`], or a number of Rust, which counts as a literal. No other type can implement it.
pub trait Operand<'b> {
    #[doc(hidden)]
    fn term(self, builder: &Builder) -> TermId;
}

/// One [`Operand`], or an array, a vector or a tuple of them. No other type can implement it.
pub trait Operands<'b> {
    #[doc(hidden)]
    fn terms(self, builder: &Builder) -> Vec<TermId>;
}

impl<'b> Operand<'b> for Value<'b> {
    #[track_caller]
    fn term(self, builder: &Builder) -> TermId {
        if !std::ptr::eq(self.builder, builder) {
            builder.attempt::<()>(|_| Err(Error::new("this value belongs to another builder")));
        }
        self.term
    }
}

macro_rules! literals {
    ($op:ident as $wide:ty: $($number:ty),*) => {$(
        impl Operand<'_> for $number {
            #[track_caller]
            fn term(self, builder: &Builder) -> TermId {
                builder.value(|_| Ok(Op::$op(self as $wide))).term
            }
        }
    )*};
}

literals!(Integer as i128: i32, i64, i128, u32, u64, usize);
literals!(Real as f64: f32, f64);

impl<'b, T: Operand<'b>> Operands<'b> for T {
    #[track_caller]
    fn terms(self, builder: &Builder) -> Vec<TermId> {
        vec![self.term(builder)]
    }
}

impl<'b, T: Operand<'b>> Operands<'b> for Vec<T> {
    #[track_caller]
    fn terms(self, builder: &Builder) -> Vec<TermId> {
        // A closure would hide the caller.
        let mut terms = Vec::new();
        for operand in self {
            terms.push(operand.term(builder));
        }
        terms
    }
}

impl<'b, T: Operand<'b>, const N: usize> Operands<'b> for [T; N] {
    #[track_caller]
    fn terms(self, builder: &Builder) -> Vec<TermId> {
        Vec::from(self).terms(builder)
    }
}

macro_rules! tuples {
    ($(($($type:ident.$field:tt),*))*) => {$(
        impl<'b, $($type: Operand<'b>),*> Operands<'b> for ($($type,)*) {
            #[track_caller]
            fn terms(self, _builder: &Builder) -> Vec<TermId> {
                vec![$(self.$field.term(_builder)),*]
            }
        }
    )*};
}

tuples! {
    ()
    (A.0, B.1)
    (A.0, B.1, C.2)
    (A.0, B.1, C.2, D.3)
    (A.0, B.1, C.2, D.3, E.4)
    (A.0, B.1, C.2, D.3, E.4, F.5)
}
