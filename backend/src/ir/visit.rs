//! Traversals of the IR.

use std::collections::HashMap;

use polyloom_scop::BinaryOp;

use super::{Address, Block, Inst, Linear, Masked, Op, Ty, Value};

impl Address {
    /// The address so many elements further in the last dimension.
    pub fn along_row(mut self, elements: i64) -> Self {
        if let Some(column) = self.subscripts.last_mut() {
            *column = column.clone() + elements;
        }
        self
    }

    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.subscripts.iter().flat_map(Linear::terms).map(|term| term.0)
    }

    /// The address with `replacement` in the place of `value`.
    pub fn substitute(&self, value: Value, replacement: &Linear) -> Self {
        let subscripts = self.subscripts.iter().map(|s| s.substitute(value, replacement)).collect();
        Self { memory: self.memory, subscripts }
    }

    fn for_each_value_mut(&mut self, change: &mut impl FnMut(&mut Value)) {
        self.subscripts.iter_mut().for_each(|subscript| subscript.for_each_value_mut(change));
    }
}

impl Op {
    /// The constant zero of a lane.
    pub fn zero(ty: Ty) -> Self {
        if ty.scalar.is_float() { Op::Float(0) } else { Op::Int(0) }
    }

    pub fn for_each_operand_mut(&mut self, change: &mut impl FnMut(&mut Value)) {
        match self {
            Op::Int(_) | Op::Float(_) | Op::HasFeatures | Op::Threads => {}
            Op::Linear(a) | Op::FloorDiv(a, _) => a.for_each_value_mut(change),
            Op::Min(a, b) | Op::Max(a, b) => {
                a.for_each_value_mut(change);
                b.for_each_value_mut(change);
            }
            Op::Unary(_, a)
            | Op::Cast(a)
            | Op::Splat(a)
            | Op::Extract(a, _)
            | Op::Any(a)
            | Op::Fetch(a)
            | Op::Allocate(a) => change(a),
            Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Offset(a, b)
            | Op::Distances(a, b)
            | Op::Shuffle(a, b, _) => [a, b].into_iter().for_each(change),
            Op::Select(a, b, c) | Op::MulAdd(a, b, c) | Op::DotPairs(a, b, c) => {
                [a, b, c].into_iter().for_each(change)
            }
            Op::Call(_, values) | Op::Build(values) => values.iter_mut().for_each(change),
            Op::Load(address) => address.for_each_value_mut(change),
        }
    }

    pub fn operands(&self) -> Vec<Value> {
        let mut operands = Vec::new();
        self.clone().for_each_operand_mut(&mut |value| operands.push(*value));
        operands
    }

    /// Whether its result depends on its operands alone.
    pub fn is_pure(&self) -> bool {
        !matches!(self, Op::Load(_) | Op::Fetch(_) | Op::Allocate(_) | Op::Threads)
    }

    /// Whether it is defined for all operands, so that it may run where the source does not run it.
    pub fn is_total(&self, result: Ty, types: &[Ty]) -> bool {
        match self {
            Op::Binary(BinaryOp::Div, ..) => result.scalar.is_float(),
            Op::Binary(BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr, ..) | Op::Call(..) => false,
            Op::Cast(from) => result.scalar.is_float() || !types[from.0].scalar.is_float(),
            _ => self.is_pure(),
        }
    }
}

impl Inst {
    /// Visits the values that the instruction itself uses, not those that its blocks use.
    pub fn for_each_operand_mut(&mut self, change: &mut impl FnMut(&mut Value)) {
        match self {
            Inst::Let(_, op) => op.for_each_operand_mut(change),
            Inst::Store(address, value) => {
                address.for_each_value_mut(change);
                change(value);
            }
            Inst::Masked(access) => {
                access.address.for_each_value_mut(change);
                change(&mut access.mask);
                if access.is_store {
                    change(&mut access.value);
                }
            }
            Inst::Prefetch(address) => address.for_each_value_mut(change),
            Inst::Free(value) => change(value),
            Inst::For(scan) => {
                scan.lower.for_each_value_mut(change);
                scan.upper.for_each_value_mut(change);
                scan.carried.iter_mut().for_each(|carried| change(&mut carried.initial));
            }
            Inst::If(branch) => change(&mut branch.condition),
            Inst::Parallel(parallel) => change(&mut parallel.count),
            Inst::Declare(_) | Inst::Checked(_) | Inst::Return(_) => {}
        }
    }

    /// The values that the instruction itself uses.
    pub fn operands(&self) -> Vec<Value> {
        match self {
            Inst::Let(_, op) => op.operands(),
            Inst::Store(address, value) => address.values().chain([*value]).collect(),
            Inst::Masked(Masked { address, mask, value, is_store }) => {
                address.values().chain([*mask]).chain(is_store.then_some(*value)).collect()
            }
            Inst::Prefetch(address) => address.values().collect(),
            Inst::Free(value) => vec![*value],
            Inst::For(scan) => {
                let bounds = scan.lower.terms().iter().chain(scan.upper.terms()).map(|term| term.0);
                bounds.chain(scan.carried.iter().map(|carried| carried.initial)).collect()
            }
            Inst::If(branch) => vec![branch.condition],
            Inst::Parallel(parallel) => vec![parallel.count],
            Inst::Declare(_) | Inst::Checked(_) | Inst::Return(_) => Vec::new(),
        }
    }

    /// The values that the instruction itself defines, for its blocks or for what follows.
    pub fn definitions(&self) -> Vec<Value> {
        match self {
            Inst::Let(value, _) | Inst::Masked(Masked { value, is_store: false, .. }) => vec![*value],
            Inst::For(scan) => {
                let carried = scan.carried.iter().flat_map(|c| [c.current, c.result]);
                carried.chain([scan.counter]).collect()
            }
            Inst::If(branch) => branch.results.clone(),
            Inst::Parallel(parallel) => vec![parallel.worker],
            _ => Vec::new(),
        }
    }

    pub fn is_store(&self) -> bool {
        matches!(self, Inst::Store(..) | Inst::Masked(Masked { is_store: true, .. }))
    }

    pub fn address(&self) -> Option<&Address> {
        match self {
            Inst::Let(_, Op::Load(address))
            | Inst::Store(address, _)
            | Inst::Masked(Masked { address, .. })
            | Inst::Prefetch(address) => Some(address),
            _ => None,
        }
    }

    pub fn address_mut(&mut self) -> Option<&mut Address> {
        match self {
            Inst::Let(_, Op::Load(address))
            | Inst::Store(address, _)
            | Inst::Masked(Masked { address, .. })
            | Inst::Prefetch(address) => Some(address),
            _ => None,
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Inst::For(scan) => vec![&scan.body],
            Inst::If(branch) => vec![&branch.then, &branch.otherwise],
            Inst::Checked(body) => vec![body],
            Inst::Parallel(parallel) => vec![&parallel.body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Inst::For(scan) => vec![&mut scan.body],
            Inst::If(branch) => vec![&mut branch.then, &mut branch.otherwise],
            Inst::Checked(body) => vec![body],
            Inst::Parallel(parallel) => vec![&mut parallel.body],
            _ => Vec::new(),
        }
    }
}

impl Block {
    /// Visits every instruction at any depth, each before those inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        for inst in &self.insts {
            visit(inst);
            inst.blocks().into_iter().for_each(|block| block.walk(visit));
        }
    }

    /// Visits every use of a value at any depth.
    pub fn for_each_use(&self, visit: &mut impl FnMut(Value)) {
        for inst in &self.insts {
            inst.operands().into_iter().for_each(&mut *visit);
            inst.blocks().into_iter().for_each(|block| block.for_each_use(visit));
        }
        self.yields.iter().copied().for_each(visit);
    }

    /// Changes every use of a value at any depth.
    pub fn for_each_use_mut(&mut self, change: &mut impl FnMut(&mut Value)) {
        for inst in &mut self.insts {
            inst.for_each_operand_mut(change);
            inst.blocks_mut().into_iter().for_each(|block| block.for_each_use_mut(change));
        }
        self.yields.iter_mut().for_each(change);
    }

    /// Uses the new name of each value that has one, which may have a newer one in turn.
    pub fn rename(&mut self, names: &HashMap<Value, Value>) {
        self.for_each_use_mut(&mut |value| {
            while let Some(new) = names.get(value) {
                *value = *new;
            }
        });
    }

    /// How often each of the first `values` values is used at any depth.
    pub fn use_counts(&self, values: usize) -> Vec<u32> {
        let mut uses = vec![0; values];
        self.for_each_use(&mut |value| uses[value.0] += 1);
        uses
    }

    pub fn is_straight_line(&self) -> bool {
        self.insts.iter().all(|inst| matches!(inst, Inst::Let(..) | Inst::Store(..)))
    }
}
