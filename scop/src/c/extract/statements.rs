//! Walks steps, and drafts one statement of the model for each store.

use polyloom_presburger::{Dim, Space};

use super::definitions::{MAX_DEFINITION, Meaning};
use super::drafts::{Order, statement_id};
use super::expressions::{constant, select};
use super::paths::{Path, Root};
use super::{Certainty, Extractor, Lesson, MAX_STATEMENTS, Outcome};
use crate::c::normal::{If, Otherwise, Step};
use crate::c::syntax::{ExprId, ExprKind, Obstacle, SymbolId};
use crate::c::types::Kind;
use crate::{AccessKind, Body, Expr};

/// A shallower nest holds no product.
pub const MIN_PRODUCT_LOOPS: usize = 3;

impl Extractor<'_> {
    pub(super) fn statement_space(&self) -> Space {
        self.place.instances.space().set_tuple_id(Dim::Set, &statement_id(self.drafts.len()))
    }

    pub(super) fn block(&mut self, steps: &[Step], order: &mut Vec<Order>) -> Outcome<()> {
        steps.iter().try_for_each(|step| self.step(step, order))
    }

    fn step(&mut self, step: &Step, order: &mut Vec<Order>) -> Outcome<()> {
        polyloom_presburger::tick(1)?;
        self.certainty = Certainty::at(!self.guards.is_empty());
        match step {
            Step::Declare(symbol) => {
                self.fresh.insert(*symbol);
                self.define(*symbol, Meaning::Undefined);
            }
            Step::Assign(target, value) => match self.code.plain_variable(*target) {
                Some(symbol) => self.assign_variable(symbol, *target, *value, order)?,
                None => self.assignment(*target, *value, order)?,
            },
            Step::If(branch) => self.branch(branch, order)?,
            Step::Expect(condition, otherwise) => {
                match (self.attempt(|this| this.formula(*condition))?, otherwise) {
                    (Ok(formula), _) => {
                        self.discharge(&self.place.clone())?;
                        if let Otherwise::Depart(obstacle) = otherwise {
                            self.check_departure(&formula, obstacle)?;
                        }
                        self.assume(&self.place.clone(), &formula)?;
                    }
                    (_, Otherwise::Run(_)) if !self.must_stay(*condition) => {
                        self.assume_throughout(*condition, *condition, true)?
                    }
                    (Err(_), Otherwise::Run(steps)) => {
                        let (arms, fresh) = ([Vec::new(), steps.clone()], Default::default());
                        self.branch(&If { condition: *condition, arms, fresh }, order)?;
                    }
                    (Err(_), Otherwise::Decline(obstacle) | Otherwise::Depart(obstacle)) => {
                        return Err(obstacle.clone().into());
                    }
                }
            }
            Step::Counted(head, body) => self.counted_loop(head, body, order)?,
            Step::Block(..) | Step::Loop(..) | Step::Exit(..) => unreachable!("the normal form has no jumps"),
        }
        Ok(())
    }

    /// A pointer, or an integer that is a polynomial, is stored only if its memory is needed.
    fn assign_variable(
        &mut self,
        symbol: SymbolId,
        target: ExprId,
        value: ExprId,
        order: &mut Vec<Order>,
    ) -> Outcome<()> {
        let (variable, mut point) = (&self.code[symbol], self.here());
        let is_pointer = variable.ty.pointee().is_some();
        let size = self.size_with_definitions(value)?;
        let is_data =
            !is_pointer && (size > MAX_DEFINITION || self.attempt(|this| this.congruent(value))?.is_err());
        self.pending.clear();
        if is_data || !variable.is_private() || self.has_learned(Lesson::Stored(target, value)) {
            self.assignment(target, value, order)?;
            point.drafts = self.drafts.len() - 1;
        } else {
            self.unstored.insert((target, value));
        }
        self.define(symbol, Meaning::Assigned { target, value, is_data, size });
        self.definitions.last_mut().expect("one was just made").point = point;
        Ok(())
    }

    fn assignment(&mut self, target: ExprId, value: ExprId, order: &mut Vec<Order>) -> Outcome<()> {
        let (code, token) = (self.code, self.code[target].token);
        if code[target].ty.pointee().is_some() {
            if code.plain_variable(target).is_none() {
                return self.refuse_with(
                    target,
                    "a pointer is stored in memory",
                    "store it before or after the region",
                );
            }
            return self.store(token, None, order, |this| {
                Ok((this.address_value(value)?, this.path(target, false)?))
            });
        }
        let ty = self.scalar_type(target, &code[target].ty)?;
        let lanes = if let Kind::Vector(_, lanes) = code[target].ty.kind { lanes as usize } else { 1 };
        // All lanes are read before any is written.
        let mut saved = Vec::new();
        if lanes > 1 && !self.is_lane_by_lane(target, value) {
            for lane in 0..lanes {
                let temporary = Path::new(Root::Temporary(self.temporary()));
                self.store(token, None, order, |this| Ok((this.value(value, lane)?, temporary.clone())))?;
                saved.push(temporary);
            }
        }
        let mut reads_target =
            |part: ExprId| matches!(code[part].kind, ExprKind::Load(it) if code.is_same(it, target));
        let is_product = self.first_values.len() >= MIN_PRODUCT_LOOPS && code.any(value, &mut reads_target);
        (0..lanes).try_for_each(|lane| {
            self.store(token, Some(target), order, |this| {
                // `t = x[i][k] - y[j][k]; s += t * t;` is a product only as one statement.
                let value = this.writing_out(is_product, code.plain_variable(target), |this| match saved
                    .get(lane)
                {
                    Some(temporary) => this.read(temporary.clone(), ty),
                    None => this.value(value, lane),
                })?;
                let path = this.lane_path(target, lane)?;
                if lanes > 1 && path.has_data() {
                    return this.refuse(target, "a vector is stored at an address that depends on data");
                }
                Ok((value, path))
            })
        })
    }

    /// Whether no lane of `value` can read another lane of `target`.
    fn is_lane_by_lane(&self, target: ExprId, value: ExprId) -> bool {
        let (code, ExprKind::Variable(symbol)) = (self.code, &self.code[target].kind) else {
            return false;
        };
        let mut is_own_lane = |part: ExprId| matches!(code[part].kind, ExprKind::Lane(it, _) if code.root_variable(it) == Some(*symbol));
        code[*symbol].is_private() && !code.any(value, &mut is_own_lane)
    }

    pub(super) fn temporary(&mut self) -> usize {
        self.temporaries += 1;
        self.temporaries - 1
    }

    /// Drafts the store of a value at a path, under the current guards.
    pub(super) fn store(
        &mut self,
        token: usize,
        object: Option<ExprId>,
        order: &mut Vec<Order>,
        build: impl FnOnce(&mut Self) -> Outcome<(Expr, Path)>,
    ) -> Outcome<()> {
        if self.drafts.len() == MAX_STATEMENTS {
            let cause = format!("the region has more than {MAX_STATEMENTS} statements");
            return Err(Obstacle::new(token, cause).help("mark smaller regions").into());
        }
        self.draft.token = token;
        let mut guard = self.guard(&self.guards.clone())?;
        self.certainty = Certainty::at(guard.is_some());
        let (mut value, path) = build(self)?;
        // Nobody else sees a local variable, so it can be given its own value. Such a store has a vector form.
        let symbol = object.and_then(|object| self.code.plain_variable(object));
        if let Some(symbol) = symbol.filter(|_| matches!(path.root, Root::Local(_)))
            && let Some(guard) = guard.take()
        {
            self.certainty = Certainty::Sure;
            let kept = if self.fresh.remove(&symbol) {
                constant(value.ty(), 0)
            } else {
                self.reloaded.push((symbol, self.scope));
                self.read(path.clone(), value.ty())?
            };
            value = select(guard, value, kept);
        }
        symbol.inspect(|symbol| _ = self.fresh.remove(symbol));
        let kind = if guard.is_some() || path.has_data() { AccessKind::MayWrite } else { AccessKind::Write };
        let target = self.access(kind, path, value.ty())?;
        self.draft.body = Some(Body { guard, ..Body::new(target, value) });
        self.discharge(&self.place.clone())?;
        order.push(Order::Statement(self.drafts.len()));
        self.drafts.push(std::mem::take(&mut self.draft));
        Ok(())
    }
}
