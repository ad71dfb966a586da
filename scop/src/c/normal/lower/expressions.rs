//! Expressions whose values are numbers, vectors or pointers, and the objects that they name.

use super::{Binding, Lowered, Lowering};
use crate::c::normal::{Step, any_step};
use crate::c::syntax::{Binary, ExprId, ExprKind, Obstacle, Stmt, StmtKind};
use crate::c::types::{Integer, Kind};

/// One of several that may be evaluated in any order.
struct Operand {
    expr: ExprId,
    parts: Vec<ExprId>,
    steps: std::ops::Range<usize>,
    has_call: bool,
    has_storing_call: bool,
    /// Whether it stores into memory that is not its own.
    stores: bool,
}

impl Lowering<'_> {
    pub(super) fn unsupported<T>(&self, expr: ExprId) -> Lowered<T> {
        let node = &self.unit[expr];
        let cause = match node.kind {
            ExprKind::Unsupported(what) => format!("{what} is not modelled"),
            _ => format!("{} is used in a way that is not modelled", node.ty.describe()),
        };
        Err(Obstacle::new(node.token, cause))
    }

    /// An expression that is evaluated for its side effects.
    pub(super) fn effect(&mut self, expr: ExprId) -> Lowered<()> {
        let node = &self.unit[expr];
        match node.kind {
            ExprKind::Comma(first, second) => self.effect(first).and_then(|()| self.effect(second)),
            ExprKind::Cast(inner) | ExprKind::Postfix(inner) => self.effect(inner),
            ExprKind::Assign(target, value) => self.assign(target, value, false).map(drop),
            ExprKind::Conditional(condition, a, b) => {
                let is_final = [a, b].map(|arm| self.never_returns(arm));
                self.branch(condition, is_final, |this, side| this.effect([a, b][side]))
            }
            ExprKind::Call(function, ref arguments) => self.call(expr, function, arguments, false).map(drop),
            ExprKind::Statements(ref block) => self.statement(block),
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Member(..) | ExprKind::Lane(..) => {
                self.object(expr).map(drop)
            }
            _ => self.parts(expr).map(drop),
        }
    }

    pub(super) fn value(&mut self, expr: ExprId) -> Lowered<ExprId> {
        if let Some(&lowered) = self.frame.lowered.get(&expr) {
            return Ok(lowered);
        }
        let node = &self.unit[expr];
        if node.ty.volatile {
            let cause = "accesses to `volatile` or atomic objects must stay as they are";
            return Err(Obstacle::new(node.token, cause));
        }
        let lowered = self.lower_root(expr)?;
        if self.code.size(lowered) > super::MAX_NODES {
            return Err(Obstacle::new(node.token, "this expression is too large when it is written out"));
        }
        self.frame.lowered.insert(expr, lowered);
        Ok(lowered)
    }

    /// The object that an expression names, or else a new one that holds its value.
    pub(super) fn object(&mut self, expr: ExprId) -> Lowered<ExprId> {
        let node = &self.unit[expr];
        if let ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Member(..) | ExprKind::Lane(..) =
            node.kind
        {
            return self.value(expr);
        }
        let ty = self.ty(&node.ty)?;
        let parts = self.parts(expr)?;
        let copy = self.declare("saved", ty, node.token, false);
        self.store(copy, parts).map(|()| copy)
    }

    fn lower_root(&mut self, expr: ExprId) -> Lowered<ExprId> {
        let (unit, node) = (self.unit, &self.unit[expr]);
        let ty = self.ty(&node.ty)?;
        let kind = match node.kind {
            ExprKind::Variable(symbol) => return Ok(self.variable(symbol, node.token)),
            ExprKind::Load(object)
                if let ExprKind::Variable(symbol) = unit[object].kind
                    && let Some(&Binding::Value(value)) = self.frame.bindings.get(&symbol) =>
            {
                self.repeated_nodes += self.code.size(value) - 1;
                return self.check_size(node.token).map(|()| value);
            }
            ExprKind::Member(whole, offset) => {
                let whole = self.object(whole)?;
                return Ok(self.member(whole, offset, ty, node.token));
            }
            ExprKind::Deref(pointer) => {
                let pointer = self.value(pointer)?;
                match self.code[pointer].kind {
                    ExprKind::Address(object)
                        if self.code.root_variable(object).is_some()
                            && self.code[object].ty.computes_like(&ty) =>
                    {
                        return Ok(object);
                    }
                    _ => ExprKind::Deref(pointer),
                }
            }
            ExprKind::Address(object) if matches!(unit[object].kind, ExprKind::List(_)) => {
                return self.unsupported(object);
            }
            ExprKind::Extent(extent) => ExprKind::Extent(self.extent(extent)?),
            ExprKind::Cast(operand) if let Some(part) = unit[operand].ty.part() => {
                if !ty.is_floating() && ty.integer().is_none() {
                    return self.unsupported(operand);
                }
                let real = self.parts(operand)?[0];
                debug_assert!(self.code[real].ty.computes_like(part));
                return Ok(self.code.convert(real, &ty));
            }
            ExprKind::Binary(operator @ (Binary::And | Binary::Or), a, b) => {
                return self.short_circuit(operator, a, b);
            }
            ExprKind::Conditional(..)
            | ExprKind::Assign(..)
            | ExprKind::Comma(..)
            | ExprKind::Call(..)
            | ExprKind::Statements(_) => {
                return self.sequenced(expr)?.first().copied().map_or_else(|| self.unsupported(expr), Ok);
            }
            ExprKind::Postfix(assignment) if let ExprKind::Assign(target, _) = unit[assignment].kind => {
                let target = self.value(target)?;
                let old = self.code.load(target);
                let old = self.saved(old);
                return self.effect(assignment).map(|()| old);
            }
            ExprKind::Unsupported(_) | ExprKind::List(_) => return self.unsupported(expr),
            _ => {
                let mut kind = node.kind.clone();
                let operands =
                    self.unsequenced(&kind.operands(), |this, operand| Ok(vec![this.value(operand)?]))?;
                kind.operands_mut().into_iter().zip(operands).for_each(|(slot, new)| *slot = new[0]);
                kind
            }
        };
        Ok(self.code.node(kind, ty, node.token))
    }

    /// Lowers operands that a compiler may evaluate in any order. That order must not matter.
    pub(super) fn unsequenced(
        &mut self,
        operands: &[ExprId],
        mut lower: impl FnMut(&mut Self, ExprId) -> Lowered<Vec<ExprId>>,
    ) -> Lowered<Vec<Vec<ExprId>>> {
        let mut lowered = Vec::new();
        for &expr in operands {
            let (first, calls, storing) = (self.steps.len(), self.written_calls, self.storing_calls);
            let first_own = self.code.next_symbol();
            let parts = lower(self, expr)?;
            let stores = self.stores_into_memory(&self.steps[first..], first_own);
            let (has_call, has_storing_call) = (self.written_calls > calls, self.storing_calls > storing);
            lowered.push(Operand {
                expr,
                parts,
                steps: first..self.steps.len(),
                has_call,
                has_storing_call,
                stores,
            });
        }
        if lowered.iter().any(|operand| operand.has_call || operand.has_storing_call) {
            self.check_order(&lowered)?;
        }
        Ok(lowered.into_iter().map(|operand| operand.parts).collect())
    }

    /// Other conflicts between operands are undefined, but those with a call are only unspecified.
    fn check_order(&self, operands: &[Operand]) -> Lowered<()> {
        let uses_memory = |operand: &&Operand| {
            let mut reads = |step: &Step| step.exprs().into_iter().any(|expr| self.code.reads_memory(expr));
            operand.has_storing_call
                || operand.stores
                || operand.parts.iter().any(|part| self.code.reads_memory(*part))
                || any_step(&self.steps[operand.steps.clone()], &mut reads)
        };
        let users: Vec<&Operand> = operands.iter().filter(uses_memory).collect();
        for call in users.iter().filter(|_| users.len() > 1) {
            let what = match () {
                () if call.has_storing_call => "stores into memory",
                () if call.has_call && users.iter().any(|it| it.expr != call.expr && it.stores) => {
                    "may read what another operand stores"
                }
                () => continue,
            };
            let cause = format!("a call here {what}, and the compiler decides what is evaluated first");
            let obstacle = Obstacle::new(self.unit[call.expr].token, cause);
            return Err(obstacle.help("make the call a statement of its own"));
        }
        Ok(())
    }

    fn short_circuit(&mut self, operator: Binary, a: ExprId, b: ExprId) -> Lowered<ExprId> {
        let first = self.value(a)?;
        let (second, mut steps) = self.apart(|this| this.value(b))?;
        if steps.is_empty() {
            return Ok(self.code.binary(operator, first, second));
        }
        let token = self.code[first].token;
        let result = self.declare("holds", Integer::INT.into(), token, false);
        let fails = self.code.not(second);
        steps.push(Step::Assign(result, self.code.not(fails)));
        let settled = self.code.int((operator == Binary::Or).into(), Integer::INT, token);
        let goes_on = if operator == Binary::And { first } else { self.code.opposite(first) };
        self.steps.push(Step::branch(goes_on, steps, vec![Step::Assign(result, settled)]));
        Ok(self.code.load(result))
    }

    /// The parts of the value of an operator that orders its operands, or has a side effect.
    pub(super) fn sequenced(&mut self, expr: ExprId) -> Lowered<Vec<ExprId>> {
        let node = &self.unit[expr];
        match node.kind {
            _ if matches!(node.ty.kind, Kind::Void) => self.effect(expr).map(|()| Vec::new()),
            ExprKind::Assign(target, value) => self.assign(target, value, true),
            ExprKind::Comma(first, second) => self.effect(first).and_then(|()| self.parts(second)),
            ExprKind::Call(function, ref arguments) => self.call(expr, function, arguments, true),
            ExprKind::Statements(ref block) => match &block.kind {
                StmtKind::Block(items)
                    if let Some((Stmt { kind: StmtKind::Expr(last), .. }, items)) = items.split_last() =>
                {
                    let calls = self.storing_calls;
                    let ((), steps) = self.apart(|this| this.block(items))?;
                    self.storing_calls =
                        calls + usize::from(self.stores_into_memory(&steps, self.code.next_symbol()));
                    self.steps.extend(steps);
                    self.parts(*last)
                }
                _ => self.unsupported(expr),
            },
            ExprKind::Conditional(condition, a, b) => {
                let condition = self.value(condition)?;
                let arms = [self.apart(|this| this.parts(a))?, self.apart(|this| this.parts(b))?];
                if arms.iter().all(|(_, steps)| steps.is_empty()) && !node.ty.is_aggregate() {
                    return Ok(vec![self.code.choice(condition, arms[0].0[0], arms[1].0[0])]);
                }
                let ty = self.ty(&node.ty)?;
                let result = self.declare("chosen", ty, node.token, false);
                let [then, otherwise] = arms.map(|(parts, steps)| {
                    Ok([steps, self.apart(|this| this.store(result, parts))?.1].concat())
                });
                self.steps.push(Step::branch(condition, then?, otherwise?));
                self.loaded_parts(result)
            }
            _ => self.unsupported(expr),
        }
    }

    /// Returns the parts of the value if it `is_used`.
    fn assign(&mut self, target: ExprId, value: ExprId, is_used: bool) -> Lowered<Vec<ExprId>> {
        let operands = self.unsequenced(&[target, value], |this, operand| {
            if operand != target {
                return this.parts(operand);
            }
            let object = this.object(operand)?;
            let object = this.pinned(object);
            this.frame.lowered.insert(operand, object);
            Ok(vec![object])
        })?;
        let (object, mut parts) = (operands[0][0], operands[1].clone());
        if is_used && self.code.plain_variable(object).is_some() {
            return self.store(object, parts).map(|()| vec![self.code.load(object)]);
        }
        if is_used {
            parts.iter_mut().for_each(|part| *part = self.saved(*part));
        }
        self.store(object, parts.clone()).map(|()| parts)
    }
}
