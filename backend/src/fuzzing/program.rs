//! Random straight-line code.
//!
//! A statement is one expression that is repeated for each element of a tuple. Now and then a lane
//! strays from it, or uses an earlier value, so that bundles are mixed and depend on each other.

use polyloom_scop::{BinaryOp, Comparison, Type, UnaryOp};

use crate::ir::{
    Address, Builder, For, Function, Inst, Linear, Memory, MemoryId, Op, Place, Ty, Value, wrap,
};

const TYPES: [Type; 10] = [
    Type::F32,
    Type::U8,
    Type::I32,
    Type::F64,
    Type::I16,
    Type::U32,
    Type::I8,
    Type::U16,
    Type::I64,
    Type::U64,
];
const OPS: [BinaryOp; 10] = {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr]
};
const CONSTANTS: [i64; 10] = [1, 2, 3, 7, 127, 255, 256, 0, -1, -128];
const ARRAYS: usize = 3;
const MAX_ITERATIONS: usize = 40;

/// A function of three arrays and a number of iterations, with arguments for it.
pub struct Program {
    pub function: Function,
    pub iterations: usize,
    /// Each ends where the accesses to it end.
    pub arrays: Vec<(Type, Vec<u8>)>,
}

#[derive(Clone, Copy)]
enum Layout {
    Flat,
    Rows,
    /// The first of the memories that are the fields of a struct.
    Fields,
}

enum Expr {
    Constant(i64),
    /// From an array, at the position that the function gives for a lane.
    Load(usize, fn(i64) -> i64),
    Earlier(usize),
    Counter,
    Negate(Box<Expr>),
    Cast(Type, Box<Expr>),
    /// With one operation for even lanes and one for odd lanes.
    Binary([BinaryOp; 2], Box<[Expr; 2]>),
    Select(Comparison, Type, Box<[Expr; 4]>),
    /// The second in this lane, and the first in the others.
    Stray(i64, Box<[Expr; 2]>),
}

struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    builder: Builder,
    arrays: Vec<(MemoryId, Layout)>,
    tuple: i64,
    counter: Linear,
    earlier: Vec<Value>,
    /// The last tuple that is touched in each array, relative to the iteration.
    reach: [i64; ARRAYS],
}

pub fn generate(choices: &[u8]) -> Program {
    let builder = Builder::new(Function { name: "f".to_owned(), ..Function::default() });
    let (arrays, counter, earlier, reach) = Default::default();
    let mut generator =
        Generator { choices: choices.iter(), builder, arrays, tuple: 1, counter, earlier, reach };
    generator.tuple = generator.pick(&[4, 2, 8, 1, 3, 16]);
    let mut element = generator.pick(&TYPES);
    for _ in 0..ARRAYS {
        element = if generator.below(4) == 3 { generator.pick(&TYPES) } else { element };
        generator.add_array(element);
    }
    let count = generator.builder.parameter(Ty::INDEX);
    let is_loop = generator.below(2) == 1;
    let iterations = if is_loop { generator.below(MAX_ITERATIONS) } else { 1 };
    generator.builder.open_sealed();
    if is_loop {
        generator.builder.open();
        let counter = generator.builder.fresh(Ty::INDEX);
        generator.counter = counter.into();
        generator.statements();
        let (body, upper) = (generator.builder.close(Vec::new()), Linear::from(count) - 1);
        generator.builder.push(Inst::For(Box::new(For {
            counter,
            lower: 0.into(),
            upper,
            step: 1,
            is_short: false,
            transposes: false,
            prefetches: Vec::new(),
            carried: Vec::new(),
            body,
        })));
    } else {
        generator.statements();
    }
    let body = generator.builder.close(Vec::new());
    generator.builder.push(Inst::Checked(body));
    generator.builder.push(Inst::Return(true));

    let mut state = choices.iter().fold(1, |state, choice| scramble(state ^ u64::from(*choice)));
    let object = |(array, reach): (&(MemoryId, Layout), i64)| {
        let element = generator.builder.memory(array.0).element;
        let numbers = (0..(iterations as i64 + reach) * generator.tuple).map(|_| {
            state = scramble(state);
            let small = f64::from(state as i8) / 8.0;
            match element {
                Type::F32 => (small as f32).to_bits().into(),
                Type::F64 => small.to_bits(),
                _ => [0, u64::MAX, 1 << (8 * element.bytes() - 1), state, state][(state >> 61) as usize % 5],
            }
        });
        let bytes =
            numbers.flat_map(|bits: u64| bits.to_le_bytes().into_iter().take(element.bytes() as usize));
        (element, bytes.collect())
    };
    let arrays = generator.arrays.iter().zip(generator.reach).map(object).collect();
    Program { function: generator.builder.finish(), iterations, arrays }
}

fn scramble(state: u64) -> u64 {
    state.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

impl Generator<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.choices.next().map_or(0, |choice| usize::from(*choice) % limit)
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn add_array(&mut self, element: Type) {
        let base = self.builder.parameter(Ty::scalar(Type::Pointer));
        let layout = self.pick(&[Layout::Flat, Layout::Rows, Layout::Fields]);
        let (strides, fields) = match layout {
            Layout::Flat => (vec![1.into()], 1),
            Layout::Rows => (vec![self.tuple.into(), 1.into()], 1),
            Layout::Fields => (vec![self.tuple.into()], self.tuple),
        };
        let field = |position: i64| {
            let bytes = self.builder.number(Type::I64, position * i64::from(element.bytes()));
            let place = Place::Pointer(self.builder.op(Ty::scalar(Type::Pointer), Op::Offset(base, bytes)));
            let (name, strides) = ("a".to_owned(), strides.clone());
            self.builder.add_memory(Memory {
                name,
                element,
                place,
                strides,
                variable_lanes: None,
                is_scratch: false,
            })
        };
        let memories: Vec<_> = (0..fields).map(field).collect();
        self.arrays.push((memories[0], layout));
    }

    fn element(&self, array: usize) -> Type {
        self.builder.memory(self.arrays[array].0).element
    }

    fn address(&mut self, array: usize, position: i64) -> Address {
        let (memory, layout) = self.arrays[array];
        let (row, column) = (self.counter.clone() + position / self.tuple, position % self.tuple);
        self.reach[array] = self.reach[array].max(position / self.tuple);
        match layout {
            Layout::Flat => Address { memory, subscripts: vec![row * self.tuple + column] },
            Layout::Rows => Address { memory, subscripts: vec![row, column.into()] },
            Layout::Fields => Address { memory: MemoryId(memory.0 + column as usize), subscripts: vec![row] },
        }
    }

    fn statements(&mut self) {
        for _ in 0..=self.below(3) {
            let (array, shift) = (self.below(ARRAYS), self.pick(&[0, 0, 0, 1, self.tuple]));
            let (element, root) = (self.element(array), self.below(8));
            let expr = self.expr(element, 4);
            let mut lanes: Vec<i64> = (0..self.tuple).collect();
            lanes.rotate_left(self.pick(&[0, 0, 1]));
            let can_build = self.tuple > 1
                && self.tuple.count_ones() == 1
                && !matches!(self.arrays[array].1, Layout::Fields);
            let (builds, sums) = (root == 6 && can_build, root == 7);
            let mut values = Vec::new();
            for lane in lanes {
                values.push(self.emit(&expr, element, lane));
                if !builds && !sums {
                    self.store(array, lane + shift, values[values.len() - 1]);
                }
            }
            if builds {
                let vector =
                    self.builder.op(Ty { scalar: element, lanes: self.tuple as u32 }, Op::Build(values));
                self.store(array, 0, vector);
            } else if sums {
                let sum =
                    values[1..].iter().fold(values[0], |a, b| self.builder.binary(BinaryOp::Add, a, *b));
                self.store(array, shift, sum);
            }
        }
    }

    fn store(&mut self, array: usize, position: i64, value: Value) {
        let address = self.address(array, position);
        self.builder.push(Inst::Store(address, value));
    }

    /// A type that converts to `scalar` whatever the value.
    fn source_type(&mut self, scalar: Type) -> Type {
        Some(self.pick(&TYPES)).filter(|from| scalar.is_float() || from.is_integer()).unwrap_or(Type::I32)
    }

    fn expr(&mut self, scalar: Type, depth: u32) -> Expr {
        let ops = if scalar.is_float() { &OPS[..4] } else { &OPS[..] };
        match self.below(if depth == 0 { 6 } else { 20 }) {
            0..=3 => {
                let positions: [fn(i64) -> i64; 8] =
                    [|l| l, |l| l, |l| l, |l| l ^ 1, |l| l + 1, |l| l & !1, |_| 3, |l| 2 * l];
                Expr::Load(self.below(ARRAYS), self.pick(&positions))
            }
            4 => Expr::Constant(self.pick(&CONSTANTS)),
            5 if self.below(4) == 0 => Expr::Counter,
            5 => Expr::Earlier(self.below(16)),
            6 => Expr::Negate(self.expr(scalar, depth - 1).into()),
            7..=9 => {
                let from = self.source_type(scalar);
                Expr::Cast(from, self.expr(from, depth - 1).into())
            }
            10 => {
                let comparison = self.pick(&[Comparison::Lt, Comparison::Ge, Comparison::Ne, Comparison::Eq]);
                let compared = if self.below(2) == 0 { scalar } else { self.pick(&TYPES) };
                Expr::Select(
                    comparison,
                    compared,
                    [compared, compared, scalar, scalar].map(|ty| self.expr(ty, depth - 1)).into(),
                )
            }
            11 => Expr::Stray(self.below(4) as i64, [(); 2].map(|()| self.expr(scalar, depth - 1)).into()),
            12 => Expr::Binary(
                [BinaryOp::Sub, self.pick(&ops[..3])],
                [(); 2].map(|()| self.expr(scalar, depth - 1)).into(),
            ),
            _ => {
                let (op, left) = (self.pick(ops), self.expr(scalar, depth - 1));
                let right = match op {
                    BinaryOp::Div | BinaryOp::Rem => Expr::Constant(self.pick(&CONSTANTS[..5])),
                    BinaryOp::Shl | BinaryOp::Shr => {
                        Expr::Constant(self.below(8 * scalar.bytes() as usize) as i64)
                    }
                    _ => self.expr(scalar, depth - 1),
                };
                Expr::Binary([op; 2], [left, right].into())
            }
        }
    }

    fn emit(&mut self, expr: &Expr, scalar: Type, lane: i64) -> Value {
        let value = match expr {
            Expr::Constant(number) if scalar.is_float() => self.builder.number(scalar, *number),
            Expr::Constant(number) => self.builder.int(scalar, wrap(scalar, (*number).into())),
            Expr::Load(array, position) if scalar.is_float() || self.element(*array).is_integer() => {
                let (address, ty) = (self.address(*array, position(lane)), Ty::scalar(self.element(*array)));
                self.builder.op(ty, Op::Load(address))
            }
            Expr::Earlier(distance) => {
                let mut alike =
                    self.earlier.iter().rev().filter(|value| self.builder.ty(**value).scalar == scalar);
                alike.nth(*distance).copied().unwrap_or_else(|| self.builder.number(scalar, 5))
            }
            Expr::Counter | Expr::Load(..) => self.builder.index(self.counter.clone() + lane),
            Expr::Negate(operand) => {
                let operand = self.emit(operand, scalar, lane);
                self.builder.op(Ty::scalar(scalar), Op::Unary(UnaryOp::Neg, operand))
            }
            Expr::Cast(from, operand) => self.emit(operand, *from, lane),
            Expr::Binary(ops, operands) => {
                let [a, b] = [0, 1].map(|side| self.emit(&operands[side], scalar, lane));
                self.builder.binary(ops[lane as usize % 2], a, b)
            }
            Expr::Select(comparison, compared, parts) => {
                let [p, q] = [0, 1].map(|part| self.emit(&parts[part], *compared, lane));
                let [a, b] = [2, 3].map(|part| self.emit(&parts[part], scalar, lane));
                let condition = self.builder.compare(*comparison, p, q);
                self.builder.select(condition, a, b)
            }
            Expr::Stray(odd, sides) => self.emit(&sides[usize::from(lane == *odd)], scalar, lane),
        };
        let value = self.builder.cast(value, scalar);
        self.earlier.push(value);
        value
    }
}
