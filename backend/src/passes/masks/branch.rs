//! Branches on masks: around a store that has no lane or all, and for each lane where the target has no masks.

use std::collections::HashSet;

use polyloom_presburger::tick;
use polyloom_scop::{BinaryOp, Comparison, UnaryOp};

use crate::Result;
use crate::ir::{Block, Function, If, Inst, Masked, Op, Ty, Value};

fn branch(condition: Value, then: Vec<Inst>, otherwise: Vec<Inst>) -> Inst {
    let [then, otherwise] = [then, otherwise].map(|insts| Block { insts, yields: Vec::new() });
    Inst::If(Box::new(If { condition, then, otherwise, results: Vec::new() }))
}

/// Skips each store that has no lane, with what is computed for it alone. So a condition that seldom
/// holds costs as little as it does in the source.
pub fn around_stores(function: &mut Function, block: &mut Block) -> Result<()> {
    let uses = block.use_counts(function.types.len());
    for inst in std::mem::take(&mut block.insts) {
        let Inst::Masked(store @ Masked { is_store: true, .. }) = inst else {
            block.insts.push(inst);
            continue;
        };
        tick(block.insts.len() as u64)?;
        let mut then = computed_for(store.value, &mut block.insts, &uses);
        around_loads(function, &mut then, Some(store.mask));
        let runs = function.define(&mut block.insts, Ty::BOOL, Op::Any(store.mask));
        // With AVX-512 a mask costs nothing.
        if function.has_feature("avx512f") {
            then.push(Inst::Masked(store));
        } else {
            let unset =
                function.define(&mut then, function.ty(store.mask), Op::Unary(UnaryOp::Not, store.mask));
            let is_partial = function.define(&mut then, Ty::BOOL, Op::Any(unset));
            let whole = Inst::Store(store.address.clone(), store.value);
            then.push(branch(is_partial, vec![Inst::Masked(store)], vec![whole]));
        }
        block.insts.push(branch(runs, then, Vec::new()));
    }
    Ok(())
}

/// Skips each load that has no lane, unless its mask is `tested`. Its page may never have been touched, and then
/// the processor takes hundreds of cycles to find that it need not fault.
pub fn around_loads(function: &mut Function, insts: &mut Vec<Inst>, tested: Option<Value>) {
    for inst in std::mem::take(insts) {
        match inst {
            Inst::Masked(load) if !load.is_store && Some(load.mask) != tested => {
                let (ty, result) = (function.ty(load.value), load.value);
                let condition = function.define(insts, Ty::BOOL, Op::Any(load.mask));
                let (value, mut otherwise) = (function.new_value(ty), Block::default());
                let then = Block { insts: vec![Inst::Masked(Masked { value, ..load })], yields: vec![value] };
                let zero = function.define(&mut otherwise.insts, Ty::scalar(ty.scalar), Op::zero(ty));
                otherwise.yields = vec![function.define(&mut otherwise.insts, ty, Op::Splat(zero))];
                insts.push(Inst::If(Box::new(If { condition, then, otherwise, results: vec![result] })));
            }
            _ => insts.push(inst),
        }
    }
}

/// Takes out of `insts` what serves only one use of `value` after them. A load stays before the stores to its memory.
fn computed_for(value: Value, insts: &mut Vec<Inst>, uses: &[u32]) -> Vec<Inst> {
    let (mut taken, mut written) = (Vec::new(), HashSet::new());
    let mut wanted = vec![value];
    for position in (0..insts.len()).rev() {
        let inst = &insts[position];
        let is_private = |result: &Value| {
            let count = wanted.iter().filter(|used| *used == result).count();
            uses.get(result.0).is_some_and(|all| count > 0 && *all as usize == count)
        };
        match inst {
            Inst::Let(result, _) | Inst::Masked(Masked { value: result, is_store: false, .. }) => {
                if is_private(result)
                    && inst.address().is_none_or(|address| !written.contains(&address.memory))
                {
                    wanted.extend(inst.operands());
                    taken.push(insts.remove(position));
                }
            }
            _ => {
                let mut note = |inst: &Inst| {
                    written.extend(inst.address().filter(|_| inst.is_store()).map(|at| at.memory))
                };
                note(inst);
                inst.blocks().into_iter().for_each(|inner| inner.walk(&mut note));
            }
        }
    }
    taken.reverse();
    taken
}

/// Replaces what the target has no instruction for.
pub fn lane_by_lane(function: &mut Function, block: &mut Block) {
    let has_masks = |function: &Function, ty: Ty| {
        function.has_feature("avx2") && function.has_register(ty) && ty.scalar.bytes() >= 4
    };
    for mut inst in std::mem::take(&mut block.insts) {
        let insts = &mut block.insts;
        match inst {
            Inst::Let(result, Op::Any(mask)) if !function.has_register(function.ty(mask)) => {
                let mut any = is_set(function, insts, mask, 0);
                for lane in 1..function.ty(mask).lanes {
                    let this = is_set(function, insts, mask, lane);
                    any = function.define(insts, Ty::BOOL, Op::Binary(BinaryOp::Or, any, this));
                }
                insts.push(Inst::Let(result, Op::Binary(BinaryOp::Or, any, any)));
            }
            Inst::Masked(access) if !has_masks(function, function.ty(access.value)) => {
                let lanes = 0..function.ty(access.value).lanes;
                let loaded = lanes.filter_map(|lane| one_lane(function, insts, &access, lane)).collect();
                insts.extend((!access.is_store).then_some(Inst::Let(access.value, Op::Build(loaded))));
            }
            _ => {
                inst.blocks_mut().into_iter().for_each(|inner| lane_by_lane(function, inner));
                insts.push(inst);
            }
        }
    }
}

fn is_set(function: &mut Function, insts: &mut Vec<Inst>, mask: Value, lane: u32) -> Value {
    let ty = Ty::scalar(function.ty(mask).scalar);
    let [bits, zero] = [Op::Extract(mask, lane), Op::Int(0)].map(|op| function.define(insts, ty, op));
    function.define(insts, Ty::BOOL, Op::Compare(Comparison::Ne, bits, zero))
}

/// Returns the result of a load.
fn one_lane(function: &mut Function, insts: &mut Vec<Inst>, access: &Masked, lane: u32) -> Option<Value> {
    let (ty, address) =
        (Ty::scalar(function.ty(access.value).scalar), access.address.clone().along_row(lane.into()));
    let condition = is_set(function, insts, access.mask, lane);
    if access.is_store {
        let value = function.define(insts, ty, Op::Extract(access.value, lane));
        insts.push(branch(condition, vec![Inst::Store(address, value)], Vec::new()));
        return None;
    }
    let [then, otherwise] = [Op::Load(address), Op::zero(ty)].map(|op| {
        let mut insts = Vec::new();
        Block { yields: vec![function.define(&mut insts, ty, op)], insts }
    });
    let result = function.new_value(ty);
    insts.push(Inst::If(Box::new(If { condition, then, otherwise, results: vec![result] })));
    Some(result)
}
