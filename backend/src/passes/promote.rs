//! Scalar replacement: keeps elements in registers from one iteration to the next.
//!
//! An element that every iteration of a perfect nest touches is loaded before the nest and stored
//! after it. A load of what the previous iteration stored takes the stored value instead. Both
//! happen under a test that the nest runs at all, so memory is touched only where it was before.

use std::collections::{HashMap, HashSet};

use polyloom_presburger::tick;
use polyloom_scop::{BinaryOp, Comparison};

use super::alias::{Ranges, Reference};
use crate::Result;
use crate::ir::{Block, CACHE_LINE, Carried, For, Function, If, Inst, Linear, Op, Ty, Value};

/// Bodies with more accesses are left alone: the work is quadratic, and the registers are long gone.
const MAX_REFERENCES: usize = 512;

/// With fewer, a prefetch in each step would be much of the work.
const MIN_PREFETCHING_ACCUMULATORS: usize = 4;
/// With fewer, a step has no load port to spare for a prefetch of each line that it reads.
const MIN_STREAMING_ACCUMULATORS: usize = 16;
/// So many steps of a register block cover the latency of the second cache.
const STEPS_AHEAD: i64 = 4;

pub fn run(function: &mut Function) -> Result<()> {
    let ranges = Ranges::of(function);
    let mut body = std::mem::take(&mut function.body);
    Promotion { function, ranges }.block(&mut body, &[])?;
    function.body = body;
    Ok(())
}

struct Promotion<'a> {
    function: &'a mut Function,
    ranges: Ranges,
}

/// Elements that live in a register while a nest runs.
struct Resident {
    /// The first access in the body.
    first: Reference,
    is_written: bool,
}

/// The counter and the step of each loop around a nest, outermost first.
type Enclosing<'a> = &'a [(Value, i64)];

/// The loops of the perfect, rectangular nest that starts at `scan`, if its body is straight-line.
fn perfect_nest(scan: &For) -> Option<Vec<&For>> {
    let mut nest = vec![scan];
    while let [Inst::For(inner)] = &nest[nest.len() - 1].body.insts[..] {
        let moves = |outer: &&For| {
            inner.lower.coefficient(outer.counter) != 0 || inner.upper.coefficient(outer.counter) != 0
        };
        if nest.iter().any(moves) {
            return None;
        }
        nest.push(inner);
    }
    let plain = nest.iter().all(|scan| scan.carried.is_empty());
    (plain && nest[nest.len() - 1].body.is_straight_line()).then_some(nest)
}

impl Promotion<'_> {
    fn block(&mut self, block: &mut Block, enclosing: Enclosing) -> Result<()> {
        for mut inst in std::mem::take(&mut block.insts) {
            let mut inside = enclosing.to_vec();
            if let Inst::For(scan) = &mut inst {
                inside.push((scan.counter, scan.step));
                if let Some(replacement) = self.nest(scan, enclosing)? {
                    block.insts.extend(replacement);
                    continue;
                }
            }
            for inner in inst.blocks_mut() {
                self.block(inner, &inside)?;
            }
            block.insts.push(inst);
        }
        Ok(())
    }

    /// The code that replaces the nest at `scan`, if there is something to keep in registers.
    fn nest(&mut self, scan: &For, enclosing: Enclosing) -> Result<Option<Vec<Inst>>> {
        let Some(nest) = perfect_nest(scan) else { return Ok(None) };
        let body = &nest[nest.len() - 1].body;
        let references: Vec<_> =
            body.insts.iter().filter_map(|inst| Reference::of(inst, self.function)).collect();
        if references.len() > MAX_REFERENCES {
            return Ok(None);
        }
        tick(references.len() as u64)?;
        let defined: HashSet<Value> = body.insts.iter().flat_map(Inst::definitions).collect();
        let varies = |value: Value| defined.contains(&value) || nest.iter().any(|l| l.counter == value);
        let residents = self.residents(&references, varies);
        let recurrences = match nest[..] {
            [only] => self.recurrences(only, &references, &defined),
            // An outer loop is worth it for accumulators only; else its inner loop gets the turn.
            _ if residents.iter().any(|resident| resident.is_written) => Vec::new(),
            _ => return Ok(None),
        };
        if residents.is_empty() && recurrences.is_empty() {
            return Ok(None);
        }

        let mut result = Vec::new();
        let runs = self.runs(&nest, &mut result);
        let mut scan = scan.clone();
        let mut then = Block::default();
        let mut renamed = HashMap::new();
        for (load, stored) in recurrences {
            let first = Op::Load(load.address.substitute(scan.counter, &scan.lower));
            let initial = self.function.define(&mut then.insts, load.ty, first);
            let (current, result) = (self.function.new_value(load.ty), self.function.new_value(load.ty));
            scan.carried.push(Carried { initial, current, result });
            scan.body.yields.push(stored);
            renamed.insert(load.value, current);
        }
        let mut stores = Vec::new();
        for Resident { first, is_written } in &residents {
            let op = Op::Load(first.address.clone());
            let initial = self.function.define(&mut then.insts, first.ty, op);
            let last = self.carry(&mut scan, first, initial, *is_written, &mut renamed);
            stores.extend(is_written.then(|| Inst::Store(first.address.clone(), last)));
        }
        then.insts.extend(prefetches(&residents, enclosing));
        let accumulators: Vec<_> = residents.iter().filter(|resident| resident.is_written).collect();
        if nest.len() == 1 && accumulators.len() >= MIN_PREFETCHING_ACCUMULATORS {
            self.prefetch_rows(&mut scan, &references, enclosing, accumulators[0].first.ty.is_vector());
        }
        if accumulators.len() >= MIN_STREAMING_ACCUMULATORS {
            prefetch_panels(&mut scan, &references);
        }
        scan.body.for_each_use_mut(&mut |value| {
            while let Some(new) = renamed.get(value) {
                *value = *new;
            }
        });
        then.insts.push(Inst::For(Box::new(scan)));
        then.insts.extend(stores);
        match runs {
            Some(condition) => {
                let branch = If { condition, then, otherwise: Block::default(), results: Vec::new() };
                result.push(Inst::If(Box::new(branch)));
            }
            None => result.extend(then.insts),
        }
        Ok(Some(result))
    }

    /// Short rows of the caller's arrays end before the processor has noticed the walk along them.
    /// So while a nest reads some rows, it requests the next nest's, a row in each step.
    fn prefetch_rows(
        &mut self,
        scan: &mut For,
        references: &[Reference],
        enclosing: Enclosing,
        may_be_packed: bool,
    ) {
        let mut done = HashSet::new();
        for load in references.iter().filter(|r| !r.is_store && !r.ty.is_vector()) {
            let [.., row, column] = &load.address.subscripts[..] else { continue };
            let strides = &self.function.memories[load.address.memory.0].strides;
            let is_packed = may_be_packed && strides[strides.len() - 2].as_constant().is_some();
            let Some(&(outer, step)) = enclosing.iter().rfind(|scan| row.coefficient(scan.0) != 0) else {
                continue;
            };
            let per_line = CACHE_LINE / i64::from(load.ty.bytes());
            if is_packed || column.coefficient(scan.counter) != 1 || !done.insert(load.address.memory) {
                continue;
            }
            let mask =
                self.function.define(&mut scan.body.insts, Ty::INDEX, Op::Int((per_line.min(8) - 1).into()));
            let turn = self.function.define(
                &mut scan.body.insts,
                Ty::INDEX,
                Op::Binary(BinaryOp::And, scan.counter, mask),
            );
            let mut address = load.address.substitute(outer, &(Linear::from(outer) + step));
            let at = address.subscripts.len() - 2;
            address.subscripts[at] = address.subscripts[at].clone() + turn;
            scan.body.insts.push(Inst::Prefetch(address));
        }
    }

    /// The fixed addresses that no access under another name can disturb or observe.
    fn residents(&self, references: &[Reference], varies: impl Fn(Value) -> bool) -> Vec<Resident> {
        let mut residents: Vec<Resident> = Vec::new();
        for first in references {
            if first.address.values().any(&varies) || residents.iter().any(|r| r.first.same_elements(first)) {
                continue;
            }
            let is_written = references.iter().any(|other| other.is_store && other.same_elements(first));
            let harmless = |other: &Reference| {
                other.same_elements(first)
                    || !(is_written || other.is_store)
                    || self.ranges.disjoint(first, other)
            };
            if references.iter().all(harmless) {
                residents.push(Resident { first: first.clone(), is_written });
            }
        }
        residents
    }

    /// The loads that find what the previous iteration stored, each with the stored value.
    fn recurrences(
        &self,
        scan: &For,
        references: &[Reference],
        defined: &HashSet<Value>,
    ) -> Vec<(Reference, Value)> {
        let next = Linear::from(scan.counter) + scan.step;
        let untouched = |reference: &Reference, by: &[Reference]| {
            by.iter().all(|other| !other.is_store || self.ranges.disjoint(reference, other))
        };
        let source = |(position, load): (usize, &Reference)| {
            let later = Reference { address: load.address.substitute(scan.counter, &next), ..load.clone() };
            let moves = later.address != load.address && !load.address.values().any(|v| defined.contains(&v));
            if load.is_store || !moves {
                return None;
            }
            let at = references.iter().rposition(|other| other.is_store && other.same_elements(&later))?;
            let survives =
                untouched(&later, &references[at + 1..]) && untouched(load, &references[..position]);
            survives.then(|| (load.clone(), references[at].value))
        };
        references.iter().enumerate().filter_map(source).collect()
    }

    /// The condition that every loop of the nest has an iteration, unless that is evident.
    fn runs(&mut self, nest: &[&For], insts: &mut Vec<Inst>) -> Option<Value> {
        let mut all = None;
        for scan in nest.iter().filter(|scan| !matches!(scan.upper.offset_from(&scan.lower), Some(0..))) {
            let [lower, upper] = [&scan.lower, &scan.upper]
                .map(|bound| self.function.define(insts, Ty::INDEX, Op::Linear(bound.clone())));
            let this = self.function.define(insts, Ty::BOOL, Op::Compare(Comparison::Le, lower, upper));
            all = Some(all.map_or(this, |all| {
                self.function.define(insts, Ty::BOOL, Op::Binary(BinaryOp::And, all, this))
            }));
        }
        all
    }

    /// Replaces the accesses like `place` in the nest by a value that starts as `initial`, and
    /// returns its name after the nest.
    fn carry(
        &mut self,
        scan: &mut For,
        place: &Reference,
        initial: Value,
        is_written: bool,
        renamed: &mut HashMap<Value, Value>,
    ) -> Value {
        let current = if is_written { self.function.new_value(place.ty) } else { initial };
        let mut latest = current;
        if let [Inst::For(inner)] = &mut scan.body.insts[..] {
            latest = self.carry(inner, place, current, is_written, renamed);
        } else {
            scan.body.insts.retain(|inst| {
                let Some(access) = Reference::of(inst, self.function).filter(|r| r.same_elements(place))
                else {
                    return true;
                };
                if access.is_store {
                    latest = access.value;
                } else {
                    renamed.insert(access.value, latest);
                }
                false
            });
        }
        if !is_written {
            return initial;
        }
        let result = self.function.new_value(place.ty);
        scan.carried.push(Carried { initial, current, result });
        scan.body.yields.push(latest);
        result
    }
}

/// A nest cannot start until its accumulators arrive. Those of the next rows are requested now, a
/// whole row of nests ahead: the walk along a row is one that the processor follows by itself.
fn prefetches(residents: &[Resident], enclosing: Enclosing) -> Vec<Inst> {
    let accumulators = residents.iter().filter(|r| r.is_written && r.first.ty.is_vector());
    let next_rows = accumulators.filter_map(|resident| {
        let address = &resident.first.address;
        let (column, rows) = address.subscripts.split_last()?;
        let starts_line = column.constant() * i64::from(resident.first.ty.scalar.bytes()) % CACHE_LINE == 0;
        let &(counter, step) =
            enclosing.iter().rfind(|scan| rows.iter().any(|row| row.coefficient(scan.0) != 0))?;
        starts_line.then(|| Inst::Prefetch(address.substitute(counter, &(Linear::from(counter) + step))))
    });
    next_rows.collect()
}

/// Where each vector is a whole line, a register block drains its panel faster than the processor
/// fills the first cache by itself. So each step requests the lines of a later one.
fn prefetch_panels(scan: &mut For, references: &[Reference]) {
    if let [Inst::For(inner)] = &mut scan.body.insts[..] {
        return prefetch_panels(inner, references);
    }
    let later = Linear::from(scan.counter) + STEPS_AHEAD * scan.step;
    let mut requested: Vec<&Reference> = Vec::new();
    for load in references.iter().filter(|r| !r.is_store && i64::from(r.ty.bytes()) >= CACHE_LINE) {
        let [.., row, _] = &load.address.subscripts[..] else { continue };
        if row.coefficient(scan.counter) != 0 && !requested.iter().any(|other| other.same_elements(load)) {
            requested.push(load);
            scan.body.insts.push(Inst::Prefetch(load.address.substitute(scan.counter, &later)));
        }
    }
}
