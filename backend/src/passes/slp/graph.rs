//! The dependence graph of straight-line code. Instructions are known by their positions.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::{Facts, Surroundings, rows};
use crate::ir::{Address, Function, Inst, Op, Value};
use crate::passes::alias::Reference;

/// An element, as one of the rows that the code touches and the distance along it.
pub type Element = (usize, i64);

pub struct Access {
    pub reference: Reference,
    /// The same, with a [joined](rows::joined) address.
    joined: Reference,
    pub element: Element,
}

pub struct Graph<'a> {
    pub insts: Vec<Inst>,
    pub facts: &'a Facts,
    pub around: &'a Surroundings,
    pub positions: HashMap<Value, usize>,
    pub accesses: Vec<Option<Access>>,
    /// An address for each element that the code touches, and that therefore exists.
    pub touched: HashMap<Element, Address>,
    /// Most code has no root, and never needs these.
    dependences: OnceCell<Dependences>,
}

struct Dependences {
    /// For each access, the earlier ones that must stay earlier.
    through_memory: Vec<Vec<usize>>,
    /// For each instruction, a bit for each one that it depends on in any number of steps.
    ancestors: Vec<Vec<u64>>,
}

impl<'a> Graph<'a> {
    pub fn of(insts: &[Inst], function: &Function, facts: &'a Facts, around: &'a Surroundings) -> Self {
        let (mut numbers, mut touched) = (HashMap::new(), HashMap::new());
        let access = |inst| {
            let reference = Reference::of(inst, function)?;
            let joined =
                Reference { address: rows::joined(&reference.address, function), ..reference.clone() };
            let ((start, offset), count) = (rows::split(&joined.address), numbers.len());
            let row = *numbers.entry(start).or_insert(count);
            for lane in 0..i64::from(reference.ty.lanes) {
                touched
                    .entry((row, offset + lane))
                    .or_insert_with(|| rows::advanced(&reference.address, lane));
            }
            Some(Access { reference, joined, element: (row, offset) })
        };
        let accesses = insts.iter().map(access).collect();
        let defined =
            insts.iter().enumerate().flat_map(|(at, inst)| inst.definitions().pop().map(|v| (v, at)));
        let (positions, dependences) = (defined.collect(), OnceCell::new());
        Self { insts: insts.to_vec(), facts, around, positions, accesses, touched, dependences }
    }

    /// How `value` is computed, if that happens here.
    pub fn op(&self, value: Value) -> Option<&Op> {
        match &self.insts[*self.positions.get(&value)?] {
            Inst::Let(_, op) => Some(op),
            _ => None,
        }
    }

    /// How `value` is computed, here or elsewhere.
    pub fn definition(&self, value: Value) -> Option<&Op> {
        self.op(value).or_else(|| self.facts.definitions.get(&value))
    }

    pub fn integer(&self, value: Value) -> Option<i128> {
        if let Op::Int(constant) = self.definition(value)? { Some(*constant) } else { None }
    }

    /// The element that `value` is loaded from, if that happens here.
    pub fn source(&self, value: Value) -> Option<Element> {
        Some(self.accesses[*self.positions.get(&value)?].as_ref()?.element)
    }

    pub fn earlier_accesses(&self, position: usize) -> &[usize] {
        &self.dependences().through_memory[position]
    }

    /// Whether no value is needed to compute another.
    pub fn are_independent(&self, values: &[Value]) -> bool {
        let positions: Vec<usize> =
            values.iter().filter_map(|value| self.positions.get(value).copied()).collect();
        let ancestors = &self.dependences().ancestors;
        positions.iter().all(|&a| positions.iter().all(|&b| ancestors[a][b / 64] >> (b % 64) & 1 == 0))
    }

    fn dependences(&self) -> &Dependences {
        self.dependences.get_or_init(|| {
            let mut found = Dependences { through_memory: Vec::new(), ancestors: Vec::new() };
            for (position, inst) in self.insts.iter().enumerate() {
                let conflicts: Vec<usize> = match &self.accesses[position] {
                    Some(access) => (0..position).filter(|&earlier| self.conflict(earlier, access)).collect(),
                    None => Vec::new(),
                };
                let mut bits = vec![0; self.insts.len().div_ceil(64)];
                let operands = inst.operands();
                for &parent in operands.iter().filter_map(|value| self.positions.get(value)).chain(&conflicts)
                {
                    bits[parent / 64] |= 1 << (parent % 64);
                    bits.iter_mut().zip(&found.ancestors[parent]).for_each(|(word, more)| *word |= more);
                }
                found.through_memory.push(conflicts);
                found.ancestors.push(bits);
            }
            found
        })
    }

    /// Until rows are joined, only the joined address of a vector says which elements it covers.
    fn conflict(&self, earlier: usize, b: &Access) -> bool {
        let (Some(a), ranges) = (&self.accesses[earlier], &self.facts.ranges) else { return false };
        let are_scalars = !a.reference.ty.is_vector() && !b.reference.ty.is_vector();
        (a.reference.is_store || b.reference.is_store)
            && !ranges.disjoint(&a.joined, &b.joined)
            && !(are_scalars && ranges.disjoint(&a.reference, &b.reference))
    }
}
