//! Counting loops.

use polyloom_presburger::{Dim, Set};

use super::formula::{Formula, Term};
use super::polynomial::{Atom, Poly};
use super::statements::Order;
use super::{Extractor, MAX_LOOPS, Outcome, Place};
use crate::c::liveness;
use crate::c::syntax::{Access, Binary, ExprId, ExprKind, Loop, Obstacle, Stmt, StmtKind, SymbolId};
use crate::{Expr, ExprKind as Op};

/// The head of a loop: the counter runs from `start` by `step` while all `bounds` are not negative,
/// provided that the `entry` conditions, which do not depend on it, hold.
struct Head {
    counter: Atom,
    start: Poly,
    step: i128,
    bounds: Vec<Poly>,
    entry: Vec<Formula>,
}

impl Head {
    /// A bound, with `value` in the place of the counter.
    fn bound_at(&self, bound: &Poly, value: &Poly) -> Option<Poly> {
        let change = value.sub(&self.counter.into());
        Some(bound.add(&change.mul(&bound.coefficient(&[self.counter]).into())?))
    }

    fn condition_at(&self, value: &Poly) -> Option<Formula> {
        let bounds = self.bounds.iter().map(|bound| self.bound_at(bound, value).map(Formula::NonNegative));
        Some(Formula::All(bounds.chain(self.entry.iter().cloned().map(Some)).collect::<Option<_>>()?))
    }
}

impl Extractor<'_> {
    /// The decrement of a condition that means `i-- > 0`.
    fn countdown(&self, condition: ExprId) -> Option<ExprId> {
        let unit = self.unit;
        let (tested, is_ordered) = match unit[condition].kind {
            ExprKind::Binary(operator @ (Binary::Gt | Binary::Ne), tested, zero)
                if unit.constant(zero) == Some(0) =>
            {
                (tested, operator == Binary::Gt)
            }
            _ => (condition, false),
        };
        let ExprKind::Postfix(decrement) = unit[tested].kind else { return None };
        let ExprKind::Assign(_, value) = unit[decrement].kind else { return None };
        let counts_down = matches!(unit[value].kind, ExprKind::Binary(Binary::Sub, ..));
        (counts_down && (is_ordered || !unit[tested].ty.integer()?.signed)).then_some(decrement)
    }

    /// The variable that each iteration assigns, the target of that assignment, and its value.
    fn stepped_variable(&self, the_loop: &Loop) -> Option<(SymbolId, ExprId, ExprId)> {
        let mut step = the_loop.step.or_else(|| self.countdown(the_loop.condition?))?;
        while let ExprKind::Postfix(inner) | ExprKind::Cast(inner) = self.unit[step].kind {
            step = inner;
        }
        let ExprKind::Assign(target, value) = self.unit[step].kind else {
            return None;
        };
        let ExprKind::Variable(symbol) = self.unit[target].kind else {
            return None;
        };
        Some((symbol, target, value))
    }

    pub(super) fn find_counters(&mut self, stmt: &Stmt) {
        if let StmtKind::For(the_loop) = &stmt.kind
            && let Some((symbol, ..)) = self.stepped_variable(the_loop)
        {
            self.counting.entry(symbol).or_default().push(the_loop.init.tokens.end..stmt.tokens.end);
        }
        stmt.children().into_iter().for_each(|child| self.find_counters(child));
    }

    pub(super) fn counting_loop(
        &mut self,
        stmt: &Stmt,
        the_loop: &Loop,
        order: &mut Vec<Order>,
    ) -> Outcome<()> {
        let refuse = |cause: String| {
            let help = "write it as `for (i = start; i < end; i += constant)`, or counting down likewise";
            Err(Obstacle::new(stmt.tokens.start, cause).help(help).into())
        };
        let (Some((symbol, target, next)), Some(condition)) =
            (self.stepped_variable(the_loop), the_loop.condition)
        else {
            return refuse("this loop does not step one counter toward a bound".into());
        };
        let variable = &self.unit[symbol];
        if variable.ty.integer().is_none() || variable.ty.volatile {
            return refuse(format!("the counter `{}` is not a plain integer", variable.name));
        }
        if let Some(&(token, _)) =
            variable.uses_in(&the_loop.body.tokens).iter().find(|u| u.1 != Access::Read)
        {
            let cause = format!("the counter `{}` is changed in the body of its loop", variable.name);
            return Err(Obstacle::new(token, cause).help("change it only in the head of the loop").into());
        }
        if self.counters.len() == MAX_LOOPS {
            return Err(Obstacle::new(
                stmt.tokens.start,
                format!("loops are nested more than {MAX_LOOPS} deep"),
            )
            .into());
        }
        let definitions = self.definitions.len();
        let Some(start) = self.first_clause(stmt, the_loop, symbol, order)? else {
            return refuse(format!("the first clause does not set the counter `{}`", variable.name));
        };
        let outer = self.place.clone();
        let head = match the_loop.step {
            Some(_) => self.enter_loop(symbol, start, next, condition)?,
            None => self.enter_countdown(symbol, start, target)?,
        };
        let may_continue = std::mem::replace(&mut self.may_continue, true);
        let mut body = Vec::new();
        self.substatement(&the_loop.body, &mut body)?;
        order.push(Order::Loop { downward: head.step < 0, body });
        self.counters.pop();
        self.definitions.truncate(definitions);
        (self.place, self.may_continue) = (outer, may_continue);
        if self.needs_final_value(symbol) {
            let Some(last) = self.final_value(&head) else {
                return self.too_large(target);
            };
            self.store(stmt.tokens.start, order, |this| {
                let mut last = this.function_of(&last, &this.statement_space())?;
                last = last.gist(
                    &this.place.instances.set_tuple_id(&super::statements::statement_id(this.drafts.len())),
                )?;
                let ty = this.scalar_type(target, &variable.ty)?;
                Ok((Expr::new(ty, Op::Affine(last.coalesce()?)), this.variable_path(target, symbol)?))
            })?;
        }
        Ok(())
    }

    fn too_large<T>(&self, at: ExprId) -> Outcome<T> {
        self.refuse(at, "the constants of this loop are too large")
    }

    /// Runs the first clause, and returns the value that it gives the counter.
    fn first_clause(
        &mut self,
        stmt: &Stmt,
        the_loop: &Loop,
        counter: SymbolId,
        order: &mut Vec<Order>,
    ) -> Outcome<Option<Poly>> {
        let mut effects = Vec::new();
        match &the_loop.init.kind {
            StmtKind::Declaration(declared) => {
                for &(symbol, assignment) in declared.iter().rev() {
                    self.declaration(symbol)?;
                    effects.extend(assignment);
                }
            }
            StmtKind::Expr(expr) => effects.push(*expr),
            _ => {}
        }
        let mut start = None;
        while let Some(effect) = effects.pop() {
            match self.unit[effect].kind {
                ExprKind::Comma(first, second) => effects.extend([second, first]),
                ExprKind::Assign(target, value)
                    if start.is_none()
                        && matches!(self.unit[target].kind, ExprKind::Variable(s) if s == counter) =>
                {
                    let rest = self.unit[effect].token + 1..the_loop.init.tokens.end;
                    if !self.unit[counter].uses_in(&rest).is_empty() {
                        return self.refuse(effect, "the counter is used in the clause that sets it");
                    }
                    self.data_dependent = !self.guards.is_empty();
                    start = Some(self.affine(value)?);
                    self.discharge(&self.place.clone())?;
                }
                _ => self.effect(effect, stmt.tokens.end, order)?,
            }
        }
        Ok(start)
    }

    /// Gives the walk one more dimension, and returns its position.
    fn push_counter(&mut self, symbol: SymbolId) -> Outcome<usize> {
        let position = self.counters.len();
        let id = self.names.counter(self.unit[symbol].name);
        self.counters.push(symbol);
        self.data_dependent = !self.guards.is_empty();
        self.place =
            self.map_place(|_, set| Ok(set.add_dims(Dim::Set, 1)?.set_dim_id(Dim::Set, position, &id)?))?;
        Ok(position)
    }

    /// Moves the walk into the body of `for (i = count; i-- > 0;)`. Only the last decrement can wrap.
    fn enter_countdown(&mut self, symbol: SymbolId, count: Poly, target: ExprId) -> Outcome<Head> {
        let may_wrap = self.flags.signed_wraps || self.unit[symbol].ty.integer().is_none_or(|ty| !ty.signed);
        if may_wrap && self.needs_final_value(symbol) {
            return self.refuse(target, "this counter is used after it has wrapped around");
        }
        let (counter, start) = (Atom::Counter(self.push_counter(symbol)?), count.plus(-1));
        let range = [Formula::NonNegative(counter.into()), Formula::at_most(&counter.into(), &start)];
        self.place = self.map_place(|this, set| this.restrict(set, &range))?;
        Ok(Head { counter, start, step: -1, bounds: vec![counter.into()], entry: Vec::new() })
    }

    /// Moves the walk into the body.
    fn enter_loop(
        &mut self,
        symbol: SymbolId,
        start: Poly,
        next: ExprId,
        condition: ExprId,
    ) -> Outcome<Head> {
        let position = self.push_counter(symbol)?;
        let counter = Poly::from(Atom::Counter(position));

        // The step is read twice: what it takes for granted matters only where the body ran.
        let step = self.congruent(next)?.poly.sub(&counter).as_constant().filter(|&step| step != 0);
        self.pending.clear();
        let Some(step) = step else {
            return self.refuse(next, "the step of this loop is not a constant other than zero");
        };
        let travelled = if step > 0 { counter.sub(&start) } else { start.sub(&counter) };
        let mut reachable = vec![Formula::NonNegative(travelled.clone())];
        if step.abs() > 1 {
            let steps = self.term(Term::Floor(travelled.clone(), step.abs()));
            let Some(multiple) = steps.mul(&step.abs().into()) else {
                return self.too_large(next);
            };
            reachable.push(Formula::Zero(travelled.sub(&multiple)));
        }
        self.place = self.map_place(|this, set| this.restrict(set, &reachable))?;

        let formula = self.formula(condition)?;
        let mut head =
            Head { counter: Atom::Counter(position), start, step, bounds: Vec::new(), entry: Vec::new() };
        let approaches = self.classify(formula, &mut head, condition)?;
        let (Some(now), Some(before)) =
            (head.condition_at(&counter), head.condition_at(&counter.plus(-step)))
        else {
            return self.too_large(condition);
        };
        let first = Formula::Zero(travelled);
        if !self.pending.is_empty() {
            let tested = [Formula::Any(vec![first.clone(), before])];
            let tested = self.map_place(|this, set| this.restrict(set, &tested))?;
            self.discharge(&tested)?;
        }
        if !approaches.is_empty() {
            let first = self.map_place(|this, set| this.restrict(set, std::slice::from_ref(&first)))?;
            self.assume(&first, &Formula::All(approaches))?;
        }
        self.place = self.map_place(|this, set| this.restrict(set, std::slice::from_ref(&now)))?;
        self.exact(next)?;
        self.discharge(&self.place.clone())?;
        Ok(head)
    }

    fn map_place(&self, change: impl Fn(&Self, &Set) -> Outcome<Set>) -> Outcome<Place> {
        Ok(Place {
            instances: change(self, &self.place.instances)?,
            iterations: change(self, &self.place.iterations)?,
        })
    }

    /// Sorts the parts of the condition into `head`. Once false, each must stay false as the
    /// counter moves on. `i != n` is read as `i < n`; what that needs at the start is returned.
    fn classify(&self, formula: Formula, head: &mut Head, condition: ExprId) -> Outcome<Vec<Formula>> {
        let depth = self.counters.len();
        let slope = |poly: &Poly| {
            let rest: Poly = poly.terms().filter(|(monomial, _)| monomial[..] != [head.counter]).collect();
            (rest.depth() < depth).then(|| poly.coefficient(&[head.counter]).saturating_mul(head.step))
        };
        let (mut bounds, mut entry, mut approaches) = (Vec::new(), Vec::new(), Vec::new());
        for part in formula.conjuncts() {
            match &part {
                _ if part.depth() < depth => entry.push(part),
                Formula::NonNegative(poly) if slope(poly).is_some_and(|slope| slope < 0) => {
                    bounds.push(poly.clone())
                }
                Formula::NonZero(poly) if let Some(slope @ (-1 | 1)) = slope(poly) => {
                    let distance = if slope < 0 { poly.clone() } else { poly.neg() };
                    bounds.push(distance.plus(-1));
                    approaches.push(Formula::NonNegative(distance));
                }
                _ => {
                    let help =
                        "compare the counter with a bound that it moves toward, and join several with `&&`";
                    return self.refuse_with(condition, "this condition does not bound the counter", help);
                }
            }
        }
        if bounds.is_empty() {
            return self.refuse(condition, "this condition does not depend on the counter");
        }
        (head.bounds, head.entry) = (bounds, entry);
        Ok(approaches)
    }

    /// Whether anything may read the counter outside the loops that count with it.
    fn needs_final_value(&self, symbol: SymbolId) -> bool {
        let variable = &self.unit[symbol];
        let reads = |tokens| variable.uses_in(tokens).iter().filter(|u| u.1 != Access::Write).count();
        let counted: usize = self.counting[&symbol].iter().map(reads).sum();
        counted != reads(&self.region) || liveness::is_live_out(self.function, variable, &self.region)
    }

    /// The first value of the counter for which the condition fails.
    fn final_value(&mut self, head: &Head) -> Option<Poly> {
        let mut trips: Option<Poly> = None;
        for bound in &head.bounds {
            let slope = bound.coefficient(&[head.counter]).checked_mul(head.step)?.checked_abs()?;
            let allowed = self.term(Term::Floor(head.bound_at(bound, &head.start)?, slope)).plus(1);
            trips = Some(match trips {
                Some(trips) => self.term(Term::Select(Formula::at_most(&trips, &allowed), trips, allowed)),
                None => allowed,
            });
        }
        let last = head.start.add(&trips?.mul(&head.step.into())?);
        Some(self.term(Term::Select(head.condition_at(&head.start)?, last, head.start.clone())))
    }
}
