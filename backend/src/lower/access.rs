//! The loads and the store of a statement, for one instance or for the lanes of a vector.

use std::collections::HashMap;

use polyloom_scop::Subscript;
use polyloom_scop::nest::{Instance, MAX_INTERLEAVED};

use super::{Lanes, Lowering};
use crate::ir::{Address, Inst, Linear, Masked, Op, Ty, Value};
use crate::{Error, Result};

/// Where the lanes of an access are.
enum Layout {
    /// So many elements from this one on.
    Together(Address, u32),
    /// The same, but the last of them is the first lane.
    Reversed(Address, u32),
    Scattered(Vec<Address>),
}

/// The evaluation of one statement. Nothing is stored until its end, so a load stays valid.
pub struct Evaluation<'a, 'b> {
    pub instance: Option<&'b Instance<'a>>,
    pub loaded: HashMap<(Address, u32), Value>,
    /// The choices whose sides are both being evaluated, and whether this is the first side of each.
    pub speculated: Vec<(Value, bool)>,
    /// The lanes in which the source evaluates this part, if loads must heed that.
    pub mask: Option<Value>,
}

impl<'a, 'b> Evaluation<'a, 'b> {
    pub fn of(instance: Option<&'b Instance<'a>>) -> Self {
        Self { instance, loaded: HashMap::new(), speculated: Vec::new(), mask: None }
    }

    pub fn instance(&self) -> Result<&'b Instance<'a>> {
        self.instance.ok_or_else(|| Error::unsupported("an input depends on a statement instance"))
    }

    /// For code that may not run, whose loads must not be reused afterwards.
    pub fn branch(&self) -> Self {
        Self { loaded: self.loaded.clone(), speculated: self.speculated.clone(), ..*self }
    }
}

impl Lowering<'_> {
    fn reversed(&mut self, vector: Value) -> Value {
        let ty = self.builder.ty(vector);
        self.builder.op(ty, Op::Shuffle(vector, vector, (0..ty.lanes).rev().collect()))
    }

    pub(super) fn gather(&mut self, lanes: Vec<Value>) -> Value {
        match lanes[..] {
            [only] => only,
            _ => self
                .builder
                .op(Ty { lanes: lanes.len() as u32, ..self.builder.ty(lanes[0]) }, Op::Build(lanes)),
        }
    }

    pub(super) fn for_each_lane<T>(
        &mut self,
        lanes: &Lanes,
        mut lower: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let first = self.counters[lanes.depth].clone();
        let results = (0..i64::from(lanes.count)).map(|lane| {
            self.set_counter(lanes.depth, first.clone() + lane);
            lower(self)
        });
        let results = results.collect();
        self.set_counter(lanes.depth, first);
        results
    }

    pub(super) fn load(&mut self, access: usize, evaluation: &mut Evaluation) -> Result<Value> {
        if let Some(value) = self.interleaved_load(access, evaluation)? {
            return Ok(value);
        }
        let layout = self.layout(access, evaluation)?;
        let is_own = evaluation.instance()?.is_local_scalar(access);
        if let (Some(mask), Layout::Together(address, lanes)) = (evaluation.mask.filter(|_| !is_own), &layout)
        {
            let key = (address.clone(), *lanes);
            let value = evaluation
                .loaded
                .get(&key)
                .map_or_else(|| self.masked_load(address, *lanes, mask), |it| Ok(*it))?;
            evaluation.loaded.insert(key, value);
            return Ok(value);
        }
        let mut load = |address: Address, lanes: u32| {
            let ty = Ty { scalar: self.builder.memory(address.memory).element, lanes };
            *evaluation
                .loaded
                .entry((address.clone(), lanes))
                .or_insert_with(|| self.builder.op(ty, Op::Load(address)))
        };
        let values = match layout {
            Layout::Together(address, lanes) => return Ok(load(address, lanes)),
            Layout::Reversed(address, lanes) => {
                let value = load(address, lanes);
                return Ok(self.reversed(value));
            }
            Layout::Scattered(addresses) => addresses.into_iter().map(|address| load(address, 1)).collect(),
        };
        Ok(self.gather(values))
    }

    /// The lanes of an access that moves by a few elements, if it is one.
    fn interleaved_load(&mut self, access: usize, evaluation: &mut Evaluation) -> Result<Option<Value>> {
        let instance = evaluation.instance()?;
        let Some(Lanes { depth, count, .. }) = self.mode.lanes else { return Ok(None) };
        let step = instance.row_step(access, depth).filter(|step| (2..=MAX_INTERLEAVED).contains(step));
        let Some(step) = step else { return Ok(None) };
        let own = self.address(access, evaluation)?;
        // The other fields of its tuple exist too, so the same vectors can serve all.
        let mut fields = vec![0];
        for other in instance.certain_loads().filter(|other| instance.row_step(*other, depth) == Some(step)) {
            let other = self.address(other, evaluation)?;
            fields.extend((1 - step..step).filter(|offset| own.clone().along_row(*offset) == other));
        }
        let first = fields.iter().copied().fold(0, i64::min);
        let last = fields.into_iter().filter(|field| *field < first + step).fold(0, i64::max);
        let ty = Ty { scalar: self.builder.memory(own.memory).element, lanes: count };
        Ok(Some(self.every_nth(ty, &own, step, [first, last])))
    }

    fn masked_load(&mut self, address: &Address, lanes: u32, mask: Value) -> Result<Value> {
        let (ty, address) =
            (Ty { scalar: self.builder.memory(address.memory).element, lanes }, address.clone());
        if lanes == 1 {
            let is_needed = self.builder.any(mask);
            let load = |this: &mut Self| Ok(Some(this.builder.op(ty, Op::Load(address))));
            let value = self.choose(is_needed, load, |this| Ok(Some(this.builder.number(ty.scalar, 0))))?;
            return Ok(value.expect("both sides have a value"));
        }
        let (mask, value) = (self.builder.mask_for(ty, mask), self.builder.fresh(ty));
        self.builder.push(Inst::Masked(Masked { address, mask, value, is_store: false }));
        Ok(value)
    }

    pub(super) fn store(&mut self, value: Value, evaluation: &mut Evaluation) -> Result<()> {
        match self.layout(evaluation.instance()?.body.target, evaluation)? {
            Layout::Together(address, lanes) => {
                let value = self.builder.widen(value, lanes);
                let store =
                    match evaluation.mask.map(|mask| self.builder.mask_for(self.builder.ty(value), mask)) {
                        Some(mask) => Inst::Masked(Masked { address, mask, value, is_store: true }),
                        None => Inst::Store(address, value),
                    };
                self.builder.push(store);
            }
            Layout::Reversed(address, lanes) => {
                let value = self.builder.widen(value, lanes);
                let value = self.reversed(value);
                self.builder.push(Inst::Store(address, value));
            }
            Layout::Scattered(addresses) => {
                for (lane, address) in (0..).zip(addresses) {
                    let value = self.builder.lane(value, lane);
                    self.builder.push(Inst::Store(address, value));
                }
            }
        }
        Ok(())
    }

    fn layout(&mut self, access: usize, evaluation: &mut Evaluation) -> Result<Layout> {
        let instance = evaluation.instance()?;
        let lanes = self.mode.lanes.clone();
        if let Some(accumulator) =
            self.mode.accumulator.clone().filter(|_| instance.same_element(access, instance.body.target))
        {
            return Ok(Layout::Together(accumulator, lanes.map_or(1, |lanes| lanes.count)));
        }
        let Some(lanes) = lanes else { return Ok(Layout::Together(self.address(access, evaluation)?, 1)) };
        if let Some(memory) = lanes.private.get(&instance.statement.accesses[access].array) {
            return Ok(Layout::Together(
                Address { memory: *memory, subscripts: vec![0.into(); 2] },
                lanes.count,
            ));
        }
        Ok(if instance.stays(access, lanes.depth) {
            Layout::Together(self.address(access, evaluation)?, 1)
        } else if instance.is_contiguous(access, lanes.depth) {
            Layout::Together(self.address(access, evaluation)?, lanes.count)
        } else if instance.row_step(access, lanes.depth) == Some(-1) {
            Layout::Reversed(
                self.address(access, evaluation)?.along_row(1 - i64::from(lanes.count)),
                lanes.count,
            )
        } else {
            Layout::Scattered(self.for_each_lane(&lanes, |this| this.address(access, evaluation))?)
        })
    }

    pub(super) fn address(&mut self, position: usize, evaluation: &mut Evaluation) -> Result<Address> {
        let instance = evaluation.instance()?;
        let access = &instance.statement.accesses[position];
        let binding = self.arrays[access.array.0].clone();
        let mut subscripts = Vec::new();
        subscripts.extend(binding.is_per_thread.then(|| self.worker.map_or(0.into(), Linear::from)));
        for (subscript, index) in access.subscripts.iter().zip(&instance.subscripts[position]) {
            subscripts.push(match (index, subscript) {
                (Some(index), _) => self.index(index)?,
                (None, Subscript::Data(expr)) => self.value(expr, evaluation)?.into(),
                _ => return Err(Error::unsupported("a subscript of an unknown kind")),
            });
        }
        Ok(Address { memory: binding.memory, subscripts })
    }
}
