//! Expressions as nested lists, each with its operation first: `["add", ["load", 0], ["input", "x"]]`.

use std::fmt::{self, Display};

use serde_json::Value;

use super::{TYPES, name_in};
use crate::error::Result;
use crate::located::Json;
use crate::validate::MAX_DEPTH;
use crate::{BinaryOp, Comparison, Expr, ExprKind, Input, InputId, MathFunction, Type, UnaryOp};

#[derive(Clone, Copy, PartialEq)]
enum Head {
    Int,
    Float,
    Input,
    Affine,
    Holds,
    Load,
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(Comparison),
    Select,
    Cast,
    Call,
}

const HEADS: [(&str, Head); 27] = [
    ("int", Head::Int),
    ("float", Head::Float),
    ("input", Head::Input),
    ("affine", Head::Affine),
    ("holds", Head::Holds),
    ("load", Head::Load),
    ("neg", Head::Unary(UnaryOp::Neg)),
    ("not", Head::Unary(UnaryOp::Not)),
    ("add", Head::Binary(BinaryOp::Add)),
    ("sub", Head::Binary(BinaryOp::Sub)),
    ("mul", Head::Binary(BinaryOp::Mul)),
    ("div", Head::Binary(BinaryOp::Div)),
    ("rem", Head::Binary(BinaryOp::Rem)),
    ("and", Head::Binary(BinaryOp::And)),
    ("or", Head::Binary(BinaryOp::Or)),
    ("xor", Head::Binary(BinaryOp::Xor)),
    ("shl", Head::Binary(BinaryOp::Shl)),
    ("shr", Head::Binary(BinaryOp::Shr)),
    ("eq", Head::Compare(Comparison::Eq)),
    ("ne", Head::Compare(Comparison::Ne)),
    ("lt", Head::Compare(Comparison::Lt)),
    ("le", Head::Compare(Comparison::Le)),
    ("gt", Head::Compare(Comparison::Gt)),
    ("ge", Head::Compare(Comparison::Ge)),
    ("select", Head::Select),
    ("cast", Head::Cast),
    ("call", Head::Call),
];

impl Head {
    /// How many items follow the head before the operands do, and how many operands, if that is fixed.
    fn shape(self) -> (usize, Option<usize>) {
        match self {
            Self::Int | Self::Float | Self::Affine => (2, Some(0)),
            Self::Input | Self::Holds | Self::Load => (1, Some(0)),
            Self::Unary(_) => (0, Some(1)),
            Self::Binary(_) | Self::Compare(_) => (0, Some(2)),
            Self::Select => (0, Some(3)),
            Self::Cast => (1, Some(1)),
            Self::Call => (1, None),
        }
    }
}

/// The head of the root, and the items before its operands.
fn root(expr: &Expr, inputs: &[Input]) -> (Head, Vec<Value>) {
    let ty = || Value::from(name_in(&TYPES, expr.ty()));
    match expr.kind() {
        ExprKind::Int(value) => (Head::Int, vec![ty(), value.to_string().into()]),
        ExprKind::Float(value) if value.is_nan() => {
            (Head::Float, vec![ty(), format!("{:#x}", value.to_bits()).into()])
        }
        ExprKind::Float(value) if expr.ty() == Type::F32 => {
            (Head::Float, vec![ty(), format!("{:?}", *value as f32).into()])
        }
        ExprKind::Float(value) => (Head::Float, vec![ty(), format!("{value:?}").into()]),
        ExprKind::Input(id) => (Head::Input, vec![inputs.get(id.0).map(|input| &input.name[..]).into()]),
        ExprKind::Affine(function) => (Head::Affine, vec![ty(), function.to_string().into()]),
        ExprKind::Holds(set) => (Head::Holds, vec![set.to_string().into()]),
        ExprKind::Load(access) => (Head::Load, vec![(*access).into()]),
        ExprKind::Unary(op, _) => (Head::Unary(*op), Vec::new()),
        ExprKind::Binary(op, ..) => (Head::Binary(*op), Vec::new()),
        ExprKind::Compare(comparison, ..) => (Head::Compare(*comparison), Vec::new()),
        ExprKind::Select(..) => (Head::Select, Vec::new()),
        ExprKind::Cast(_) => (Head::Cast, vec![ty()]),
        ExprKind::Call(function, _) => (Head::Call, vec![function.name().into()]),
    }
}

/// The expression as one line of JSON.
pub fn display(expr: &Expr, inputs: &[Input]) -> impl Display {
    fn write(f: &mut fmt::Formatter, expr: &Expr, inputs: &[Input]) -> fmt::Result {
        let (head, items) = root(expr, inputs);
        write!(f, "[\"{}\"", name_in(&HEADS, head))?;
        items.iter().try_for_each(|item| write!(f, ", {item}"))?;
        for operand in expr.operands() {
            f.write_str(", ")?;
            write(f, operand, inputs)?;
        }
        f.write_str("]")
    }
    fmt::from_fn(move |f| write(f, expr, inputs))
}

pub fn input(name: Json, inputs: &[Input]) -> Result<InputId> {
    let wanted = name.string()?;
    name.blame(|| Ok(polyloom_presburger::tick(inputs.len() as u64)?))?;
    let position = inputs.iter().position(|input| input.name == wanted);
    position.map(InputId).ok_or_else(|| name.error(format!("no earlier input is called {wanted:?}")))
}

/// What the leaves of an expression refer to.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub inputs: &'a [Input],
    /// The type of the elements that each access touches.
    pub elements: &'a [Type],
}

enum Step<'a> {
    Enter(Json<'a>, usize),
    /// With the items before the operands, and the number of operands.
    Leave(Head, Vec<Json<'a>>, usize),
}

impl Scope<'_> {
    /// Does not recurse, since the text decides how deep it goes.
    pub fn read(self, json: Json) -> Result<Expr> {
        let (mut steps, mut values) = (vec![Step::Enter(json, 1)], Vec::new());
        while let Some(step) = steps.pop() {
            match step {
                Step::Enter(json, depth) if depth > MAX_DEPTH => {
                    return Err(json.error(format!("an expression is more than {MAX_DEPTH} levels deep")));
                }
                Step::Enter(json, depth) => {
                    let list = json.list()?;
                    let head =
                        list.first().ok_or_else(|| json.error("expected an operation"))?.one_of(&HEADS)?;
                    let (fixed, operands) = head.shape();
                    let count = fixed + operands.unwrap_or(list.len().saturating_sub(2).max(1));
                    if list.len() != 1 + count {
                        return Err(json.error(format!("`{}` takes {count} items", name_in(&HEADS, head))));
                    }
                    let (items, operands) = list[1..].split_at(fixed);
                    steps.push(Step::Leave(head, items.to_vec(), operands.len()));
                    steps.extend(operands.iter().rev().map(|operand| Step::Enter(*operand, depth + 1)));
                }
                Step::Leave(head, items, count) => {
                    let operands = values.split_off(values.len() - count);
                    values.push(self.combine(head, &items, operands)?);
                }
            }
        }
        Ok(values.remove(0))
    }

    fn combine(self, head: Head, items: &[Json], operands: Vec<Expr>) -> Result<Expr> {
        let named_type = || items[0].one_of(&TYPES);
        let operand = |position: usize| operands[position].clone();
        let (ty, kind) = match head {
            Head::Int => {
                let value = items[1].string()?.parse().map_err(|_| items[1].error("expected an integer"))?;
                (named_type()?, ExprKind::Int(value))
            }
            Head::Float => {
                let (ty, text) = (named_type()?, items[1].string()?);
                let value = match text.strip_prefix("0x") {
                    Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
                    None if ty == Type::F32 => text.parse::<f32>().ok().map(f64::from),
                    None => text.parse().ok(),
                };
                (ty, ExprKind::Float(value.ok_or_else(|| items[1].error("expected a number"))?))
            }
            Head::Input => {
                let id = input(items[0], self.inputs)?;
                (self.inputs[id.0].ty, ExprKind::Input(id))
            }
            Head::Affine => (named_type()?, ExprKind::Affine(items[1].notation()?)),
            Head::Holds => (Type::Bool, ExprKind::Holds(items[0].notation()?)),
            Head::Load => {
                let access: usize = items[0].get("the position of an access")?;
                let missing = || items[0].error(format!("there is no access {access}"));
                (*self.elements.get(access).ok_or_else(missing)?, ExprKind::Load(access))
            }
            Head::Unary(op) => (operands[0].ty(), ExprKind::Unary(op, operand(0))),
            Head::Binary(op) => (operands[0].ty(), ExprKind::Binary(op, operand(0), operand(1))),
            Head::Compare(comparison) => (Type::Bool, ExprKind::Compare(comparison, operand(0), operand(1))),
            Head::Select => (operands[1].ty(), ExprKind::Select(operand(0), operand(1), operand(2))),
            Head::Cast => (named_type()?, ExprKind::Cast(operand(0))),
            Head::Call => {
                let function = MathFunction::named(&items[0].string()?);
                let function =
                    function.ok_or_else(|| items[0].error("expected a function of the math library"))?;
                (operands[0].ty(), ExprKind::Call(function, operands))
            }
        };
        Ok(Expr::new(ty, kind))
    }
}
