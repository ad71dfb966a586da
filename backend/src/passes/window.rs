//! Loads that find what this iteration and the last ones have stored: recurrences, and sliding windows.
//!
//! Where a loop takes several steps of a stencil at once, a later step reads a window that slides one vector behind
//! the stores of an earlier one. Its vectors are shuffled out of registers: a load that overlaps two stores in
//! flight would wait until both have reached the cache.

use std::collections::HashSet;

use super::alias::{Ranges, Reference};
use crate::ir::{Block, For, Function, Inst, Linear, Op, Value};

/// Bodies with more accesses are left alone: the work is quadratic, and the registers are long gone.
pub const MAX_REFERENCES: usize = 512;

/// What a load will find in the next iteration.
pub enum Next {
    Stored(Value),
    Shuffled(Op),
}

/// The elements by which a vector starts before another of its row, if they are fewer than `vectors` have.
fn lag(load: &Reference, store: &Reference, vectors: u32) -> Option<u32> {
    let columns = store.address.subscripts.last()?.offset_from(load.address.subscripts.last()?)?;
    let lag = u32::try_from(columns).ok().filter(|lag| (1..vectors * store.ty.lanes).contains(lag))?;
    (load.ty == store.ty && load.address.clone().along_row(columns) == store.address).then_some(lag)
}

/// The vector that ends where `store` begins.
fn behind(store: &Reference) -> Reference {
    Reference { address: store.address.clone().along_row(-i64::from(store.ty.lanes)), ..store.clone() }
}

/// The vector that starts so many elements before the stored one, given the one `behind` that.
fn straddling(behind: Value, store: &Reference, lag: u32) -> Op {
    Op::Shuffle(behind, store.value, (store.ty.lanes - lag..2 * store.ty.lanes - lag).collect())
}

/// The accesses of a loop's straight-line body, in order.
pub struct Accesses<'a> {
    pub scan: &'a For,
    pub references: &'a [Reference],
    pub ranges: &'a Ranges,
}

impl Accesses<'_> {
    fn in_next_iteration(&self, reference: &Reference) -> Reference {
        let next = Linear::from(self.scan.counter) + self.scan.step;
        Reference { address: reference.address.substitute(self.scan.counter, &next), ..reference.clone() }
    }

    fn is_untouched(&self, reference: &Reference, by: &[Reference]) -> bool {
        by.iter().all(|other| !other.is_store || self.ranges.disjoint(reference, other))
    }

    /// Whether the store at this position fills a row vector by vector, and no other touches its last two.
    fn slides(&self, at: usize) -> bool {
        let store = &self.references[at];
        let is_alone = |vector: &Reference| {
            self.is_untouched(vector, &self.references[..at])
                && self.is_untouched(vector, &self.references[at + 1..])
        };
        store.is_store
            && store.ty.is_vector()
            && self.in_next_iteration(&behind(store)).same_elements(store)
            && is_alone(store)
            && is_alone(&behind(store))
    }

    /// The loads that can take their value from the previous iteration. `defined` has the values of the body.
    pub fn recurrences(&self, defined: &HashSet<Value>) -> Vec<(Reference, Next)> {
        let all = self.references;
        let source = |(position, load): (usize, &Reference)| {
            let later = self.in_next_iteration(load);
            let moves = later.address != load.address && !load.address.values().any(|v| defined.contains(&v));
            if load.is_store || !moves || !self.is_untouched(load, &all[..position]) {
                return None;
            }
            if let Some(at) = all.iter().rposition(|other| other.is_store && other.same_elements(&later)) {
                let survives = self.is_untouched(&later, &all[at + 1..]);
                return survives.then(|| (load.clone(), Next::Stored(all[at].value)));
            }
            let (store, lag) = all.iter().enumerate().find_map(|(at, store)| {
                lag(&later, store, 1).filter(|_| self.slides(at)).map(|lag| (store, lag))
            })?;
            let behind = all.iter().find(|other| other.same_elements(&behind(store)))?;
            Some((load.clone(), Next::Shuffled(straddling(behind.value, store, lag))))
        };
        all.iter().enumerate().filter_map(source).collect()
    }
}

/// Splits each load that overlaps the latest store into that store's value and the vector behind it, which
/// promotion then keeps in a register.
pub fn run(function: &mut Function) {
    let ranges = Ranges::of(function);
    let mut body = std::mem::take(&mut function.body);
    visit(function, &ranges, &mut body);
    function.body = body;
}

fn visit(function: &mut Function, ranges: &Ranges, block: &mut Block) {
    for inst in &mut block.insts {
        match inst {
            Inst::For(scan) if scan.body.is_straight_line() => split(function, ranges, scan),
            _ => inst.blocks_mut().into_iter().for_each(|inner| visit(function, ranges, inner)),
        }
    }
}

fn split(function: &mut Function, ranges: &Ranges, scan: &mut For) {
    let references: Vec<_> = scan.body.insts.iter().filter_map(|it| Reference::of(it, function)).collect();
    if references.len() > MAX_REFERENCES {
        return;
    }
    let accesses = Accesses { scan, references: &references, ranges };
    let has_window = |at: &usize| {
        let (store, lanes) = (&references[*at], references[*at].ty.lanes);
        let lags = |from: usize| {
            references[from..].iter().filter(|it| !it.is_store).filter_map(|load| lag(load, store, 2))
        };
        // A load straddles the vector behind the store, on one side or the other.
        let is_needed = lags(0).any(|lag| lag > lanes) || lags(*at).any(|lag| lag < lanes);
        // That vector exists if the body reads as far back in its row.
        let exists = lags(0).any(|lag| lag >= lanes);
        is_needed && exists && accesses.slides(*at)
    };
    let sliding: Vec<&Reference> =
        (0..references.len()).filter(has_window).map(|at| &references[at]).collect();
    let mut windows = Vec::new();
    for inst in std::mem::take(&mut scan.body.insts) {
        let insts = &mut scan.body.insts;
        let Some(access) = Reference::of(&inst, function) else {
            insts.push(inst);
            continue;
        };
        if access.is_store {
            insts.push(inst);
            let Some(store) = sliding.iter().find(|store| store.same_elements(&access)) else { continue };
            windows.push((*store, function.define(insts, store.ty, Op::Load(behind(store).address))));
            continue;
        }
        let overlap = windows
            .iter()
            .find_map(|(store, behind)| lag(&access, store, 1).map(|lag| straddling(*behind, store, lag)));
        insts.push(overlap.map_or(inst, |shuffle| Inst::Let(access.value, shuffle)));
    }
}
