//! Scalar operations in Rust, with the meaning that they have in C.

use polyloom_scop::{BinaryOp, MathFunction, Type, UnaryOp};

use super::{Printer, THREADS};
use crate::ir::{Op, Value};
use crate::print::{comma_separated, comparison_sign, features};

/// The math functions that IEEE 754 defines exactly, so that Rust's methods agree with any library.
const METHODS: [(&str, &str); 10] = [
    ("ceil", "ceil"),
    ("copysign", "copysign"),
    ("fabs", "abs"),
    ("floor", "floor"),
    ("fma", "mul_add"),
    ("nearbyint", "round_ties_even"),
    ("rint", "round_ties_even"),
    ("round", "round"),
    ("sqrt", "sqrt"),
    ("trunc", "trunc"),
];

/// The method by which Rust source calls any other function, if there is one.
fn method_name(function: MathFunction) -> Option<&'static str> {
    Some(match function.name() {
        "log" => "ln",
        "log1p" => "ln_1p",
        "expm1" => "exp_m1",
        "pow" => "powf",
        "erf" | "erfc" | "tgamma" | "fdim" | "fmax" | "fmin" | "fmod" | "remainder" => return None,
        same => same,
    })
}

pub fn scalar_name(scalar: Type) -> String {
    if scalar == Type::Pointer { "*mut u8".to_owned() } else { format!("{scalar:?}").to_lowercase() }
}

fn integer(scalar: Type, constant: i128) -> String {
    match scalar {
        Type::Bool => (constant != 0).to_string(),
        Type::Pointer => "core::ptr::null_mut::<u8>()".to_owned(),
        _ if constant < 0 => format!("({constant}_{})", scalar_name(scalar)),
        _ => format!("{constant}_{}", scalar_name(scalar)),
    }
}

fn float(scalar: Type, number: f64) -> String {
    let name = scalar_name(scalar);
    let magnitude = match number.abs() {
        _ if number.is_nan() => format!("{name}::NAN"),
        f64::INFINITY => format!("{name}::INFINITY"),
        magnitude if scalar == Type::F32 => format!("{:?}_f32", magnitude as f32),
        magnitude => format!("{magnitude:?}_f64"),
    };
    if number.is_sign_negative() { format!("(-{magnitude})") } else { magnitude }
}

fn binary(scalar: Type, op: BinaryOp, a: &str, b: &str) -> String {
    let (sign, method) = match op {
        BinaryOp::Add => ("+", "add"),
        BinaryOp::Sub => ("-", "sub"),
        BinaryOp::Mul => ("*", "mul"),
        BinaryOp::Div => ("/", "div"),
        BinaryOp::Rem => ("%", "rem"),
        BinaryOp::And => return format!("{a} & {b}"),
        BinaryOp::Or => return format!("{a} | {b}"),
        BinaryOp::Xor => return format!("{a} ^ {b}"),
        BinaryOp::Shl => return format!("{a}.wrapping_shl({b} as u32)"),
        _ => return format!("{a}.wrapping_shr({b} as u32)"),
    };
    if scalar.is_float() { format!("{a} {sign} {b}") } else { format!("{a}.wrapping_{method}({b})") }
}

/// `core` has no `mul_add`. LLVM makes the same of this.
fn fused_without_std(scalar: Type, operands: [String; 3]) -> String {
    let (arch, suffix) = ("core::arch::x86_64", if scalar == Type::F32 { "ss" } else { "sd" });
    let operands = comma_separated(operands.map(|it| format!("{arch}::_mm_set_{suffix}({it})")));
    format!("{arch}::_mm_cvt{suffix}_{}({arch}::_mm_fmadd_{suffix}({operands}))", scalar_name(scalar))
}

impl Printer<'_> {
    pub(super) fn scalar(&mut self, scalar: Type, op: &Op) -> String {
        let name = scalar_name(scalar);
        match op {
            Op::Int(constant) => integer(scalar, *constant),
            Op::Float(bits) => float(scalar, f64::from_bits(*bits)),
            Op::Linear(form) => self.linear(form),
            Op::Min(a, b) => format!("i64::min({}, {})", self.linear(a), self.linear(b)),
            Op::Max(a, b) => format!("i64::max({}, {})", self.linear(a), self.linear(b)),
            Op::FloorDiv(dividend, divisor) if divisor.count_ones() == 1 => {
                format!("({}) >> {}", self.linear(dividend), divisor.trailing_zeros())
            }
            Op::FloorDiv(dividend, divisor) => {
                format!("i64::div_euclid({}, {divisor})", self.linear(dividend))
            }
            Op::Select(condition, a, b) => {
                format!(
                    "if {} {{ {} }} else {{ {} }}",
                    self.value(*condition),
                    self.value(*a),
                    self.value(*b)
                )
            }
            Op::Call(function, arguments) => self.call(scalar, *function, arguments),
            Op::Extract(vector, lane) => self.lane(*vector, lane),
            Op::Load(address) => format!("*{}", self.element(address)),
            Op::Fetch(pointer) => format!("{}.cast::<{name}>().read_unaligned()", self.value(*pointer)),
            Op::Offset(pointer, bytes) => {
                format!("{}.wrapping_offset({} as isize)", self.value(*pointer), self.value(*bytes))
            }
            // The passes may load an element before its first store, which Rust forbids if it has no value.
            Op::Allocate(bytes) => {
                self.needs_external("calloc(count: usize, size: usize) -> *mut core::ffi::c_void");
                format!("calloc({} as usize, 1).cast()", self.value(*bytes))
            }
            Op::HasFeatures if self.is_embedded => "true".to_owned(),
            Op::HasFeatures => {
                let test = |feature: &String| {
                    format!("is_x86_feature_detected!(\"{}\")", features::rust_name(feature))
                };
                self.function.features.iter().map(test).collect::<Vec<_>>().join(" && ")
            }
            Op::Threads => {
                self.needs(THREADS);
                "threads()".to_owned()
            }
            _ => self.arithmetic(scalar, op, |value| self.value(value)),
        }
    }

    /// An operation that reads the same for a scalar and for one lane.
    pub(super) fn arithmetic(&self, scalar: Type, op: &Op, operand: impl Fn(Value) -> String) -> String {
        match *op {
            Op::Unary(UnaryOp::Neg, a) if scalar.is_float() => format!("-{}", operand(a)),
            Op::Unary(UnaryOp::Neg, a) => format!("{}.wrapping_neg()", operand(a)),
            Op::Unary(_, a) => format!("!{}", operand(a)),
            Op::Binary(op, a, b) => binary(scalar, op, &operand(a), &operand(b)),
            Op::MulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(operand);
                // Without the instruction, `mul_add` is a slow call.
                let (fused, separate) = (format!("{a}.mul_add({b}, {c})"), format!("{a} * {b} + {c}"));
                match &self.function.features[..] {
                    [] => format!("if cfg!(target_arch = \"aarch64\") {{ {fused} }} else {{ {separate} }}"),
                    _ if !(self.is_checked && self.function.has_feature("fma")) => separate,
                    _ if self.is_embedded => fused_without_std(scalar, [a, b, c]),
                    _ => fused,
                }
            }
            Op::Compare(comparison, a, b) => {
                format!("{} {} {}", operand(a), comparison_sign(comparison), operand(b))
            }
            Op::Cast(a) if self.function.ty(a).scalar == Type::Bool => {
                format!("u8::from({}) as {}", operand(a), scalar_name(scalar))
            }
            Op::Cast(a) => format!("{} as {}", operand(a), scalar_name(scalar)),
            _ => unreachable!("{op:?} does not work lane by lane"),
        }
    }

    fn call(&mut self, scalar: Type, function: MathFunction, arguments: &[Value]) -> String {
        let (ty, arguments) =
            (scalar_name(scalar), comma_separated(arguments.iter().map(|a| self.value(*a))));
        if let Some((_, method)) = METHODS.iter().find(|method| method.0 == function.name()) {
            return format!("{ty}::{method}({arguments})");
        }
        if self.is_embedded
            && let Some(method) = method_name(function)
        {
            return format!("{ty}::{method}({arguments})");
        }
        let name = format!("{}{}", function.name(), if scalar == Type::F32 { "f" } else { "" });
        let parameters = comma_separated(vec![format!("_: {ty}"); function.arity()]);
        self.needs_external(&format!("{name}({parameters}) -> {ty}"));
        format!("{name}({arguments})")
    }
}
