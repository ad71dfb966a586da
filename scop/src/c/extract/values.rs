//! Translates expressions into those of the model, and records the reads that they make.

use super::formula::Formula;
use super::paths::Path;
use super::polynomial::Atom;
use super::statements::DraftAccess;
use super::{Extractor, Outcome, Place};
use crate::c::syntax::{Binary, ExprId, ExprKind, SymbolId, Unary};
use crate::c::types::{Kind, Type as CType};
use crate::{AccessKind, BinaryOp, Comparison, Expr, ExprKind as Op, MathFunction, Type, UnaryOp};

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

fn arithmetic(operator: Binary) -> Option<BinaryOp> {
    Some(match operator {
        Binary::Add => BinaryOp::Add,
        Binary::Sub => BinaryOp::Sub,
        Binary::Mul => BinaryOp::Mul,
        Binary::Div => BinaryOp::Div,
        Binary::Rem => BinaryOp::Rem,
        Binary::Shl => BinaryOp::Shl,
        Binary::Shr => BinaryOp::Shr,
        Binary::BitAnd => BinaryOp::And,
        Binary::BitOr => BinaryOp::Or,
        Binary::BitXor => BinaryOp::Xor,
        _ => return None,
    })
}

fn comparison(operator: Binary) -> Option<Comparison> {
    Some(match operator {
        Binary::Lt => Comparison::Lt,
        Binary::Le => Comparison::Le,
        Binary::Gt => Comparison::Gt,
        Binary::Ge => Comparison::Ge,
        Binary::Eq => Comparison::Eq,
        Binary::Ne => Comparison::Ne,
        _ => return None,
    })
}

impl Extractor<'_> {
    /// The type of a number, or of the lanes of a vector.
    pub(super) fn scalar_type(&self, at: ExprId, ty: &CType) -> Outcome<Type> {
        let scalar = match &ty.kind {
            Kind::Bool => Some(Type::U8),
            Kind::Integer(integer) => Type::integer(integer.bits / 8, integer.signed),
            Kind::Float => Some(Type::F32),
            Kind::Double => Some(Type::F64),
            Kind::Vector(lane, _) => return self.scalar_type(at, lane),
            _ => None,
        };
        match (scalar, &self.unit[at].kind) {
            (Some(scalar), _) => Ok(scalar),
            (None, ExprKind::Unsupported(_) | ExprKind::Call(..)) => self.unsupported(at),
            (None, _) => self.refuse_with(
                at,
                format!("{} is not modelled as a value", ty.describe()),
                "a region may compute with integers, `float`, `double`, and vectors of these",
            ),
        }
    }

    /// The refusal for an expression that has no place in the model.
    pub(super) fn unsupported<T>(&self, expr: ExprId) -> Outcome<T> {
        match self.unit[expr].kind {
            ExprKind::Unsupported(what) => self.refuse(expr, format!("{what} is not modelled")),
            ExprKind::Call(function, _) => self.refuse_with(
                expr,
                format!("the call of `{}` may have side effects", self.unit[function].name),
                "a region may call <math.h>, and `static` functions that only compute a value from their arguments",
            ),
            ExprKind::Assign(..) | ExprKind::Postfix(_) | ExprKind::Comma(..) => self.refuse_with(
                expr,
                "there is a side effect inside an expression",
                "make it a statement of its own",
            ),
            _ => self.refuse(
                expr,
                format!("{} is used in a way that is not modelled", self.unit[expr].ty.describe()),
            ),
        }
    }

    /// The value of a number, or of one lane of a vector.
    pub(super) fn value(&mut self, expr: ExprId, lane: usize) -> Outcome<Expr> {
        self.descend(expr, |this| this.value_at_root(expr, lane))
    }

    fn value_at_root(&mut self, expr: ExprId, lane: usize) -> Outcome<Expr> {
        let unit = self.unit;
        let ty = self.scalar_type(expr, &unit[expr].ty)?;
        let kind = match unit[expr].kind {
            ExprKind::Int(value) => Op::Int(value),
            ExprKind::Float(value) => Op::Float(value),
            ExprKind::Vector(ref lanes) => return self.value(lanes[lane], 0),
            ExprKind::Load(object) => return self.load(object, lane, ty),
            ExprKind::Assign(target, _) if self.draft.already_stored == Some(expr) => {
                return self.load(target, lane, ty);
            }
            ExprKind::Cast(operand) if matches!(unit[expr].ty.kind, Kind::Bool) => {
                Op::Cast(self.truth(operand)?)
            }
            ExprKind::Cast(operand)
                if !matches!(unit[operand].ty.kind, Kind::Vector(..)) && unit[expr].ty.is_arithmetic() =>
            {
                return Ok(convert(self.value(operand, 0)?, ty));
            }
            ExprKind::Unary(Unary::Not, _) => Op::Cast(self.truth(expr)?),
            ExprKind::Unary(Unary::Complement, operand) => {
                Op::Unary(UnaryOp::Not, self.value(operand, lane)?)
            }
            ExprKind::Unary(Unary::Negate, operand) => {
                let operand = self.value(operand, lane)?;
                if self.flags.signed_wraps && ty.is_signed() {
                    return Ok(self.operate(BinaryOp::Sub, constant(ty, 0), operand));
                }
                Op::Unary(UnaryOp::Neg, operand)
            }
            ExprKind::Binary(operator, a, b) => match arithmetic(operator) {
                Some(operator) => {
                    let (a, b) = (self.value(a, lane)?, self.value(b, lane)?);
                    return Ok(self.operate(operator, a, convert(b, ty)));
                }
                None => Op::Cast(self.truth(expr)?),
            },
            ExprKind::Conditional(condition, then, otherwise) => {
                let (test, formula) = self.branch_on(condition)?;
                let then = self.under(formula.clone(), |this| this.value(then, lane))?;
                let otherwise =
                    self.under(formula.as_ref().map(Formula::not), |this| this.value(otherwise, lane))?;
                Op::Select(test, then, otherwise)
            }
            ExprKind::Call(function, ref arguments) => {
                return self.call(expr, function, arguments, ty);
            }
            _ => return self.unsupported(expr),
        };
        Ok(Expr::new(ty, kind))
    }

    /// The model's signed arithmetic never overflows, so what may wrap is done unsigned.
    fn operate(&self, operator: BinaryOp, a: Expr, b: Expr) -> Expr {
        let ty = a.ty();
        let may_wrap = match operator {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => self.flags.signed_wraps || ty.bytes() < 4,
            BinaryOp::Shl => true,
            _ => false,
        };
        let inner = Type::integer(ty.bytes(), false).filter(|_| may_wrap && ty.is_signed()).unwrap_or(ty);
        convert(Expr::new(inner, Op::Binary(operator, convert(a, inner), convert(b, inner))), ty)
    }

    /// Whether a scalar is not zero.
    pub(super) fn truth(&mut self, expr: ExprId) -> Outcome<Expr> {
        let boolean = |value| constant(Type::Bool, value);
        self.descend(expr, |this| match this.unit[expr].kind {
            ExprKind::Unary(Unary::Not, operand) => Ok(select(this.truth(operand)?, boolean(0), boolean(1))),
            ExprKind::Binary(Binary::And, a, b) => {
                let (a, formula) = this.branch_on(a)?;
                Ok(select(a, this.under(formula, |this| this.truth(b))?, boolean(0)))
            }
            ExprKind::Binary(Binary::Or, a, b) => {
                let (a, formula) = this.branch_on(a)?;
                Ok(select(
                    a,
                    boolean(1),
                    this.under(formula.as_ref().map(Formula::not), |this| this.truth(b))?,
                ))
            }
            ExprKind::Binary(operator, a, b) if let Some(comparison) = comparison(operator) => {
                Ok(Expr::new(Type::Bool, Op::Compare(comparison, this.value(a, 0)?, this.value(b, 0)?)))
            }
            _ if this.unit[expr].ty.pointee().is_some() => {
                let input = this.pointer_test(expr)?;
                Ok(compare_with_zero(Comparison::Ne, this.input_value(input)))
            }
            _ => Ok(compare_with_zero(Comparison::Ne, this.value(expr, 0)?)),
        })
    }

    /// A condition that selects operands, and its formula if it has one for free.
    pub(super) fn branch_on(&mut self, condition: ExprId) -> Outcome<(Expr, Option<Formula>)> {
        let first = self.pending.len();
        if !self.invariant
            && let Ok(formula) = self.attempt(|this| this.formula(condition))?
        {
            if self.costs_no_assumption(first)? {
                let holds = self.set_of(&formula, &self.statement_space())?;
                return Ok((Expr::new(Type::Bool, Op::Holds(holds)), Some(formula)));
            }
            self.pending.truncate(first);
        }
        Ok((self.truth(condition)?, None))
    }

    fn load(&mut self, object: ExprId, lane: usize, ty: Type) -> Outcome<Expr> {
        let is_vector = matches!(self.unit[object].ty.kind, Kind::Vector(..));
        let symbol =
            if let ExprKind::Variable(symbol) = self.unit[object].kind { Some(symbol) } else { None };
        let is_argument = symbol.is_some_and(|symbol| self.is_argument(symbol));
        if self.invariant
            && let Some(definition) = symbol.and_then(|symbol| self.definition_of(symbol))
        {
            return self.seeing(definition.view, |this| this.value(definition.value, 0));
        }
        if !is_vector && (is_argument || self.invariant) {
            let input = self.invariant_object(object)?;
            return Ok(self.input_value(input));
        }
        if self.invariant {
            return self.unsupported(object);
        }
        if let Some(position) = symbol.and_then(|symbol| self.counter_position(symbol)) {
            let counter = self.function_of(&Atom::Counter(position).into(), &self.statement_space())?;
            return Ok(Expr::new(ty, Op::Affine(counter)));
        }
        let path = self.lane_path(object, lane)?;
        self.read(path, ty)
    }

    pub(super) fn read(&mut self, path: Path, ty: Type) -> Outcome<Expr> {
        let position = self.access(AccessKind::Read, path, ty)?;
        Ok(Expr::new(ty, Op::Load(position)))
    }

    /// Adds an access to the current statement, unless an earlier read stands for it.
    pub(super) fn access(&mut self, kind: AccessKind, path: Path, element: Type) -> Outcome<usize> {
        let accesses = &self.draft.accesses;
        polyloom_presburger::tick(accesses.len() as u64)?;
        let stands_for_it = |earlier: &DraftAccess| {
            (earlier.kind, earlier.element) == (kind, element)
                && self.conditions.starts_with(&earlier.conditions)
                && (!earlier.conditional || self.data_dependent)
                && earlier.path.is_same_as(&path)
        };
        if let Some(position) = accesses.iter().position(stands_for_it) {
            return Ok(position);
        }
        let place = Place {
            instances: self.restrict(&self.place.instances, &self.conditions)?,
            ..self.place.clone()
        };
        let (conditions, conditional) = (self.conditions.clone(), self.data_dependent);
        self.draft.accesses.push(DraftAccess { kind, path, element, place, conditions, conditional });
        Ok(self.draft.accesses.len() - 1)
    }

    fn call(&mut self, expr: ExprId, function: SymbolId, arguments: &[ExprId], ty: Type) -> Outcome<Expr> {
        let symbol = &self.unit[function];
        let is_library = !symbol.user_defined && !symbol.aliased && self.flags.is_builtin(symbol.name);
        let is_plain = is_library && arguments.iter().all(|&a| self.unit[a].ty.is_arithmetic());
        let math = match (ty, symbol.name, arguments) {
            _ if !is_plain || !self.unit[expr].ty.is_arithmetic() => None,
            (Type::I32, "abs", &[operand]) | (Type::I64, "labs" | "llabs", &[operand]) => {
                let operand = convert(self.value(operand, 0)?, ty);
                let negated = Expr::new(ty, Op::Unary(UnaryOp::Neg, operand.clone()));
                return Ok(select(compare_with_zero(Comparison::Lt, operand.clone()), negated, operand));
            }
            (Type::F64, name, _) => MathFunction::named(name),
            (Type::F32, name, _) => name.strip_suffix('f').and_then(MathFunction::named),
            _ => None,
        };
        let Some(math) = math.filter(|math| math.arity() == arguments.len()) else {
            return self.unsupported(expr);
        };
        self.check_call(expr, math, arguments)?;
        let arguments = arguments.iter().map(|&argument| Ok(convert(self.value(argument, 0)?, ty)));
        Ok(Expr::new(ty, Op::Call(math, arguments.collect::<Outcome<_>>()?)))
    }

    /// Refuses a call whose outcome could change if it were compiled elsewhere, or made in another order.
    fn check_call(&self, call: ExprId, math: MathFunction, arguments: &[ExprId]) -> Outcome<()> {
        let is_constant = |&id: &ExprId| matches!(self.unit[id].kind, ExprKind::Int(_) | ExprKind::Float(_));
        match math.name() {
            // Of two zeros, either may result. Compilers order the operands as they like, but for a constant.
            name @ ("fmin" | "fmax")
                if self.flags.has_signed_zeros() && !arguments.iter().any(is_constant) =>
            {
                self.refuse_with(
                    call,
                    format!("the compiler decides which zero `{name}` makes of -0 and +0"),
                    "write the choice with `?:`, or build with -fno-signed-zeros",
                )
            }
            "fabs" | "fmin" | "fmax" | "floor" | "ceil" | "trunc" | "round" | "copysign" => Ok(()),
            name if self.function.names_errno => {
                self.refuse(call, format!("`{name}` may set `errno`, which this function uses"))
            }
            _ => Ok(()),
        }
    }
}
