//! Turns the subscripts of each address into one offset.

use std::collections::HashMap;

use polyloom_scop::BinaryOp;

use crate::ir::{Block, Function, Linear, MemoryId, Op, Ty, Value};

pub fn run(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    flatten(function, &mut body);
    function.body = body;
    for id in 0..function.memories.len() {
        if !function.has_row_table(MemoryId(id)) {
            function.memories[id].strides = vec![1.into()];
        }
    }
}

/// A product stays next to its access: only there is the offset known to be within the array.
fn flatten(function: &mut Function, block: &mut Block) {
    let mut products: HashMap<(Linear, Linear), Value> = HashMap::new();
    for mut inst in std::mem::take(&mut block.insts) {
        inst.blocks_mut().into_iter().for_each(|inner| flatten(function, inner));
        if let Some(address) = inst.address_mut().filter(|address| !function.has_row_table(address.memory)) {
            let strides = function.memories[address.memory.0].strides.clone();
            let mut offset = Linear::from(0);
            for (subscript, stride) in address.subscripts.drain(..).zip(strides) {
                if let Some(stride) = stride.as_constant() {
                    offset = offset + subscript * stride;
                    continue;
                }
                // Neighbouring rows share the product and differ by multiples of the stride.
                offset = offset + stride.clone() * subscript.constant();
                let varying = subscript.clone() - subscript.constant();
                if varying.as_constant().is_none() {
                    let product = products.entry((varying, stride)).or_insert_with_key(|(a, b)| {
                        let [a, b] = [a, b].map(|factor| {
                            let op = Op::Linear(factor.clone());
                            factor
                                .as_value()
                                .unwrap_or_else(|| function.define(&mut block.insts, Ty::INDEX, op))
                        });
                        function.define(&mut block.insts, Ty::INDEX, Op::Binary(BinaryOp::Mul, a, b))
                    });
                    offset = offset + *product;
                }
            }
            address.subscripts = vec![offset];
        }
        block.insts.push(inst);
    }
}
