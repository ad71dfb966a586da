//! The types of expressions.

use polyloom_presburger::{Dim, PwAff, Space, tick};

use super::{Inputs, MAX_DEPTH};
use crate::error::{Error, Result, require};
use crate::{Array, BinaryOp, Expr, ExprKind, Statement, Type, UnaryOp};

/// What an expression may refer to.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub inputs: Inputs<'a>,
    /// With the arrays of its program, which its accesses are known to name.
    pub statement: Option<(&'a Statement, &'a [Array])>,
}

pub(super) fn check_integral(function: &PwAff) -> Result<()> {
    let is_plain = function.pieces().iter().all(|(_, aff)| aff.denominator() == 1);
    require(is_plain || function.is_equal(&function.floor())?, || {
        format!("{function} is not always an integer")
    })
}

impl Scope<'_> {
    pub fn expect(self, expr: &Expr, ty: Type) -> Result<()> {
        require(expr.ty() == ty, || format!("expected a value of type {ty}, not {}", expr.ty()))?;
        let mut pending = vec![(expr, 1)];
        while let Some((expr, depth)) = pending.pop() {
            tick(1)?;
            require(depth <= MAX_DEPTH, || format!("an expression is more than {MAX_DEPTH} levels deep"))?;
            self.check_root(expr)?;
            pending.extend(expr.operands().into_iter().map(|operand| (operand, depth + 1)));
        }
        Ok(())
    }

    /// Requires the space of the statement's instances.
    pub fn check_instances(self, space: &Space) -> Result<()> {
        let own = self.statement()?.0.domain.space();
        require(space.is_set() && space.tuple_is_equal(Dim::Set, own, Dim::Set), || {
            format!("expected the instances {own}, not {space}")
        })?;
        self.inputs.check_parameters(space)
    }

    fn statement(&self) -> Result<(&Statement, &[Array])> {
        self.statement.ok_or_else(|| Error::new("an input can only be computed from other inputs"))
    }

    fn check_root(self, expr: &Expr) -> Result<()> {
        let ty = expr.ty();
        let is_number = |ty: Type| ty.is_integer() || ty.is_float();
        let all_alike = expr.operands().iter().all(|operand| operand.ty() == ty);
        let (what, fits) = match expr.kind() {
            ExprKind::Int(value) => {
                let fits = ty.range().is_some_and(|(least, greatest)| (least..=greatest).contains(value));
                return require(fits, || format!("{value} is no value of type {ty}"));
            }
            ExprKind::Float(value) => {
                let is_single = value.is_nan() || f64::from(*value as f32) == *value;
                let fits = ty == Type::F64 || (ty == Type::F32 && is_single);
                return require(fits, || format!("{value:?} is no value of type {ty}"));
            }
            ExprKind::Input(id) => {
                let input =
                    self.inputs.0.get(id.0).ok_or_else(|| Error::new("an input is not known here"))?;
                ("an input", input.ty == ty)
            }
            ExprKind::Affine(function) => {
                self.check_instances(&function.domain_space())?;
                check_integral(function)?;
                ("an affine function", ty.is_integer())
            }
            ExprKind::Holds(set) => {
                self.check_instances(set.space())?;
                ("an affine condition", ty == Type::Bool)
            }
            ExprKind::Load(position) => {
                let (statement, arrays) = self.statement()?;
                let read = statement.accesses.get(*position).filter(|access| !access.is_write());
                let read = read.ok_or_else(|| Error::new(format!("access {position} is no read")))?;
                ("a load", arrays[read.array.0].element == ty)
            }
            ExprKind::Unary(UnaryOp::Neg, _) => ("a negation", all_alike && is_number(ty)),
            ExprKind::Unary(UnaryOp::Not, _) => ("a complement", all_alike && ty.is_integer()),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div, ..) => {
                ("arithmetic", all_alike && is_number(ty))
            }
            ExprKind::Binary(..) => ("an operation on integers", all_alike && ty.is_integer()),
            ExprKind::Compare(_, a, b) => {
                ("a comparison", ty == Type::Bool && a.ty() == b.ty() && is_number(a.ty()))
            }
            ExprKind::Select(condition, a, b) => (
                "a selection",
                (condition.ty(), a.ty(), b.ty()) == (Type::Bool, ty, ty) && ty != Type::Pointer,
            ),
            ExprKind::Cast(from) => {
                ("a conversion", is_number(ty) && (from.ty() != Type::Pointer || ty == Type::U64))
            }
            ExprKind::Call(function, arguments) => {
                (function.name(), all_alike && ty.is_float() && arguments.len() == function.arity())
            }
        };
        require(fits, || {
            let operands: Vec<_> = expr.operands().iter().map(|operand| operand.ty().to_string()).collect();
            format!("{what} cannot give {ty} from ({})", operands.join(", "))
        })
    }
}
