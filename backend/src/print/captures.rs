//! What a block needs from outside if it becomes a function of its own.

use std::collections::BTreeSet;

use crate::ir::{Block, Function, Inst, MemoryId, Place, Value};

pub struct Captures {
    pub values: BTreeSet<Value>,
    /// Passed as pointers that do not alias.
    pub memories: BTreeSet<MemoryId>,
    /// The size of the widest value inside, in bytes.
    pub widest: u32,
}

impl Captures {
    pub fn of(block: &Block, function: &Function) -> Self {
        let mut found = Self { values: BTreeSet::new(), memories: BTreeSet::new(), widest: 0 };
        block.for_each_use(&mut |value| {
            found.values.insert(value);
        });
        block.walk(&mut |inst| found.memories.extend(inst.address().map(|address| address.memory)));
        block.walk(&mut |inst| {
            for value in inst.definitions() {
                found.values.remove(&value);
                found.widest = found.widest.max(function.ty(value).bytes());
            }
            if let Inst::Declare(memory) = inst {
                found.memories.remove(memory);
            }
        });
        found
    }
}

/// The pointer of a memory that is not on the stack.
pub fn pointer_of(function: &Function, memory: MemoryId) -> Option<Value> {
    match function.memories[memory.0].place {
        Place::Pointer(pointer) => Some(pointer),
        Place::Stack(_) | Place::Rows { .. } => None,
    }
}
