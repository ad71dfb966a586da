//! Statement bodies, for one instance or for the lanes of a vector.

use std::collections::HashMap;

use polyloom_astgen::Expr as Index;
use polyloom_scop::{BinaryOp, Expr, ExprKind, Subscript, Type, UnaryOp};

use super::{Lanes, Lowering};
use crate::ir::{Address, Inst, Linear, Masked, Op, Ty, Value};
use crate::{Error, Result};
use polyloom_scop::nest::{Instance, MAX_INTERLEAVED, is_invariant, narrowed, slope};

/// Where the lanes of an access are.
enum Layout {
    /// So many elements from this one on.
    Together(Address, u32),
    /// The same, but the last of them is the first lane.
    Reversed(Address, u32),
    Scattered(Vec<Address>),
}

/// The evaluation of one statement. Nothing is stored until its end, so a load stays valid.
struct Evaluation<'a, 'b> {
    instance: Option<&'b Instance<'a>>,
    loaded: HashMap<(Address, u32), Value>,
    /// The choices whose sides are both being evaluated, and whether this is the first side of each.
    speculated: Vec<(Value, bool)>,
    /// The lanes in which the source evaluates this part, if loads must heed that.
    mask: Option<Value>,
}

impl<'a, 'b> Evaluation<'a, 'b> {
    fn of(instance: Option<&'b Instance<'a>>) -> Self {
        Self { instance, loaded: HashMap::new(), speculated: Vec::new(), mask: None }
    }

    fn instance(&self) -> Result<&'b Instance<'a>> {
        self.instance.ok_or_else(|| Error::unsupported("an input depends on a statement instance"))
    }

    /// For code that may not run, whose loads must not be reused afterwards.
    fn branch(&self) -> Self {
        Self { loaded: self.loaded.clone(), speculated: self.speculated.clone(), ..*self }
    }
}

impl Lowering<'_> {
    pub(super) fn statement(&mut self, instance: &Instance) -> Result<()> {
        let mut evaluation = Evaluation::of(Some(instance));
        let (guard, value) = instance
            .guarded_value(self.mode.past_guard.or(self.mode.lanes.as_ref().map(|lanes| lanes.depth)));
        let (guard, value) =
            (guard.filter(|_| self.mode.past_guard.is_none()).map(|it| self.fitted(it)), &self.fitted(value));
        let runs = self.passes(guard.as_ref(), &mut evaluation)?;
        let store = |this: &mut Self, mut evaluation: Evaluation| {
            let value = this.value(value, &mut evaluation)?;
            this.store(value, &mut evaluation)
        };
        if self.builder.ty(runs).is_vector() {
            let masked = self.under_mask(&evaluation, runs, true);
            return store(self, masked);
        }
        self.when(runs, |this| store(this, evaluation))
    }

    /// The evaluation of a part that runs only in the lanes where `condition` is `truth`.
    fn under_mask<'a, 'b>(
        &mut self,
        outer: &Evaluation<'a, 'b>,
        condition: Value,
        truth: bool,
    ) -> Evaluation<'a, 'b> {
        let ty = self.builder.ty(condition);
        let mut mask =
            if truth { condition } else { self.builder.op(ty, Op::Unary(UnaryOp::Not, condition)) };
        if let Some(outer) = outer.mask {
            let outer = self.builder.mask_for(ty, outer);
            mask = self.builder.binary(BinaryOp::And, outer, mask);
        }
        let mut inner = Evaluation { mask: Some(mask), ..outer.branch() };
        inner.speculated.push((condition, truth));
        inner
    }

    /// The value of a part of the statement's expressions.
    pub(super) fn part_of(&mut self, instance: &Instance, expr: &Expr) -> Result<Value> {
        self.value(&self.fitted(expr), &mut Evaluation::of(Some(instance)))
    }

    /// The expression in the types that suit the current lanes.
    fn fitted(&self, expr: &Expr) -> Expr {
        if self.mode.lanes.is_some() { narrowed(expr) } else { expr.clone() }
    }

    /// Whether the statement stores in the loop at `depth`.
    pub(super) fn guard_of(&mut self, instance: &Instance, depth: usize) -> Result<Value> {
        self.passes(instance.guarded_value(Some(depth)).0, &mut Evaluation::of(Some(instance)))
    }

    fn passes(&mut self, guard: Option<&Expr>, evaluation: &mut Evaluation) -> Result<Value> {
        match guard {
            Some(guard) => self.value(guard, evaluation),
            None => Ok(self.builder.int(Type::Bool, 1)),
        }
    }

    /// The value of an expression over inputs.
    pub(super) fn invariant(&mut self, expr: &Expr) -> Result<Value> {
        self.value(expr, &mut Evaluation::of(None))
    }

    /// What the element that `instance` writes holds now.
    pub(super) fn load_target(&mut self, instance: &Instance) -> Result<Value> {
        self.load(instance.body.target, &mut Evaluation::of(Some(instance)))
    }

    pub(super) fn target_address(&mut self, instance: &Instance) -> Result<Address> {
        self.address(instance.body.target, &mut Evaluation::of(Some(instance)))
    }

    /// The address of the element that `instance` writes, counted in elements, if it is not on the stack.
    pub(super) fn target_position(&mut self, instance: &Instance) -> Result<Option<Value>> {
        let target = instance.body.target;
        let Some(mut position) = self.arrays[instance.statement.accesses[target].array.0].position else {
            return Ok(None);
        };
        let address = self.target_address(instance)?;
        for (subscript, stride) in
            address.subscripts.into_iter().zip(self.builder.memory(address.memory).strides.clone())
        {
            let [subscript, stride] = [subscript, stride].map(|form| self.builder.index(form));
            let offset = self.builder.binary(BinaryOp::Mul, subscript, stride);
            position = self.builder.binary(BinaryOp::Add, position, offset);
        }
        Ok(Some(position))
    }

    pub(super) fn store_target(&mut self, instance: &Instance, value: Value) -> Result<()> {
        self.store(value, &mut Evaluation::of(Some(instance)))
    }

    fn value(&mut self, expr: &Expr, evaluation: &mut Evaluation) -> Result<Value> {
        polyloom_presburger::tick(1)?;
        let scalar = expr.ty();
        let is_lazy = matches!(expr.kind(), ExprKind::Select(..));
        let eager = expr.operands().into_iter().take(if is_lazy { 1 } else { usize::MAX });
        let operands = eager.map(|operand| self.value(operand, evaluation)).collect::<Result<Vec<_>>>()?;
        let builder = &mut self.builder;
        Ok(match expr.kind() {
            ExprKind::Int(constant) => builder.int(scalar, *constant),
            ExprKind::Float(constant) => builder.op(Ty::scalar(scalar), Op::Float(constant.to_bits())),
            ExprKind::Input(input) => self.inputs[input.0],
            ExprKind::Affine(_) => self.affine(evaluation.instance()?.affine_value(expr), scalar)?,
            ExprKind::Holds(_) => self.condition(evaluation.instance()?.affine_value(expr))?,
            ExprKind::Load(access) => self.load(*access, evaluation)?,
            ExprKind::Unary(op, _) => builder.op(builder.ty(operands[0]), Op::Unary(*op, operands[0])),
            // A program may trap on a division by zero, and guard against that. Where it does not divide, we divide by one.
            ExprKind::Binary(op, ..) if expr.divides_by_data() => {
                let divisor =
                    evaluation.speculated.iter().fold(operands[1], |divisor, &(choice, is_first)| {
                        let one = builder.number(scalar, 1);
                        if is_first {
                            builder.select(choice, divisor, one)
                        } else {
                            builder.select(choice, one, divisor)
                        }
                    });
                builder.binary(*op, operands[0], divisor)
            }
            ExprKind::Binary(op, ..) => builder.binary(*op, operands[0], operands[1]),
            ExprKind::Compare(comparison, ..) => builder.compare(*comparison, operands[0], operands[1]),
            ExprKind::Select(_, a, b) => self.select(operands[0], a, b, evaluation)?,
            ExprKind::Cast(from) if from.ty() == Type::Bool && builder.ty(operands[0]).is_vector() => {
                let (one, zero) = (builder.number(scalar, 1), builder.number(scalar, 0));
                builder.select(operands[0], one, zero)
            }
            ExprKind::Cast(_) => builder.cast(operands[0], scalar),
            ExprKind::Call(function, _) => {
                let lanes = operands.iter().map(|value| builder.ty(*value).lanes).fold(1, u32::max);
                let results = (0..lanes).map(|lane| {
                    let arguments = operands.iter().map(|value| builder.lane(*value, lane)).collect();
                    builder.op(Ty::scalar(scalar), Op::Call(*function, arguments))
                });
                let results = results.collect();
                self.gather(results)
            }
            _ => return Err(Error::unsupported("an expression of an unknown kind")),
        })
    }

    fn select(&mut self, condition: Value, a: &Expr, b: &Expr, evaluation: &mut Evaluation) -> Result<Value> {
        let is_safe = |side: &Expr| match evaluation.instance {
            Some(instance) => instance.may_speculate(side),
            None => !side.any(&mut Expr::can_trap),
        };
        if is_safe(a) && is_safe(b) {
            let [a, b] = [(a, true), (b, false)].map(|(side, is_first)| {
                evaluation.speculated.push((condition, is_first));
                let value = self.value(side, evaluation);
                evaluation.speculated.pop();
                value
            });
            return Ok(self.builder.select(condition, a?, b?));
        }
        if self.builder.ty(condition).is_vector() {
            let [a, b] = [(a, true), (b, false)].map(|(side, truth)| {
                let mut masked = self.under_mask(evaluation, condition, truth);
                self.value(side, &mut masked)
            });
            return Ok(self.builder.select(condition, a?, b?));
        }
        // Both sides must have one type.
        let varies = |lanes: &&Lanes| {
            evaluation
                .instance
                .is_some_and(|it| !(it.is_uniform(a, lanes.depth) && it.is_uniform(b, lanes.depth)))
        };
        let lanes = self.mode.lanes.as_ref().filter(varies).map(|lanes| lanes.count);
        let [then, otherwise] = [a, b].map(|side| {
            let mut evaluation = evaluation.branch();
            move |this: &mut Self| {
                let value = this.value(side, &mut evaluation)?;
                Ok(Some(match (lanes, side.ty()) {
                    (None, _) => value,
                    (Some(lanes), Type::Bool) => {
                        this.builder.mask_for(Ty { scalar: Type::I32, lanes }, value)
                    }
                    (Some(lanes), _) => this.builder.widen(value, lanes),
                }))
            }
        });
        Ok(self.choose(condition, then, otherwise)?.expect("both sides have a value"))
    }

    fn reversed(&mut self, vector: Value) -> Value {
        let ty = self.builder.ty(vector);
        self.builder.op(ty, Op::Shuffle(vector, vector, (0..ty.lanes).rev().collect()))
    }

    fn gather(&mut self, lanes: Vec<Value>) -> Value {
        match lanes[..] {
            [only] => only,
            _ => self
                .builder
                .op(Ty { lanes: lanes.len() as u32, ..self.builder.ty(lanes[0]) }, Op::Build(lanes)),
        }
    }

    fn for_each_lane<T>(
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

    fn affine(&mut self, index: &Index, scalar: Type) -> Result<Value> {
        let one_lane =
            |this: &mut Self| this.index_value(index).map(|value| this.builder.cast(value, scalar));
        let Some(lanes) = self.mode.lanes.clone().filter(|lanes| !is_invariant(index, lanes.depth)) else {
            return one_lane(self);
        };
        let Some(slope) = slope(index, lanes.depth).filter(|_| scalar.is_integer()) else {
            return self.for_each_lane(&lanes, one_lane).map(|values| self.gather(values));
        };
        let offsets = (0..i64::from(lanes.count)).map(|lane| {
            let offset = self.builder.number(Type::I64, lane * slope);
            self.builder.cast(offset, scalar)
        });
        let offsets = offsets.collect();
        let (offsets, first) = (self.gather(offsets), one_lane(self)?);
        Ok(self.builder.binary(BinaryOp::Add, first, offsets))
    }

    fn load(&mut self, access: usize, evaluation: &mut Evaluation) -> Result<Value> {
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

    fn store(&mut self, value: Value, evaluation: &mut Evaluation) -> Result<()> {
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

    fn address(&mut self, position: usize, evaluation: &mut Evaluation) -> Result<Address> {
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
