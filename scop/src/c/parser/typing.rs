//! Builds typed expressions: the conversions of C11 6.3 and 6.5, and integer constant folding.

use super::{Parsed, Parser};
use crate::c::syntax::{Access, Binary, Expr, ExprId, ExprKind, Obstacle, Unary};
use crate::c::types::{Integer, Kind, Type};

/// The deepest expression, which bounds the recursion of everything that walks one.
const MAX_DEPTH: u32 = 500;

/// The value of an operation in type `ty`, unless C leaves it undefined.
fn fold(operator: Binary, a: i128, b: i128, ty: Integer) -> Option<i128> {
    let shift = (0..i128::from(ty.bits)).contains(&b).then_some(b as u32);
    let exact = match operator {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.checked_div(b)?,
        Binary::Rem => a.checked_rem(b)?,
        // gcc and clang define a shift into the sign bit.
        Binary::Shl => ty.wrap(a << shift?),
        Binary::Shr => a >> shift?,
        Binary::BitAnd => a & b,
        Binary::BitOr => a | b,
        Binary::BitXor => a ^ b,
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::Gt => (a > b).into(),
        Binary::Ge => (a >= b).into(),
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::And => (a != 0 && b != 0).into(),
        Binary::Or => (a != 0 || b != 0).into(),
    };
    (!ty.signed || ty.holds(exact)).then(|| ty.wrap(exact))
}

/// The type of the parts of a result, if one operand is complex and the other is a number.
fn common_part(a: &Type, b: &Type) -> Option<Type> {
    a.part().or(b.part())?;
    a.part().unwrap_or(a).common(b.part().unwrap_or(b)).filter(Type::is_floating)
}

impl Parser<'_> {
    pub(super) fn node(&mut self, kind: ExprKind, ty: Type, token: usize) -> Parsed<ExprId> {
        let depth = kind.operands().iter().map(|&operand| self.unit[operand].depth + 1).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(Obstacle::new(
                token,
                format!("the expression is more than {MAX_DEPTH} operations deep"),
            ));
        }
        self.unit.exprs.push(Expr { kind, ty, token, depth });
        Ok(ExprId(self.unit.exprs.len() - 1))
    }

    /// An operation that is not analysed. If an operand is one already, that is the better cause.
    /// The result may be part of an operand, and have its address taken.
    pub(super) fn unsupported(
        &mut self,
        what: &'static str,
        operands: &[ExprId],
        token: usize,
    ) -> Parsed<ExprId> {
        let mut cause = (what, token);
        for &operand in operands.iter().rev() {
            self.note_escape(operand);
            match self.unit[operand] {
                Expr { kind: ExprKind::Unsupported(what), token, .. }
                | Expr { ty: Type { kind: Kind::Opaque(what), .. }, token, .. } => cause = (what, token),
                _ => {}
            }
        }
        self.node(ExprKind::Unsupported(cause.0), Type::unknown(), cause.1)
    }

    fn note_escape(&mut self, object: ExprId) {
        if let Some(symbol) = self.unit.root_variable(object) {
            self.unit.symbols[symbol.0].escapes = true;
        }
    }

    pub(super) fn is_object(&self, expr: ExprId) -> bool {
        use ExprKind::{Deref, Lane, Member, Variable};
        matches!(self.unit[expr].kind, Variable(_) | Deref(_) | Member(..) | Lane(..))
    }

    /// What an expression becomes as an operand: objects are loaded, and arrays decay.
    pub(super) fn value(&mut self, expr: ExprId) -> Parsed<ExprId> {
        let Expr { ty, token, .. } = &self.unit[expr];
        match &ty.kind {
            Kind::Array(element, _) => {
                let element = Type { volatile: element.volatile || ty.volatile, ..(**element).clone() };
                self.address(expr, element, *token)
            }
            Kind::Function(_) => self.address(expr, ty.clone(), *token),
            _ if self.is_object(expr) => self.node(ExprKind::Load(expr), ty.unqualified(), *token),
            _ => Ok(expr),
        }
    }

    pub(super) fn address(&mut self, object: ExprId, pointee: Type, token: usize) -> Parsed<ExprId> {
        if pointee.depth > 2 * super::MAX_NESTING {
            return self.unsupported("so deep a pointer", &[object], token);
        }
        self.note_escape(object);
        self.node(ExprKind::Address(object), pointee.pointer(), token)
    }

    /// Converts as if by assignment. A scalar that becomes a vector is broadcast.
    pub(super) fn convert(&mut self, expr: ExprId, to: &Type) -> Parsed<ExprId> {
        let expr = self.value(expr)?;
        let Expr { kind, ty, token, .. } = &self.unit[expr];
        let token = *token;
        let kind = match (kind, &to.kind) {
            _ if ty.computes_like(to) => return Ok(expr),
            (&ExprKind::Int(value), Kind::Integer(integer)) => ExprKind::Int(integer.wrap(value)),
            (&ExprKind::Int(value), Kind::Bool) => ExprKind::Int((value != 0).into()),
            (&ExprKind::Int(value), Kind::Float) => ExprKind::Float((value as f32).into()),
            (&ExprKind::Int(value), Kind::Double) => ExprKind::Float(value as f64),
            (&ExprKind::Float(value), Kind::Double) => ExprKind::Float(value),
            (&ExprKind::Float(value), Kind::Float) => ExprKind::Float((value as f32).into()),
            (&ExprKind::Float(value), Kind::Integer(integer)) if integer.holds(value as i128) => {
                ExprKind::Int(value as i128)
            }
            (_, Kind::Vector(lane, lanes)) if ty.is_arithmetic() => {
                ExprKind::Vector(vec![self.convert(expr, lane)?; *lanes as usize])
            }
            _ => ExprKind::Cast(expr),
        };
        self.node(kind, to.unqualified(), token)
    }

    pub(super) fn cast(&mut self, expr: ExprId, to: &Type) -> Parsed<ExprId> {
        let expr = self.value(expr)?;
        if matches!(to.kind, Kind::Vector(..)) && !self.unit[expr].ty.computes_like(to) {
            let what = ExprKind::Unsupported("a cast that reinterprets bits as a vector");
            return self.node(what, to.unqualified(), self.unit[expr].token);
        }
        self.convert(expr, to)
    }

    pub(super) fn promote(&mut self, expr: ExprId) -> Parsed<ExprId> {
        let expr = self.value(expr)?;
        self.convert(expr, &self.unit[expr].ty.promoted())
    }

    pub(super) fn apply_unary(&mut self, operator: Unary, operand: ExprId, token: usize) -> Parsed<ExprId> {
        let operand = if operator == Unary::Not { self.value(operand)? } else { self.promote(operand)? };
        let Expr { kind, ty, .. } = &self.unit[operand];
        let valid = match (operator, &ty.kind) {
            (Unary::Not, Kind::Pointer(_)) => true,
            (Unary::Complement, Kind::Vector(lane, _)) => lane.is_integral(),
            (Unary::Negate, Kind::Vector(..)) | (Unary::Negate | Unary::Complement, Kind::Complex(_)) => true,
            (Unary::Complement, _) => ty.is_integral(),
            _ => ty.is_arithmetic(),
        };
        if !valid {
            return self.unsupported("this operator on such an operand", &[operand], token);
        }
        let ty = if operator == Unary::Not { Integer::INT.into() } else { ty.clone() };
        let folded = match (operator, kind, ty.integer()) {
            (Unary::Negate, ExprKind::Float(value), _) => Some(ExprKind::Float(-value)),
            (Unary::Negate, &ExprKind::Int(value), Some(ty)) => {
                fold(Binary::Sub, 0, value, ty).map(ExprKind::Int)
            }
            (Unary::Complement, ExprKind::Int(value), Some(ty)) => Some(ExprKind::Int(ty.wrap(!value))),
            (Unary::Not, &ExprKind::Int(value), _) => Some(ExprKind::Int((value == 0).into())),
            _ => None,
        };
        self.node(folded.unwrap_or(ExprKind::Unary(operator, operand)), ty, token)
    }

    pub(super) fn binary(
        &mut self,
        operator: Binary,
        left: ExprId,
        right: ExprId,
        token: usize,
    ) -> Parsed<ExprId> {
        use Binary::{Add, And, BitAnd, BitOr, BitXor, Or, Rem, Shl, Shr, Sub};
        let (mut left, mut right) = (self.value(left)?, self.value(right)?);
        let (a, b) = (self.unit[left].ty.clone(), self.unit[right].ty.clone());
        let is_scalar = |ty: &Type| ty.is_arithmetic() || ty.pointee().is_some();
        let ty = match (operator, a.common(&b)) {
            (Add | Sub, _) if a.pointee().is_some() && b.is_integral() => {
                return self.node(ExprKind::Offset(operator, left, right), a, token);
            }
            (Add, _) if a.is_integral() && b.pointee().is_some() => {
                return self.node(ExprKind::Offset(operator, right, left), b, token);
            }
            (Sub, _) if a.pointee().is_some() && b.pointee().is_some() => {
                return self.node(ExprKind::Difference(left, right), Integer::LONG.into(), token);
            }
            _ if operator.is_comparison()
                && let Some(common) = self.common_pointer(left, right) =>
            {
                (left, right) = (self.as_pointer(left, &common)?, self.as_pointer(right, &common)?);
                Integer::INT.into()
            }
            (Add | Sub | Binary::Mul | Binary::Div, None)
                if let Some(part) = common_part(&a, &b)
                    && (operator != Binary::Div || b.part().is_none()) =>
            {
                // A real operand stays real, which shows in the signs of zeros.
                let like =
                    |ty: &Type| if ty.part().is_some() { part.clone().complex() } else { part.clone() };
                (left, right) = (self.convert(left, &like(&a))?, self.convert(right, &like(&b))?);
                part.complex()
            }
            (And | Or, _) if is_scalar(&a) && is_scalar(&b) => Integer::INT.into(),
            (Shl | Shr, _) if a.is_integral() && b.is_integral() => {
                (left, right) = (self.promote(left)?, self.promote(right)?);
                a.promoted()
            }
            (_, Some(common)) => {
                let (lane, is_vector) = match &common.kind {
                    Kind::Vector(lane, _) => (&**lane, true),
                    _ => (&common, false),
                };
                if matches!(operator, Rem | Shl | Shr | BitAnd | BitOr | BitXor) && lane.is_floating()
                    || is_vector && (operator.is_comparison() || matches!(operator, And | Or))
                {
                    return self.unsupported("this operator on such operands", &[left, right], token);
                }
                (left, right) = (self.convert(left, &common)?, self.convert(right, &common)?);
                if operator.is_comparison() { Integer::INT.into() } else { common }
            }
            _ => return self.unsupported("this operator on such operands", &[left, right], token),
        };
        let operands = self.unit.constant(left).zip(self.unit.constant(right));
        let folded = operands.and_then(|(a, b)| fold(operator, a, b, ty.integer()?));
        self.node(folded.map_or(ExprKind::Binary(operator, left, right), ExprKind::Int), ty, token)
    }

    /// The type in which two pointers, or a pointer and a zero, are compared or chosen from.
    fn common_pointer(&self, a: ExprId, b: ExprId) -> Option<Type> {
        let is_zero = |expr: ExprId| self.unit.constant(expr) == Some(0);
        let is_null = |expr: ExprId| match self.unit[expr].kind {
            ExprKind::Cast(zero) => is_zero(zero) && self.unit[expr].ty.pointee().is_some(),
            _ => is_zero(expr),
        };
        let (first, second) = (&self.unit[a].ty, &self.unit[b].ty);
        match (first.pointee(), second.pointee()) {
            (Some(_), _) if is_null(b) => Some(first.clone()),
            (_, Some(_)) if is_null(a) => Some(second.clone()),
            (Some(_), Some(Type { kind: Kind::Void, .. })) => Some(second.clone()),
            (Some(_), Some(other)) if other.volatile => Some(second.clone()),
            (Some(_), Some(_)) => Some(first.clone()),
            _ => None,
        }
    }

    fn as_pointer(&mut self, expr: ExprId, ty: &Type) -> Parsed<ExprId> {
        if self.unit[expr].ty.pointee().is_some() { Ok(expr) } else { self.convert(expr, ty) }
    }

    pub(super) fn complex_part(&mut self, whole: ExprId, is_imaginary: bool, token: usize) -> Parsed<ExprId> {
        let ty = &self.unit[whole].ty;
        let Some((part, layout)) = ty.part().and_then(|part| Some((part, part.layout(&[])?))) else {
            return self.unsupported("a part of what is no complex number", &[whole], token);
        };
        let part = Type { volatile: ty.volatile, ..part.clone() };
        self.node(ExprKind::Member(whole, if is_imaginary { layout.size } else { 0 }), part, token)
    }

    pub(super) fn choose(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        token: usize,
    ) -> Parsed<ExprId> {
        let (condition, then, otherwise) =
            (self.value(condition)?, self.value(then)?, self.value(otherwise)?);
        let (a, b) = (&self.unit[then].ty, &self.unit[otherwise].ty);
        let ty = a.common(b).or_else(|| self.common_pointer(then, otherwise));
        let ty = ty.or_else(|| common_part(a, b).map(Type::complex)).or_else(|| match (&a.kind, &b.kind) {
            (Kind::Void, _) | (_, Kind::Void) => Some(Kind::Void.into()),
            _ => a.computes_like(b).then(|| a.clone()),
        });
        let Some(ty) = ty else {
            return self.unsupported("a choice between such operands", &[then, otherwise], token);
        };
        let (then, otherwise) = (self.convert(then, &ty)?, self.convert(otherwise, &ty)?);
        match self.unit.constant(condition) {
            Some(0) => Ok(otherwise),
            Some(_) => Ok(then),
            None => self.node(ExprKind::Conditional(condition, then, otherwise), ty, token),
        }
    }

    pub(super) fn assign(
        &mut self,
        operator: Option<Binary>,
        target: ExprId,
        value: ExprId,
        token: usize,
    ) -> Parsed<ExprId> {
        let mut root = target;
        while let ExprKind::Member(whole, _) | ExprKind::Lane(whole, _) = self.unit[root].kind {
            root = whole;
        }
        if let Expr { kind: ExprKind::Variable(symbol), token, .. } = self.unit[root] {
            let access = if operator.is_none() && root == target { Access::Write } else { Access::Update };
            let uses = &mut self.unit.symbols[symbol.0].uses;
            if let Ok(index) = uses.binary_search_by_key(&token, |&(at, _)| at) {
                uses[index].1 = access;
            }
        }
        let value = match operator {
            Some(operator) => self.binary(operator, target, value, token)?,
            None => value,
        };
        let ty = self.unit[target].ty.unqualified();
        let value = self.convert(value, &ty)?;
        self.node(ExprKind::Assign(target, value), ty, token)
    }

    pub(super) fn dereference(&mut self, pointer: ExprId, token: usize) -> Parsed<ExprId> {
        let pointer = self.value(pointer)?;
        match self.unit[pointer].ty.pointee() {
            Some(pointee) => self.node(ExprKind::Deref(pointer), pointee.clone(), token),
            None => self.unsupported("this dereference", &[pointer], token),
        }
    }

    pub(super) fn subscript(&mut self, base: ExprId, index: ExprId, token: usize) -> Parsed<ExprId> {
        let Expr { ty, token: start, .. } = &self.unit[base];
        let start = *start;
        if let Kind::Vector(lane, _) = &ty.kind {
            let lane = Type { volatile: ty.volatile, ..(**lane).clone() };
            let index = self.value(index)?;
            return self.node(ExprKind::Lane(base, index), lane, start);
        }
        let pointer = self.binary(Binary::Add, base, index, token)?;
        self.dereference(pointer, start)
    }

    pub(super) fn member(&mut self, whole: ExprId, name: &str, token: usize) -> Parsed<ExprId> {
        let ty = &self.unit[whole].ty;
        let field = match ty.kind {
            Kind::Record(record) => self.unit.records[record].fields.get(name),
            _ => None,
        };
        let Some(field) = field else {
            return self.unsupported("this member", &[whole], token);
        };
        let ty = Type { volatile: ty.volatile || field.ty.volatile, ..field.ty.clone() };
        let kind = match field.offset {
            Some(offset) => ExprKind::Member(whole, offset),
            None => {
                self.note_escape(whole);
                ExprKind::Unsupported("a member that packing, alignment or a bit-field may have moved")
            }
        };
        self.node(kind, ty, token)
    }

    /// The arguments keep their own types: only calls of known functions are ever analysed.
    pub(super) fn call(&mut self, callee: ExprId, arguments: Vec<ExprId>) -> Parsed<ExprId> {
        let Expr { kind, ty, token, .. } = &self.unit[callee];
        match (kind, &ty.pointee().unwrap_or(ty).kind) {
            (ExprKind::Variable(symbol), Kind::Function(result)) if ty.pointee().is_none() => {
                self.node(ExprKind::Call(*symbol, arguments), result.unqualified(), *token)
            }
            (_, Kind::Function(result)) => {
                self.node(ExprKind::Unsupported("a call through a pointer"), result.unqualified(), *token)
            }
            _ => self.unsupported("this call", &[callee], *token),
        }
    }
}
