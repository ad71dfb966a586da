//! The addresses that a loop's [`Prefetch`](polyloom_scop::Prefetch) marks ask for.

use std::collections::HashSet;

use polyloom_scop::BinaryOp;

use super::alias::Reference;
use crate::ir::{CACHE_LINE, For, Function, Inst, Linear, Op, Ty, Value};

/// So many steps of a register tile cover the latency of L2.
const STEPS_AHEAD: i64 = 4;

/// The counter and the step of each loop around a nest, outermost first.
pub type Enclosing<'a> = &'a [(Value, i64)];

/// The lines of the accumulators in the next rows, a whole row of nests ahead: the walk along a row is
/// one that the processor follows by itself.
pub fn accumulators<'a>(written: impl Iterator<Item = &'a Reference>, enclosing: Enclosing) -> Vec<Inst> {
    let next_rows =
        written.filter(|first| first.ty.is_vector()).filter_map(|Reference { address, ty, .. }| {
            let (column, rows) = address.subscripts.split_last()?;
            let starts_line = column.constant() * i64::from(ty.scalar.bytes()) % CACHE_LINE == 0;
            let &(counter, step) =
                enclosing.iter().rfind(|scan| rows.iter().any(|row| row.coefficient(scan.0) != 0))?;
            starts_line.then(|| Inst::Prefetch(address.substitute(counter, &(Linear::from(counter) + step))))
        });
    next_rows.collect()
}

/// While a nest reads some rows, it requests the next nest's, a row in each step.
pub fn rows(function: &mut Function, scan: &mut For, references: &[Reference], enclosing: Enclosing) {
    let (mut done, is_innermost) = (HashSet::new(), scan.body.is_straight_line());
    for load in references.iter().filter(|r| !r.is_store && !r.ty.is_vector()) {
        let [.., row, column] = &load.address.subscripts[..] else { continue };
        let Some(&(outer, step)) = enclosing.iter().rfind(|scan| row.coefficient(scan.0) != 0) else {
            continue;
        };
        if !is_innermost || column.coefficient(scan.counter) != 1 || !done.insert(load.address.memory) {
            continue;
        }
        let per_line = CACHE_LINE / i64::from(load.ty.bytes());
        let mask = function.define(&mut scan.body.insts, Ty::INDEX, Op::Int((per_line.min(8) - 1).into()));
        for taken in 0..if scan.transposes { scan.step } else { 1 } {
            let now = function.define(
                &mut scan.body.insts,
                Ty::INDEX,
                Op::Linear(Linear::from(scan.counter) + taken),
            );
            let turn = function.define(&mut scan.body.insts, Ty::INDEX, Op::Binary(BinaryOp::And, now, mask));
            let mut address = load.address.substitute(outer, &(Linear::from(outer) + step));
            let at = address.subscripts.len() - 2;
            address.subscripts[at] = address.subscripts[at].clone() + turn;
            scan.body.insts.push(Inst::Prefetch(address));
        }
    }
}

/// The first lines of the rows that the next nest reads element by element.
pub fn row_starts(scan: &For, references: &[Reference], enclosing: Enclosing) -> Vec<Inst> {
    let next_row = |load: &Reference| {
        let [.., row, column] = &load.address.subscripts[..] else { return None };
        let &(outer, step) = enclosing.iter().rfind(|scan| row.coefficient(scan.0) != 0)?;
        let start = load
            .address
            .substitute(outer, &(Linear::from(outer) + step))
            .substitute(scan.counter, &scan.lower);
        (column.coefficient(scan.counter) == 1).then_some(Inst::Prefetch(start))
    };
    let is_walked =
        |load: &&Reference| !load.is_store && !load.ty.is_vector() && scan.body.is_straight_line();
    let defined: HashSet<Value> = scan.body.insts.iter().flat_map(Inst::definitions).collect();
    let is_known = |load: &&Reference| !load.address.values().any(|value| defined.contains(&value));
    references.iter().filter(is_walked).filter(is_known).filter_map(next_row).collect()
}

/// Each step requests the vectors of a later one.
pub fn panel(scan: &mut For, references: &[Reference]) {
    if let [Inst::For(inner)] = &mut scan.body.insts[..] {
        return panel(inner, references);
    }
    let later = Linear::from(scan.counter) + STEPS_AHEAD * scan.step;
    let mut requested: Vec<&Reference> = Vec::new();
    for load in references.iter().filter(|r| !r.is_store && r.ty.is_vector()) {
        let [.., row, _] = &load.address.subscripts[..] else { continue };
        if row.coefficient(scan.counter) != 0 && !requested.iter().any(|other| other.same_elements(load)) {
            requested.push(load);
            scan.body.insts.push(Inst::Prefetch(load.address.substitute(scan.counter, &later)));
        }
    }
}
