//! Translates expressions into those of the model, and records the reads that they make.

use super::definitions::{Definition, MAX_DEFINITION, Meaning};
use super::drafts::DraftAccess;
use super::expressions::{compare_with_zero, constant, convert, select};
use super::formula::Formula;
use super::paths::Path;
use super::{Certainty, Extractor, Outcome, Place};
use crate::c::syntax::{Binary, ExprId, ExprKind, SymbolId, Unary};
use crate::c::types::{Kind, Type as CType};
use crate::{AccessKind, BinaryOp, Comparison, Expr, ExprKind as Op, MathFunction, Type, UnaryOp};

/// The most operations of definitions that are written into one statement.
const MAX_WRITTEN_OUT: usize = 160;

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
        match (scalar, &self.code[at].kind) {
            (Some(scalar), _) => Ok(scalar),
            (None, ExprKind::Call(..)) => self.unsupported(at),
            (None, _) => self.refuse_with(
                at,
                format!("{} is not modelled as a value", ty.describe()),
                "a region may compute with integers, `float`, `double`, and vectors of these",
            ),
        }
    }

    /// The refusal for an expression that has no place in the model.
    pub(super) fn unsupported<T>(&self, expr: ExprId) -> Outcome<T> {
        match self.code[expr].kind {
            ExprKind::Call(function, _) => self.refuse_with(
                expr,
                format!("the call of `{}` may have side effects", self.code[function].name),
                "a region may call <math.h>, and functions that its file defines",
            ),
            _ => self.refuse(
                expr,
                format!("{} is used in a way that is not modelled", self.code[expr].ty.describe()),
            ),
        }
    }

    /// The value of a number, or of one lane of a vector.
    pub(super) fn value(&mut self, expr: ExprId, lane: usize) -> Outcome<Expr> {
        self.descend(expr, |this| this.value_at_root(expr, lane))
    }

    fn value_at_root(&mut self, expr: ExprId, lane: usize) -> Outcome<Expr> {
        let code = self.code;
        let ty = self.scalar_type(expr, &code[expr].ty)?;
        let kind = match code[expr].kind {
            ExprKind::Int(value) => Op::Int(value),
            ExprKind::Float(value) => Op::Float(value),
            ExprKind::Vector(ref lanes) => return self.value(lanes[lane], 0),
            ExprKind::Load(object) => return self.load(expr, object, lane, ty),
            ExprKind::Exact(operand) => return Ok(convert(self.value(operand, 0)?, ty)),
            ExprKind::Steady(operand) if self.invariant => return self.ahead(|this| this.value(operand, 0)),
            ExprKind::Steady(_)
            | ExprKind::Trips(_)
            | ExprKind::Extent(_)
            | ExprKind::Difference(..)
            | ExprKind::Repeated(..)
                if !self.invariant =>
            {
                let poly = self.exact(expr)?;
                return Ok(convert(self.polynomial_value(&poly, &self.statement_space())?, ty));
            }
            ExprKind::Cast(operand) if matches!(code[expr].ty.kind, Kind::Bool) => {
                Op::Cast(self.truth(operand)?)
            }
            ExprKind::Cast(operand)
                if !matches!(code[operand].ty.kind, Kind::Vector(..)) && code[expr].ty.is_arithmetic() =>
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
        self.descend(expr, |this| match this.code[expr].kind {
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
            _ if [expr]
                .into_iter()
                .chain(this.code[expr].kind.operands())
                .any(|it| this.is_pointer_operand(expr, it)) =>
            {
                let formula = if this.invariant { this.unsupported(expr)? } else { this.formula(expr)? };
                Ok(Expr::new(Type::Bool, Op::Holds(this.set_of(&formula, &this.statement_space())?)))
            }
            ExprKind::Binary(operator, a, b) if let Some(comparison) = comparison(operator) => {
                Ok(Expr::new(Type::Bool, Op::Compare(comparison, this.value(a, 0)?, this.value(b, 0)?)))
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

    fn is_pointer_operand(&self, condition: ExprId, part: ExprId) -> bool {
        let is_tested = part == condition || matches!(self.code[condition].kind, ExprKind::Binary(..));
        is_tested && self.code[part].ty.pointee().is_some()
    }

    fn load(&mut self, load: ExprId, object: ExprId, lane: usize, ty: Type) -> Outcome<Expr> {
        if let Some(symbol) = self.code.plain_variable(object) {
            match self.definition_of(symbol)? {
                Some(definition)
                    if let Some(value) = self.defined_value(load, symbol, &definition, ty)? =>
                {
                    return Ok(value);
                }
                None if self.is_argument(symbol) => {
                    return self.invariant_object(object).map(|it| self.input_value(it));
                }
                _ if self.invariant => {}
                _ => self.reloaded.push((symbol, self.view.unwrap_or(self.scope))),
            }
        }
        match self.code[object].ty.kind {
            Kind::Vector(..) if self.invariant => self.unsupported(object),
            _ if self.invariant => self.invariant_object(object).map(|input| self.input_value(input)),
            _ => self.lane_path(object, lane).and_then(|path| self.read(path, ty)),
        }
    }

    /// The value of a variable, if that can do without its memory.
    fn defined_value(
        &mut self,
        load: ExprId,
        symbol: SymbolId,
        definition: &Definition,
        ty: Type,
    ) -> Outcome<Option<Expr>> {
        match definition.meaning {
            Meaning::Assigned { value, size: ..=MAX_DEFINITION, .. } if self.invariant => {
                self.looking_back(definition.point, |this| this.value(value, 0)).map(Some)
            }
            Meaning::Beyond { start, point, distance, condition } if !self.invariant => {
                let start = self.moved_from(point, condition, |this| {
                    this.writing_out(true, None, |this| this.value(start, 0))
                })?;
                let distance = Expr::new(
                    Type::I64,
                    Op::Affine(self.function_of(&distance.into(), &self.statement_space())?),
                );
                Ok(Some(self.operate(BinaryOp::Add, start, convert(distance, ty))))
            }
            Meaning::Counter(ref counter) if self.invariant => {
                Ok(self.counter_value(load, counter)?.as_constant().map(|first| constant(ty, first)))
            }
            Meaning::Counter(ref counter) => Ok(Some(match self.linear(counter)? {
                Some(counter) => {
                    Expr::new(ty, Op::Affine(self.function_of(&counter, &self.statement_space())?))
                }
                None => convert(self.polynomial_value(counter, &self.statement_space())?, ty),
            })),
            Meaning::Assigned { is_data: false, .. } | Meaning::Either(..)
                if ty.is_integer() && !self.invariant =>
            {
                let first = self.pending.len();
                let Ok(poly) = self.attempt(|this| this.exact(load))? else { return Ok(None) };
                if poly.degree() > 1 || !self.costs_no_assumption(first)? {
                    self.pending.truncate(first);
                    return Ok(None);
                }
                let affine =
                    || Ok(Expr::new(ty, Op::Affine(self.function_of(&poly, &self.statement_space())?)));
                poly.as_constant().map_or_else(affine, |value| Ok(constant(ty, value))).map(Some)
            }
            Meaning::Assigned { value, .. } => {
                // A mere copy, as of an argument, would hide where a sum ends up.
                let is_copy = self.code.loaded_variable(value).is_some_and(|other| other != symbol);
                if !(is_copy && !self.must_stay(value) || self.makes_room(symbol, value)) {
                    return Ok(None);
                }
                self.joins_products |= self.code.is_product(value);
                self.moved_from(definition.point, value, |this| this.value(value, 0)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Whether the value of a variable is to be written out where it is used.
    pub(super) fn makes_room(&mut self, symbol: SymbolId, value: ExprId) -> bool {
        let (code, (room, target)) = (self.code, self.room);
        let is_update = Some(symbol) == target || code.mentions(value, |other| other == symbol);
        let fits = code.size(value) <= room && !is_update && self.is_cheap(value) && !self.must_stay(value);
        self.room.0 -= if fits { code.size(value) } else { 0 };
        fits
    }

    /// Whether it costs little to evaluate it again and again.
    pub(super) fn is_cheap(&self, expr: ExprId) -> bool {
        let mut is_slow = |part: ExprId| match self.code[part].kind {
            ExprKind::Binary(Binary::Div | Binary::Rem, _, divisor) => self.code.constant(divisor).is_none(),
            ExprKind::Call(function, _) => !self.code[function].name.contains("abs"),
            _ => false,
        };
        self.code.size(expr) <= MAX_WRITTEN_OUT && !self.code.any(expr, &mut is_slow)
    }

    /// If it `is_wanted`, variables but `target` give way to their definitions meanwhile.
    pub(super) fn writing_out<T>(
        &mut self,
        is_wanted: bool,
        target: Option<SymbolId>,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        if !is_wanted || self.is_writing_out {
            return read(self);
        }
        (self.room, self.is_writing_out) = ((MAX_WRITTEN_OUT, target), true);
        let result = read(self);
        (self.room, self.is_writing_out) = ((0, None), false);
        result
    }

    pub(super) fn read(&mut self, path: Path, ty: Type) -> Outcome<Expr> {
        self.note_moved_read(path.root);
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
                && (!earlier.conditional || self.certainty != Certainty::Sure)
                && earlier.path.is_same_as(&path)
        };
        if let Some(position) = accesses.iter().position(stands_for_it) {
            return Ok(position);
        }
        let place = Place {
            instances: self.restrict(&self.place.instances, &self.conditions)?,
            ..self.place.clone()
        };
        let (conditions, conditional) = (self.conditions.clone(), self.certainty != Certainty::Sure);
        self.draft.accesses.push(DraftAccess { kind, path, element, place, conditions, conditional });
        Ok(self.draft.accesses.len() - 1)
    }

    fn call(&mut self, expr: ExprId, function: SymbolId, arguments: &[ExprId], ty: Type) -> Outcome<Expr> {
        let symbol = &self.code[function];
        let math = match (ty, symbol.name, arguments) {
            _ if !self.code[expr].ty.is_arithmetic() => None,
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
        let is_constant = |&id: &ExprId| matches!(self.code[id].kind, ExprKind::Int(_) | ExprKind::Float(_));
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
