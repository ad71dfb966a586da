//! Joins a product with the sum that is its only user.

use std::collections::HashMap;

use polyloom_scop::{BinaryOp, UnaryOp};

use crate::ir::{Block, Function, Inst, Op};

pub fn run(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    let uses = body.use_counts(function.types.len());
    contract(function, &mut body, &uses);
    function.body = body;
}

/// Only within a block, so that no product moves into a loop.
fn contract(function: &mut Function, block: &mut Block, uses: &[u32]) {
    let mut products = HashMap::new();
    for mut inst in std::mem::take(&mut block.insts) {
        inst.blocks_mut().into_iter().for_each(|inner| contract(function, inner, uses));
        if let Inst::Let(value, op) = &mut inst
            && let Op::Binary(kind, left, right) = *op
            && function.ty(*value).scalar.is_float()
        {
            let ty = function.ty(*value);
            let mut signed = |operand| match kind {
                BinaryOp::Sub => function.define(&mut block.insts, ty, Op::Unary(UnaryOp::Neg, operand)),
                _ => operand,
            };
            match (kind, products.get(&left), products.get(&right)) {
                (BinaryOp::Mul, ..) if uses[value.0] == 1 => drop(products.insert(*value, (left, right))),
                (BinaryOp::Add | BinaryOp::Sub, Some(&(a, b)), _) => *op = Op::MulAdd(a, b, signed(right)),
                (BinaryOp::Add | BinaryOp::Sub, _, Some(&(a, b))) => *op = Op::MulAdd(signed(a), b, left),
                _ => {}
            }
        }
        block.insts.push(inst);
    }
}
