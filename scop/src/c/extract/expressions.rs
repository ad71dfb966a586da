//! Short ways to build expressions of the model.

use crate::{Comparison, Expr, ExprKind as Op, Type};

pub fn constant(ty: Type, value: i128) -> Expr {
    Expr::new(ty, if ty.is_float() { Op::Float(value as f64) } else { Op::Int(value) })
}

pub fn convert(value: Expr, to: Type) -> Expr {
    match value.kind() {
        _ if value.ty() == to => value,
        Op::Int(small @ 0..=127) => constant(to, *small),
        _ => Expr::new(to, Op::Cast(value)),
    }
}

pub fn select(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::new(then.ty(), Op::Select(condition, then, otherwise))
}

pub fn compare_with_zero(comparison: Comparison, value: Expr) -> Expr {
    let zero = constant(value.ty(), 0);
    Expr::new(Type::Bool, Op::Compare(comparison, value, zero))
}
