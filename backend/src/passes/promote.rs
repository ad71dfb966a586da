//! Scalar replacement: keeps elements in registers from one iteration to the next.
//!
//! An element that every iteration of a perfect nest touches is loaded before the nest and stored
//! after it. A load of what the previous iteration stored takes the stored value instead. Both
//! happen under a test that the nest runs at all, so memory is touched only where it was before.

use std::collections::{HashMap, HashSet};

use polyloom_presburger::tick;
use polyloom_scop::{BinaryOp, Comparison, Prefetch};

use super::alias::{Ranges, Reference};
use super::prefetch::{self, Enclosing};
use super::window::{Accesses, MAX_REFERENCES, Next};
use crate::Result;
use crate::ir::{Block, Carried, For, Function, If, Inst, Op, Ty, Value};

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

/// `before`, and then a block that runs under a condition, if there is one.
fn when(condition: Option<Value>, then: Block, mut before: Vec<Inst>) -> Vec<Inst> {
    match condition {
        Some(condition) => {
            before.push(Inst::If(Box::new(If {
                condition,
                then,
                otherwise: Block::default(),
                results: Vec::new(),
            })));
        }
        None => before.extend(then.insts),
    }
    before
}

impl Promotion<'_> {
    fn block(&mut self, block: &mut Block, enclosing: Enclosing) -> Result<()> {
        for mut inst in std::mem::take(&mut block.insts) {
            let mut inside = enclosing.to_vec();
            if let Inst::For(scan) = &mut inst {
                inside.push((scan.counter, scan.step));
                if let Some(replacement) = self.nest(scan, enclosing)?.or_else(|| self.conditional(scan)) {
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
            [scan] => Accesses { scan, references: &references, ranges: &self.ranges }.recurrences(&defined),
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
        for (load, next) in recurrences {
            let first = Op::Load(load.address.substitute(scan.counter, &scan.lower));
            let initial = self.function.define(&mut then.insts, load.ty, first);
            let (current, result) = (self.function.new_value(load.ty), self.function.new_value(load.ty));
            scan.carried.push(Carried { initial, current, result });
            let next = match next {
                Next::Stored(value) => value,
                Next::Shuffled(op) => self.function.define(&mut scan.body.insts, load.ty, op),
            };
            scan.body.yields.push(next);
            renamed.insert(load.value, current);
        }
        let written = residents.iter().filter(|resident| resident.is_written).map(|resident| &resident.first);
        let mut stores = Vec::new();
        for Resident { first, is_written } in &residents {
            let op = Op::Load(first.address.clone());
            let initial = self.function.define(&mut then.insts, first.ty, op);
            let last = self.carry(&mut scan, first, initial, *is_written, &mut renamed);
            stores.extend(is_written.then(|| Inst::Store(first.address.clone(), last)));
        }
        for what in std::mem::take(&mut scan.prefetches) {
            match what {
                Prefetch::Accumulators => {
                    then.insts.extend(prefetch::accumulators(written.clone(), enclosing))
                }
                Prefetch::Rows => prefetch::rows(self.function, &mut scan, &references, enclosing),
                Prefetch::RowStarts => then.insts.extend(prefetch::row_starts(&scan, &references, enclosing)),
                Prefetch::Panel => prefetch::panel(&mut scan, &references),
                _ => {}
            }
        }
        scan.body.rename(&renamed);
        then.insts.push(Inst::For(Box::new(scan)));
        then.insts.extend(stores);
        Ok(Some(when(runs, then, result)))
    }

    /// The same for a loop with conditions. An element is stored after it only if some iteration would have.
    fn conditional(&mut self, scan: &For) -> Option<Vec<Inst>> {
        let (mut references, mut defined, mut is_plain) =
            (Vec::new(), HashSet::from([scan.counter]), scan.carried.is_empty());
        scan.body.walk(&mut |inst| {
            is_plain &= matches!(inst, Inst::Let(..) | Inst::Store(..) | Inst::If(_));
            references.extend(Reference::of(inst, self.function));
            defined.extend(inst.definitions());
        });
        (is_plain && references.len() <= MAX_REFERENCES).then_some(())?;
        let is_certain = |place: &Reference| {
            scan.body
                .insts
                .iter()
                .filter_map(|inst| Reference::of(inst, self.function))
                .any(|it| it.same_elements(place))
        };
        let is_read = |place: &Reference| references.iter().any(|it| !it.is_store && it.same_elements(place));
        let residents = self.residents(&references, |value| defined.contains(&value)).into_iter();
        let places: Vec<_> = residents
            .filter(|it| {
                it.is_written && !it.first.ty.is_vector() && (is_certain(&it.first) || !is_read(&it.first))
            })
            .map(|it| (is_read(&it.first), it.first))
            .collect();
        places.first()?;

        let (mut result, mut then, mut scan, mut renamed) =
            (Vec::new(), Block::default(), scan.clone(), HashMap::new());
        let (runs, mut stores) = (self.runs(&[&scan], &mut result), Vec::new());
        let [no, yes] = [0, 1].map(|truth| self.function.define(&mut then.insts, Ty::BOOL, Op::Int(truth)));
        for (is_read, place) in places {
            let start = if is_read { Op::Load(place.address.clone()) } else { Op::zero(place.ty) };
            let [value, is_stored] =
                [self.function.define(&mut then.insts, place.ty, start), no].map(|initial| {
                    let [current, result] =
                        [(); 2].map(|()| self.function.new_value(self.function.ty(initial)));
                    Carried { initial, current, result }
                });
            let latest =
                self.follow(&mut scan.body, &place, [value.current, is_stored.current], yes, &mut renamed);
            scan.carried.extend([value, is_stored]);
            scan.body.yields.extend(latest);
            let store = Block { insts: vec![Inst::Store(place.address, value.result)], yields: Vec::new() };
            stores = when(Some(is_stored.result), store, stores);
        }
        scan.body.rename(&renamed);
        then.insts.push(Inst::For(Box::new(scan)));
        then.insts.extend(stores);
        Some(when(runs, then, result))
    }

    /// Replaces the accesses to `place`. `latest` is what it holds at the start, and whether that has been stored.
    /// Returns the same for the end.
    fn follow(
        &mut self,
        block: &mut Block,
        place: &Reference,
        mut latest: [Value; 2],
        yes: Value,
        renamed: &mut HashMap<Value, Value>,
    ) -> [Value; 2] {
        block.insts.retain_mut(|inst| {
            if let Inst::If(branch) = inst {
                let ends = [&mut branch.then, &mut branch.otherwise]
                    .map(|side| self.follow(side, place, latest, yes, renamed));
                if ends != [latest; 2] {
                    latest = latest.map(|old| self.function.new_value(self.function.ty(old)));
                    branch.then.yields.extend(ends[0]);
                    branch.otherwise.yields.extend(ends[1]);
                    branch.results.extend(latest);
                }
            }
            let Some(access) = Reference::of(inst, self.function).filter(|it| it.same_elements(place)) else {
                return true;
            };
            if access.is_store {
                latest = [access.value, yes];
            } else {
                renamed.insert(access.value, latest[0]);
            }
            false
        });
        latest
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
