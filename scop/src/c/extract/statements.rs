//! Walks statements, and drafts one statement of the model for each store.

use polyloom_presburger::{Dim, Id, Set, Space};

use super::formula::Formula;
use super::paths::{Path, Root};
use super::values::{compare_with_zero, constant, convert, select};
use super::{Definition, Extractor, MAX_STATEMENTS, Outcome, Place};
use crate::c::liveness;
use crate::c::syntax::{ExprId, ExprKind, Obstacle, Stmt, StmtKind, Storage, SymbolId};
use crate::c::types::{Extent, Kind};
use crate::{AccessKind, Body, Comparison, Expr, Type};

/// A statement whose arrays have no shape yet.
#[derive(Default)]
pub struct Draft {
    pub accesses: Vec<DraftAccess>,
    pub body: Option<Body>,
    pub token: usize,
    /// In `a = b = c`, the inner assignment: by now its value is in `b`.
    pub already_stored: Option<ExprId>,
}

#[derive(Clone)]
pub struct DraftAccess {
    pub kind: AccessKind,
    pub path: Path,
    pub element: Type,
    pub place: Place,
    pub conditions: Vec<Formula>,
    pub conditional: bool,
}

/// The order of the original program.
pub enum Order {
    Statement(usize),
    Loop { downward: bool, body: Vec<Order> },
}

/// The condition of an `if` that depends on data.
#[derive(Clone, Copy)]
pub enum Guard {
    /// It is evaluated by the one statement that it guards.
    Direct(ExprId),
    /// A temporary holds it, and must compare so with zero.
    Saved(usize, Comparison),
}

pub fn statement_id(index: usize) -> Id {
    Id::new(format!("S{index}"))
}

impl Extractor<'_> {
    pub(super) fn statement_space(&self) -> Space {
        self.place.instances.space().set_tuple_id(Dim::Set, &statement_id(self.drafts.len()))
    }

    pub(super) fn block(&mut self, items: &[Stmt], order: &mut Vec<Order>) -> Outcome<()> {
        let outer = self.definitions.len();
        let end = items.last().map_or(0, |last| last.tokens.end);
        for item in items {
            self.statement(item, end, order)?;
        }
        self.definitions.truncate(outer);
        Ok(())
    }

    pub(super) fn substatement(&mut self, stmt: &Stmt, order: &mut Vec<Order>) -> Outcome<()> {
        self.block(std::slice::from_ref(stmt), order)
    }

    /// `block_end` is the token at which the block around `stmt` ends.
    pub(super) fn statement(&mut self, stmt: &Stmt, block_end: usize, order: &mut Vec<Order>) -> Outcome<()> {
        polyloom_presburger::tick(1)?;
        let refuse = |what: &str, help| {
            Err(Obstacle::new(stmt.tokens.start, format!("{what} is not modelled")).help(help).into())
        };
        const STRUCTURED: &str = "a region may hold assignments, declarations, `if` and counting `for` loops";
        match &stmt.kind {
            StmtKind::Expr(expr) => self.effect(*expr, block_end, order),
            StmtKind::Declaration(declared) => declared.iter().try_for_each(|&(symbol, assignment)| {
                self.declaration(symbol)?;
                assignment.map_or(Ok(()), |assignment| self.effect(assignment, block_end, order))
            }),
            StmtKind::Block(items) => self.block(items, order),
            StmtKind::If(condition, then, otherwise) => {
                self.branch(stmt, *condition, then, otherwise.as_deref(), order)
            }
            StmtKind::For(the_loop) => self.counting_loop(stmt, the_loop, order),
            StmtKind::Once(body) => {
                let outer = std::mem::replace(&mut self.may_continue, false);
                self.substatement(body, order)?;
                self.may_continue = outer;
                Ok(())
            }
            StmtKind::Continue if self.may_continue => {
                self.place.instances = Set::empty(self.place.instances.space());
                Ok(())
            }
            StmtKind::Continue => refuse("this `continue`", "put the rest of the body under an `if`"),
            StmtKind::Break => refuse("a `break`", "state the whole condition in the head of the loop"),
            StmtKind::Label => refuse("a label", STRUCTURED),
            StmtKind::Unsupported(what, _) => refuse(what, STRUCTURED),
        }
    }

    pub(super) fn declaration(&mut self, symbol: SymbolId) -> Outcome<()> {
        let variable = &self.unit[symbol];
        if variable.aliased || !matches!(variable.storage, Storage::Automatic | Storage::Typedef) {
            let cause = format!("`{}` is not a plain local variable", variable.name);
            return Err(Obstacle::new(variable.scope.start, cause)
                .help("declare it before the region")
                .into());
        }
        // The extents are evaluated here, and must have no side effect.
        let mut ty = &variable.ty;
        while let Kind::Pointer(inner) | Kind::Array(inner, _) = &ty.kind {
            if let Kind::Array(_, Extent::Variable(extent)) = ty.kind {
                self.extent(extent)?;
            }
            ty = inner;
        }
        self.discharge(&self.place.clone())
    }

    /// An expression that is evaluated for its side effects.
    pub(super) fn effect(&mut self, expr: ExprId, block_end: usize, order: &mut Vec<Order>) -> Outcome<()> {
        let unit = self.unit;
        match unit[expr].kind {
            ExprKind::Comma(first, second) => {
                self.effect(first, block_end, order)?;
                self.effect(second, block_end, order)
            }
            ExprKind::Cast(inner) | ExprKind::Postfix(inner) => self.effect(inner, block_end, order),
            ExprKind::Int(_) => Ok(()),
            ExprKind::Load(object)
                if matches!(unit[object].kind, ExprKind::Variable(_)) && !unit[object].ty.volatile =>
            {
                Ok(())
            }
            ExprKind::Assign(target, value) => {
                let definition = self.as_definition(expr, target, value, block_end);
                if unit[target].ty.pointee().is_some() {
                    self.pointer_assignment(target, value, definition)?;
                } else {
                    self.assignment(target, value, order)?;
                }
                self.definitions.extend(definition);
                Ok(())
            }
            _ => self.unsupported(expr),
        }
    }

    fn as_definition(
        &self,
        assignment: ExprId,
        target: ExprId,
        value: ExprId,
        block_end: usize,
    ) -> Option<Definition> {
        let ExprKind::Variable(symbol) = self.unit[target].kind else {
            return None;
        };
        let variable = &self.unit[symbol];
        let rest = self.unit[assignment].token.max(self.unit[target].token) + 1..block_end;
        (variable.is_private() && !variable.ty.volatile && !variable.is_written_in(&rest))
            .then(|| Definition { symbol, value, view: self.current_view() })
    }

    /// Pointers are not stored. Their uses look through to what was assigned.
    fn pointer_assignment(
        &mut self,
        target: ExprId,
        value: ExprId,
        definition: Option<Definition>,
    ) -> Outcome<()> {
        if definition.is_none_or(|d| liveness::is_live_out(self.function, &self.unit[d.symbol], &self.region))
        {
            let help = "use subscripts, or a local pointer that is set once in each iteration";
            return self.refuse_with(target, "a pointer is changed", help);
        }
        self.data_dependent = !self.guards.is_empty();
        self.pointer(value, false)?;
        self.discharge(&self.place.clone())
    }

    fn assignment(&mut self, target: ExprId, value: ExprId, order: &mut Vec<Order>) -> Outcome<()> {
        let unit = self.unit;
        if let ExprKind::Unsupported(_) = unit[value].kind {
            return self.unsupported(value);
        }
        let inner = self.chained_assignment(value);
        if let Some((_, inner_target, inner_value)) = inner {
            self.descend(value, |this| this.assignment(inner_target, inner_value, order))?;
            if self
                .drafts
                .last()
                .and_then(|draft| draft.accesses.last())
                .is_some_and(|write| write.path.has_data())
            {
                return self.unsupported(value);
            }
        }
        let (ty, token) = (self.scalar_type(target, &unit[target].ty)?, unit[target].token);
        let evaluate = |this: &mut Self, lane| {
            this.draft.already_stored = inner.map(|(assignment, ..)| assignment);
            this.value(value, lane)
        };
        let lanes = if let Kind::Vector(_, lanes) = unit[target].ty.kind { lanes as usize } else { 1 };
        // All lanes are read before any is written.
        let mut saved = Vec::new();
        if lanes > 1 && !self.is_lane_by_lane(target, value) {
            for lane in 0..lanes {
                let temporary = Path::new(Root::Temporary(self.temporary()));
                self.store(token, order, |this| Ok((evaluate(this, lane)?, temporary.clone())))?;
                saved.push(temporary);
            }
        }
        (0..lanes).try_for_each(|lane| {
            self.store(token, order, |this| {
                let value = match saved.get(lane) {
                    Some(temporary) => this.read(temporary.clone(), ty)?,
                    None => evaluate(this, lane)?,
                };
                let path = this.lane_path(target, lane)?;
                if lanes > 1 && path.has_data() {
                    return this.refuse(target, "a vector is stored at an address that depends on data");
                }
                Ok((value, path))
            })
        })
    }

    /// The assignment whose value `value` is, with its two sides.
    fn chained_assignment(&self, value: ExprId) -> Option<(ExprId, ExprId, ExprId)> {
        match self.unit[value].kind {
            ExprKind::Cast(operand) => self.chained_assignment(operand),
            ExprKind::Assign(target, inner) => Some((value, target, inner)),
            _ => None,
        }
    }

    /// Whether no lane of `value` can read another lane of `target`.
    fn is_lane_by_lane(&self, target: ExprId, value: ExprId) -> bool {
        let ExprKind::Variable(symbol) = self.unit[target].kind else {
            return false;
        };
        let mut pending = vec![value];
        let mut seen = std::collections::HashSet::new();
        while let Some(expr) = pending.pop() {
            match &self.unit[expr].kind {
                ExprKind::Lane(vector, _) if self.unit.root_variable(*vector) == Some(symbol) => {
                    return false;
                }
                kind => pending.extend(kind.operands().into_iter().filter(|&operand| seen.insert(operand))),
            }
        }
        self.unit[symbol].is_private()
    }

    fn temporary(&mut self) -> usize {
        self.temporaries += 1;
        self.temporaries - 1
    }

    /// Drafts the store of a value at a path, under the current guards.
    pub(super) fn store(
        &mut self,
        token: usize,
        order: &mut Vec<Order>,
        build: impl FnOnce(&mut Self) -> Outcome<(Expr, Path)>,
    ) -> Outcome<()> {
        if self.drafts.len() == MAX_STATEMENTS {
            let cause = format!("the region has more than {MAX_STATEMENTS} statements");
            return Err(Obstacle::new(token, cause).help("mark smaller regions").into());
        }
        self.draft.token = token;
        self.data_dependent = false;
        let guard = self.guard(&self.guards.clone())?;
        self.data_dependent = guard.is_some();
        let (value, path) = build(self)?;
        let kind = if guard.is_some() || path.has_data() { AccessKind::MayWrite } else { AccessKind::Write };
        let target = self.access(kind, path, value.ty())?;
        self.draft.body = Some(Body { guard, ..Body::new(target, value) });
        self.discharge(&self.place.clone())?;
        order.push(Order::Statement(self.drafts.len()));
        self.drafts.push(std::mem::take(&mut self.draft));
        Ok(())
    }

    /// The conjunction of some guards. A saved one is always initialized, so it can always be read.
    fn guard(&mut self, guards: &[Guard]) -> Outcome<Option<Expr>> {
        let mut all = None;
        for guard in guards {
            let test = match *guard {
                Guard::Direct(condition) => self.truth(condition)?,
                Guard::Saved(temporary, comparison) => {
                    compare_with_zero(comparison, self.read(Path::new(Root::Temporary(temporary)), Type::U8)?)
                }
            };
            all = Some(match all {
                Some(outer) => select(outer, test, constant(Type::Bool, 0)),
                None => test,
            });
        }
        Ok(all)
    }

    fn branch(
        &mut self,
        stmt: &Stmt,
        condition: ExprId,
        then: &Stmt,
        otherwise: Option<&Stmt>,
        order: &mut Vec<Order>,
    ) -> Outcome<()> {
        self.data_dependent = !self.guards.is_empty();
        let Ok(formula) = self.attempt(|this| this.formula(condition))? else {
            if self.store_choice(stmt, order)? {
                return Ok(());
            }
            return self.branch_on_data(condition, then, otherwise, order);
        };
        let before = self.place.clone();
        self.discharge(&before)?;
        let (mut after, mut skips) = (Set::empty(before.instances.space()), false);
        for (formula, arm) in [(formula.clone(), Some(then)), (formula.not(), otherwise)] {
            let entering = self.restrict(&before.instances, &[formula])?;
            self.place.instances = entering.clone();
            arm.map_or(Ok(()), |arm| self.substatement(arm, order))?;
            skips |= !self.place.instances.plain_is_equal(&entering);
            after = after.union(&self.place.instances)?;
        }
        self.place.instances = if skips { after.coalesce()? } else { before.instances };
        Ok(())
    }

    fn branch_on_data(
        &mut self,
        condition: ExprId,
        then: &Stmt,
        otherwise: Option<&Stmt>,
        order: &mut Vec<Order>,
    ) -> Outcome<()> {
        let may_continue = std::mem::replace(&mut self.may_continue, false);
        let outer = std::mem::take(&mut self.guards);
        if outer.is_empty() && otherwise.is_none() && self.one_store(then).is_some() {
            self.guards.push(Guard::Direct(condition));
            self.substatement(then, order)?;
        } else {
            let temporary = self.temporary();
            self.store(self.unit[condition].token, order, |this| {
                let test = match this.guard(&outer)? {
                    Some(outer) => select(
                        outer,
                        this.under(None, |this| this.truth(condition))?,
                        constant(Type::Bool, 0),
                    ),
                    None => this.truth(condition)?,
                };
                Ok((convert(test, Type::U8), Path::new(Root::Temporary(temporary))))
            })?;
            for (comparison, arm) in [(Comparison::Ne, Some(then)), (Comparison::Eq, otherwise)] {
                self.guards = [&outer[..], &[Guard::Saved(temporary, comparison)]].concat();
                arm.map_or(Ok(()), |arm| self.substatement(arm, order))?;
            }
        }
        (self.guards, self.may_continue) = (outer, may_continue);
        Ok(())
    }

    /// The target and the value, if all that `stmt` does is to store one number.
    pub(super) fn one_store(&self, stmt: &Stmt) -> Option<(ExprId, ExprId)> {
        match &stmt.kind {
            StmtKind::Block(items) if items.len() == 1 => self.one_store(&items[0]),
            StmtKind::Expr(expr) => {
                let expr = if let ExprKind::Postfix(inner) = self.unit[*expr].kind { inner } else { *expr };
                let ExprKind::Assign(target, value) = self.unit[expr].kind else { return None };
                (self.unit[target].ty.is_arithmetic() && self.chained_assignment(value).is_none())
                    .then_some((target, value))
            }
            _ => None,
        }
    }
}
