//! Superword-level parallelism: bundles alike scalar operations of straight-line code into vectors
//! (Larsen and Amarasinghe, PLDI 2000, in the bottom-up form).
//!
//! An attempt starts from some [`roots`] and follows their operands, [`bundle`] by bundle. That only
//! adds vector instructions. [`schedule`] then orders old and new together, which fails if they form a
//! cycle, and drops what is dead. The result replaces the old code if its [`cost`] is lower. A root
//! that fails is tried again with half as many lanes.

mod bounds;
mod bundle;
mod cost;
mod graph;
mod roots;
mod rows;
mod schedule;
mod shape;
#[cfg(test)]
mod tests;
mod unroll;

use std::collections::{BTreeSet, HashMap, HashSet};

use polyloom_presburger::tick;

use self::bundle::Bundler;
use self::graph::Graph;
use self::roots::Root;
use super::alias::Ranges;
use crate::Result;
use crate::ir::{Block, Function, Inst, MemoryId, Op, Value};

/// Longer code is taken in pieces, since the dependence graph is quadratic.
const MAX_LENGTH: usize = 1024;
/// How often the roots of one piece are tried one by one, for each number of lanes.
const MAX_ATTEMPTS: usize = 16;

#[derive(Clone, Copy)]
pub struct Settings {
    pub vector_bytes: u32,
    /// Whether floating-point reductions are roots.
    pub reassociate: bool,
    /// Whether adjacent stores are roots. The lanes of a vector variable always are.
    pub store_roots: bool,
}

/// Returns what it did and why not more.
pub fn run(function: &mut Function, settings: Settings) -> Result<Vec<String>> {
    let mut definitions = HashMap::new();
    function.body.walk(&mut |inst| {
        if let Inst::Let(value, op) = inst {
            definitions.insert(*value, op.clone());
        }
    });
    let facts = Facts { settings, ranges: Ranges::of(function), definitions };
    let uses = function.body.use_counts(function.types.len());
    let mut body = std::mem::take(&mut function.body);
    let mut pass = Pass { function, facts: &facts, uses, log: Log::default() };
    pass.block(&mut body, false)?;
    let Log { crossed, remarks } = pass.log;
    rows::join(function, &mut body, &crossed);
    function.body = body;
    Ok(remarks.into_iter().collect())
}

/// What holds throughout the pass.
struct Facts {
    settings: Settings,
    ranges: Ranges,
    /// How each value was computed before the pass.
    definitions: HashMap<Value, Op>,
}

/// What the code around a piece of straight-line code means for it.
struct Surroundings {
    live_out: HashSet<Value>,
    /// The counter and the step of the loop, if the piece is its whole body.
    counter: Option<(Value, i64)>,
}

/// The side effects of the attempts that were kept.
#[derive(Default)]
struct Log {
    /// The memories in which a vector covers more than one row.
    crossed: BTreeSet<MemoryId>,
    remarks: BTreeSet<String>,
}

/// Straight-line code that could take the place of other code.
struct Candidate {
    insts: Vec<Inst>,
    cost: u32,
    crossed: BTreeSet<MemoryId>,
}

struct Pass<'a> {
    function: &'a mut Function,
    facts: &'a Facts,
    uses: Vec<u32>,
    log: Log,
}

impl Pass<'_> {
    fn block(&mut self, block: &mut Block, is_checked: bool) -> Result<()> {
        let mut insts = std::mem::take(&mut block.insts).into_iter().peekable();
        let is_plain = |inst: &Inst| is_checked && matches!(inst, Inst::Let(..) | Inst::Store(..));
        loop {
            let piece: Vec<_> = std::iter::from_fn(|| insts.next_if(is_plain)).take(MAX_LENGTH).collect();
            if !piece.is_empty() {
                let around = self.surroundings(&piece, None);
                block.insts.extend(self.improve(piece, &around)?);
                continue;
            }
            match insts.next() {
                None => return Ok(()),
                // Its scalar accesses are for the pass that transposes.
                Some(Inst::For(scan)) if scan.transposes => block.insts.push(Inst::For(scan)),
                Some(Inst::For(mut scan))
                    if scan.carried.is_empty()
                        && scan.body.is_straight_line()
                        && scan.body.insts.len() <= MAX_LENGTH =>
                {
                    let original = std::mem::take(&mut scan.body.insts);
                    let around = self.surroundings(&original, Some((scan.counter, scan.step)));
                    let before = std::mem::take(&mut self.log.remarks);
                    scan.body.insts = self.improve(original.clone(), &around)?;
                    let about_one_iteration = std::mem::replace(&mut self.log.remarks, before);
                    match self.unroll(&scan, &original, &around)? {
                        Some(loops) => block.insts.extend(loops),
                        None => {
                            self.log.remarks.extend(about_one_iteration);
                            block.insts.push(Inst::For(scan));
                        }
                    }
                }
                Some(mut inst) => {
                    let is_checked = is_checked || matches!(inst, Inst::Checked(_));
                    inst.blocks_mut().into_iter().try_for_each(|inner| self.block(inner, is_checked))?;
                    block.insts.push(inst);
                }
            }
        }
    }

    fn surroundings(&self, piece: &[Inst], counter: Option<(Value, i64)>) -> Surroundings {
        let mut elsewhere: HashMap<Value, u32> =
            piece.iter().flat_map(Inst::definitions).map(|value| (value, self.uses[value.0])).collect();
        for operand in piece.iter().flat_map(Inst::operands) {
            elsewhere.entry(operand).and_modify(|count| *count -= 1);
        }
        Surroundings { live_out: elsewhere.into_iter().filter(|e| e.1 > 0).map(|e| e.0).collect(), counter }
    }

    /// Roots are tried together first, as they may share bundles that no single one pays for.
    fn improve(&mut self, mut insts: Vec<Inst>, around: &Surroundings) -> Result<Vec<Inst>> {
        let mut graph = Graph::of(&insts, self.function, self.facts, around);
        let mut refusals = HashMap::new();
        for lanes in lane_counts(self.facts.settings.vector_bytes) {
            let (mut together, mut refused) = (true, 0);
            for _ in 0..=MAX_ATTEMPTS {
                let all = roots::find(&graph, self.function, lanes);
                let end = if together { all.len() } else { all.len().min(refused + 1) };
                let Some(roots) = all.get(refused..end).filter(|roots| !roots.is_empty()) else { break };
                let subjects =
                    roots.iter().filter_map(|root| root.subject(&graph, self.function)).collect::<Vec<_>>();
                let before = cost::of(&insts, self.function, self.facts, around);
                match self.attempt(&graph, roots)? {
                    Some(candidate) if candidate.cost < before => {
                        for subject in subjects {
                            refusals.remove(&subject);
                            self.log
                                .remarks
                                .insert(format!("bundles {subject} into vectors of {lanes} lanes"));
                        }
                        self.log.crossed.extend(candidate.crossed);
                        insts = candidate.insts;
                        graph = Graph::of(&insts, self.function, self.facts, around);
                    }
                    _ if roots.len() > 1 => {}
                    failure => {
                        let reason = failure.map_or("a bundle would depend on itself".to_owned(), |worse| {
                            format!("{lanes} lanes would cost {} instead of {before}", worse.cost)
                        });
                        refusals.extend(subjects.into_iter().map(|subject| (subject, reason.clone())));
                        refused += 1;
                    }
                }
                together = false;
            }
        }
        let refusals =
            refusals.into_iter().map(|(subject, why)| format!("leaves some of {subject} scalar: {why}"));
        self.log.remarks.extend(refusals);
        Ok(insts)
    }

    /// The code with `roots` as vectors, unless no order of it exists.
    fn attempt(&mut self, graph: &Graph, roots: &[Root]) -> Result<Option<Candidate>> {
        tick(graph.insts.len() as u64)?;
        let mut bundler = Bundler::new(graph, self.function);
        roots.iter().for_each(|root| root.bundle(&mut bundler));
        let plan = bundler.finish();
        // A scalar user takes its lane from the vector, unless computing it again is better.
        let orders = [true, false].into_iter().filter_map(|extract| schedule::order(graph, &plan, extract));
        let candidates = orders.map(|insts| {
            let cost = cost::of(&insts, self.function, self.facts, graph.around);
            Candidate { insts, cost, crossed: plan.crossed.clone() }
        });
        Ok(candidates.min_by_key(|candidate| candidate.cost))
    }
}

/// The powers of two from `most` down to two.
fn lane_counts(most: u32) -> impl Iterator<Item = u32> {
    (1..=most.max(1).ilog2()).rev().map(|exponent| 1 << exponent)
}
