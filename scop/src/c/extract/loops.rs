//! Counted loops.

use std::ops::Range;

use polyloom_presburger::{Dim, Set};

use super::assumptions::Duty;
use super::branches::Guard;
use super::definitions::Meaning;
use super::drafts::Order;
use super::formula::{Formula, Term};
use super::polynomial::{Atom, Poly};
use super::{Extractor, Lesson, MAX_LOOPS, Outcome, Place};
use crate::InputId;
use crate::c::normal::Step;
use crate::c::syntax::{self, ExprId};

/// A loop from zero to a product of inputs, such as one that clears a whole matrix.
pub struct FlatLoop {
    condition: ExprId,
    factors: Vec<InputId>,
    drafts: Range<usize>,
}

/// The head of a loop: the counter runs from `start` by `step` while all `bounds` are not negative,
/// provided that the `entry` conditions, which do not depend on it, hold.
struct Head {
    counter: Atom,
    start: Poly,
    step: i128,
    bounds: Vec<Poly>,
    entry: Vec<Formula>,
    /// What must hold at the start, so that `i != n` means `i < n`.
    approaches: Vec<Formula>,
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
    pub(super) fn counted_loop(
        &mut self,
        head: &syntax::Head,
        body: &[Step],
        order: &mut Vec<Order>,
    ) -> Outcome<()> {
        let (outer, before, depth) = (self.place.clone(), self.scope, self.first_values.len());
        let (dynamic, guards) = (self.as_dynamic(head), self.guards.len());
        let start = self.attempt(|this| this.affine(head.start))?;
        self.discharge(&outer)?;
        let first = self.definitions.len();
        self.code
            .written(body)
            .into_iter()
            .for_each(|symbol| self.define(symbol, Meaning::Stored([before; 2])));
        let (at_head, after) = (first..self.definitions.len(), self.scope);

        let mut factors = None;
        match (self.attempt(|this| this.enter_loop(head, start?))?, dynamic) {
            (Ok(bounds), _) => {
                self.oblige_to_end(head, &bounds)?;
                factors = self.factors_of_length(&bounds);
                factors.iter().try_for_each(|factors| self.enter_rows(head, factors, &outer))?;
            }
            (Err(_), Some(dynamic)) => {
                self.first_values.truncate(depth);
                (self.place, self.scope) = (outer.clone(), after);
                let counter = self.enter_dynamic(head, dynamic)?;
                // The iterations that the guard stops must keep what the others have stored.
                self.fresh.clear();
                self.guards.push(Guard::of_loop(head.condition, counter, dynamic));
            }
            (Err(obstacle), None) => return Err(obstacle.into()),
        }
        let (first_draft, first_moved, mut inside) = (self.drafts.len(), self.moved.len(), Vec::new());
        self.block(body, &mut inside)?;
        self.guards.truncate(guards);
        self.close_cycle(at_head);
        for _ in self.first_values.drain(depth..) {
            inside = vec![Order::Loop { step: head.step, body: inside }];
        }
        order.append(&mut inside);
        self.pass_whole_loop(first_moved);
        self.close_hoisted()?;
        (self.place, self.scope) = (outer, after);
        let drafts = first_draft..self.drafts.len();
        self.flat_loops.extend(factors.map(|factors| FlatLoop {
            condition: head.condition,
            factors,
            drafts,
        }));
        Ok(())
    }

    /// How often the body runs.
    pub(super) fn trips(&mut self, head: &syntax::Head) -> Outcome<Poly> {
        let (start, depth) = (self.affine(head.start)?, self.first_values.len());
        let (place, scope, view) = (self.place.clone(), self.scope, self.view.take());
        self.scope = view.unwrap_or(scope);
        // The first test provides the inputs. The loop itself has seen to what the others take for granted.
        self.define(head.counter, Meaning::Counter(start.clone()));
        let bounds = self.formula(head.condition).and_then(|_| {
            let first = self.pending.len();
            let bounds = self.enter_loop(head, start);
            self.pending.truncate(first);
            bounds
        });
        self.first_values.truncate(depth);
        (self.place, self.scope, self.view) = (place, scope, view);
        let bounds = bounds?;
        let (Some(count), Some(runs)) = (self.iterations(&bounds), bounds.condition_at(&bounds.start)) else {
            return self.too_large(head.condition);
        };
        let mut needed = bounds.entry.clone();
        needed.push(Formula::NonNegative(count.clone()));
        if self.is_certain(&Formula::All(needed))? {
            return Ok(count);
        }
        let trips = self.term(Term::Select(runs, count.clone(), 0.into()));
        if trips.depth() == 0 && bounds.entry.is_empty() && trips.degree() == 1 {
            self.trip_counts.insert(trips.clone(), count);
        }
        Ok(trips)
    }

    fn too_large<T>(&self, at: ExprId) -> Outcome<T> {
        self.refuse(at, "the constants of this loop are too large")
    }

    /// Gives the walk one more dimension.
    pub(super) fn push_counter(&mut self, head: &syntax::Head, first: Poly) -> Outcome<Atom> {
        let position = self.first_values.len();
        if position == MAX_LOOPS {
            return self.refuse(head.condition, format!("loops are nested more than {MAX_LOOPS} deep"));
        }
        let name = self.code[head.counter].name;
        let mut id = self.names.counter(name);
        if (0..position).any(|outer| self.place.instances.space().dim_id(Dim::Set, outer) == Some(&id)) {
            id = self.names.counter(&format!("{name}{position}"));
        }
        self.first_values.push(first);
        self.place =
            self.map_place(|_, set| Ok(set.add_dims(Dim::Set, 1)?.set_dim_id(Dim::Set, position, &id)?))?;
        Ok(Atom::Counter(position))
    }

    /// Moves the walk to the values that the counter can reach, and reads the condition.
    fn enter_loop(&mut self, head: &syntax::Head, start: Poly) -> Outcome<Head> {
        let (counter, step) = (self.push_counter(head, start.clone())?, i128::from(head.step));
        self.define(head.counter, Meaning::Counter(counter.into()));
        let ahead = Poly::from(counter).sub(&start);
        let travelled = if step > 0 { ahead } else { ahead.neg() };
        let mut reachable = vec![Formula::NonNegative(travelled.clone())];
        if step.abs() > 1 {
            let steps = self.term(Term::Floor(travelled.clone(), step.abs()));
            let Some(multiple) = steps.mul(&step.abs().into()) else {
                return self.too_large(head.condition);
            };
            reachable.push(Formula::Zero(travelled.sub(&multiple)));
        }
        self.place = self.map_place(|this, set| this.restrict(set, &reachable))?;
        let formula = self.formula(head.condition)?;
        let (bounds, entry, approaches) = Default::default();
        let mut bounds = Head { counter, start, step, bounds, entry, approaches };
        self.classify(formula, &mut bounds, head.condition)?;
        Ok(bounds)
    }

    /// Meets the obligations of the head, and moves the walk into the body.
    fn oblige_to_end(&mut self, head: &syntax::Head, bounds: &Head) -> Outcome<()> {
        let counter = Poly::from(bounds.counter);
        let (Some(now), Some(before)) =
            (bounds.condition_at(&counter), bounds.condition_at(&counter.plus(-bounds.step)))
        else {
            return self.too_large(head.condition);
        };
        let first = Formula::Zero(counter.sub(&bounds.start));
        if !self.pending.is_empty() {
            let tested = [Formula::Any(vec![first.clone(), before])];
            let tested = self.map_place(|this, set| this.restrict(set, &tested))?;
            self.discharge(&tested)?;
        }
        if !bounds.approaches.is_empty() {
            let first = self.map_place(|this, set| this.restrict(set, std::slice::from_ref(&first)))?;
            self.assume(&first, &Formula::All(bounds.approaches.clone()))?;
        }
        self.place = self.map_place(|this, set| this.restrict(set, std::slice::from_ref(&now)))?;
        if let Some(ty) = self.code[head.counter].ty.integer().filter(|_| head.may_wrap) {
            let next = counter.plus(bounds.step);
            let (low, high) =
                (Formula::at_most(&ty.min().into(), &next), Formula::at_most(&next, &ty.max().into()));
            self.oblige(Duty::Holds(if bounds.step > 0 { high } else { low }));
        }
        self.discharge(&self.place.clone())
    }

    /// The factors, if the loop counts from zero to a product of inputs.
    fn factors_of_length(&self, head: &Head) -> Option<Vec<InputId>> {
        let ([bound], true) =
            (&head.bounds[..], head.start.is_zero() && head.step == 1 && head.entry.is_empty())
        else {
            return None;
        };
        match &bound.add(&head.counter.into()).plus(1).terms().collect::<Vec<_>>()[..] {
            [(monomial, 1)] if let [Atom::Input(product)] = monomial[..] => {
                self.factors(product).map(<[_]>::to_vec)
            }
            _ => None,
        }
    }

    /// Replaces the loop by one for each dimension of the array that it runs over, if it is known to have any.
    fn enter_rows(&mut self, head: &syntax::Head, factors: &[InputId], outer: &Place) -> Outcome<()> {
        let (mut rest, mut lengths) = (factors.to_vec(), Vec::new());
        let is_length = |input: &InputId, inside| {
            self.has_learned(Lesson::RowLength(
                head.condition,
                inside,
                self.inputs[input.0].input.name.clone(),
            ))
        };
        while let Some(at) = rest.iter().position(|input| rest.len() > 1 && is_length(input, lengths.len())) {
            lengths.push(Poly::from(Atom::Input(rest.remove(at))));
        }
        let rows = Poly::from_iter([(rest.into_iter().map(Atom::Input).collect(), 1)]);
        let (false, Some(rows)) = (lengths.is_empty(), self.linear(&rows)?) else { return Ok(()) };
        self.first_values.pop();
        self.place = outer.clone();
        let mut position = Poly::default();
        for length in lengths.iter().chain([&rows]).rev() {
            self.assume(outer, &Formula::NonNegative(length.clone()))?;
            let counter = Poly::from(self.push_counter(head, 0.into())?);
            self.place =
                self.map_place(|this, set| this.restrict(set, &[Formula::within(&counter, length)]))?;
            position = position.mul(length).map_or_else(|| self.too_large(head.condition), Ok)?.add(&counter);
        }
        self.define(head.counter, Meaning::Counter(position));
        Ok(())
    }

    /// The rows of the arrays that flat loops run over, and that other statements use by rows.
    pub(super) fn check_flat_loops(&self) -> Vec<Lesson> {
        let mut lessons = Vec::new();
        for FlatLoop { condition, factors, drafts } in &self.flat_loops {
            let inside = self.drafts[drafts.clone()].iter().flat_map(|draft| &draft.accesses);
            let roots: std::collections::BTreeSet<_> = inside.map(|access| access.path.root).collect();
            let accesses = self.drafts.iter().flat_map(|draft| &draft.accesses);
            let levels = accesses
                .filter(|access| roots.contains(&access.path.root))
                .filter_map(|it| it.path.levels.first());
            let strides = levels.filter_map(|level| level.index.strides()).flatten();
            let mut strides: Vec<Vec<Atom>> =
                strides.filter_map(|stride| Some(stride.leading_term()?.0)).collect();
            strides.sort_by_key(Vec::len);
            let mut known = Vec::new();
            for mut stride in strides {
                known
                    .iter()
                    .for_each(|atom| _ = stride.iter().position(|it| it == atom).map(|at| stride.remove(at)));
                if let [Atom::Input(length)] = stride[..]
                    && factors.contains(&length)
                {
                    lessons.push(Lesson::RowLength(
                        *condition,
                        known.len(),
                        self.inputs[length.0].input.name.clone(),
                    ));
                    known.push(stride[0]);
                }
            }
        }
        lessons.retain(|lesson| !self.lessons.contains(lesson));
        lessons
    }

    pub(super) fn map_place(&self, change: impl Fn(&Self, &Set) -> Outcome<Set>) -> Outcome<Place> {
        Ok(Place {
            instances: change(self, &self.place.instances)?,
            iterations: change(self, &self.place.iterations)?,
        })
    }

    /// Sorts the parts of the condition into `head`. Once false, each must stay false as the
    /// counter moves on.
    fn classify(&self, formula: Formula, head: &mut Head, condition: ExprId) -> Outcome<()> {
        let depth = self.first_values.len();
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
        (head.bounds, head.entry, head.approaches) = (bounds, entry, approaches);
        Ok(())
    }

    /// The number of iterations, if there are any.
    fn iterations(&mut self, head: &Head) -> Option<Poly> {
        let mut trips: Option<Poly> = None;
        for bound in &head.bounds {
            let slope = bound.coefficient(&[head.counter]).checked_mul(head.step)?.checked_abs()?;
            let allowed = self.term(Term::Floor(head.bound_at(bound, &head.start)?, slope)).plus(1);
            trips = Some(match trips {
                Some(trips) => self.term(Term::Select(Formula::at_most(&trips, &allowed), trips, allowed)),
                None => allowed,
            });
        }
        trips
    }
}
