//! Builds IR, computing each pure value once and as far out as its operands allow.

use std::collections::HashMap;

use polyloom_scop::{BinaryOp, Comparison, Type};

use super::{Block, Function, Inst, Linear, Memory, MemoryId, Op, Ty, Value};

#[derive(Default)]
struct Scope {
    insts: Vec<Inst>,
    known: HashMap<(Ty, Op), Value>,
    /// The outermost scope to which code from here may move.
    floor: usize,
}

pub struct Builder {
    function: Function,
    scopes: Vec<Scope>,
    /// For each value, the scope that defines it.
    depths: Vec<usize>,
    integers: HashMap<Value, i128>,
}

impl Builder {
    pub fn new(function: Function) -> Self {
        let depths = vec![0; function.types.len()];
        Self { function, scopes: vec![Scope::default()], depths, integers: HashMap::new() }
    }

    pub fn finish(mut self) -> Function {
        self.function.body = self.close(Vec::new());
        self.function
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.function.ty(value)
    }

    pub fn has_register(&self, ty: Ty) -> bool {
        self.function.has_register(ty)
    }

    pub fn memory(&self, id: MemoryId) -> &Memory {
        &self.function.memories[id.0]
    }

    pub fn add_memory(&mut self, memory: Memory) -> MemoryId {
        self.function.memories.push(memory);
        MemoryId(self.function.memories.len() - 1)
    }

    /// The first name of a value stays.
    pub fn name(&mut self, value: Value, name: String) {
        self.function.names.entry(value).or_insert(name);
    }

    pub fn comment(&mut self, counter: Value, comment: String) {
        self.function.comments.insert(counter, comment);
    }

    pub fn parameter(&mut self, ty: Ty) -> Value {
        let value = self.value_at(0, ty);
        self.function.parameters.push(value);
        value
    }

    /// A value of the open block that the caller will define.
    pub fn fresh(&mut self, ty: Ty) -> Value {
        self.value_at(self.scopes.len() - 1, ty)
    }

    fn value_at(&mut self, depth: usize, ty: Ty) -> Value {
        self.depths.push(depth);
        self.function.new_value(ty)
    }

    fn innermost(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the function's block is open")
    }

    /// Starts a nested block.
    pub fn open(&mut self) {
        let floor = self.innermost().floor;
        self.scopes.push(Scope { floor, ..Scope::default() });
    }

    /// Starts a nested block that no code may leave.
    pub fn open_sealed(&mut self) {
        self.scopes.push(Scope { floor: self.scopes.len(), ..Scope::default() });
    }

    pub fn close(&mut self, yields: Vec<Value>) -> Block {
        Block { insts: self.scopes.pop().expect("a block is open").insts, yields }
    }

    pub fn push(&mut self, inst: Inst) {
        self.innermost().insts.push(inst);
    }

    pub fn op(&mut self, ty: Ty, op: Op) -> Value {
        let floor = self.innermost().floor;
        let depth = if op.is_total(ty, &self.function.types) {
            op.operands().iter().map(|value| self.depths[value.0]).fold(floor, usize::max)
        } else {
            self.scopes.len() - 1
        };
        let key = (ty, op);
        if let Some(value) = self.scopes[depth].known.get(&key) {
            return *value;
        }
        let value = self.value_at(depth, ty);
        let scope = &mut self.scopes[depth];
        scope.insts.push(Inst::Let(value, key.1.clone()));
        if key.1.is_pure() {
            scope.known.insert(key, value);
        }
        value
    }

    pub fn int(&mut self, scalar: Type, constant: i128) -> Value {
        let value = self.op(Ty::scalar(scalar), Op::Int(constant));
        self.integers.insert(value, constant);
        value
    }

    pub fn as_int(&self, value: Value) -> Option<i128> {
        self.integers.get(&value).copied()
    }

    /// The constant `number` in any scalar type.
    pub fn number(&mut self, scalar: Type, number: i64) -> Value {
        if scalar.is_float() {
            self.op(Ty::scalar(scalar), Op::Float((number as f64).to_bits()))
        } else {
            self.int(scalar, number.into())
        }
    }

    pub fn index(&mut self, form: Linear) -> Value {
        match (form.as_value(), form.as_constant()) {
            (Some(value), _) => value,
            (_, Some(constant)) => self.int(Type::I64, constant.into()),
            _ => self.op(Ty::INDEX, Op::Linear(form)),
        }
    }

    pub fn min(&mut self, a: Linear, b: Linear) -> Linear {
        match a.offset_from(&b) {
            Some(..=0) => a,
            Some(_) => b,
            None => self.op(Ty::INDEX, Op::Min(a, b)).into(),
        }
    }

    pub fn max(&mut self, a: Linear, b: Linear) -> Linear {
        match a.offset_from(&b) {
            Some(0..) => a,
            Some(_) => b,
            None => self.op(Ty::INDEX, Op::Max(a, b)).into(),
        }
    }

    pub fn floor_div(&mut self, dividend: &Linear, divisor: i64) -> Linear {
        let (whole, rest) = dividend.split_multiples(divisor);
        if rest.as_constant().is_some() {
            return whole;
        }
        whole + self.op(Ty::INDEX, Op::FloorDiv(rest, divisor))
    }

    /// The product, which wraps unless a factor is constant.
    pub fn product(&mut self, a: Linear, b: Linear) -> Linear {
        match (a.as_constant(), b.as_constant()) {
            (Some(factor), _) => b * factor,
            (_, Some(factor)) => a * factor,
            _ => {
                let (a, b) = (self.index(a), self.index(b));
                self.binary(BinaryOp::Mul, a, b).into()
            }
        }
    }

    /// `value` in that many lanes.
    pub fn widen(&mut self, value: Value, lanes: u32) -> Value {
        let ty = self.ty(value);
        if ty.lanes == lanes { value } else { self.op(Ty { lanes, ..ty }, Op::Splat(value)) }
    }

    fn widen_both(&mut self, a: Value, b: Value) -> (Value, Value) {
        let lanes = self.ty(a).lanes.max(self.ty(b).lanes);
        (self.widen(a, lanes), self.widen(b, lanes))
    }

    pub fn lane(&mut self, value: Value, lane: u32) -> Value {
        let ty = self.ty(value);
        if ty.is_vector() { self.op(Ty::scalar(ty.scalar), Op::Extract(value, lane)) } else { value }
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        if self.ty(a) == Ty::BOOL && op != BinaryOp::Xor {
            let neutral = i128::from(op == BinaryOp::And);
            for (this, other) in [(a, b), (b, a)] {
                if let Some(truth) = self.as_int(this) {
                    return if truth == neutral { other } else { this };
                }
            }
        }
        let (a, b) = self.widen_both(a, b);
        match (op, self.as_int(a), self.as_int(b)) {
            (BinaryOp::And | BinaryOp::Or, ..) if a == b => a,
            (BinaryOp::Add | BinaryOp::Sub, _, Some(0)) | (BinaryOp::Mul, _, Some(1)) => a,
            (BinaryOp::Add, Some(0), _) | (BinaryOp::Mul, Some(1), _) => b,
            _ => self.op(self.ty(a), Op::Binary(op, a, b)),
        }
    }

    pub fn not(&mut self, condition: Value) -> Value {
        if let Some(truth) = self.as_int(condition) {
            return self.int(Type::Bool, 1 - truth);
        }
        let yes = self.int(Type::Bool, 1);
        self.binary(BinaryOp::Xor, condition, yes)
    }

    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Value {
        let (a, b) = self.widen_both(a, b);
        self.op(self.ty(a).condition(), Op::Compare(comparison, a, b))
    }

    pub fn compare_indices(&mut self, comparison: Comparison, a: Linear, b: Linear) -> Value {
        if let Some(offset) = a.offset_from(&b) {
            let holds = match comparison {
                Comparison::Eq => offset == 0,
                Comparison::Ne => offset != 0,
                Comparison::Lt => offset < 0,
                Comparison::Le => offset <= 0,
                Comparison::Gt => offset > 0,
                Comparison::Ge => offset >= 0,
            };
            return self.int(Type::Bool, holds.into());
        }
        let (a, b) = (self.index(a), self.index(b));
        self.compare(comparison, a, b)
    }

    /// `condition ? a : b`, in as many lanes as the widest of the three has.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        if let Some(truth) = self.as_int(condition) {
            return if truth == 0 { b } else { a };
        }
        let lanes = [condition, a, b].map(|value| self.ty(value).lanes).into_iter().fold(1, u32::max);
        if lanes == 1 {
            return self.op(self.ty(a), Op::Select(condition, a, b));
        }
        // A choice between truth values is one between masks, and any width will do.
        let [a, b] = [a, b].map(|value| self.as_lanes(value, lanes));
        let b = self.cast(b, self.ty(a).scalar);
        let mask = self.mask_for(self.ty(a), condition);
        self.op(self.ty(a), Op::Select(mask, a, b))
    }

    /// A `Bool` or a mask of any width, as the mask for vectors of type `ty`.
    pub fn mask_for(&mut self, ty: Ty, condition: Value) -> Value {
        let mask = self.as_lanes(condition, ty.lanes);
        self.cast(mask, ty.condition().scalar)
    }

    /// Whether a `Bool`, or some lane of a mask, holds.
    pub fn any(&mut self, condition: Value) -> Value {
        if self.ty(condition).is_vector() { self.op(Ty::BOOL, Op::Any(condition)) } else { condition }
    }

    /// Like [`Self::widen`], but a `Bool` becomes a mask.
    pub fn as_lanes(&mut self, mut value: Value, lanes: u32) -> Value {
        if self.ty(value) == Ty::BOOL {
            let (ones, zeros) = (self.int(Type::I32, -1), self.int(Type::I32, 0));
            value = self.select(value, ones, zeros);
        }
        self.widen(value, lanes)
    }

    pub fn cast(&mut self, value: Value, scalar: Type) -> Value {
        let ty = self.ty(value);
        let fits = |constant: &i128| scalar.range().is_some_and(|r| (r.0..=r.1).contains(constant));
        if ty.scalar == scalar {
            value
        } else if let Some(constant) = self.as_int(value).filter(fits) {
            self.int(scalar, constant)
        } else {
            self.op(Ty { scalar, ..ty }, Op::Cast(value))
        }
    }
}
