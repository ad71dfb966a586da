//! Repeats the straight-line body of a loop.

use std::collections::HashMap;

use polyloom_scop::BinaryOp;

use crate::ir::{Block, Carried, For, Function, Inst, Linear, Op, Ty, Value};

/// A loop around so many keeps the decoder as busy as the multipliers, so its counting costs time.
/// With more, the counting is too small a part.
const ACCUMULATORS: std::ops::RangeInclusive<usize> = 8..=16;
/// Above what a multiply-add takes with its share of the loads.
const INSTRUCTIONS_EACH: usize = 4;
pub const STEPS_AT_ONCE: i64 = 4;

/// Whether the loop is one around a register tile.
pub fn pays(scan: &For, function: &Function) -> bool {
    let vectors = scan.carried.iter().filter(|c| function.ty(c.result).is_vector()).count();
    let is_short = scan.body.insts.len() <= INSTRUCTIONS_EACH * vectors;
    ACCUMULATORS.contains(&vectors) && is_short && scan.body.insts.iter().all(|inst| inst.blocks().is_empty())
}

/// The function with those loops unrolled. C asks its compiler for that instead: given the copies,
/// gcc gathers each accumulator's updates into one expression, and runs out of registers.
pub fn unrolled(function: &Function) -> Function {
    let mut function = function.clone();
    let mut body = std::mem::take(&mut function.body);
    visit(&mut function, &mut body);
    function.body = body;
    debug_assert_eq!(function.verify(), Ok(()));
    function
}

fn visit(function: &mut Function, block: &mut Block) {
    for mut inst in std::mem::take(&mut block.insts) {
        if let Inst::For(scan) = &inst
            && pays(scan, function)
        {
            let mut unrolled =
                Block { insts: Vec::new(), yields: scan.carried.iter().map(|c| c.current).collect() };
            for step in 0..STEPS_AT_ONCE {
                let next = iteration(
                    function,
                    scan,
                    &(Linear::from(scan.counter) + step * scan.step),
                    &unrolled.yields,
                );
                unrolled.insts.extend(next.insts);
                unrolled.yields = next.yields;
            }
            block.insts.extend(split(function, scan, unrolled, STEPS_AT_ONCE));
            continue;
        }
        inst.blocks_mut().into_iter().for_each(|inner| visit(function, inner));
        block.insts.push(inst);
    }
}

/// `body` with new names, and with `replacement` for its counter.
pub fn copy(function: &mut Function, body: &[Inst], counter: Value, replacement: &Linear) -> Vec<Inst> {
    renamed(function, body, counter, replacement, &mut HashMap::new())
}

fn renamed(
    function: &mut Function,
    body: &[Inst],
    counter: Value,
    replacement: &Linear,
    names: &mut HashMap<Value, Value>,
) -> Vec<Inst> {
    let mut insts = Vec::new();
    names.insert(counter, function.define(&mut insts, Ty::INDEX, Op::Linear(replacement.clone())));
    for mut inst in body.iter().cloned() {
        inst.for_each_operand_mut(&mut |value| *value = names.get(value).copied().unwrap_or(*value));
        if let Some(address) = inst.address_mut() {
            *address = address.substitute(names[&counter], replacement);
        }
        if let Inst::Let(value, _) = &mut inst {
            let name = function.new_value(function.ty(*value));
            names.insert(std::mem::replace(value, name), name);
        }
        insts.push(inst);
    }
    insts
}

/// The body of `scan` for one value of its counter and of what it carries.
fn iteration(function: &mut Function, scan: &For, counter: &Linear, carried: &[Value]) -> Block {
    let mut names = scan.carried.iter().map(|c| c.current).zip(carried.iter().copied()).collect();
    let insts = renamed(function, &scan.body.insts, scan.counter, counter, &mut names);
    Block { insts, yields: scan.body.yields.iter().map(|value| *names.get(value).unwrap_or(value)).collect() }
}

/// A loop whose `unrolled` body does `factor` iterations of `scan`, and a loop over those that are
/// left. The factor is a power of two.
pub fn split(function: &mut Function, scan: &For, unrolled: Block, factor: i64) -> Vec<Inst> {
    let (mut first, mut second) = (Vec::new(), Vec::new());
    for carried in &scan.carried {
        let [between, current] = [(); 2].map(|()| function.new_value(function.ty(carried.result)));
        first.push(Carried { result: between, ..*carried });
        second.push(Carried { initial: between, current, ..*carried });
    }
    let (upper, step) = (scan.upper.clone() - (factor - 1) * scan.step, factor * scan.step);
    let whole = For {
        lower: scan.lower.clone(),
        upper,
        step,
        prefetches: Vec::new(),
        carried: first,
        body: unrolled,
        ..*scan
    };
    let mut insts = vec![Inst::For(Box::new(whole))];
    let mut index = |op| function.define(&mut insts, Ty::INDEX, op);
    let count = index(Op::FloorDiv(scan.upper.clone() - scan.lower.clone() + scan.step, scan.step));
    let (count, mask) = (index(Op::Max(count.into(), 0.into())), index(Op::Int((factor - 1).into())));
    let left = index(Op::Binary(BinaryOp::And, count, mask));
    let counter = function.new_value(Ty::INDEX);
    let original = scan.lower.clone() + (Linear::from(count) - left + counter) * scan.step;
    let body = iteration(function, scan, &original, &second.iter().map(|c| c.current).collect::<Vec<_>>());
    let upper = Linear::from(left) - 1;
    let rest = For {
        counter,
        lower: 0.into(),
        upper,
        step: 1,
        prefetches: Vec::new(),
        carried: second,
        body,
        ..*scan
    };
    insts.push(Inst::For(Box::new(rest)));
    insts
}
