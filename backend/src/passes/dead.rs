//! Removes code whose results nobody uses.

use crate::ir::{Block, For, Function, Inst, Linear, Masked, MemoryId, Op, Place};

pub fn run(function: &mut Function) {
    let mut loaded = vec![false; function.memories.len()];
    function.body.walk(&mut |inst| {
        if let Inst::Let(_, Op::Load(address)) | Inst::Masked(Masked { address, .. }) = inst {
            loaded[address.memory.0] = true;
        }
    });
    let mut body = std::mem::take(&mut function.body);
    Sweep { function, loaded, used: vec![false; function.types.len()] }.block(&mut body);
    function.body = body;
}

struct Sweep<'a> {
    function: &'a Function,
    loaded: Vec<bool>,
    used: Vec<bool>,
}

impl Sweep<'_> {
    fn is_observed(&self, memory: MemoryId) -> bool {
        self.loaded[memory.0] || !matches!(self.function.memories[memory.0].place, Place::Stack(_))
    }

    /// Goes backwards, so that all uses of a value are seen before its definition.
    fn block(&mut self, block: &mut Block) {
        block.yields.iter().for_each(|value| self.used[value.0] = true);
        let mut kept = Vec::new();
        while let Some(mut inst) = block.insts.pop() {
            if let Inst::If(branch) = &mut inst {
                for values in [&mut branch.then.yields, &mut branch.otherwise.yields] {
                    let mut results = branch.results.iter();
                    values.retain(|_| results.next().is_some_and(|result| self.used[result.0]));
                }
                branch.results.retain(|result| self.used[result.0]);
            }
            if let Inst::For(scan) = &mut inst {
                self.drop_unused_carried(scan);
            }
            inst.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            let needed = match &inst {
                Inst::Let(value, _) | Inst::Masked(Masked { value, is_store: false, .. }) => {
                    self.used[value.0]
                }
                Inst::Store(address, _) => self.is_observed(address.memory),
                Inst::Declare(memory) => self.is_observed(*memory),
                Inst::Masked(_) | Inst::Prefetch(_) | Inst::Free(_) | Inst::Return(_) => true,
                _ => inst.blocks().iter().any(|b| !b.insts.is_empty() || !b.yields.is_empty()),
            };
            if needed {
                self.mark_operands(&inst);
                kept.push(inst);
            }
        }
        kept.reverse();
        block.insts = kept;
    }

    /// Drops the values that a loop only hands from iteration to iteration.
    fn drop_unused_carried(&mut self, scan: &mut For) {
        let mut is_live: Vec<bool> = scan.carried.iter().map(|carried| self.used[carried.result.0]).collect();
        let live_yields = |is_live: &[bool]| {
            scan.body.yields.iter().zip(is_live).filter(|it| *it.1).map(|it| *it.0).collect()
        };
        while is_live.contains(&false) {
            // A trial on a copy shows which of the others the live ones and the stores need.
            let (used, mut trial) =
                (self.used.clone(), Block { insts: scan.body.insts.clone(), yields: live_yields(&is_live) });
            self.block(&mut trial);
            let needed: Vec<bool> = scan
                .carried
                .iter()
                .zip(&is_live)
                .map(|(carried, is_live)| *is_live || self.used[carried.current.0])
                .collect();
            self.used = used;
            if needed == is_live {
                break;
            }
            is_live = needed;
        }
        scan.body.yields = live_yields(&is_live);
        let mut is_live = is_live.into_iter();
        scan.carried.retain(|_| is_live.next() == Some(true));
    }

    fn mark_operands(&mut self, inst: &Inst) {
        inst.operands().into_iter().for_each(|value| self.used[value.0] = true);
        let declared = if let Inst::Declare(memory) = inst { Some(*memory) } else { None };
        if let Some(memory) = inst.address().map(|address| address.memory).or(declared) {
            let memory = &self.function.memories[memory.0];
            for term in memory.strides.iter().flat_map(Linear::terms) {
                self.used[term.0.0] = true;
            }
            if let Place::Pointer(pointer) | Place::Rows { table: pointer, .. } = memory.place {
                self.used[pointer.0] = true;
            }
        }
    }
}
