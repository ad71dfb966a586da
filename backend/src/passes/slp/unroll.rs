//! Fills a vector with several iterations of a loop that writes one short tuple after another.
//!
//! Unrolling keeps the order of all instances, so only the dependence graph decides what is legal.

use super::graph::Graph;
use super::{Candidate, MAX_LENGTH, Pass, Surroundings, cost, lane_counts, roots, rows};
use crate::Result;
use crate::ir::{Block, For, Function, Inst, Linear, Op};
use crate::passes::unroll::{copy, split};

/// A vector body that costs no more is repeated once, as counting and branching would be much of it.
const SHORT_BODY: u32 = 24;

/// So many iterations in vectors.
struct Unrolled {
    candidate: Candidate,
    factor: u32,
    remarks: Vec<String>,
}

impl Pass<'_> {
    /// The loops that replace `scan`, whose body is the best that was made of one `original` iteration.
    pub(super) fn unroll(
        &mut self,
        scan: &For,
        original: &[Inst],
        around: &Surroundings,
    ) -> Result<Option<Vec<Inst>>> {
        let Some((tuple, bytes)) = self.tuple(scan, original, around) else { return Ok(None) };
        let each = cost::of(&scan.body.insts, self.function, self.facts, around);
        let most_iterations =
            scan.upper.offset_from(&scan.lower).map_or(i64::MAX, |span| span / scan.step + 1);
        let mut best: Option<Unrolled> = None;
        for lanes in lane_counts(self.facts.settings.vector_bytes / bytes) {
            let factor = lanes >> tuple.trailing_zeros().min(lanes.ilog2());
            if factor == 1
                || i64::from(factor) > most_iterations
                || factor as usize * original.len() > MAX_LENGTH
            {
                continue;
            }
            let step = scan.step * i64::from(factor);
            let counters =
                (0..step).step_by(scan.step as usize).map(|ahead| Linear::from(scan.counter) + ahead);
            let copies: Vec<_> =
                counters.flat_map(|counter| copy(self.function, original, scan.counter, &counter)).collect();
            let wide = Surroundings { live_out: Default::default(), counter: Some((scan.counter, step)) };
            let graph = Graph::of(&copies, self.function, self.facts, &wide);
            let roots = roots::find(&graph, self.function, lanes);
            let Some(candidate) = self.attempt(&graph, &roots)? else { continue };
            // The next compiler may vectorize the loop as it is, so a small gain is none.
            let (after, before) = (candidate.cost, factor * each);
            let converts = candidate.insts.iter().any(|inst| is_conversion(inst, self.function));
            let pays = if tuple == 1 { 4 * after < before && !converts } else { 4 * after < 3 * before };
            // Narrower vectors are tried for as long as they make an iteration cheaper.
            if best
                .as_ref()
                .is_some_and(|wider| !pays || wider.candidate.cost * factor <= after * wider.factor)
            {
                break;
            } else if pays {
                let describe = |subject| {
                    format!(
                        "bundles {subject} of {factor} iterations into vectors of {lanes} lanes, \
                         which cost {after} instead of {before}"
                    )
                };
                let remarks =
                    roots.iter().filter_map(|root| root.subject(&graph, self.function)).map(describe);
                best = Some(Unrolled { remarks: remarks.collect(), candidate, factor });
            }
        }
        let Some(Unrolled { candidate, factor, remarks }) = best else { return Ok(None) };
        self.log.crossed.extend(candidate.crossed);
        self.log.remarks.extend(remarks);
        let (mut insts, mut factor) = (candidate.insts, i64::from(factor));
        if tuple > 1 && candidate.cost <= SHORT_BODY && 2 * factor <= most_iterations {
            let next = Linear::from(scan.counter) + scan.step * factor;
            insts.extend(copy(self.function, &insts, scan.counter, &next));
            factor *= 2;
        }
        Ok(Some(split(self.function, scan, Block { insts, yields: Vec::new() }, factor)))
    }

    /// The number and the size of adjacent elements that an iteration stores where the one before stopped.
    ///
    /// A loop over single elements is one for the loop vectorizers, unless it promotes small integers.
    fn tuple(&self, scan: &For, body: &[Inst], around: &Surroundings) -> Option<(u32, u32)> {
        let ty = |value| self.function.ty(value);
        if body.iter().flat_map(Inst::definitions).any(|value| ty(value).is_vector()) {
            return None;
        }
        let promotes =
            body.iter().any(|inst| matches!(inst, Inst::Let(_, Op::Cast(from)) if ty(*from).bytes() < 4));
        let graph = Graph::of(body, self.function, self.facts, around);
        roots::store_chains(&graph, self.function).into_iter().find_map(|chain| {
            let Inst::Store(address, value) = &body[chain[0]] else { return None };
            let next = address.substitute(scan.counter, &(Linear::from(scan.counter) + scan.step));
            let end = rows::advanced(&rows::joined(address, self.function), chain.len() as i64);
            let is_dense = rows::joined(&next, self.function) == end;
            (is_dense && (chain.len() > 1 || promotes)).then(|| (chain.len() as u32, ty(*value).bytes()))
        })
    }
}

/// Whether it changes the width of lanes, which a loop vectorizer does on full registers.
fn is_conversion(inst: &Inst, function: &Function) -> bool {
    matches!(inst, Inst::Let(to, Op::Cast(from)) if function.ty(*to).is_vector() && function.ty(*to).bytes() != function.ty(*from).bytes())
}
