//! `if`. An affine condition narrows the instances, and one on data guards each store.

use polyloom_presburger::Set;

use super::definitions::{Meaning, Point, Scope};
use super::drafts::Order;
use super::expressions::{compare_with_zero, constant, convert, select};
use super::formula::Formula;
use super::paths::{Path, Root};
use super::polynomial::{Atom, Poly};
use super::statements::MIN_PRODUCT_LOOPS;
use super::surveys::Dynamic;
use super::{Certainty, Extractor, Lesson, Outcome, Place};
use crate::c::normal::{If, Step, has_loop};
use crate::c::syntax::{ExprId, ExprKind};
use crate::{Comparison, Expr, ExprKind as Op, Type};

/// An arm of an `if` that depends on data.
#[derive(Clone)]
pub struct Guard {
    pub condition: ExprId,
    point: Point,
    test: Test,
    holds: bool,
    pub has_loop: bool,
    /// The iteration in which the arm is assumed to run, if there is one.
    pub witness: Option<Vec<Formula>>,
}

#[derive(Clone, Copy)]
enum Test {
    /// Each statement evaluates the condition again.
    Repeated,
    /// A temporary holds it.
    Saved(usize, Type),
    /// This counter is below the length of its loop.
    Running(Atom, Dynamic),
}

impl Guard {
    pub fn of_loop(condition: ExprId, counter: Atom, dynamic: Dynamic) -> Self {
        Self {
            condition,
            point: dynamic.point,
            test: Test::Running(counter, dynamic),
            holds: true,
            has_loop: true,
            witness: None,
        }
    }
}

/// The value that an `if` stores, if all its arms store to one place. That surely overwrites the element.
enum Choice {
    Value(ExprId),
    Either(ExprId, Box<[Choice; 2]>),
}

impl Extractor<'_> {
    pub(super) fn branch(&mut self, branch: &If, order: &mut Vec<Order>) -> Outcome<()> {
        let before = (self.place.clone(), self.scope);
        let (formula, ends) = match self.attempt(|this| this.formula(branch.condition))? {
            Ok(formula) => {
                self.discharge(&before.0)?;
                let mut ends = [before.1; 2];
                for (side, formula) in [formula.clone(), formula.not()].into_iter().enumerate() {
                    if !branch.arms[side].is_empty() {
                        self.place.instances = self.restrict(&before.0.instances, &[formula])?;
                        self.block(&branch.arms[side], order)?;
                        ends[side] = std::mem::replace(&mut self.scope, before.1);
                    }
                }
                (Some(formula), ends)
            }
            Err(_)
                if self.has_learned(Lesson::NeverSkips(branch.condition))
                    && !self.must_stay(branch.condition) =>
            {
                let holds = branch.arms[1].is_empty();
                self.assume_throughout(branch.condition, branch.condition, holds)?;
                return self.block(&branch.arms[usize::from(!holds)], order);
            }
            Err(_) => {
                self.suspect_unit_stride(branch.condition)?;
                (None, self.branch_on_data(branch, order)?)
            }
        };
        (self.place, self.scope) = before;
        for symbol in &self.code.written(&branch.arms[0]) | &self.code.written(&branch.arms[1]) {
            self.define(
                symbol,
                formula.clone().map_or(Meaning::Stored(ends), |it| Meaning::Either(it, ends)),
            );
        }
        Ok(())
    }

    /// Returns the scopes at the ends of the arms.
    fn branch_on_data(&mut self, branch: &If, order: &mut Vec<Order>) -> Outcome<[Scope; 2]> {
        let (point, condition) = (self.here(), branch.condition);
        if let Some((target, choice)) = self.choice_of(branch) {
            self.store(self.code[target].token, Some(target), order, |this| {
                Ok((this.chosen_value(&choice)?, this.lane_path(target, 0)?))
            })?;
            if let Some(symbol) = self.code.plain_variable(target) {
                self.define(symbol, Meaning::Stored([Scope::default(); 2]));
            }
            return Ok([self.scope; 2]);
        }
        if self.guards.is_empty() {
            self.fresh = branch.fresh.clone();
        } else {
            // In a loop, a variable that has had no store in the text may have had one before.
            let written = branch.arms.iter().flat_map(|arm| self.code.written(arm));
            written.filter(|it| !branch.fresh.contains(it)).for_each(|it| _ = self.fresh.remove(&it));
        }
        let has_loop = branch.arms.iter().any(|arm| has_loop(arm));
        let is_one_store = matches!(
            branch.arms.each_ref().map(Vec::as_slice),
            [[Step::Assign(..)], []] | [[], [Step::Assign(..)]]
        );
        let is_repeated =
            (is_one_store || has_loop && self.is_cheap(condition)) && !self.must_stay(condition);
        let test = if is_repeated { Test::Repeated } else { self.save(condition, order)? };
        if is_repeated
            && has_loop
            && branch.arms.iter().any(Vec::is_empty)
            && point.loops + 1 >= MIN_PRODUCT_LOOPS
        {
            self.skips.push(condition);
        }
        let mut ends = [point.scope; 2];
        for (side, arm) in branch.arms.iter().enumerate() {
            let holds = side == 0;
            let witness = if self.has_learned(Lesson::Witnessed(condition, holds)) {
                self.witness(condition, holds)?
            } else {
                None
            };
            self.guards.push(Guard { condition, point, test, holds, has_loop, witness });
            self.block(arm, order)?;
            self.guards.pop();
            ends[side] = std::mem::replace(&mut self.scope, point.scope);
        }
        Ok(ends)
    }

    /// Stores the condition in a new temporary, which gets a value even where the guards around it fail.
    fn save(&mut self, condition: ExprId, order: &mut Vec<Order>) -> Outcome<Test> {
        let (code, outer, temporary) = (self.code, std::mem::take(&mut self.guards), self.temporary());
        // A vector of flags has as many lanes as one of the operands.
        let mut bytes = 1;
        code.any(condition, &mut |part| {
            if let (ExprKind::Load(_), Some(layout)) = (&code[part].kind, code[part].ty.layout(&[])) {
                bytes = if code[part].ty.is_arithmetic() { bytes.max(layout.size as u32) } else { bytes };
            }
            false
        });
        let ty = Type::integer(bytes, false).unwrap_or(Type::U8);
        self.store(code[condition].token, None, order, |this| {
            let test = match this.guard(&outer)? {
                Some(outer) => {
                    select(outer, this.under(None, |this| this.truth(condition))?, constant(Type::Bool, 0))
                }
                None => this.truth(condition)?,
            };
            Ok((convert(test, ty), Path::new(Root::Temporary(temporary))))
        })?;
        self.guards = outer;
        Ok(Test::Saved(temporary, ty))
    }

    /// The conjunction of some guards.
    pub(super) fn guard(&mut self, guards: &[Guard]) -> Outcome<Option<Expr>> {
        let (mut all, boolean) = (None, |value| constant(Type::Bool, value));
        for &Guard { condition, point, test, holds, has_loop, .. } in guards {
            self.certainty = Certainty::Sure;
            let test = match test {
                Test::Running(counter, dynamic) => {
                    let length = self.moved_from(point, condition, |this| {
                        this.writing_out(true, None, |this| this.length(dynamic))
                    })?;
                    let counter = Expr::new(
                        Type::I64,
                        Op::Affine(self.function_of(&counter.into(), &self.statement_space())?),
                    );
                    Expr::new(Type::Bool, Op::Compare(Comparison::Lt, counter, length))
                }
                Test::Saved(temporary, ty) => {
                    let flag = self.read(Path::new(Root::Temporary(temporary)), ty)?;
                    compare_with_zero(if holds { Comparison::Ne } else { Comparison::Eq }, flag)
                }
                Test::Repeated => {
                    let test = self.moved_from(point, condition, |this| {
                        this.writing_out(has_loop, None, |this| this.truth(condition))
                    })?;
                    if holds { test } else { select(test, boolean(0), boolean(1)) }
                }
            };
            all = Some(match all {
                Some(outer) => select(outer, test, boolean(0)),
                None => test,
            });
        }
        self.certainty = Certainty::Sure;
        Ok(all)
    }

    /// Assumes that the arm runs in the first iteration of the loops around it. What it loads there from a
    /// fixed address can then be loaded before the region.
    fn witness(&mut self, condition: ExprId, holds: bool) -> Outcome<Option<Vec<Formula>>> {
        if !self.guards.is_empty() || self.first_values.iter().any(|first| first.depth() > 0) {
            return Ok(None);
        }
        let each = self.first_values.iter().enumerate();
        let first: Vec<_> =
            each.map(|(at, first)| Formula::Zero(Poly::from(Atom::Counter(at)).sub(first))).collect();
        (self.certainty, self.is_first_iteration) = (Certainty::Sure, true);
        let formula = self.attempt(|this| this.formula(condition));
        self.is_first_iteration = false;
        let Ok(formula) = formula? else { return Ok(None) };
        let place = Place { instances: self.restrict(&self.place.instances, &first)?, ..self.place.clone() };
        self.discharge(&place)?;
        self.assume(&place, &if holds { formula } else { formula.not() })?;
        Ok(Some(first))
    }

    /// Whether, for all parameters for which the guards are reached at `instances`, they pass at one of them.
    pub(super) fn is_witnessed(&self, instances: &Set) -> Outcome<Result<bool, Lesson>> {
        Ok(match &self.guards[..] {
            [Guard { witness: Some(first), .. }] => {
                let unproved = instances.params()?.subtract(&self.restrict(instances, first)?.params()?)?;
                Ok(!self.can_happen(&unproved)?)
            }
            [guard @ Guard { test: Test::Repeated | Test::Saved(..), .. }]
                if guard.has_loop && !self.has_learned(Lesson::Witnessed(guard.condition, guard.holds)) =>
            {
                Err(Lesson::Witnessed(guard.condition, guard.holds))
            }
            _ => Ok(false),
        })
    }

    fn choice_of(&self, branch: &If) -> Option<(ExprId, Choice)> {
        let [first, second] = branch.arms.each_ref().map(|arm| match &arm[..] {
            &[Step::Assign(target, value)] if self.code[target].ty.is_arithmetic() => {
                Some((target, Choice::Value(value)))
            }
            [Step::If(inner)] => self.choice_of(inner),
            _ => None,
        });
        let ((target, first), (other, second)) = (first?, second?);
        self.code
            .is_same(target, other)
            .then(|| (target, Choice::Either(branch.condition, Box::new([first, second]))))
    }

    fn chosen_value(&mut self, choice: &Choice) -> Outcome<Expr> {
        match choice {
            Choice::Value(value) => self.value(*value, 0),
            Choice::Either(condition, arms) => {
                let (test, formula) = self.branch_on(*condition)?;
                let negated = formula.as_ref().map(Formula::not);
                let then = self.under(formula, |this| this.chosen_value(&arms[0]))?;
                let otherwise = self.under(negated, |this| this.chosen_value(&arms[1]))?;
                Ok(select(test, then, otherwise))
            }
        }
    }
}
