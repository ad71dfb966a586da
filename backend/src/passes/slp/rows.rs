//! Adjacency in memory, also from the end of one row of constant length to the start of the next.

use std::collections::BTreeSet;

use crate::ir::{Address, Block, Function, Linear, Memory, MemoryId};

/// How many leading dimensions have a stride that is not constant.
fn outer_rank(memory: &Memory) -> usize {
    memory.strides.iter().rposition(|stride| stride.as_constant().is_none()).map_or(0, |last| last + 1)
}

/// The address with all later dimensions as one, whose stride is one.
pub fn joined(address: &Address, function: &Function) -> Address {
    let memory = &function.memories[address.memory.0];
    let (outer, inner) = address.subscripts.split_at(outer_rank(memory));
    let terms = inner.iter().zip(&memory.strides[outer.len()..]);
    let last =
        terms.fold(Linear::from(0), |sum, (subscript, stride)| sum + subscript.clone() * stride.constant());
    Address { memory: address.memory, subscripts: outer.iter().cloned().chain([last]).collect() }
}

/// The address with `elements` added to its last subscript.
pub fn advanced(address: &Address, elements: i64) -> Address {
    let mut address = address.clone();
    if let Some(last) = address.subscripts.last_mut() {
        *last = last.clone() + elements;
    }
    address
}

/// A joined address as the part that is not constant, and the elements from there.
pub fn split(joined: &Address) -> (Address, i64) {
    let offset = joined.subscripts.last().map_or(0, Linear::constant);
    (advanced(joined, -offset), offset)
}

/// Gives `memories` their joined form for good, so that a vector stays within the last dimension.
pub fn join(function: &mut Function, body: &mut Block, memories: &BTreeSet<MemoryId>) {
    rewrite(function, body, memories);
    for id in memories {
        let memory = &mut function.memories[id.0];
        memory.strides.truncate(outer_rank(memory));
        memory.strides.push(1.into());
    }
}

fn rewrite(function: &Function, block: &mut Block, memories: &BTreeSet<MemoryId>) {
    for inst in &mut block.insts {
        inst.blocks_mut().into_iter().for_each(|inner| rewrite(function, inner, memories));
        if let Some(address) = inst.address_mut().filter(|address| memories.contains(&address.memory)) {
            *address = joined(address, function);
        }
    }
}
