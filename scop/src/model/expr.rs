//! Typed expressions, with every conversion explicit.

use std::fmt;
use std::sync::Arc;

use polyloom_presburger::{PwAff, Set};

/// A position in [`Scop::inputs`](super::Scop::inputs).
///
/// See [`Scop`](super::Scop) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputId(pub usize);

/// The type of a scalar value.
///
/// ```
/// use polyloom_scop::Type;
///
/// assert_eq!(Type::integer(1, false).and_then(Type::range), Some((0, 255)));
/// assert_eq!(Type::F32.to_string(), "f32");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Type {
    /// A truth value. It is never in memory: C's `_Bool` is a `U8`.
    Bool,
    /// A signed integer of 8 bits.
    I8,
    /// A signed integer of 16 bits.
    I16,
    /// A signed integer of 32 bits.
    I32,
    /// A signed integer of 64 bits.
    I64,
    /// An unsigned integer of 8 bits.
    U8,
    /// An unsigned integer of 16 bits.
    U16,
    /// An unsigned integer of 32 bits.
    U32,
    /// An unsigned integer of 64 bits.
    U64,
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
    /// An address of 64 bits. Only inputs have this type.
    Pointer,
}

impl Type {
    /// The size in bytes.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Pointer => 8,
        }
    }

    /// Whether it is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether it is an integer, signed or not.
    pub fn is_integer(self) -> bool {
        self.is_signed() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The integer type of that size and signedness, if there is one.
    pub fn integer(bytes: u32, signed: bool) -> Option<Self> {
        let all = [Self::I8, Self::I16, Self::I32, Self::I64, Self::U8, Self::U16, Self::U32, Self::U64];
        all.into_iter().find(|ty| ty.bytes() == bytes && ty.is_signed() == signed)
    }

    /// The least and the greatest value of an integer type or of `Bool`.
    pub fn range(self) -> Option<(i128, i128)> {
        let count = 1i128 << (8 * self.bytes());
        match self {
            Self::Bool => Some((0, 1)),
            _ if self.is_signed() => Some((-count / 2, count / 2 - 1)),
            _ => self.is_integer().then_some((0, count - 1)),
        }
    }
}

/// Prints as in Rust, such as `f64`; a pointer as `pointer`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A value with no side effect. Cloning shares it.
///
/// ```
/// use polyloom_scop::{BinaryOp, Comparison, Expr, ExprKind, Type, UnaryOp};
///
/// let int = |kind| Expr::new(Type::I32, kind);
/// let (x, one) = (int(ExprKind::Load(0)), int(ExprKind::Int(1)));
/// let sum = int(ExprKind::Binary(BinaryOp::Add, int(ExprKind::Unary(UnaryOp::Neg, x)), one.clone()));
/// let test = Expr::new(Type::Bool, ExprKind::Compare(Comparison::Lt, sum, one));
/// assert!(test.any(&mut |part| matches!(part.kind(), ExprKind::Load(_))));
/// ```
#[derive(Clone, Debug)]
pub struct Expr(Arc<(Type, ExprKind)>);

impl Expr {
    /// An expression of type `ty`.
    pub fn new(ty: Type, kind: ExprKind) -> Self {
        Self(Arc::new((ty, kind)))
    }

    /// The type of its value.
    pub fn ty(&self) -> Type {
        self.0.0
    }

    /// The operation at its root.
    pub fn kind(&self) -> &ExprKind {
        &self.0.1
    }

    /// The operands of the root, from left to right.
    pub fn operands(&self) -> Vec<&Expr> {
        match self.kind() {
            ExprKind::Unary(_, a) | ExprKind::Cast(a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Compare(_, a, b) => vec![a, b],
            ExprKind::Select(a, b, c) => vec![a, b, c],
            ExprKind::Call(_, arguments) => arguments.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether both roots give the same for the same operands. That is never said of a load, or of a
    /// function of the instance, as their meaning depends on the statement.
    pub fn has_operation_of(&self, other: &Self) -> bool {
        self.ty() == other.ty()
            && match (self.kind(), other.kind()) {
                (ExprKind::Int(a), ExprKind::Int(b)) => a == b,
                (ExprKind::Float(a), ExprKind::Float(b)) => a.to_bits() == b.to_bits(),
                (ExprKind::Input(a), ExprKind::Input(b)) => a == b,
                (ExprKind::Unary(a, _), ExprKind::Unary(b, _)) => a == b,
                (ExprKind::Binary(a, ..), ExprKind::Binary(b, ..)) => a == b,
                (ExprKind::Compare(a, ..), ExprKind::Compare(b, ..)) => a == b,
                (ExprKind::Call(a, _), ExprKind::Call(b, _)) => a == b,
                (ExprKind::Select(..), ExprKind::Select(..)) | (ExprKind::Cast(_), ExprKind::Cast(_)) => true,
                _ => false,
            }
    }

    /// The same root over the operands that `change` makes of the old ones.
    pub fn map_operands<E>(&self, mut change: impl FnMut(&Expr) -> Result<Expr, E>) -> Result<Expr, E> {
        let kind = match self.kind() {
            ExprKind::Unary(op, a) => ExprKind::Unary(*op, change(a)?),
            ExprKind::Cast(a) => ExprKind::Cast(change(a)?),
            ExprKind::Binary(op, a, b) => ExprKind::Binary(*op, change(a)?, change(b)?),
            ExprKind::Compare(op, a, b) => ExprKind::Compare(*op, change(a)?, change(b)?),
            ExprKind::Select(a, b, c) => ExprKind::Select(change(a)?, change(b)?, change(c)?),
            ExprKind::Call(function, arguments) => {
                ExprKind::Call(*function, arguments.iter().map(change).collect::<Result<_, E>>()?)
            }
            _ => return Ok(self.clone()),
        };
        Ok(Self::new(self.ty(), kind))
    }

    /// Whether `test` holds for this expression or for a part of it.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.any(test))
    }

    /// Whether it makes a load that `wanted` accepts, whichever way its choices go.
    pub(crate) fn always_loads(&self, wanted: &impl Fn(usize) -> bool) -> bool {
        match self.kind() {
            ExprKind::Load(access) => wanted(*access),
            ExprKind::Select(condition, ..) => condition.always_loads(wanted),
            _ => self.operands().into_iter().any(|operand| operand.always_loads(wanted)),
        }
    }

    /// Whether the operation at the root is undefined, or has an effect, for some operands.
    pub fn can_trap(&self) -> bool {
        let constant_in = |operand: &Expr, range: std::ops::Range<i128>| matches!(operand.kind(), ExprKind::Int(n) if range.contains(n));
        match self.kind() {
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                !self.ty().is_float() && !constant_in(divisor, 1..i128::MAX)
            }
            ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count) => {
                !constant_in(count, 0..(8 * self.ty().bytes()).into())
            }
            ExprKind::Cast(from) => from.ty().is_float() && !self.ty().is_float(),
            ExprKind::Call(function, _) => !matches!(function.name(), "fabs" | "fmin" | "fmax"),
            _ => false,
        }
    }

    /// Whether the operation at the root is a floating-point division that may be by zero.
    pub fn divides_by_data(&self) -> bool {
        matches!(self.kind(), ExprKind::Binary(BinaryOp::Div, _, divisor)
            if self.ty().is_float() && !matches!(divisor.kind(), ExprKind::Float(constant) if *constant != 0.0))
    }

    /// Bounds on an integer, where they are narrow enough to tell something about a subscript.
    pub(crate) fn range(&self) -> Option<(i128, i128)> {
        let (least, most) = self.ty().range()?;
        let range = match self.kind() {
            ExprKind::Int(value) => Some((*value, *value)),
            ExprKind::Cast(operand) => operand.range(),
            ExprKind::Binary(operator, a, b) => match (operator, a.range(), b.range()) {
                (BinaryOp::Rem, Some((0.., _)), Some((1.., high))) => Some((0, high - 1)),
                (BinaryOp::Rem, _, Some((1.., high))) => Some(((1 - high).max(least), high - 1)),
                (BinaryOp::And, _, Some((0.., high))) => Some((0, high)),
                (BinaryOp::Shr | BinaryOp::Div, Some((0.., high)), Some((1.., _))) => Some((0, high)),
                (BinaryOp::Add, Some(a), Some(b)) => Some((a.0 + b.0, a.1 + b.1)),
                (BinaryOp::Sub, Some(a), Some(b)) => Some((a.0 - b.1, a.1 - b.0)),
                (BinaryOp::Mul, Some(a @ (0.., _)), Some(b @ (0.., _))) => Some((a.0 * b.0, a.1 * b.1)),
                _ => None,
            },
            _ => None,
        };
        let fits = |&(low, high): &(i128, i128)| least.max(-1 << 40) <= low && high <= most.min(1 << 40);
        range.filter(fits).or((self.ty().bytes() <= 2).then_some((least, most)))
    }
}

/// The operation at the root of an [`Expr`]. Each means what it means in C.
///
/// See [`Expr`] for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ExprKind {
    /// An integer or `Bool` constant within the range of its type.
    Int(i128),
    /// A floating-point constant that its type represents exactly.
    Float(f64),
    /// The value of an input.
    Input(InputId),
    /// A function of the statement instance, such as a loop counter, within the range of its type.
    Affine(PwAff),
    /// Whether the statement instance is in the set: a `Bool`.
    Holds(Set),
    /// The value that the read at this position among the statement's accesses finds.
    Load(usize),
    /// An operation on a value of the result's type.
    Unary(UnaryOp, Expr),
    /// An operation on two values of the result's type. That includes the count of a shift.
    Binary(BinaryOp, Expr, Expr),
    /// A comparison of two values of one type: a `Bool`.
    Compare(Comparison, Expr, Expr),
    /// `a ? b : c` for a `Bool` `a`. Only the chosen side is evaluated, so it also expresses `&&`,
    /// `||` and `!`.
    Select(Expr, Expr, Expr),
    /// A conversion between numbers, from a `Bool` to a number, or from a pointer to a `U64`.
    Cast(Expr),
    /// A function of the math library, on values of the result's type, which is `F32` or `F64`.
    Call(MathFunction, Vec<Expr>),
}

/// An operation on one value.
///
/// See [`Expr`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnaryOp {
    /// `-a`
    Neg,
    /// `~a`
    Not,
}

/// An operation on two values. Unsigned arithmetic wraps; signed overflow does not happen.
///
/// See [`Expr`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BinaryOp {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`, truncating for integers
    Div,
    /// `a % b`, with the sign of `a`
    Rem,
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a << b`
    Shl,
    /// `a >> b`, arithmetic for a signed `a`
    Shr,
}

/// A comparison. With a NaN, only `Ne` holds.
///
/// See [`Expr`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `a == b`
    Eq,
    /// `a != b`
    Ne,
    /// `a < b`
    Lt,
    /// `a <= b`
    Le,
    /// `a > b`
    Gt,
    /// `a >= b`
    Ge,
}

/// A function of C's math library whose result depends on its arguments alone.
///
/// ```
/// assert_eq!(polyloom_scop::MathFunction::named("pow").map(|pow| pow.arity()), Some(2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MathFunction {
    name: &'static str,
    arity: usize,
}

impl MathFunction {
    const BY_ARITY: [&'static str; 3] = [
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor \
         log log10 log1p log2 nearbyint rint round sin sinh sqrt tan tanh tgamma trunc",
        "atan2 copysign fdim fmax fmin fmod hypot pow remainder",
        "fma",
    ];

    /// The function whose `double` form has this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::BY_ARITY.iter().zip(1..).find_map(|(names, arity)| {
            let name = names.split_whitespace().find(|known| *known == name)?;
            Some(Self { name, arity })
        })
    }

    /// The name of its `double` form; the `float` form has an `f` appended.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The number of its arguments.
    pub fn arity(self) -> usize {
        self.arity
    }
}
