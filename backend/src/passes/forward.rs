//! Within straight-line code: reuses what was loaded or stored, and drops stores that nobody sees.

use std::collections::{HashMap, HashSet};

use polyloom_presburger::tick;
use polyloom_scop::BinaryOp;

use super::alias::{Ranges, Reference};
use crate::Result;
use crate::ir::{Block, Function, Inst, Op, Place, Ty, Value};

/// How many earlier accesses are remembered, so that long blocks take linear time.
const WINDOW: usize = 256;

pub fn run(function: &mut Function) -> Result<()> {
    let ranges = Ranges::of(function);
    let mut body = std::mem::take(&mut function.body);
    let mut pass = Forwarding { function, ranges, renamed: HashMap::new(), products: Products::default() };
    // Outside the checked blocks nothing is renamed, so the memories' strides stay valid.
    pass.block(&mut body, false)?;
    function.rounds_products |= pass.products.is_one_summed;
    function.body = body;
    Ok(())
}

struct Forwarding<'a> {
    function: &'a Function,
    ranges: Ranges,
    renamed: HashMap<Value, Value>,
    products: Products,
}

/// Follows floating-point products through memory, which rounds them.
#[derive(Default)]
struct Products {
    computed: HashSet<Value>,
    /// Loads that give way to one, and their negations.
    loaded: HashSet<Value>,
    is_one_summed: bool,
}

impl Products {
    fn note(&mut self, value: Value, op: &Op) {
        match op {
            Op::Binary(BinaryOp::Mul, ..) => _ = self.computed.insert(value),
            Op::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => {
                self.is_one_summed |= self.loaded.contains(a) || self.loaded.contains(b);
            }
            Op::Unary(_, operand) => {
                for values in [&mut self.computed, &mut self.loaded] {
                    if values.contains(operand) {
                        values.insert(value);
                    }
                }
            }
            _ => {}
        }
    }
}

impl Forwarding<'_> {
    fn rename(&self, value: &mut Value) {
        *value = self.renamed.get(value).copied().unwrap_or(*value);
    }

    fn block(&mut self, block: &mut Block, checked: bool) -> Result<()> {
        let mut contents: Vec<Reference> = Vec::new();
        let mut unread: Vec<(usize, Reference)> = Vec::new();
        let mut computed: HashMap<(Ty, Op), Value> = HashMap::new();
        let mut keep = vec![true; block.insts.len()];
        for (position, inst) in block.insts.iter_mut().enumerate() {
            tick(1)?;
            if let Inst::Let(value, op) = inst
                && self.function.ty(*value).scalar.is_float()
            {
                self.products.note(*value, op);
            }
            inst.for_each_operand_mut(&mut |value| self.rename(value));
            let Some(reference) = Reference::of(inst, self.function) else {
                if let Inst::Let(value, op) = inst {
                    if checked && op.is_pure() {
                        let key = (self.function.ty(*value), op.clone());
                        let first = *computed.entry(key).or_insert(*value);
                        self.renamed.insert(*value, first);
                    }
                    continue;
                }
                if let Inst::Masked(access) = inst {
                    let memory = access.address.memory;
                    contents.retain(|known| !access.is_store || known.address.memory != memory);
                    unread.retain(|store| store.1.address.memory != memory);
                    continue;
                }
                // A variable is declared once, so nothing is known of it yet, and it changes no other memory.
                if matches!(inst, Inst::Declare(memory) if matches!(self.function.memories[memory.0].place, Place::Stack(_)))
                {
                    continue;
                }
                contents.clear();
                unread.clear();
                let checked = checked || matches!(inst, Inst::Checked(_));
                for inner in inst.blocks_mut() {
                    self.block(inner, checked)?;
                }
                continue;
            };
            let held = contents.iter().find(|known| known.same_elements(&reference));
            match held.map(|known| known.value) {
                Some(value) if !reference.is_store || value == reference.value => {
                    if !reference.is_store && self.products.computed.contains(&value) {
                        self.products.loaded.insert(reference.value);
                    }
                    self.renamed.insert(reference.value, value);
                    keep[position] = false;
                    continue;
                }
                _ if reference.is_store => {
                    contents.retain(|known| self.ranges.disjoint(known, &reference));
                    for (dead, _) in unread.extract_if(.., |store| store.1.same_elements(&reference)) {
                        keep[dead] = false;
                    }
                    unread.push((position, reference.clone()));
                }
                _ => unread.retain(|store| self.ranges.disjoint(&store.1, &reference)),
            }
            contents.push(reference);
            contents.drain(..contents.len().saturating_sub(WINDOW));
            unread.drain(..unread.len().saturating_sub(WINDOW));
        }
        let mut keep = keep.into_iter();
        block.insts.retain(|_| keep.next().unwrap_or(true));
        block.yields.iter_mut().for_each(|value| self.rename(value));
        Ok(())
    }
}
