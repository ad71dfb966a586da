//! Takes a vector that straddles two others out of their registers.
//!
//! A stencil loads each element once for each of its neighbours in the row. Only the loads that line
//! up with the stores are aligned, and each of the others costs two where it crosses a cache line.

use std::collections::{HashMap, HashSet};

use super::alias::Reference;
use crate::ir::{Address, Block, Function, Inst, Op, Ty};

/// Narrower lanes cross the halves of a register at a higher cost than that of the load.
const MIN_LANE_BYTES: u32 = 4;
/// Few loads of a narrower vector cross a line.
const MIN_VECTOR_BYTES: u32 = 32;

pub fn run(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    visit(function, &mut body);
    function.body = body;
}

fn visit(function: &Function, block: &mut Block) {
    for inst in &mut block.insts {
        match inst {
            Inst::For(scan) if scan.body.is_straight_line() => realign(function, &mut scan.body),
            _ => inst.blocks_mut().into_iter().for_each(|inner| visit(function, inner)),
        }
    }
}

fn realign(function: &Function, body: &mut Block) {
    let references: Vec<_> = body.insts.iter().filter_map(|inst| Reference::of(inst, function)).collect();
    let stores = || references.iter().filter(|reference| reference.is_store);
    let Some(anchor) = stores().next().and_then(|store| store.address.subscripts.last()) else { return };
    let written: HashSet<_> = stores().map(|store| store.address.memory).collect();
    let defined: HashSet<_> = body.insts.iter().flat_map(Inst::definitions).collect();
    // Such a load may move up: the body always runs it, and changes neither its address nor its elements.
    let is_movable = |load: &&Reference| {
        !written.contains(&load.address.memory)
            && !load.address.values().any(|value| defined.contains(&value))
    };
    let loads: HashMap<(&Address, Ty), &Reference> =
        references.iter().filter(is_movable).map(|load| ((&load.address, load.ty), load)).collect();

    let mut done = HashSet::new();
    for inst in std::mem::take(&mut body.insts) {
        let Some(load) = Reference::of(&inst, function).filter(|reference| !reference.is_store) else {
            body.insts.push(inst);
            continue;
        };
        let lanes = i64::from(load.ty.lanes);
        let suits = load.ty.bytes() >= MIN_VECTOR_BYTES && load.ty.scalar.bytes() >= MIN_LANE_BYTES;
        let offset = load.address.subscripts.last().and_then(|column| column.offset_from(anchor));
        let shift = offset.filter(|_| suits).map_or(0, |offset| offset.rem_euclid(lanes));
        let sides = [-shift, lanes - shift]
            .map(|by| loads.get(&(&load.address.clone().along_row(by), load.ty)).copied());
        match sides {
            [Some(low), Some(high)] if shift > 0 => {
                for side in [low, high].into_iter().filter(|side| done.insert(side.value)) {
                    body.insts.push(Inst::Let(side.value, Op::Load(side.address.clone())));
                }
                let positions = (shift as u32..).take(lanes as usize).collect();
                body.insts.push(Inst::Let(load.value, Op::Shuffle(low.value, high.value, positions)));
            }
            _ => body.insts.extend(done.insert(load.value).then_some(inst)),
        }
    }
}
