//! Runs the IR one lane at a time. It is the oracle for the passes, and shares no logic with them.

use polyloom_scop::{BinaryOp, Comparison, Type, UnaryOp};

use super::{Address, Block, Function, Inst, Linear, Op, Place, Ty, Value};

/// A pointer has the number of its object above this many bits of offset.
const OFFSET_BITS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Scalar {
    Int(i128),
    Float(f64),
}

use Scalar::{Float, Int};

/// The error names the undefined behaviour that was met.
type Result<T> = std::result::Result<T, String>;

/// The pointer to the start of an object that is passed to [`run`].
pub fn pointer(object: usize) -> Scalar {
    Int((object as i128 + 1) << OFFSET_BITS)
}

/// Calls `function`, and returns its result.
pub fn run(function: &Function, arguments: &[Scalar], objects: &mut Vec<Vec<u8>>) -> Result<bool> {
    let (count, stack) = (objects.len(), vec![0; function.memories.len()]);
    let mut machine = Machine { function, values: vec![Vec::new(); function.types.len()], objects, stack };
    for (parameter, argument) in function.parameters.iter().zip(arguments) {
        machine.values[parameter.0] = vec![*argument];
    }
    let result = machine.block(&function.body, &[])?;
    objects.truncate(count);
    result.ok_or_else(|| "the function does not return".to_owned())
}

struct Machine<'a> {
    function: &'a Function,
    values: Vec<Vec<Scalar>>,
    objects: &'a mut Vec<Vec<u8>>,
    /// The address of each memory that has been declared.
    stack: Vec<i128>,
}

impl Scalar {
    fn int(self) -> i128 {
        let Int(number) = self else { panic!("verified code has an integer here") };
        number
    }
}

impl Machine<'_> {
    fn int(&self, value: Value) -> i128 {
        self.values[value.0][0].int()
    }

    fn linear(&self, form: &Linear) -> i128 {
        let terms = form.terms().iter().map(|&(value, factor)| self.int(value) * i128::from(factor));
        terms.sum::<i128>() + i128::from(form.constant())
    }

    fn assign(&mut self, targets: impl IntoIterator<Item = Value>, sources: impl IntoIterator<Item = Value>) {
        let contents: Vec<_> = sources.into_iter().map(|source| self.values[source.0].clone()).collect();
        targets.into_iter().zip(contents).for_each(|(target, lanes)| self.values[target.0] = lanes);
    }

    /// Returns the function's result if the block leaves the function.
    fn block(&mut self, block: &Block, results: &[Value]) -> Result<Option<bool>> {
        for inst in &block.insts {
            if let Some(result) = self.inst(inst)? {
                return Ok(Some(result));
            }
        }
        self.assign(results.iter().copied(), block.yields.iter().copied());
        Ok(None)
    }

    fn inst(&mut self, inst: &Inst) -> Result<Option<bool>> {
        match inst {
            Inst::Let(value, op) => {
                let ty = self.function.ty(*value);
                self.values[value.0] =
                    (0..ty.lanes as usize).map(|lane| self.op(ty, op, lane)).collect::<Result<_>>()?;
            }
            Inst::Masked(_) => unreachable!("generated programs have no masks"),
            Inst::Store(address, value) => {
                let scalar = self.function.ty(*value).scalar;
                for (lane, content) in self.values[value.0].clone().into_iter().enumerate() {
                    let bytes = self.bytes(self.address(address, lane), scalar)?;
                    bytes.copy_from_slice(&encode(content, scalar).to_le_bytes()[..bytes.len()]);
                }
            }
            Inst::Prefetch(_) => {}
            Inst::Declare(id) => {
                let memory = &self.function.memories[id.0];
                if let Place::Stack(count) = memory.place {
                    self.stack[id.0] = self.allocate((count * memory.element.bytes()).into()).int();
                }
            }
            Inst::Free(pointer) => self.object(self.int(*pointer)).into_iter().for_each(Vec::clear),
            Inst::For(scan) => {
                let current: Vec<_> = scan.carried.iter().map(|carried| carried.current).collect();
                self.assign(current.clone(), scan.carried.iter().map(|carried| carried.initial));
                for counter in
                    (self.linear(&scan.lower)..=self.linear(&scan.upper)).step_by(scan.step as usize)
                {
                    self.values[scan.counter.0] = vec![Int(counter)];
                    if let Some(result) = self.block(&scan.body, &current)? {
                        return Ok(Some(result));
                    }
                }
                self.assign(scan.carried.iter().map(|carried| carried.result), current);
            }
            Inst::If(branch) => {
                let side = if self.int(branch.condition) != 0 { &branch.then } else { &branch.otherwise };
                return self.block(side, &branch.results);
            }
            Inst::Checked(body) => return self.block(body, &[]),
            // Backwards, to show up code that relies on an order.
            Inst::Parallel(parallel) => {
                for worker in (0..self.int(parallel.count)).rev() {
                    self.values[parallel.worker.0] = vec![Int(worker)];
                    self.block(&parallel.body, &[])?;
                }
            }
            Inst::Return(ran) => return Ok(Some(*ran)),
        }
        Ok(None)
    }

    fn allocate(&mut self, bytes: i128) -> Scalar {
        self.objects.push(vec![0; bytes as usize]);
        pointer(self.objects.len() - 1)
    }

    fn address(&self, address: &Address, lane: usize) -> i128 {
        let memory = &self.function.memories[address.memory.0];
        let base = match memory.place {
            Place::Pointer(pointer) => self.int(pointer),
            Place::Rows { .. } => unreachable!("generated programs have no tables of rows"),
            Place::Stack(_) => self.stack[address.memory.0],
        };
        let terms =
            address.subscripts.iter().zip(&memory.strides).map(|(a, b)| self.linear(a) * self.linear(b));
        base + (terms.sum::<i128>() + lane as i128) * i128::from(memory.element.bytes())
    }

    fn object(&mut self, pointer: i128) -> Option<&mut Vec<u8>> {
        self.objects.get_mut(usize::try_from((pointer >> OFFSET_BITS) - 1).ok()?)
    }

    fn bytes(&mut self, pointer: i128, scalar: Type) -> Result<&mut [u8]> {
        let start = (pointer & ((1 << OFFSET_BITS) - 1)) as usize;
        let bytes =
            self.object(pointer).and_then(|object| object.get_mut(start..start + scalar.bytes() as usize));
        bytes.ok_or_else(|| format!("{pointer:#x} is in no object"))
    }

    fn load(&mut self, pointer: i128, scalar: Type) -> Result<Scalar> {
        let bits = self.bytes(pointer, scalar)?.iter().rfold(0, |bits, byte| bits << 8 | u64::from(*byte));
        Ok(match scalar {
            Type::F32 => Float(f32::from_bits(bits as u32).into()),
            Type::F64 => Float(f64::from_bits(bits)),
            _ => integer(bits.into(), scalar),
        })
    }

    fn op(&mut self, ty: Ty, op: &Op, lane: usize) -> Result<Scalar> {
        let (scalar, get) = (ty.scalar, |value: &Value| self.values[value.0][lane]);
        Ok(match op {
            Op::Int(number) => Int(*number),
            Op::Float(bits) => Float(f64::from_bits(*bits)),
            Op::Linear(form) => Int(self.linear(form)),
            Op::Min(a, b) => Int(self.linear(a).min(self.linear(b))),
            Op::Max(a, b) => Int(self.linear(a).max(self.linear(b))),
            Op::FloorDiv(dividend, divisor) => Int(self.linear(dividend).div_euclid((*divisor).into())),
            Op::Unary(op, a) => match get(a) {
                Float(a) => Float(-a),
                Int(a) => integer(if *op == UnaryOp::Neg { -a } else { !a }, scalar),
            },
            Op::Binary(op, a, b) => binary(*op, get(a), get(b), scalar)?,
            Op::MulAdd(a, b, c) => {
                binary(BinaryOp::Add, binary(BinaryOp::Mul, get(a), get(b), scalar)?, get(c), scalar)?
            }
            Op::Compare(comparison, a, b) => {
                let truth = i128::from(compare(*comparison, get(a), get(b)));
                Int(if ty.is_vector() { -truth } else { truth })
            }
            Op::Select(condition, a, b) => get(if get(condition) != Int(0) { a } else { b }),
            Op::Cast(a) => cast(get(a), scalar)?,
            Op::Call(function, arguments) => {
                match (function.name(), &arguments.iter().map(get).collect::<Vec<_>>()[..]) {
                    ("fabs", [Float(a)]) => Float(a.abs()),
                    ("sqrt", [Float(a)]) => float(a.sqrt(), scalar),
                    (name, _) => return Err(format!("the interpreter has no {name}")),
                }
            }
            Op::Splat(a) => self.values[a.0][0],
            Op::Build(lanes) => self.values[lanes[lane].0][0],
            Op::Extract(a, at) => self.values[a.0][*at as usize],
            Op::Shuffle(a, b, picks) => {
                let source = if picks[lane] < ty.lanes { a } else { b };
                self.values[source.0][(picks[lane] % ty.lanes) as usize]
            }
            Op::DotPairs(..) | Op::Distances(..) => unreachable!("generated programs have no widening sums"),
            Op::Any(mask) => Int(self.values[mask.0].iter().any(|lane| *lane != Int(0)).into()),
            Op::Load(address) => self.load(self.address(address, lane), scalar)?,
            Op::Fetch(pointer) => self.load(self.int(*pointer), scalar)?,
            Op::Offset(pointer, bytes) => Int(self.int(*pointer) + self.int(*bytes)),
            Op::Allocate(bytes) => self.allocate(self.int(*bytes)),
            Op::HasFeatures => Int(1),
            Op::Threads => Int(3),
        })
    }
}

fn integer(number: i128, scalar: Type) -> Scalar {
    let unused = 128 - 8 * scalar.bytes();
    Int(if scalar.is_signed() {
        number << unused >> unused
    } else {
        ((number as u128) << unused >> unused) as i128
    })
}

/// For the basic operations, rounding to `f64` first does not change the `f32` result.
fn float(number: f64, scalar: Type) -> Scalar {
    Float(if scalar == Type::F32 { (number as f32).into() } else { number })
}

/// All NaNs are stored alike, since no language says which one an operation gives.
fn encode(content: Scalar, scalar: Type) -> u64 {
    match content {
        Int(number) => number as u64,
        Float(number) if number.is_nan() => u64::MAX,
        Float(number) if scalar == Type::F32 => (number as f32).to_bits().into(),
        Float(number) => number.to_bits(),
    }
}

fn compare(comparison: Comparison, a: Scalar, b: Scalar) -> bool {
    match comparison {
        Comparison::Eq => a == b,
        Comparison::Ne => a != b,
        Comparison::Lt => a < b,
        Comparison::Le => a <= b,
        Comparison::Gt => a > b,
        Comparison::Ge => a >= b,
    }
}

fn cast(content: Scalar, to: Type) -> Result<Scalar> {
    Ok(match content {
        Int(number) if to == Type::F32 => Float((number as f32).into()),
        Int(number) if to == Type::F64 => Float(number as f64),
        Int(number) => integer(number, to),
        Float(number) if to.is_float() => float(number, to),
        Float(number) if !number.is_nan() && integer(number as i128, to) == Int(number as i128) => {
            Int(number as i128)
        }
        Float(number) => return Err(format!("{number} does not fit in {to:?}")),
    })
}

fn binary(op: BinaryOp, a: Scalar, b: Scalar, scalar: Type) -> Result<Scalar> {
    if let (Float(a), Float(b)) = (a, b) {
        let exact = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            _ => a / b,
        };
        return Ok(float(exact, scalar));
    }
    let (a, b) = (a.int(), b.int());
    let divides = b != 0 && integer(a / b, scalar) == Int(a / b);
    let shifts = (0..i128::from(8 * scalar.bytes())).contains(&b);
    let exact = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Div if divides => a / b,
        BinaryOp::Rem if divides => a % b,
        BinaryOp::Shl if shifts => a << b,
        BinaryOp::Shr if shifts => a >> b,
        _ => return Err(format!("{op:?} is undefined for {a} and {b} in {scalar:?}")),
    };
    Ok(integer(exact, scalar))
}
