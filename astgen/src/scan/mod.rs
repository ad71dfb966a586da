//! The scanner: from a plan to code, one schedule dimension at a time.
//!
//! The context holds only what the code around the current point enforces. Each piece carries its
//! other constraints along as *pending*. A loop may rely on them to simplify its bounds, because
//! whatever is still pending at a call becomes that call's condition. Conditions then move outwards
//! as far as they can. So loops may visit too much, but a call runs exactly for its instances.

mod limits;
mod loops;
mod order;
mod split;
mod stride;

use polyloom_presburger::{Int, tick};

use self::stride::Lattice;
use crate::Result;
use crate::affine::{Conjunction, Constraint, Context, Linear, Var};
use crate::code::{Code, Guard, Guarded};
use crate::plan::{Assumption, Member, Plan, Step};

/// The part of a piece that the code being generated is for.
#[derive(Clone)]
struct Part {
    piece: usize,
    /// Constraints on the counters so far that the context is not known to imply.
    pending: Conjunction,
    /// How far past the lattice of the current loop its values lie; less than the stride.
    phase: Int,
}

impl Part {
    fn with(&self, pending: Conjunction) -> Self {
        Self { piece: self.piece, pending, phase: self.phase.clone() }
    }
}

/// The dimension being scanned, and what follows it.
#[derive(Clone, Copy)]
struct Level<'a> {
    member: &'a Member,
    next: &'a Step,
    depth: usize,
    in_option_domain: bool,
    /// The dimension in terms of the counter that the parts refer to.
    lattice: &'a Lattice,
}

impl Level<'_> {
    fn var(&self) -> Var {
        Var::time(self.depth)
    }
}

struct Scanner<'a> {
    plan: &'a Plan,
    context: &'a mut Context,
    /// The value of each outer dimension in terms of the counters, unless it is its own counter.
    values: Vec<Option<Linear>>,
    /// What the context nodes above promise of all instances here.
    hints: Conjunction,
}

pub(crate) fn scan(plan: &Plan, context: &mut Context) -> Result<Vec<Code>> {
    let mut scanner = Scanner { plan, context, values: Vec::new(), hints: Vec::new() };
    let parts = scanner.enter(None, &[]);
    let items = scanner.step(&plan.root, parts, false)?;
    Ok(context.close(items))
}

/// Joins unordered blocks so that those with the same condition are neighbours.
fn in_any_order(blocks: Vec<Vec<Guarded>>) -> Vec<Guarded> {
    let mut joined: Vec<Vec<Guarded>> = Vec::new();
    for block in blocks.into_iter().filter(|block| !block.is_empty()) {
        let first = &block[0].guard;
        match joined
            .iter_mut()
            .rfind(|run| !first.is_trivial() && run.last().is_some_and(|last| last.guard == *first))
        {
            Some(run) => run.extend(block),
            None => joined.push(block),
        }
    }
    joined.into_iter().flatten().collect()
}

impl Scanner<'_> {
    fn step(&mut self, step: &Step, mut parts: Vec<Part>, in_option_domain: bool) -> Result<Vec<Guarded>> {
        tick(1)?;
        let depth = self.values.len();
        // An extension outside all bands runs even if nothing else does.
        if parts.is_empty() && (depth > 0 || matches!(step, Step::Member(..))) {
            return Ok(Vec::new());
        }
        match step {
            Step::Member(member, next) => self
                .member(Level { member, next, depth, in_option_domain, lattice: &Lattice::default() }, parts),
            Step::Branches { ordered, children } => {
                parts.sort_by_key(|part| std::cmp::Reverse(self.plan.pieces[part.piece].leaf));
                let mut branches = Vec::new();
                for (leaves, child) in children {
                    let first = parts.partition_point(|part| self.plan.pieces[part.piece].leaf >= leaves.end);
                    branches.push(self.step(child, parts.split_off(first), false)?);
                }
                Ok(if *ordered { branches.into_iter().flatten().collect() } else { in_any_order(branches) })
            }
            Step::Extension(origin, next) => self.extension(*origin, next, parts),
            Step::Assumption(Assumption { facts, hints }, next) => {
                let (outer_hints, hints) = (self.hints.len(), self.in_counters(hints));
                self.hints.extend(hints);
                let body = self.assuming(facts, |scanner| {
                    scanner.step(next, parts, false).map(|items| scanner.context.close(items))
                })?;
                self.hints.truncate(outer_hints);
                let item = |body| Guarded {
                    guard: Guard::default(),
                    code: vec![Code::Assumption(facts.clone(), body)],
                };
                Ok(if body.is_empty() { Vec::new() } else { vec![item(body)] })
            }
            Step::Mark(id, next) => {
                let items = self.step(next, parts, false)?;
                let items = self.context.merge_copies(items);
                Ok(self.wrap(items, depth, &[], |body| Code::Mark { id: id.clone(), depth, body }))
            }
            Step::Leaf => {
                parts.sort_by_key(|part| part.piece);
                Ok(in_any_order(parts.into_iter().map(|part| self.leaf(part)).collect::<Result<_>>()?))
            }
        }
    }

    /// Scans the dimensions that a piece has beyond those of the tree, and then calls it.
    fn leaf(&mut self, part: Part) -> Result<Vec<Guarded>> {
        let depth = self.values.len();
        if self.plan.pieces[part.piece].shadows.levels.len() == depth + 1 {
            return Ok(self.call(part).into_iter().collect());
        }
        let (member, lattice) = (&Member::default(), &Lattice::default());
        self.member(Level { member, next: &Step::Leaf, depth, in_option_domain: false, lattice }, vec![part])
    }

    /// The parts of the pieces that start here, each with `inherited` pending as well.
    fn enter(&mut self, origin: Option<usize>, inherited: &[Constraint]) -> Vec<Part> {
        let mut parts = Vec::new();
        for (index, piece) in self.plan.pieces.iter().enumerate().filter(|(_, piece)| piece.origin == origin)
        {
            let own = self.in_counters(piece.shadows.levels[..=self.values.len()].iter().flatten());
            let pending = self.context.simplify_all(own.into_iter().chain(inherited.iter().cloned()));
            if let Some(pending) =
                pending.filter(|pending| pending.is_empty() || !self.context.excludes(pending))
            {
                parts.push(Part { piece: index, pending: self.context.gist(pending), phase: Int::ZERO });
            }
        }
        parts
    }

    fn extension(&mut self, origin: usize, next: &Step, mut parts: Vec<Part>) -> Result<Vec<Guarded>> {
        // Where no part is live, other code may come by with the same outer values, or the loops may
        // rely on what is pending. The new instances must not run there.
        let mut reached = Guard::default();
        if !self.values.is_empty() && parts.iter().all(|part| !part.pending.is_empty()) {
            let mut cases: Vec<_> = parts.iter().map(|part| part.pending.clone()).collect();
            cases.sort();
            cases.dedup();
            reached = if cases.len() == 1 { cases.concat().into() } else { self.context.any_of(cases) };
        }
        let added = self.enter(Some(origin), &reached.all);
        reached.choices.retain(|choice| {
            let shapes: Vec<_> = choice.iter().map(Vec::as_slice).collect();
            !added
                .iter()
                .all(|part| self.context.assuming(&part.pending, |context| context.is_covered_by(&shapes)))
        });
        parts.retain(|part| self.plan.pieces[part.piece].end != Some(origin));
        parts.extend(added);
        let mut items = self.step(next, parts, false)?;
        items.iter_mut().for_each(|item| item.guard.choices.extend_from_slice(&reached.choices));
        Ok(items)
    }

    fn call(&mut self, part: Part) -> Option<Guarded> {
        if !part.pending.is_empty() && self.context.excludes(&part.pending) {
            return None;
        }
        let guard = self.context.gist(part.pending);
        let pieces = &self.plan.pieces;
        let piece = &pieces[part.piece];
        let siblings = pieces[..part.piece].iter().rev();
        let earlier = siblings
            .take_while(|other| other.leaf == piece.leaf && other.space.has_equal_tuples(&piece.space));
        let statement = part.piece - earlier.count();
        let coordinates = piece.shadows.coordinates.iter().map(|coordinate| self.value(coordinate)).collect();
        Some(Guarded { guard: guard.into(), code: vec![Code::Call { statement, coordinates }] })
    }

    /// Puts `items` inside one node, with the conditions that can leave it (see `Context::hoist`) outside.
    fn wrap(
        &mut self,
        mut items: Vec<Guarded>,
        level: usize,
        valid: &[Constraint],
        node: impl FnOnce(Vec<Code>) -> Code,
    ) -> Vec<Guarded> {
        if items.is_empty() {
            return items;
        }

        let guard = self.context.hoist(&mut items, level, valid);
        let body = self.context.assuming(&guard.all, |context| context.close(items));
        vec![Guarded { guard, code: vec![node(body)] }]
    }

    /// An expression over the outer dimensions, in terms of the counters.
    fn value(&mut self, expr: &Linear) -> Linear {
        let values = &self.values;
        let value_of = |var: Var| values.get(var.level() - 1).filter(|_| !var.is_floor())?.as_ref();
        self.context.variables.substitute(expr, 1, &value_of)
    }

    fn in_counters<'c>(&mut self, constraints: impl IntoIterator<Item = &'c Constraint>) -> Conjunction {
        let converted = constraints.into_iter().map(|constraint| {
            let expr = self.value(&constraint.expr);
            self.context.variables.constraint(expr, constraint.relation.clone())
        });
        converted.collect()
    }

    fn assuming<'c, T>(
        &mut self,
        facts: impl IntoIterator<Item = &'c Constraint>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let count = self.context.facts().len();
        self.context.assume(facts);
        let result = work(self);
        self.context.truncate(count);
        result
    }
}
