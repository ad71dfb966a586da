//! The cost of straight-line code, roughly in instructions of a processor like x86-64-v3.

use std::collections::HashSet;

use polyloom_scop::{BinaryOp, Type};

use super::{Facts, Surroundings, rows};
use crate::ir::{CACHE_LINE, Function, Inst, Linear, Op, Place, Ty, Value};
use crate::passes::alias::Reference;

/// For each lane of a vector that is wider than a register: compilers take it apart in memory.
const OVERSIZED: u32 = 64;
/// A load waits for a recent store that gave it only some of its bytes.
const STALL: u32 = 12;
/// A vector as long as a cache line straddles two unless it is aligned, which nothing here knows.
const STRADDLE: u32 = 2;
/// Within this many bytes, any shuffle is one instruction.
const SHUFFLE_BYTES: u32 = 16;

pub fn of(insts: &[Inst], function: &Function, facts: &Facts, around: &Surroundings) -> u32 {
    let written: HashSet<_> = insts
        .iter()
        .filter(|inst| matches!(inst, Inst::Store(..)))
        .flat_map(Inst::address)
        .map(|a| a.memory)
        .collect();
    // What is the same in each iteration leaves the loop, and what is constant is free anywhere.
    let mut varying: HashSet<Value> = around.counter.iter().map(|counter| counter.0).collect();
    if around.counter.is_none() {
        let is_constant =
            |value: &Value| matches!(facts.definitions.get(value), Some(Op::Int(_) | Op::Float(_)));
        varying.extend(insts.iter().flat_map(Inst::operands).filter(|value| !is_constant(value)));
    }
    let mut total = stalls(insts, function, around) * STALL;
    for inst in insts {
        let moves =
            inst.address().map(|a| around.counter.is_none() || a.values().any(|v| varying.contains(&v)));
        let varies = moves.unwrap_or_else(|| inst.operands().iter().any(|value| varying.contains(value)));
        let (Inst::Let(value, _) | Inst::Store(_, value)) = inst else { continue };
        let ty = function.ty(*value);
        total += if ty.bytes() > facts.settings.vector_bytes { OVERSIZED * ty.lanes } else { 0 };
        let is_in_memory =
            inst.address().is_some_and(|at| !matches!(function.memories[at.memory.0].place, Place::Stack(_)));
        total += if is_in_memory && varies && i64::from(ty.bytes()) >= CACHE_LINE { STRADDLE } else { 0 };
        let Inst::Let(_, op) = inst else {
            total += u32::from(varies);
            continue;
        };
        total += if varies { operation(op, ty, function, &varying) } else { 0 };
        if varies || inst.address().is_some_and(|address| written.contains(&address.memory)) {
            varying.insert(*value);
        } else {
            varying.remove(value);
        }
    }
    total
}

fn operation(op: &Op, ty: Ty, function: &Function, varying: &HashSet<Value>) -> u32 {
    let bytes = ty.scalar.bytes();
    match op {
        Op::Linear(_) => 0,
        Op::Cast(from) => conversion(function.ty(*from).scalar, ty),
        // Scalar code would have folded each lane into an operation, where it is now moved and merged.
        Op::Build(lanes) => 2 * lanes.iter().filter(|lane| varying.contains(lane)).count() as u32,
        Op::Shuffle(a, b, picks) => {
            let part = |lane: u32| lane % ty.lanes * bytes / SHUFFLE_BYTES;
            let crosses = (0..).zip(picks).any(|(lane, pick)| part(lane) != part(*pick));
            let is_blend = (0..).zip(picks).all(|(lane, pick)| pick % ty.lanes == lane);
            (if crosses && bytes < 4 { 4 } else { 1 }) * (if a == b || is_blend { 1 } else { 3 })
        }
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) if ty.is_vector() && ty.scalar.is_integer() => {
            match bytes {
                2 => 3,
                8 => 6 * ty.lanes,
                _ => 7,
            }
        }
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => 3,
        Op::Binary(BinaryOp::Mul, ..)
            if ty.is_vector() && ty.scalar.is_integer() && matches!(bytes, 1 | 8) =>
        {
            7
        }
        _ => 1,
    }
}

fn conversion(from: Type, to: Ty) -> u32 {
    let doublings = from.bytes().ilog2().abs_diff(to.scalar.bytes().ilog2());
    match [from, to.scalar].map(Type::is_float) {
        [false, false] if to.is_vector() => 2 * doublings,
        [false, false] => 0,
        _ if from == to.scalar => 0,
        _ if !to.is_vector() => 1,
        // Other integers convert one at a time.
        _ if [from, to.scalar]
            .iter()
            .all(|side| side.is_float() || side.bytes() < 4 || *side == Type::I32) =>
        {
            1 + doublings
        }
        _ => 3 * to.lanes,
    }
}

/// The vector loads that reach past a store of this iteration or the one before.
fn stalls(insts: &[Inst], function: &Function, around: &Surroundings) -> u32 {
    let references: Vec<_> = insts.iter().filter_map(|inst| Reference::of(inst, function)).collect();
    let span = |address: &_, ty: Ty| {
        let (row, start) = rows::split(&rows::joined(address, function));
        (row, start..start + i64::from(ty.lanes))
    };
    let mut stored = Vec::new();
    if let Some((counter, step)) = around.counter {
        let stores = references.iter().filter(|reference| reference.is_store);
        stored.extend(stores.map(|store| {
            span(&store.address.substitute(counter, &(Linear::from(counter) - step)), store.ty)
        }));
    }
    let mut count = 0;
    for reference in references.iter().filter(|reference| reference.is_store || reference.ty.is_vector()) {
        let (row, own) = span(&reference.address, reference.ty);
        if reference.is_store {
            stored.push((row, own));
        } else {
            let latest =
                stored.iter().rfind(|(other, at)| at.start < own.end && own.start < at.end && *other == row);
            count += u32::from(latest.is_some_and(|(_, at)| own.start < at.start || at.end < own.end));
        }
    }
    count
}
