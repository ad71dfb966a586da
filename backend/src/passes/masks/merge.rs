//! Keeps the vectors that a block accesses under masks in registers, and stores each once.

use std::collections::HashMap;

use polyloom_presburger::tick;
use polyloom_scop::BinaryOp;

use crate::Result;
use crate::ir::{Block, Function, Inst, Masked, Op, Value};
use crate::passes::alias::{Ranges, Reference};

/// A vector of elements whose contents are known.
struct Held {
    /// Its value is what the elements hold, as far as the program can tell. It is a store if all lanes
    /// have been stored, so that storing to them again is harmless.
    reference: Reference,
    /// The lanes for which that is true, unless it is for all.
    valid: Option<Value>,
    /// The lanes that have yet to be stored.
    pending: Option<Value>,
}

struct Merging<'a> {
    function: &'a mut Function,
    insts: Vec<Inst>,
    held: Vec<Held>,
    renamed: HashMap<Value, Value>,
}

pub fn run(function: &mut Function, ranges: &Ranges, block: &mut Block) -> Result<()> {
    let mut pass = Merging { function, insts: Vec::new(), held: Vec::new(), renamed: HashMap::new() };
    for inst in std::mem::take(&mut block.insts) {
        tick(1 + pass.held.len() as u64)?;
        let (access, mask) = match (&inst, Reference::of(&inst, pass.function)) {
            (Inst::Masked(Masked { address, mask, value, is_store }), _) => {
                let (address, ty) = (address.clone(), pass.function.ty(*value));
                (Reference { address, ty, value: *value, is_store: *is_store }, Some(*mask))
            }
            (_, Some(access)) => (access, None),
            _ => {
                pass.release(|_| !matches!(inst, Inst::Let(..)));
                pass.insts.push(inst);
                continue;
            }
        };
        pass.release(|held| !held.same_elements(&access) && !ranges.disjoint(held, &access));
        let earlier = pass.held.extract_if(.., |held| held.reference.same_elements(&access)).next();
        let held = match (earlier, access.is_store) {
            (earlier, true) => pass.store(access, mask, earlier),
            (Some(earlier), false) => pass.load_again(inst, access.value, mask, earlier),
            (None, false) => {
                pass.insts.push(inst);
                Held { reference: access, valid: mask, pending: None }
            }
        };
        pass.held.push(held);
    }
    pass.release(|_| true);
    block.insts = pass.insts;
    block.rename(&pass.renamed);
    Ok(())
}

impl Merging<'_> {
    /// Makes the pending stores of some vectors, and forgets those.
    fn release(&mut self, is_meant: impl Fn(&Reference) -> bool) {
        for Held { reference, pending, .. } in self.held.extract_if(.., |held| is_meant(&held.reference)) {
            let Reference { address, value, .. } = reference;
            self.insts
                .extend(pending.map(|mask| Inst::Masked(Masked { address, mask, value, is_store: true })));
        }
    }

    fn define(&mut self, like: Value, op: Op) -> Value {
        self.function.define(&mut self.insts, self.function.ty(like), op)
    }

    fn either(&mut self, a: Value, b: Value) -> Value {
        if a == b { a } else { self.define(a, Op::Binary(BinaryOp::Or, a, b)) }
    }

    fn store(&mut self, mut access: Reference, mask: Option<Value>, earlier: Option<Held>) -> Held {
        let (mut valid, mut pending) = (mask, mask);
        if let (Some(mask), Some(earlier)) = (mask, earlier) {
            if earlier.valid != Some(mask) {
                access.value =
                    self.define(access.value, Op::Select(mask, access.value, earlier.reference.value));
            }
            valid = earlier.valid.map(|valid| self.either(valid, mask));
            pending =
                (!earlier.reference.is_store).then(|| self.either(earlier.pending.unwrap_or(mask), mask));
        }
        access.is_store = pending.is_none();
        self.insts.extend(access.is_store.then(|| Inst::Store(access.address.clone(), access.value)));
        Held { reference: access, valid, pending }
    }

    /// `load` defines `value`.
    fn load_again(&mut self, mut load: Inst, value: Value, mask: Option<Value>, mut held: Held) -> Held {
        if let Some(valid) = held.valid.filter(|valid| Some(*valid) != mask) {
            let loaded = self.function.new_value(held.reference.ty);
            if let Inst::Let(result, _) | Inst::Masked(Masked { value: result, .. }) = &mut load {
                *result = loaded;
            }
            self.insts.push(load);
            held.reference.value = self.define(value, Op::Select(valid, held.reference.value, loaded));
            held.valid = mask.map(|mask| self.either(valid, mask));
        }
        self.renamed.insert(value, held.reference.value);
        held
    }
}
