//! The expressions and variables of one region, on top of those of its unit.

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;

use super::{Label, Step, any_step};
use crate::c::syntax::{Binary, Expr, ExprId, ExprKind, Storage, Symbol, SymbolId, Unary, Unit};
use crate::c::types::{Integer, Kind, Type};

pub struct Code<'a> {
    pub unit: &'a Unit<'a>,
    /// Each with the number of its nodes, counting a shared one as often as it is used.
    exprs: Vec<(Expr, usize)>,
    symbols: Vec<Symbol<'a>>,
    labels: usize,
    pub signed_wraps: bool,
    /// Variables that a pointer could reach, and that count as plain all the same.
    pub(super) promoted: BTreeSet<SymbolId>,
    /// Variables that hold the length of an array. Types read them.
    pub(super) extents: BTreeSet<SymbolId>,
    /// Whether a floating-point product has moved into a sum that it did not stand in.
    pub joins_products: bool,
}

impl Index<ExprId> for Code<'_> {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        id.0.checked_sub(self.unit.exprs.len()).map_or_else(|| &self.unit[id], |own| &self.exprs[own].0)
    }
}

impl<'a> Index<SymbolId> for Code<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        id.0.checked_sub(self.unit.symbols.len()).map_or_else(|| &self.unit[id], |own| &self.symbols[own])
    }
}

impl<'a> Code<'a> {
    pub(super) fn new(unit: &'a Unit<'a>, signed_wraps: bool) -> Self {
        let (exprs, symbols, promoted, extents) = Default::default();
        Self { unit, exprs, symbols, labels: 0, signed_wraps, promoted, extents, joins_products: false }
    }

    /// Whether the variable exists only while the region runs.
    pub fn is_own(&self, symbol: SymbolId) -> bool {
        symbol.0 >= self.unit.symbols.len()
    }

    /// Whether the expression is part of the normal form, and not of the text around the region.
    pub fn has_made(&self, expr: ExprId) -> bool {
        expr.0 >= self.unit.exprs.len()
    }

    pub(super) fn nodes(&self) -> usize {
        self.exprs.len()
    }

    pub(super) fn next_symbol(&self) -> SymbolId {
        SymbolId(self.unit.symbols.len() + self.symbols.len())
    }

    pub fn size(&self, expr: ExprId) -> usize {
        expr.0.checked_sub(self.unit.exprs.len()).map_or(1, |own| self.exprs[own].1)
    }

    pub fn constant(&self, expr: ExprId) -> Option<i128> {
        if let ExprKind::Int(value) = self[expr].kind { Some(value) } else { None }
    }

    /// The variable of which an lvalue is a part.
    pub fn root_variable(&self, object: ExprId) -> Option<SymbolId> {
        match self[object].kind {
            ExprKind::Variable(symbol) => Some(symbol),
            ExprKind::Member(whole, _) | ExprKind::Lane(whole, _) => self.root_variable(whole),
            _ => None,
        }
    }

    /// The variable that an lvalue is, if it is *plain*: a number or a pointer that only its name reaches.
    pub fn plain_variable(&self, object: ExprId) -> Option<SymbolId> {
        let ExprKind::Variable(symbol) = self[object].kind else { return None };
        let ty = &self[symbol].ty;
        let is_scalar = (ty.is_arithmetic() || ty.pointee().is_some()) && !ty.volatile;
        (is_scalar && (self[symbol].is_private() || self.promoted.contains(&symbol))).then_some(symbol)
    }

    /// The plain variable whose value the expression is.
    pub fn loaded_variable(&self, expr: ExprId) -> Option<SymbolId> {
        if let ExprKind::Load(object) = self[expr].kind { self.plain_variable(object) } else { None }
    }

    /// Whether `test` holds for the expression or for a part of it.
    pub fn any(&self, expr: ExprId, test: &mut impl FnMut(ExprId) -> bool) -> bool {
        test(expr) || self[expr].kind.operands().into_iter().any(|operand| self.any(operand, test))
    }

    pub fn mentions(&self, expr: ExprId, is_wanted: impl Fn(SymbolId) -> bool) -> bool {
        self.any(expr, &mut |part| self.loaded_variable(part).is_some_and(&is_wanted))
    }

    /// Whether the two are spelled alike. Casts of pointers never are, as their types are not compared.
    pub fn is_same(&self, a: ExprId, b: ExprId) -> bool {
        use ExprKind::*;
        let (first, second) = (&self[a], &self[b]);
        let is_alike = match (&first.kind, &second.kind) {
            _ if a == b => return true,
            (Int(x), Int(y)) => x == y && first.ty.integer() == second.ty.integer(),
            (Variable(x), Variable(y)) => x == y,
            // Members of a union share their offset.
            (Member(_, x), Member(_, y)) => x == y && first.ty.computes_like(&second.ty),
            (Binary(x, ..), Binary(y, ..)) | (Offset(x, ..), Offset(y, ..)) => x == y,
            (Cast(_), Cast(_)) => first.ty.computes_like(&second.ty),
            (Deref(_), Deref(_)) | (Load(_), Load(_)) | (Address(_), Address(_)) => true,
            _ => false,
        };
        is_alike
            && first.kind.operands().into_iter().zip(second.kind.operands()).all(|(x, y)| self.is_same(x, y))
    }

    /// Whether it loads anything but plain variables.
    pub fn reads_memory(&self, expr: ExprId) -> bool {
        self.any(expr, &mut |part| {
            matches!(self[part].kind, ExprKind::Load(_)) && self.loaded_variable(part).is_none()
        })
    }

    /// Whether it reads memory, or divides integers by what may be zero.
    pub(super) fn may_trap(&self, expr: ExprId) -> bool {
        let mut divides = |part: ExprId| match self[part].kind {
            ExprKind::Binary(Binary::Div | Binary::Rem, _, divisor) => {
                self[part].ty.is_integral() && self.constant(divisor).is_none()
            }
            _ => false,
        };
        self.reads_memory(expr) || self.any(expr, &mut divides)
    }

    /// The variables that the steps declare or store into by name.
    pub fn written(&self, steps: &[Step]) -> BTreeSet<SymbolId> {
        let mut written = BTreeSet::new();
        any_step(steps, &mut |step| {
            written.extend(match *step {
                Step::Declare(symbol) => Some(symbol),
                Step::Assign(target, _) => self.root_variable(target),
                _ => None,
            });
            false
        });
        written
    }

    /// Whether it is a floating-point product, or the negation of one.
    pub fn is_product(&self, expr: ExprId) -> bool {
        match self[expr].kind {
            ExprKind::Unary(Unary::Negate, operand) => self.is_product(operand),
            ExprKind::Binary(Binary::Mul, ..) => self[expr].ty.is_floating(),
            _ => false,
        }
    }

    pub(super) fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub(super) fn local(&mut self, name: &'a str, ty: Type, token: usize, escapes: bool) -> SymbolId {
        let symbol = self.next_symbol();
        self.symbols.push(Symbol { escapes, ..Symbol::new(name, token, ty, Storage::Automatic) });
        symbol
    }

    pub(super) fn node(&mut self, kind: ExprKind, ty: Type, token: usize) -> ExprId {
        let size =
            kind.operands().iter().fold(1, |size: usize, operand| size.saturating_add(self.size(*operand)));
        self.exprs.push((Expr { kind, ty, token, depth: 0 }, size));
        ExprId(self.unit.exprs.len() + self.exprs.len() - 1)
    }

    /// A node of the same type, and at the same place.
    pub(super) fn like(&mut self, expr: ExprId, kind: ExprKind) -> ExprId {
        self.node(kind, self[expr].ty.clone(), self[expr].token)
    }

    pub(super) fn variable(&mut self, symbol: SymbolId, token: usize) -> ExprId {
        self.node(ExprKind::Variable(symbol), self[symbol].ty.clone(), token)
    }

    pub(super) fn load(&mut self, object: ExprId) -> ExprId {
        self.node(ExprKind::Load(object), self[object].ty.unqualified(), self[object].token)
    }

    pub(super) fn value_of(&mut self, symbol: SymbolId, token: usize) -> ExprId {
        let variable = self.variable(symbol, token);
        self.load(variable)
    }

    pub(super) fn assignment(&mut self, symbol: SymbolId, value: ExprId) -> Step {
        Step::Assign(self.variable(symbol, self[value].token), value)
    }

    pub(super) fn int(&mut self, value: i128, ty: Integer, token: usize) -> ExprId {
        self.node(ExprKind::Int(ty.wrap(value)), ty.into(), token)
    }

    /// Converts a number or a pointer as C does.
    pub(super) fn convert(&mut self, expr: ExprId, to: &Type) -> ExprId {
        let kind = match (&self[expr].kind, &to.kind) {
            _ if self[expr].ty.computes_like(to) => return expr,
            (&ExprKind::Int(value), Kind::Integer(integer)) => ExprKind::Int(integer.wrap(value)),
            (&ExprKind::Int(value @ -1..=1), Kind::Float | Kind::Double) => ExprKind::Float(value as f64),
            _ => ExprKind::Cast(expr),
        };
        self.node(kind, to.unqualified(), self[expr].token)
    }

    pub(super) fn long(&mut self, expr: ExprId) -> ExprId {
        self.convert(expr, &Integer::LONG.into())
    }

    /// An operation on two values of one type.
    pub(super) fn binary(&mut self, operator: Binary, a: ExprId, b: ExprId) -> ExprId {
        let is_truth = operator.is_comparison() || matches!(operator, Binary::And | Binary::Or);
        let (ty, token) = (if is_truth { Integer::INT.into() } else { self[a].ty.clone() }, self[a].token);
        match (operator, self.constant(a), self.constant(b), ty.integer()) {
            (Binary::Add, Some(x), Some(y), Some(ty)) => self.int(x + y, ty, token),
            (Binary::Sub, Some(x), Some(y), Some(ty)) => self.int(x - y, ty, token),
            (Binary::Add | Binary::Sub, _, Some(0), _) | (Binary::Mul | Binary::Div, _, Some(1), _) => a,
            (Binary::Add, Some(0), ..) => b,
            _ => self.node(ExprKind::Binary(operator, a, b), ty, token),
        }
    }

    pub(super) fn not(&mut self, condition: ExprId) -> ExprId {
        self.node(ExprKind::Unary(Unary::Not, condition), Integer::INT.into(), self[condition].token)
    }

    /// The opposite of a condition, of which only the truth counts.
    pub(super) fn opposite(&mut self, condition: ExprId) -> ExprId {
        if let ExprKind::Unary(Unary::Not, operand) = self[condition].kind {
            operand
        } else {
            self.not(condition)
        }
    }

    pub(super) fn choice(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        self.like(then, ExprKind::Conditional(condition, then, otherwise))
    }

    /// The element of an array.
    pub(super) fn element(&mut self, pointer: ExprId, index: ExprId) -> ExprId {
        let (ty, token) =
            (self[pointer].ty.pointee().cloned().unwrap_or(Type::unknown()), self[pointer].token);
        let address = self.like(pointer, ExprKind::Offset(Binary::Add, pointer, index));
        self.node(ExprKind::Deref(address), ty, token)
    }

    /// The expression with the largest parts replaced for which there is a `replacement`.
    pub(super) fn rewrite(
        &mut self,
        expr: ExprId,
        replacement: &mut impl FnMut(&mut Self, ExprId) -> Option<ExprId>,
    ) -> ExprId {
        self.rewrite_once(expr, replacement, &mut HashMap::new())
    }

    fn rewrite_once(
        &mut self,
        expr: ExprId,
        replacement: &mut impl FnMut(&mut Self, ExprId) -> Option<ExprId>,
        done: &mut HashMap<ExprId, ExprId>,
    ) -> ExprId {
        if let Some(new) = done.get(&expr).copied().or_else(|| replacement(self, expr)) {
            return new;
        }
        let (mut kind, mut is_changed) = (self[expr].kind.clone(), false);
        let is_sum = matches!(kind, ExprKind::Binary(Binary::Add | Binary::Sub, ..));
        for operand in kind.operands_mut() {
            let new = self.rewrite_once(*operand, replacement, done);
            self.joins_products |= is_sum && self.is_product(new) && !self.is_product(*operand);
            is_changed |= std::mem::replace(operand, new) != new;
        }
        let new = if is_changed { self.like(expr, kind) } else { expr };
        done.insert(expr, new);
        new
    }
}
