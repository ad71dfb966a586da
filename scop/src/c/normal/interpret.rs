//! Runs steps on integers and pointers: the oracle for the passes.

use std::collections::HashMap;

use super::{Code, Label, Step};
use crate::c::syntax::{Binary, ExprId, ExprKind, Head, SymbolId, Unary};
use crate::c::types::{Extent, Integer, Kind, Type};

/// Variables lie this far apart, from the first multiple of it on.
const VARIABLE_BYTES: i128 = 1 << 32;
/// What a variable holds before it is given a value.
const POISON: i128 = 0x5555_5555;

/// Why steps do not run to their end.
#[derive(Debug, PartialEq)]
pub enum Halt {
    /// Generated code would have left the work to the original.
    Declined,
    Leaving(Label),
}

type Ran<T> = Result<T, Halt>;

/// Objects by their addresses. Each is always accessed as one type.
pub struct Machine<'a> {
    pub code: &'a Code<'a>,
    pub cells: HashMap<i128, i128>,
}

pub fn address_of(symbol: SymbolId) -> i128 {
    (symbol.0 as i128 + 1) * VARIABLE_BYTES
}

fn wrap(value: i128, ty: &Type) -> i128 {
    match ty.kind {
        Kind::Bool => (value != 0).into(),
        _ => ty.integer().unwrap_or(Integer::SIZE).wrap(value),
    }
}

impl Machine<'_> {
    pub fn run(&mut self, steps: &[Step]) -> Ran<()> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> Ran<()> {
        let until = |label: &Label, halt| if halt == Halt::Leaving(*label) { Ok(()) } else { Err(halt) };
        match step {
            Step::Declare(symbol) => _ = self.cells.remove(&address_of(*symbol)),
            Step::Assign(target, value) => {
                let (address, value) = (self.address(*target)?, self.value(*value)?);
                self.cells.insert(address, value);
            }
            Step::If(branch) => {
                let side = usize::from(self.value(branch.condition)? == 0);
                branch.fresh.iter().for_each(|symbol| _ = self.cells.remove(&address_of(*symbol)));
                self.run(&branch.arms[side])?;
            }
            Step::Expect(condition, _) if self.value(*condition)? != 0 => {}
            Step::Expect(_, super::Otherwise::Run(steps)) => self.run(steps)?,
            Step::Expect(..) => return Err(Halt::Declined),
            Step::Block(label, body) => self.run(body).or_else(|halt| until(label, halt))?,
            Step::Loop(label, body, _) => loop {
                if let Err(halt) = self.run(body) {
                    return until(label, halt);
                }
            },
            Step::Exit(label, _) => return Err(Halt::Leaving(*label)),
            Step::Counted(head, body) => _ = self.count(head, body)?,
        }
        Ok(())
    }

    fn count(&mut self, head: &Head, body: &[Step]) -> Ran<i128> {
        let start = self.value(head.start)?;
        for trips in 0.. {
            let counter = start + trips * i128::from(head.step);
            if wrap(counter, &self.code[head.counter].ty) != counter {
                assert!(head.may_wrap, "a counter overflows");
                break;
            }
            self.cells.insert(address_of(head.counter), counter);
            if self.value(head.condition)? == 0 {
                return Ok(trips);
            }
            self.run(body)?;
        }
        Err(Halt::Declined)
    }

    fn size(&mut self, ty: &Type) -> Ran<i128> {
        Ok(match &ty.kind {
            Kind::Array(element, Extent::Variable(length)) => self.value(*length)? * self.size(element)?,
            _ => ty.layout(&self.code.unit.records).expect("objects have sizes").size.into(),
        })
    }

    fn stride(&mut self, pointer: ExprId) -> Ran<i128> {
        self.size(self.code[pointer].ty.pointee().expect("it is a pointer"))
    }

    fn address(&mut self, object: ExprId) -> Ran<i128> {
        match self.code[object].kind {
            ExprKind::Variable(symbol) => Ok(address_of(symbol)),
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::Member(whole, offset) => Ok(self.address(whole)? + i128::from(offset)),
            ref other => panic!("{other:?} is no object"),
        }
    }

    fn value(&mut self, expr: ExprId) -> Ran<i128> {
        let node = &self.code[expr];
        let exact = match node.kind {
            ExprKind::Int(value) => value,
            ExprKind::Address(object) => self.address(object)?,
            ExprKind::Load(object) => {
                self.address(object).map(|at| self.cells.get(&at).copied().unwrap_or(POISON))?
            }
            ExprKind::Cast(operand) | ExprKind::Steady(operand) | ExprKind::Extent(operand) => {
                self.value(operand)?
            }
            ExprKind::Exact(operand) => {
                let value = self.value(operand)?;
                assert_eq!(wrap(value, &node.ty), value, "an exact conversion changes its value");
                value
            }
            ExprKind::Unary(Unary::Negate, operand) => -self.value(operand)?,
            ExprKind::Unary(Unary::Complement, operand) => !self.value(operand)?,
            ExprKind::Unary(Unary::Not, operand) => (self.value(operand)? == 0).into(),
            ExprKind::Binary(Binary::And, a, b) => (self.value(a)? != 0 && self.value(b)? != 0).into(),
            ExprKind::Binary(Binary::Or, a, b) => (self.value(a)? != 0 || self.value(b)? != 0).into(),
            ExprKind::Binary(operator, a, b) => operate(operator, self.value(a)?, self.value(b)?),
            ExprKind::Offset(operator, base, index) => {
                operate(operator, self.value(base)?, self.value(index)? * self.stride(base)?)
            }
            ExprKind::Difference(a, b) => (self.value(a)? - self.value(b)?) / self.stride(a)?,
            ExprKind::Conditional(condition, a, b) => {
                self.value(condition).and_then(|it| self.value(if it != 0 { a } else { b }))?
            }
            ExprKind::Trips(ref head) => self.count(head, &[])?,
            ExprKind::Repeated(count, step) => match self.value(count)? {
                0 => 0,
                count => count * self.value(step)?,
            },
            ref other => panic!("{other:?} is not part of the normal form of these programs"),
        };
        Ok(wrap(exact, &node.ty))
    }
}

fn operate(operator: Binary, a: i128, b: i128) -> i128 {
    match operator {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a / b,
        Binary::Rem => a % b,
        Binary::Shl => a << b,
        Binary::Shr => a >> b,
        Binary::BitAnd => a & b,
        Binary::BitOr => a | b,
        Binary::BitXor => a ^ b,
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::Gt => (a > b).into(),
        Binary::Ge => (a >= b).into(),
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::And | Binary::Or => unreachable!("these skip an operand"),
    }
}
