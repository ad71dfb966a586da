//! Vectors with one row in each lane.
//!
//! Lowering builds them from scalar loads, and takes them apart for scalar stores. Here a square of such accesses
//! becomes one vector for each row, and shuffles. What the loop hands to its next iteration stays in vectors.

use std::collections::{BTreeMap, HashMap};

use polyloom_presburger::tick;

use super::alias::{Ranges, Reference};
use crate::Result;
use crate::ir::{Address, Block, Carried, For, Function, Inst, Op, Ty, Value};

/// The lanes of so many bytes are a group, within which shuffles are cheapest.
const GROUP_BYTES: u32 = 16;

pub fn run(function: &mut Function) -> Result<()> {
    let ranges = Ranges::of(function);
    let mut body = std::mem::take(&mut function.body);
    Transposition { function, ranges }.block(&mut body)?;
    function.body = body;
    Ok(())
}

struct Transposition<'a> {
    function: &'a mut Function,
    ranges: Ranges,
}

/// The vector and the lane of each value that is taken out of one.
fn extracts(insts: &[Inst]) -> HashMap<Value, (Value, u32)> {
    let lane = |inst: &Inst| match *inst {
        Inst::Let(value, Op::Extract(vector, lane)) => Some((value, (vector, lane))),
        _ => None,
    };
    insts.iter().filter_map(lane).collect()
}

impl Transposition<'_> {
    fn block(&mut self, block: &mut Block) -> Result<()> {
        for mut inst in std::mem::take(&mut block.insts) {
            let mut after = Vec::new();
            match &mut inst {
                Inst::For(scan) if scan.transposes => {
                    self.carry_vectors(scan, &mut block.insts, &mut after);
                    while self.square(&mut scan.body.insts)? {}
                    self.shuffle_builds(&mut scan.body);
                }
                _ => inst.blocks_mut().into_iter().try_for_each(|inner| self.block(inner))?,
            }
            block.insts.push(inst);
            block.insts.extend(after);
        }
        Ok(())
    }

    /// Hands on whole vectors in the place of their lanes.
    fn carry_vectors(&mut self, scan: &mut For, before: &mut Vec<Inst>, after: &mut Vec<Inst>) {
        let extracts = extracts(&scan.body.insts);
        let mut vectors: BTreeMap<Value, Vec<(u32, Carried)>> = BTreeMap::new();
        for (carried, next) in
            std::mem::take(&mut scan.carried).into_iter().zip(std::mem::take(&mut scan.body.yields))
        {
            match extracts.get(&next) {
                Some(&(vector, lane)) => vectors.entry(vector).or_default().push((lane, carried)),
                None => {
                    scan.carried.push(carried);
                    scan.body.yields.push(next);
                }
            }
        }
        for (vector, mut lanes) in vectors {
            // Two scalars for one lane may start differently.
            while !lanes.is_empty() {
                let mut own = BTreeMap::new();
                lanes
                    .retain(|&(lane, carried)| own.entry(lane).or_insert(carried).current != carried.current);
                let (ty, any) = (
                    self.function.ty(vector),
                    own.values().map(|it| it.initial).min().expect("there is a lane"),
                );
                let starts = (0..ty.lanes).map(|lane| own.get(&lane).map_or(any, |it| it.initial)).collect();
                let initial = self.function.define(before, ty, Op::Build(starts));
                let [current, result] = [(); 2].map(|()| self.function.new_value(ty));
                for (lane, scalar) in own {
                    scan.body.insts.insert(0, Inst::Let(scalar.current, Op::Extract(current, lane)));
                    after.push(Inst::Let(scalar.result, Op::Extract(result, lane)));
                }
                scan.carried.push(Carried { initial, current, result });
                scan.body.yields.push(vector);
            }
        }
    }

    /// Replaces one square of loads or of stores, if there is any.
    fn square(&mut self, insts: &mut Vec<Inst>) -> Result<bool> {
        tick(insts.len() as u64)?;
        let accesses: Vec<_> = insts.iter().map(|inst| Reference::of(inst, self.function)).collect();
        let scalars = || {
            accesses
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, it.as_ref().filter(|it| !it.ty.is_vector())?)))
        };
        let by_address: HashMap<_, _> =
            scalars().map(|(at, it)| ((it.address.clone(), it.is_store), at)).collect();
        let extracts = extracts(insts);
        let loads: HashMap<_, _> =
            scalars().filter(|it| !it.1.is_store).map(|(_, it)| (it.value, it)).collect();
        let stores: HashMap<_, _> = scalars()
            .filter(|it| it.1.is_store)
            .filter_map(|(_, it)| Some((*extracts.get(&it.value)?, it)))
            .collect();

        // A column holds the accesses of one vector's lanes.
        let mut columns: Vec<Vec<&Reference>> = Vec::new();
        for inst in insts.iter() {
            let Inst::Let(vector, op) = inst else { continue };
            let lanes = self.function.ty(*vector).lanes;
            if let Op::Build(parts) = op {
                columns.extend(parts.iter().map(|part| loads.get(part).copied()).collect::<Option<Vec<_>>>());
            }
            columns.extend(
                (0..lanes).map(|lane| stores.get(&(*vector, lane)).copied()).collect::<Option<Vec<_>>>(),
            );
        }
        columns.sort_by_key(|column| column[0].address.subscripts.last().map(|at| at.constant()));
        for column in columns {
            let (side, is_store) = (column.len(), column[0].is_store);
            let row = |first: &&Reference| -> Option<Vec<usize>> {
                let element =
                    |step| by_address.get(&(first.address.clone().along_row(step), is_store)).copied();
                (0..side as i64).map(element).collect()
            };
            let Some(square) = column.iter().map(row).collect::<Option<Vec<_>>>() else { continue };
            let mut members = square.concat();
            members.sort_unstable();
            members.dedup();
            let is_dense =
                self.function.memories[column[0].address.memory.0].strides.last() == Some(&1.into());
            // Loads move up to the first, and stores down to the last.
            let place = if is_store { members[members.len() - 1] } else { members[0] };
            if is_dense
                && members.len() == side * side
                && members.iter().all(|at| self.may_move(insts, &accesses, *at, place, &members))
            {
                let access = |at: &usize| accesses[*at].clone().expect("it has an address");
                let square: Vec<Vec<_>> = square.iter().map(|row| row.iter().map(access).collect()).collect();
                let mut code = self.in_vectors(&square);
                for (at, inst) in std::mem::take(insts).into_iter().enumerate() {
                    insts.extend(code.drain(..if at == place { code.len() } else { 0 }));
                    insts.extend(members.binary_search(&at).is_err().then_some(inst));
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn may_move(
        &self,
        insts: &[Inst],
        accesses: &[Option<Reference>],
        from: usize,
        to: usize,
        square: &[usize],
    ) -> bool {
        let moved = accesses[from].as_ref().expect("it has an address");
        (from.min(to)..=from.max(to)).filter(|at| *at != from).all(|at| match (&accesses[at], &insts[at]) {
            (_, Inst::Let(value, _)) if moved.address.values().any(|used| used == *value) => false,
            (Some(other), _) if square.binary_search(&at).is_ok() && !other.is_store => true,
            (Some(other), _) => !(moved.is_store || other.is_store) || self.ranges.disjoint(moved, other),
            (None, inst) => matches!(inst, Inst::Let(..) | Inst::Prefetch(_)),
        })
    }

    /// The code for a square of accesses, given row by row.
    fn in_vectors(&mut self, square: &[Vec<Reference>]) -> Vec<Inst> {
        let (mut code, ty) = (Vec::new(), Ty { lanes: square.len() as u32, ..square[0][0].ty });
        let starts: Vec<Address> = square.iter().map(|row| row[0].address.clone()).collect();
        if square[0][0].is_store {
            let column = |at: usize| Op::Build(square.iter().map(|row| row[at].value).collect());
            let columns =
                (0..square.len()).map(|at| self.function.define(&mut code, ty, column(at))).collect();
            let rows = self.transposed(&mut code, columns);
            code.extend(starts.into_iter().zip(rows).map(|(start, row)| Inst::Store(start, row)));
        } else {
            let rows = starts
                .into_iter()
                .map(|start| self.function.define(&mut code, ty, Op::Load(start)))
                .collect();
            let columns = self.transposed(&mut code, rows);
            for (lane, row) in (0..).zip(square) {
                code.extend(
                    row.iter()
                        .zip(&columns)
                        .map(|(load, column)| Inst::Let(load.value, Op::Extract(*column, lane))),
                );
            }
        }
        code
    }

    /// Interleaves the lanes within each group until its small square is transposed, and then swaps the groups.
    fn transposed(&mut self, code: &mut Vec<Inst>, mut rows: Vec<Value>) -> Vec<Value> {
        let ty = self.function.ty(rows[0]);
        let (lanes, group) = (ty.lanes, (GROUP_BYTES / ty.scalar.bytes()).min(ty.lanes));
        let mut round = |sources: &dyn Fn(u32) -> [u32; 2], pick: &dyn Fn(u32, u32) -> u32| {
            let shuffle = |row| {
                let [a, b] = sources(row).map(|source| rows[source as usize]);
                self.function.define(
                    code,
                    ty,
                    Op::Shuffle(a, b, (0..lanes).map(|lane| pick(row, lane)).collect()),
                )
            };
            rows = (0..lanes).map(shuffle).collect();
        };
        let start = |position: u32| position / group * group;
        for _ in 0..group.ilog2() {
            round(&|row| [0, group / 2].map(|half| start(row) + row % group / 2 + half), &|row, lane| {
                start(lane) + row % 2 * (group / 2) + lane % group / 2 + lane % 2 * lanes
            });
        }
        for bit in (group.ilog2()..lanes.ilog2()).map(|bit| 1 << bit) {
            round(&|row| [row & !bit, row | bit], &|row, lane| {
                (lane & !bit | row & bit) + if lane & bit == 0 { 0 } else { lanes }
            });
        }
        rows
    }

    /// Makes a vector out of the vectors that its lanes were taken from.
    fn shuffle_builds(&mut self, body: &mut Block) {
        let (extracts, mut renamed) = (extracts(&body.insts), HashMap::new());
        for inst in std::mem::take(&mut body.insts) {
            let (value, parts) = match &inst {
                Inst::Let(value, Op::Build(parts))
                    if 2 * parts.iter().filter(|it| extracts.contains_key(it)).count() > parts.len() =>
                {
                    (*value, parts)
                }
                _ => {
                    body.insts.push(inst);
                    continue;
                }
            };
            let ty = self.function.ty(value);
            let mut sources: Vec<(Value, u32)> = Vec::new();
            for (lane, part) in (0..).zip(parts) {
                let source = extracts.get(part).copied().filter(|source| self.function.ty(source.0) == ty);
                sources.push(
                    source.unwrap_or_else(|| {
                        (self.function.define(&mut body.insts, ty, Op::Splat(*part)), lane)
                    }),
                );
            }
            let mut whole = sources[0].0;
            while sources.iter().zip(0..).any(|(source, lane)| *source != (whole, lane)) {
                let other =
                    sources.iter().map(|source| source.0).find(|source| *source != whole).unwrap_or(whole);
                let pick = |(&(source, from), lane): (&(Value, u32), u32)| match source {
                    _ if source == whole => from,
                    _ if source == other => ty.lanes + from,
                    _ => lane,
                };
                let picks = sources.iter().zip(0..).map(pick).collect();
                let merged = self.function.define(&mut body.insts, ty, Op::Shuffle(whole, other, picks));
                for (source, lane) in
                    sources.iter_mut().zip(0..).filter(|it| [whole, other].contains(&it.0.0))
                {
                    *source = (merged, lane);
                }
                whole = merged;
            }
            renamed.insert(value, whole);
        }
        body.rename(&renamed);
    }
}
