//! Runs a nest of reduction loops as one long loop, where its loads walk straight through memory.
//!
//! Whether they do is tested at run time. If so, each outer loop makes one iteration and the innermost
//! makes all, which loads the same addresses in the same order. Its subscripts then leave their
//! rows, so no pass that compares subscripts may follow.

use polyloom_scop::{BinaryOp, Comparison};

use crate::ir::{Address, Block, For, Function, Inst, Linear, Op, Ty, Value};

pub fn run(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    visit(function, &mut body);
    function.body = body;
}

fn visit(function: &mut Function, block: &mut Block) {
    for mut inst in std::mem::take(&mut block.insts) {
        if let Inst::For(scan) = &mut inst
            && let Some(nest) = collapsible(scan, function)
        {
            let uppers = Bounds { function, insts: &mut block.insts }.collapsed(&nest);
            set_uppers(scan, &uppers);
        } else {
            inst.blocks_mut().into_iter().for_each(|inner| visit(function, inner));
        }
        block.insts.push(inst);
    }
}

/// The loops of a rectangular nest that only loads and accumulates.
fn collapsible<'a>(scan: &'a For, function: &Function) -> Option<Vec<&'a For>> {
    let mut nest = vec![scan];
    while let [Inst::For(inner)] = &nest[nest.len() - 1].body.insts[..] {
        nest.push(inner);
    }
    let inner = nest[nest.len() - 1];
    let is_counter = |value: Value| nest.iter().any(|scan| scan.counter == value);
    let is_plain = |scan: &&For| {
        let mut bounds = scan.lower.terms().iter().chain(scan.upper.terms());
        scan.step == 1
            && !scan.carried.is_empty()
            && !scan.body.yields.iter().any(|value| is_counter(*value))
            && !bounds.any(|term| is_counter(term.0) || is_carried(&nest, term.0))
    };
    let defined: Vec<Value> = inner.body.insts.iter().flat_map(Inst::definitions).collect();
    let only_loads = |inst: &Inst| match inst {
        Inst::Let(_, Op::Load(address)) => {
            !address.values().any(|value| defined.contains(&value) || is_carried(&nest, value))
                && !function.has_row_table(address.memory)
        }
        Inst::Let(_, op) => !op.operands().into_iter().any(is_counter),
        _ => false,
    };
    let hands_on = |pair: &[&For]| {
        let (outer, inner) = (&pair[0].carried, &pair[1].carried);
        outer.iter().map(|c| c.current).eq(inner.iter().map(|c| c.initial))
            && pair[0].body.yields.iter().copied().eq(inner.iter().map(|c| c.result))
    };
    // A constant bound lets the next compiler unroll, and is given up only if it can work out the test.
    let has_constant_steps = |address: &Address| {
        let mut dimensions = address.subscripts.iter().zip(&function.memories[address.memory.0].strides);
        dimensions.all(|(at, stride)| {
            stride.as_constant().is_some() || !at.terms().iter().any(|term| is_counter(term.0))
        })
    };
    let fits = nest.len() > 1
        && (inner.upper.offset_from(&inner.lower).is_none()
            || inner.body.insts.iter().filter_map(Inst::address).all(has_constant_steps))
        && nest.iter().all(is_plain)
        && nest.windows(2).all(hands_on)
        && inner.body.insts.iter().all(only_loads);
    fits.then_some(nest)
}

fn is_carried(nest: &[&For], value: Value) -> bool {
    nest.iter().flat_map(|scan| &scan.carried).any(|carried| carried.current == value)
}

fn set_uppers(scan: &mut For, uppers: &[Value]) {
    scan.upper = uppers[0].into();
    if let [Inst::For(inner)] = &mut scan.body.insts[..] {
        set_uppers(inner, &uppers[1..]);
    }
}

/// Computes bounds in front of a nest.
struct Bounds<'a> {
    function: &'a mut Function,
    insts: &'a mut Vec<Inst>,
}

impl Bounds<'_> {
    fn index(&mut self, form: Linear) -> Value {
        self.function.define(self.insts, Ty::INDEX, Op::Linear(form))
    }

    fn product(&mut self, a: Value, b: Value) -> Value {
        self.function.define(self.insts, Ty::INDEX, Op::Binary(BinaryOp::Mul, a, b))
    }

    /// The elements that `address` moves by in one iteration of `scan`.
    fn stride(&mut self, address: &Address, scan: &For) -> Value {
        let strides = self.function.memories[address.memory.0].strides.clone();
        let mut sum = self.index(0.into());
        for (subscript, stride) in address.subscripts.iter().zip(strides) {
            let coefficient = subscript.coefficient(scan.counter);
            if coefficient != 0 {
                let [coefficient, stride] = [coefficient.into(), stride].map(|form| self.index(form));
                let step = self.product(coefficient, stride);
                sum = self.function.define(self.insts, Ty::INDEX, Op::Binary(BinaryOp::Add, sum, step));
            }
        }
        sum
    }

    /// The upper bound of each loop.
    fn collapsed(&mut self, nest: &[&For]) -> Vec<Value> {
        let zero = self.index(0.into());
        let trips: Vec<Value> =
            nest.iter().map(|l| self.index(l.upper.clone() - l.lower.clone() + 1)).collect();
        let mut tests: Vec<Op> =
            trips.iter().map(|trips| Op::Compare(Comparison::Gt, *trips, zero)).collect();
        let mut addresses: Vec<_> =
            nest[nest.len() - 1].body.insts.iter().filter_map(Inst::address).collect();
        let slopes = |address: &Address| {
            let each =
                address.subscripts.iter().flat_map(|at| nest.iter().map(|scan| at.coefficient(scan.counter)));
            (address.memory, each.collect::<Vec<_>>())
        };
        addresses.sort_by_key(|address| slopes(address));
        addresses.dedup_by_key(|address| slopes(address));
        for address in addresses {
            for (pair, trips) in nest.windows(2).zip(&trips[1..]) {
                let [outer, inner] = [pair[0], pair[1]].map(|scan| self.stride(address, scan));
                tests.push(Op::Compare(Comparison::Eq, outer, self.product(inner, *trips)));
            }
        }
        let mut is_straight = self.function.define(self.insts, Ty::BOOL, Op::Int(1));
        for test in tests {
            let holds = self.function.define(self.insts, Ty::BOOL, test);
            is_straight =
                self.function.define(self.insts, Ty::BOOL, Op::Binary(BinaryOp::And, is_straight, holds));
        }
        let all = trips[1..].iter().fold(trips[0], |all, trips| self.product(all, *trips));
        let upper = |(level, scan): (usize, &&For)| {
            // Where the test fails, the product may have wrapped, so it is chosen before it is added.
            let straight = if level + 1 == nest.len() { all } else { self.index(1.into()) };
            let choice = Op::Select(is_straight, straight, trips[level]);
            let trips = self.function.define(self.insts, Ty::INDEX, choice);
            self.index(scan.lower.clone() + trips - 1)
        };
        nest.iter().enumerate().map(upper).collect()
    }
}
