//! Which scalars can be lanes of one instruction.

use polyloom_scop::{BinaryOp, Comparison, Type, UnaryOp};

use super::graph::Graph;
use crate::ir::{Function, Op, Value};

/// How many operations deep two values are compared.
const LOOK_AHEAD: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Constant,
    /// It stays a scalar, which is then put into its lane.
    Opaque,
    /// From this row.
    Load(usize),
    /// From this vector.
    Extract(Value),
    Unary(UnaryOp),
    /// One that is defined for all operands.
    Binary(BinaryOp),
    /// An integer division or shift by this constant, which is defined whatever the other lanes hold.
    ByConstant(BinaryOp, i128),
    /// From this type.
    Cast(Type),
    /// By a comparison of values of this type.
    Select(Comparison, Type),
}

pub fn commutes(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
}

impl Shape {
    pub fn of(value: Value, graph: &Graph, function: &Function, lanes: u32) -> Self {
        let scalar = |value| function.ty(value).scalar;
        let is_number = |value| scalar(value).is_integer() || scalar(value).is_float();
        if matches!(graph.definition(value), Some(Op::Int(_) | Op::Float(_))) {
            return Self::Constant;
        }
        let shape = graph.op(value).filter(|_| is_number(value)).and_then(|op| match *op {
            Op::Load(_) => graph.source(value).map(|element| Self::Load(element.0)),
            Op::Extract(vector, _) => (function.ty(vector).lanes == lanes).then_some(Self::Extract(vector)),
            Op::Unary(op, _) => Some(Self::Unary(op)),
            Op::Binary(kind, ..) if op.is_total(function.ty(value), &function.types) => {
                Some(Self::Binary(kind))
            }
            Op::Binary(op, _, b) => {
                let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
                let valid = if is_shift { 0..i128::from(8 * scalar(value).bytes()) } else { 1..i128::MAX };
                graph.integer(b).filter(|constant| valid.contains(constant)).map(|c| Self::ByConstant(op, c))
            }
            Op::Cast(from) => is_number(from).then(|| Self::Cast(scalar(from))),
            Op::Select(condition, ..) => match *graph.op(condition)? {
                Op::Compare(comparison, a, _) if is_number(a) => Some(Self::Select(comparison, scalar(a))),
                _ => None,
            },
            _ => None,
        });
        shape.unwrap_or(Self::Opaque)
    }

    /// Whether such lanes come from a vector, and are not put in one by one.
    pub fn is_bundle(self) -> bool {
        !matches!(self, Self::Constant | Self::Opaque)
    }
}

/// How well two values would share a vector: zero if not at all.
pub fn likeness(a: Value, b: Value, graph: &Graph, shape: &impl Fn(Value) -> Shape) -> u32 {
    likeness_within(LOOK_AHEAD, a, b, graph, shape)
}

fn likeness_within(depth: u32, a: Value, b: Value, graph: &Graph, shape: &impl Fn(Value) -> Shape) -> u32 {
    let pair = |a, b| likeness_within(depth - 1, a, b, graph, shape);
    match (graph.op(a), graph.op(b)) {
        _ if a == b => 4 << depth,
        _ if shape(a) != shape(b) => 0,
        _ if depth == 0 || !shape(a).is_bundle() => 1,
        (Some(&Op::Binary(op, p, q)), Some(&Op::Binary(_, r, s))) => {
            let crossed = if commutes(op) { pair(p, s) + pair(q, r) } else { 0 };
            1 + crossed.max(pair(p, r) + pair(q, s))
        }
        (Some(&(Op::Unary(_, p) | Op::Cast(p))), Some(&(Op::Unary(_, q) | Op::Cast(q)))) => 1 + pair(p, q),
        _ => 2,
    }
}
