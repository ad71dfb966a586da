//! Generated code whose expressions are still affine, and the placing of its conditions.

use std::collections::VecDeque;

use polyloom_presburger::{Budget, Id, Int};

use crate::affine::{Conjunction, Constraint, Context, Linear};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Code {
    Loop(Box<Loop>),
    If {
        condition: Guard,
        then: Vec<Code>,
        otherwise: Vec<Code>,
    },
    Mark {
        id: Id,
        depth: usize,
        body: Vec<Code>,
    },
    /// Code that relies on these facts without testing them.
    Assumption(Conjunction, Vec<Code>),
    /// `statement` is the first piece of the same statement at the same leaf.
    Call {
        statement: usize,
        coordinates: Vec<Linear>,
    },
}

/// A loop in steps of one. The band member is `stride * counter + offset`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Loop {
    pub depth: usize,
    pub coincident: bool,
    pub stride: Int,
    pub offset: Linear,
    /// The loop starts at the lowest of these limits.
    pub lower: Vec<Limit>,
    /// It ends at the highest of these; never, if there are none.
    pub upper: Vec<Limit>,
    pub body: Vec<Code>,
}

/// The first or last value of a counter that satisfies all `bounds`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limit {
    pub bounds: Conjunction,
    /// The limit counts only where this holds. The first limit of a loop always counts.
    pub condition: Conjunction,
}

/// The bounds that hold in each iteration of a loop.
pub(crate) fn certain_bounds(lower: &[Limit], upper: &[Limit]) -> Conjunction {
    [lower, upper]
        .into_iter()
        .filter(|limits| limits.len() == 1)
        .flat_map(|limits| &limits[0].bounds)
        .cloned()
        .collect()
}

/// A condition in conjunctive form.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Guard {
    pub all: Conjunction,
    /// Each of these lists has a conjunction that holds.
    pub choices: Vec<Vec<Conjunction>>,
}

/// Code with a condition that can still move outwards.
#[derive(Debug)]
pub(crate) struct Guarded {
    pub guard: Guard,
    pub code: Vec<Code>,
}

impl From<Conjunction> for Guard {
    fn from(all: Conjunction) -> Self {
        Self { all, choices: Vec::new() }
    }
}

impl Guard {
    pub fn is_trivial(&self) -> bool {
        self.all.is_empty() && self.choices.is_empty()
    }

    /// The condition as a union, unless that takes multiplying out.
    fn alternatives(&self) -> Option<Vec<Conjunction>> {
        match &self.choices[..] {
            [] => Some(vec![self.all.clone()]),
            [choice] => {
                Some(choice.iter().map(|case| self.all.iter().chain(case).cloned().collect()).collect())
            }
            _ => None,
        }
    }
}

impl Context {
    /// A short condition for a union of conjunctions, of which there is at least one.
    pub fn any_of(&mut self, cases: Vec<Conjunction>) -> Guard {
        /// Shortening is optional, and past this many steps the context just answers no.
        const EFFORT: u64 = 10_000;
        Budget::new().with_steps(EFFORT).run(|| self.shortest_union(cases))
    }

    fn shortest_union(&mut self, mut cases: Vec<Conjunction>) -> Guard {
        let mut all = cases[0].clone();
        all.retain(|constraint| cases.iter().all(|case| case.contains(constraint)));
        for case in &mut cases {
            case.retain(|constraint| !all.contains(constraint));
        }
        let shapes: Vec<_> = cases.iter().map(Vec::as_slice).collect();
        if let Some(hull) = self.assuming(&all, |context| context.convex_union(&shapes)) {
            all.extend(hull);
            return self.gist(all).into();
        }
        // A case may grow into the others: drop each constraint that only keeps it out of them.
        let mut position = 0;
        while position < cases.len() {
            let mut case = cases.remove(position);
            let others: Vec<_> = cases.iter().map(Vec::as_slice).collect();
            self.assuming(&all, |context| {
                for index in (0..case.len()).rev() {
                    let cut = case.remove(index);
                    let is_needless = context.variables.negations(&cut).iter().all(|negation| {
                        context
                            .assuming(case.iter().chain([negation]), |context| context.is_covered_by(&others))
                    });
                    if !is_needless {
                        case.insert(index, cut);
                    }
                }
            });
            if !self.assuming(all.iter().chain(&case), |context| context.is_covered_by(&others)) {
                cases.insert(position, case);
                position += 1;
            }
        }
        match &cases[..] {
            _ if cases.iter().any(Vec::is_empty) => all.into(),
            [only] => all.iter().chain(only).cloned().collect::<Conjunction>().into(),
            _ => Guard { all, choices: vec![cases] },
        }
    }

    /// Makes one item of neighbours with the same code and conditions that exclude each other.
    pub fn merge_copies(&mut self, items: Vec<Guarded>) -> Vec<Guarded> {
        let mut merged: Vec<Guarded> = Vec::with_capacity(items.len());
        for item in items {
            if let Some(last) = merged.last_mut()
                && last.code == item.code
                && let (Some(old), Some(new)) = (last.guard.alternatives(), item.guard.alternatives())
                && old.iter().all(|a| new.iter().all(|b| self.excludes(a.iter().chain(b))))
            {
                last.guard = self.any_of([old, new].concat());
            } else {
                merged.push(item);
            }
        }
        merged
    }

    /// Takes out of `items` the conditions up to `level` that can be tested once for all of them:
    /// those that each has, and those implied by `valid`, which holds whenever any of them runs a call.
    pub fn hoist(&mut self, items: &mut [Guarded], level: usize, valid: &[Constraint]) -> Guard {
        let mut hoisted = Guard::default();
        let mut tried: Vec<&Constraint> = Vec::new();
        for candidate in items.iter().flat_map(|item| &item.guard.all).filter(|c| c.level() <= level) {
            if tried.contains(&candidate) {
                continue;
            }
            tried.push(candidate);
            let has_it = |item: &Guarded| item.guard.all.iter().any(|own| own.plainly_implies(candidate));
            if items.iter().all(has_it)
                || (!valid.is_empty() && self.assuming(valid, |c| c.implies(candidate)))
            {
                hoisted.all.push(candidate.clone());
            }
        }
        for choice in items.first().map_or(&[][..], |item| &item.guard.choices) {
            let is_outer = choice.iter().flatten().all(|constraint| constraint.level() <= level);
            if is_outer && items.iter().all(|item| item.guard.choices.contains(choice)) {
                hoisted.choices.push(choice.clone());
            }
        }
        for item in items {
            self.discharge(&mut item.guard, &hoisted);
        }
        hoisted
    }

    /// Removes from `guard` what is known once `tested` holds.
    fn discharge(&mut self, guard: &mut Guard, tested: &Guard) {
        guard.choices.retain(|choice| !tested.choices.contains(choice));
        if !tested.all.is_empty() {
            self.assuming(&tested.all, |context| guard.all.retain(|constraint| !context.implies(constraint)));
        }
    }

    /// Turns the remaining conditions into branches. Neighbours share the tests that they have in
    /// common, and those that need the opposite of a test go into its `else`.
    pub fn close(&mut self, items: Vec<Guarded>) -> Vec<Code> {
        /// Each copy of an unrolled body may add a level, and whatever reads an AST recurses.
        const MAX_NESTING: usize = 32;
        self.close_within(items, MAX_NESTING)
    }

    fn close_within(&mut self, items: Vec<Guarded>, levels: usize) -> Vec<Code> {
        let mut items = VecDeque::from(self.merge_copies(items));
        let mut block = Vec::new();
        while let Some(first) = items.front() {
            if first.guard.is_trivial() {
                block.extend(items.pop_front().into_iter().flat_map(|item| item.code));
                continue;
            }
            let Some(levels) = levels.checked_sub(1) else {
                let alone = |Guarded { guard, code }| Code::If {
                    condition: guard,
                    then: code,
                    otherwise: Vec::new(),
                };
                block.extend(items.pop_front().map(alone));
                continue;
            };
            let (condition, count) = self.shared_test(&items);
            let then = self.branch(items.drain(..count), &condition, levels);
            let mut otherwise = Vec::new();
            if let Some(opposite) = self.opposite(&condition) {
                let count = items.iter().take_while(|item| self.requires(item, &opposite)).count();
                otherwise = self.branch(items.drain(..count), &vec![opposite].into(), levels);
            }
            block.push(Code::If { condition, then, otherwise });
        }
        block
    }

    /// The negation of `guard`, if it is a single constraint.
    pub fn opposite(&mut self, guard: &Guard) -> Option<Constraint> {
        let ([test], []) = (&guard.all[..], &guard.choices[..]) else {
            return None;
        };
        let mut negations = self.variables.negations(test);
        if negations.len() > 1 {
            negations.retain(|negation| !self.excludes([negation]));
        }
        negations.pop().filter(|_| negations.is_empty())
    }

    fn branch(&mut self, items: impl Iterator<Item = Guarded>, tested: &Guard, levels: usize) -> Vec<Code> {
        let mut items: Vec<_> = items.collect();
        for item in &mut items {
            self.discharge(&mut item.guard, tested);
        }
        self.assuming(&tested.all, |context| context.close_within(items, levels))
    }

    /// The tests of the first item that the most items after it need too, and how many items that is.
    fn shared_test(&mut self, items: &VecDeque<Guarded>) -> (Guard, usize) {
        let first = &items[0].guard;
        let mut shared = first.clone();
        for (count, item) in items.iter().enumerate().skip(1) {
            let all = shared.all.iter().filter(|test| self.requires(item, test)).cloned().collect();
            let choices = shared.choices.iter().filter(|choice| item.guard.choices.contains(choice));
            let narrowed = Guard { all, choices: choices.cloned().collect() };
            if narrowed.is_trivial() {
                return (shared, count);
            }
            shared = narrowed;
        }
        (shared, items.len())
    }

    /// Whether `test` is implied by the item's guard, and would save it one of its own.
    pub fn requires(&mut self, item: &Guarded, test: &Constraint) -> bool {
        let own = &item.guard.all;
        own.iter().any(|constraint| constraint.plainly_implies(test))
            || (own.iter().any(|constraint| constraint.level() == test.level())
                && self.assuming(own, |context| context.implies(test)))
    }
}
