//! The same values in narrower lanes.
//!
//! C computes in `int` and `double` what fits fewer bits. A scalar pays nothing for that; a vector pays with its lanes.

use std::convert::Infallible;

use crate::{BinaryOp, Comparison, Expr, ExprKind, Type};

/// No vector instruction multiplies or shifts bytes.
const HALVES: [Type; 2] = [Type::U16, Type::I16];

/// An expression with the same value, if integers wrap.
pub fn narrowed(expr: &Expr) -> Expr {
    match expr.kind() {
        ExprKind::Cast(from) if expr.ty().is_integer() && expr.ty().bytes() <= 2 && is_wide(from) => {
            cast(low_bits(from, Type::U16), expr.ty())
        }
        ExprKind::Compare(comparison, a, b) => {
            let half = HALVES.into_iter().find(|half| is_wide(a) && fits(a, *half) && fits(b, *half));
            let sides =
                half.map(|half| (low_bits(a, half), low_bits(b, half))).or_else(|| single(a).zip(single(b)));
            let (a, b) = sides.unwrap_or_else(|| (narrowed(a), narrowed(b)));
            Expr::new(Type::Bool, ExprKind::Compare(*comparison, a, b))
        }
        // These are known by their address.
        _ if expr.operands().is_empty() => expr.clone(),
        _ => {
            let Ok(result) = expr.map_operands::<Infallible>(|operand| Ok(narrowed(operand)));
            result
        }
    }
}

fn is_wide(expr: &Expr) -> bool {
    expr.ty().is_integer() && expr.ty().bytes() > 2
}

fn fits(expr: &Expr, ty: Type) -> bool {
    expr.range().zip(ty.range()).is_some_and(|(values, all)| all.0 <= values.0 && values.1 <= all.1)
}

fn cast(expr: Expr, ty: Type) -> Expr {
    if expr.ty() == ty { expr } else { Expr::new(ty, ExprKind::Cast(expr)) }
}

/// The `float` that a `double` is equal to.
fn single(expr: &Expr) -> Option<Expr> {
    match expr.kind() {
        ExprKind::Cast(from) if (from.ty(), expr.ty()) == (Type::F32, Type::F64) => Some(narrowed(from)),
        &ExprKind::Float(value) if expr.ty() == Type::F64 && f64::from(value as f32) == value => {
            Some(Expr::new(Type::F32, ExprKind::Float(value)))
        }
        _ => None,
    }
}

/// The low 16 bits of an integer. Those of a sum or a product depend only on the low bits of its operands.
fn low_bits(expr: &Expr, half: Type) -> Expr {
    let new = |kind| Expr::new(half, kind);
    let is_small = |count: &Expr| matches!(count.kind(), ExprKind::Int(0..16));
    match expr.kind() {
        &ExprKind::Int(value) => {
            new(ExprKind::Int(if half.is_signed() { (value as i16).into() } else { (value as u16).into() }))
        }
        ExprKind::Cast(from) if from.ty().is_integer() && expr.ty().bytes() >= 2 => low_bits(from, half),
        _ if !is_wide(expr) => cast(narrowed(expr), half),
        ExprKind::Unary(op, a) => new(ExprKind::Unary(*op, low_bits(a, half))),
        ExprKind::Binary(op, a, b) => {
            let exact = match op {
                BinaryOp::Div | BinaryOp::Rem => None,
                BinaryOp::Shr => HALVES.into_iter().find(|half| is_small(b) && fits(a, *half)),
                BinaryOp::Shl => is_small(b).then_some(half),
                _ => Some(half),
            };
            let within = |ty| Expr::new(ty, ExprKind::Binary(*op, low_bits(a, ty), low_bits(b, ty)));
            cast(exact.map_or_else(|| narrowed(expr), within), half)
        }
        ExprKind::Select(test, a, b) => {
            new(ExprKind::Select(narrowed(test), low_bits(a, half), low_bits(b, half)))
        }
        _ => cast(narrowed(expr), half),
    }
}

/// A term of a sum for which processors have an instruction that also adds neighbouring lanes.
pub enum Widening {
    /// The product of two `I16`.
    Product(Expr, Expr),
    /// The distance between two `U8`.
    Distance(Expr, Expr),
}

impl Widening {
    /// `same` tells whether two accesses name one element.
    pub fn of(term: &Expr, same: &dyn Fn(usize, usize) -> bool) -> Option<Self> {
        match term.kind() {
            _ if !is_wide(term) || term.ty().bytes() != 4 => None,
            ExprKind::Cast(from) if is_wide(from) => Self::of(from, same),
            ExprKind::Binary(BinaryOp::Mul, a, b) if fits(a, Type::I16) && fits(b, Type::I16) => {
                Some(Self::Product(low_bits(a, Type::I16), low_bits(b, Type::I16)))
            }
            _ => distance(term, same).map(|(a, b)| {
                Self::Distance(Expr::new(Type::U8, ExprKind::Load(a)), Expr::new(Type::U8, ExprKind::Load(b)))
            }),
        }
    }

    /// The bytes in a lane of its operands.
    pub fn bytes(&self) -> u32 {
        if matches!(self, Self::Product(..)) { 2 } else { 1 }
    }
}

/// The two accesses, if `expr` is the difference of two bytes, which cannot wrap.
fn difference(expr: &Expr) -> Option<(usize, usize)> {
    match expr.kind() {
        _ if expr.ty() != Type::I32 => None,
        ExprKind::Binary(BinaryOp::Sub, a, b) => byte(a).zip(byte(b)),
        ExprKind::Unary(crate::UnaryOp::Neg, a) => difference(a).map(|(a, b)| (b, a)),
        _ => None,
    }
}

fn byte(expr: &Expr) -> Option<usize> {
    let ExprKind::Cast(from) = expr.kind() else { return None };
    match *from.kind() {
        ExprKind::Load(access) if (from.ty(), expr.ty()) == (Type::U8, Type::I32) => Some(access),
        _ => None,
    }
}

/// The two accesses, if `expr` chooses the difference of two bytes that is not negative.
fn distance(expr: &Expr, same: &dyn Fn(usize, usize) -> bool) -> Option<(usize, usize)> {
    let ExprKind::Select(test, first, second) = expr.kind() else { return None };
    let ExprKind::Compare(comparison, left, right) = test.kind() else { return None };
    let (a, b) = if matches!(right.kind(), ExprKind::Int(0)) {
        difference(left)?
    } else {
        byte(left).zip(byte(right))?
    };
    let (greater, less) = match comparison {
        Comparison::Gt | Comparison::Ge => (a, b),
        Comparison::Lt | Comparison::Le => (b, a),
        _ => return None,
    };
    let is = |side: &Expr, (a, b)| difference(side).is_some_and(|(x, y)| same(x, a) && same(y, b));
    (is(first, (greater, less)) && is(second, (less, greater))).then_some((a, b))
}
