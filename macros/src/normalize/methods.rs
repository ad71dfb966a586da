//! Writes the methods of numbers in terms of operators, with the same values and the same overflows.

use polyloom_scop::BinaryOp::{Add, Div, Mul, Rem, Sub};
use polyloom_scop::Comparison::{Gt, Lt, Ne};
use polyloom_scop::MathFunction;

use crate::nest::{Expr, Kind, Nest};
use crate::refusal::{Refusal, Result};
use crate::types::Primitive;

/// The methods of floats that are one call, and that C names otherwise.
const RENAMED: [(&str, &str); 7] = [
    ("abs", "fabs"),
    ("exp_m1", "expm1"),
    ("ln", "log"),
    ("ln_1p", "log1p"),
    ("mul_add", "fma"),
    ("powf", "pow"),
    ("round_ties_even", "rint"),
];

const SAME_NAME: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh exp exp2 floor hypot \
    log10 log2 round sin sinh sqrt tan tanh trunc";

fn math_function(method: &str) -> Option<MathFunction> {
    let renamed = RENAMED.iter().find(|known| known.0 == method).map(|known| known.1);
    MathFunction::named(renamed.or(SAME_NAME.split_whitespace().find(|known| *known == method))?)
}

/// The operands of a known method, with its receiver.
pub fn arity(method: &str) -> Option<usize> {
    match method {
        "into" | "recip" | "wrapping_neg" => Some(1),
        "min" | "max" | "pow" | "powi" | "abs_diff" | "div_ceil" | "saturating_add" | "saturating_sub" => {
            Some(2)
        }
        "wrapping_add" | "wrapping_sub" | "wrapping_mul" => Some(2),
        "clamp" => Some(3),
        _ => math_function(method).map(MathFunction::arity),
    }
}

pub fn expand(expr: Expr, nest: &Nest) -> Result<Expr> {
    let Kind::Method(method) = &expr.kind else { return Ok(expr) };
    let primitive = nest.type_of(&expr);
    let expanded = match primitive.range() {
        _ if method == "into" => Some(expr.operands[0].cast(expr.ty)),
        None => of_float(method, &expr),
        _ if primitive == Primitive::ANY_INTEGER && (method.starts_with("saturating") || method == "abs") => {
            let reason = format!("nothing in the file tells whether `{method}` works on a signed number");
            return Err(Refusal::new(expr.span, reason, "give it a type in a `let`"));
        }
        Some(range) => of_integer(method, &expr, range),
    };
    expanded.ok_or_else(|| {
        Refusal::unsupported(expr.span, format!("this call of `{}::{method}`", primitive.name))
    })
}

fn of_float(method: &str, call: &Expr) -> Option<Expr> {
    let constant = |digits: &str| Expr::new(Kind::Float(digits.to_owned()), [], call.ty, call.span);
    Some(match (method, &call.operands[..]) {
        // What `sum` and `product` start from.
        ("sum", []) => constant("-0"),
        ("product", []) => constant("1"),
        ("recip", [x]) => constant("1").with(Kind::Binary(Div), x),
        ("powi", [x, power]) if power.kind == Kind::Integer(2) => x.with(Kind::Binary(Mul), x),
        // A NaN is ignored. Of two zeros Rust allows either; this takes the one that x86 code does.
        ("min" | "max", [a, b]) => {
            let beats = |x: &Expr, y: &Expr| x.compare(if method == "min" { Lt } else { Gt }, y).select(x, y);
            match (&a.kind, &b.kind) {
                (_, Kind::Float(_)) => beats(a, b),
                (Kind::Float(_), _) => beats(b, a),
                _ => a.compare(Ne, a).select(b, &beats(b, a)),
            }
        }
        ("clamp", [x, least, greatest]) => {
            let raised = x.compare(Lt, least).select(least, x);
            raised.compare(Gt, greatest).select(greatest, &raised)
        }
        (_, operands) => Expr::new(Kind::Math(math_function(method)?.name()), operands, call.ty, call.span),
    })
}

fn of_integer(method: &str, call: &Expr, (least, greatest): (i128, i128)) -> Option<Expr> {
    let min = |a: &Expr, b: &Expr| a.with(Kind::Extreme(Lt), b);
    let max = |a: &Expr, b: &Expr| a.with(Kind::Extreme(Gt), b);
    let checked =
        |op, a: &Expr, b: &Expr| Expr::new(Kind::Binary(op), [a.clone(), b.clone()], call.ty, call.span);
    let is_unsigned = least == 0;
    Some(match (method, &call.operands[..]) {
        ("sum", []) => call.like(0),
        ("product", []) => call.like(1),
        ("min", [a, b]) => min(a, b),
        ("max", [a, b]) => max(a, b),
        ("clamp", [x, least, greatest]) => min(&max(x, least), greatest),
        ("abs", [x]) if !is_unsigned => max(x, &checked(Sub, &x.like(0), x)),
        ("pow", [x, power]) if let Kind::Integer(power @ 1..=8) = power.kind => {
            (1..power).fold(x.clone(), |product, _| checked(Mul, &product, x))
        }
        ("wrapping_neg", [x]) => x.like(0).with(Kind::Wrapping(Sub), x),
        ("wrapping_add", [a, b]) => a.with(Kind::Wrapping(Add), b),
        ("wrapping_sub", [a, b]) => a.with(Kind::Wrapping(Sub), b),
        ("wrapping_mul", [a, b]) => a.with(Kind::Wrapping(Mul), b),
        ("abs_diff", [a, b]) if is_unsigned => max(a, b).with(Kind::Wrapping(Sub), &min(a, b)),
        ("saturating_sub", [a, b]) if is_unsigned => max(a, b).with(Kind::Wrapping(Sub), b),
        ("saturating_add", [a, b]) if is_unsigned => {
            a.with(Kind::Wrapping(Add), &min(b, &a.like(greatest).with(Kind::Wrapping(Sub), a)))
        }
        ("div_ceil", [a, b]) if is_unsigned => {
            checked(Div, a, b).with(Kind::Wrapping(Add), &min(&checked(Rem, a, b), &a.like(1)))
        }
        _ => return None,
    })
}
