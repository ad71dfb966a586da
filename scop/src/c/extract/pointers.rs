//! Pointers as numbers: tests for null, comparisons, differences, and values that leave the region.

use super::assumptions::Duty;
use super::expressions::{compare_with_zero, constant, convert};
use super::formula::Formula;
use super::inputs::InputKey;
use super::paths::{Path, Root};
use super::polynomial::Poly;
use super::{Extractor, Outcome};
use crate::c::syntax::{ExprId, ExprKind};
use crate::c::types::Kind;
use crate::{BinaryOp, Comparison, Expr, ExprKind as Op, InputId, Type};

fn combine(operator: BinaryOp, a: Expr, b: Expr) -> Expr {
    Expr::new(a.ty(), Op::Binary(operator, a, b))
}

impl Extractor<'_> {
    pub(super) fn is_null(&self, pointer: ExprId) -> bool {
        match self.code[pointer].kind {
            ExprKind::Cast(operand) => self.is_null(operand),
            _ => self.code.constant(pointer) == Some(0),
        }
    }

    /// The input that a pointer is derived from, and its distance from that in bytes.
    fn based(&mut self, pointer: ExprId) -> Outcome<(Root, Poly)> {
        let path: Path = self.pointer(pointer, false)?;
        path.bytes().map_or_else(
            || self.refuse(pointer, "this pointer varies, and is needed as a number"),
            |it| Ok((path.root, it)),
        )
    }

    fn address(&self, at: ExprId, root: Root) -> Outcome<(InputId, Expr)> {
        match root {
            Root::Input(input) => Ok((input, convert(self.input_value(input), Type::U64))),
            _ => self.refuse_with(
                at,
                "this address is needed as a number",
                "compare or keep subscripts instead",
            ),
        }
    }

    fn derived(&mut self, name: String, value: Expr) -> Outcome<Poly> {
        let input = self.total_function(InputKey::Computed(format!("{value:?}")), &name, value);
        self.parameter(input)
    }

    /// Where a pointer is not null. One that is derived from a null pointer has no defined value.
    pub(super) fn is_set(&mut self, pointer: ExprId) -> Outcome<Formula> {
        if self.is_null(pointer) {
            return Ok(Formula::Any(Vec::new()));
        }
        let (root, _) = self.based(pointer)?;
        if let Root::Local(_) = root {
            return Ok(Formula::All(Vec::new()));
        }
        let (input, address) = self.address(pointer, root)?;
        let name = format!("has_{}", self.inputs[input.0].input.name);
        let flag = self.derived(name, convert(compare_with_zero(Comparison::Ne, address), Type::I32))?;
        let range = Formula::within(&flag, &2.into());
        self.context = self.restrict(&self.context, &[range])?;
        Ok(Formula::NonNegative(flag.plus(-1)))
    }

    /// Whether the size of what it points at is known only at run time.
    pub(super) fn has_variable_pointee(&self, pointer: ExprId) -> bool {
        self.code[pointer].ty.pointee().is_some_and(|pointee| {
            !matches!(pointee.kind, Kind::Void) && pointee.layout(&self.code.unit.records).is_none()
        })
    }

    /// The elements from `second` to `first`, on the assumption that those are a whole number.
    /// Where they have no fixed size, it counts bytes.
    pub(super) fn difference(&mut self, first: ExprId, second: ExprId) -> Outcome<Poly> {
        let ((to, ahead), (from, behind)) = (self.based(first)?, self.based(second)?);
        let size = self.code[first].ty.pointee().and_then(|pointee| pointee.layout(&self.code.unit.records));
        let (size, bytes) = (size.map_or(1, |layout| layout.size.max(1).into()), ahead.sub(&behind));
        let Some(elements) = bytes.divided_exactly(size) else {
            return self.refuse(first, "these pointers are no whole number of elements apart");
        };
        if to == from {
            return Ok(elements);
        }
        // Either order of the operands gets the same parameter.
        let ((low, start), (high, end)) =
            (self.address(first, to.min(from))?, self.address(first, to.max(from))?);
        let name = format!("{}_to_{}", self.inputs[low.0].input.name, self.inputs[high.0].input.name);
        let apart = convert(combine(BinaryOp::Sub, end, start), Type::I64);
        let [count, rest] =
            [BinaryOp::Div, BinaryOp::Rem].map(|it| combine(it, apart.clone(), constant(Type::I64, size)));
        if size > 1 {
            let rest = self.derived(format!("{name}_rest"), rest)?;
            self.oblige(Duty::Holds(Formula::Zero(rest)));
        }
        let count = self.derived(name, count)?;
        Ok(if to > from { elements.add(&count) } else { elements.sub(&count) })
    }

    /// The bits of a pointer.
    pub(super) fn address_value(&mut self, pointer: ExprId) -> Outcome<Expr> {
        if self.is_null(pointer) {
            return Ok(constant(Type::U64, 0));
        }
        let (root, bytes) = self.based(pointer)?;
        let distance = self.polynomial_value(&bytes, &self.statement_space())?;
        Ok(combine(BinaryOp::Add, self.address(pointer, root)?.1, convert(distance, Type::U64)))
    }
}
