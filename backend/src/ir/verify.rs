//! Checks the rules of the IR: each value is defined once, used where it is visible, and well typed.

use polyloom_scop::{BinaryOp, Type, UnaryOp};

use super::{Address, Block, Function, Inst, Linear, MemoryId, Op, Place, Ty, Value};

impl Function {
    /// The error names the first rule that is broken.
    pub fn verify(&self) -> Result<(), String> {
        let states = vec![State::Undefined; self.types.len()];
        let mut verifier = Verifier { function: self, states, declared: Vec::new(), is_checked: false };
        verifier.block(&self.body, &self.parameters, &[])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    Ended,
}

struct Verifier<'a> {
    function: &'a Function,
    states: Vec<State>,
    declared: Vec<MemoryId>,
    is_checked: bool,
}

impl Verifier<'_> {
    fn ty(&self, value: Value) -> Ty {
        self.function.ty(value)
    }

    fn define(&mut self, values: &[Value]) -> Result<(), String> {
        values.iter().try_for_each(|value| {
            match std::mem::replace(&mut self.states[value.0], State::Visible) {
                State::Undefined => Ok(()),
                _ => Err(format!("{value:?} is defined twice")),
            }
        })
    }

    fn require_visible(&self, values: &[Value]) -> Result<(), String> {
        let hidden = values.iter().find(|value| self.states[value.0] != State::Visible);
        hidden.map_or(Ok(()), |value| Err(format!("{value:?} is used where it is not visible")))
    }

    /// `results` have the types that the block must yield.
    fn block(&mut self, block: &Block, parameters: &[Value], results: &[Value]) -> Result<(), String> {
        let (mut own, declared) = (parameters.to_vec(), self.declared.len());
        self.define(parameters)?;
        for inst in &block.insts {
            self.require_visible(&inst.operands())?;
            if !self.is_well_formed(inst) {
                return Err(match inst.blocks()[..] {
                    [] => format!("{inst:?} is not well formed"),
                    _ => format!("the control flow that uses {:?} is not well formed", inst.operands()),
                });
            }
            let defined = self.enter(inst)?;
            self.define(&defined)?;
            own.extend(defined);
        }
        self.require_visible(&block.yields)?;
        if !block.yields.iter().map(|value| self.ty(*value)).eq(results.iter().map(|value| self.ty(*value))) {
            return Err(format!("a block yields {:?} for {results:?}", block.yields));
        }
        own.into_iter().for_each(|value| self.states[value.0] = State::Ended);
        self.declared.truncate(declared);
        Ok(())
    }

    /// Verifies the blocks of `inst`, and returns what it defines for the code after it.
    fn enter(&mut self, inst: &Inst) -> Result<Vec<Value>, String> {
        match inst {
            Inst::Let(..) | Inst::Masked(_) => return Ok(inst.definitions()),
            Inst::For(scan) => {
                let inside: Vec<_> = scan.carried.iter().map(|c| c.current).chain([scan.counter]).collect();
                let results: Vec<_> = scan.carried.iter().map(|carried| carried.result).collect();
                self.block(&scan.body, &inside, &results)?;
                return Ok(results);
            }
            Inst::If(branch) => {
                inst.blocks().into_iter().try_for_each(|side| self.block(side, &[], &branch.results))?;
                return Ok(branch.results.clone());
            }
            Inst::Checked(body) => {
                let outer = std::mem::replace(&mut self.is_checked, true);
                self.block(body, &[], &[])?;
                self.is_checked = outer;
            }
            Inst::Parallel(parallel) => self.block(&parallel.body, &[parallel.worker], &[])?,
            Inst::Declare(memory) => self.declared.push(*memory),
            _ => {}
        }
        Ok(Vec::new())
    }

    fn is_index(&self, form: &Linear) -> bool {
        form.terms().iter().all(|term| self.ty(term.0) == Ty::INDEX)
    }

    fn is_address(&self, address: &Address) -> bool {
        let memory = &self.function.memories[address.memory.0];
        let exists = match memory.place {
            Place::Pointer(pointer) | Place::Rows { table: pointer, .. } => {
                self.states[pointer.0] == State::Visible
            }
            Place::Stack(_) => self.declared.contains(&address.memory),
        };
        let has_rank = address.subscripts.len() == memory.strides.len();
        self.is_checked && exists && has_rank && address.subscripts.iter().all(|form| self.is_index(form))
    }

    fn is_access(&self, address: &Address, ty: Ty) -> bool {
        let memory = &self.function.memories[address.memory.0];
        let is_dense = memory.strides.last() == Some(&1.into());
        self.is_address(address) && memory.element == ty.scalar && (is_dense || !ty.is_vector())
    }

    fn is_well_formed(&self, inst: &Inst) -> bool {
        match inst {
            Inst::Let(value, op) => self.has_type(op, self.ty(*value)),
            Inst::Store(address, value) => self.is_access(address, self.ty(*value)),
            Inst::Masked(access) => {
                let ty = self.ty(access.value);
                ty.is_vector()
                    && self.ty(access.mask) == ty.condition()
                    && self.is_access(&access.address, ty)
            }
            Inst::Prefetch(address) => self.is_address(address),
            Inst::Declare(memory) => !matches!(self.function.memories[memory.0].place, Place::Rows { .. }),
            Inst::Free(pointer) => self.ty(*pointer).scalar == Type::Pointer,
            Inst::For(scan) => {
                let agrees = |c: &super::Carried| {
                    [c.current, c.result].iter().all(|v| self.ty(*v) == self.ty(c.initial))
                };
                let bounds =
                    [&scan.lower, &scan.upper, &scan.counter.into()].iter().all(|form| self.is_index(form));
                bounds && scan.step > 0 && scan.carried.iter().all(agrees)
            }
            Inst::If(branch) => self.ty(branch.condition) == Ty::BOOL,
            Inst::Parallel(parallel) => self.is_checked && self.ty(parallel.count) == Ty::INDEX,
            Inst::Checked(_) => true,
            Inst::Return(_) => !self.is_checked,
        }
    }

    fn has_type(&self, op: &Op, ty: Ty) -> bool {
        let operands: Vec<_> = op.operands().into_iter().map(|value| self.ty(value)).collect();
        let all_are = |wanted: Ty| operands.iter().all(|operand| *operand == wanted);
        let (is_integer, is_float) = (ty.scalar.is_integer(), ty.scalar.is_float());
        let (lane, pointer) = (Ty::scalar(ty.scalar), Ty::scalar(Type::Pointer));
        let is_type = ty.lanes.is_power_of_two() && (!ty.is_vector() || is_integer || is_float);
        is_type
            && match op {
                Op::Int(n) => {
                    ty == lane
                        && ty.scalar.range().map_or(ty == pointer && *n == 0, |r| (r.0..=r.1).contains(n))
                }
                Op::Float(_) => ty == lane && is_float,
                Op::Linear(_) | Op::Min(..) | Op::Max(..) | Op::Threads => ty == Ty::INDEX && all_are(ty),
                Op::FloorDiv(_, divisor) => ty == Ty::INDEX && all_are(ty) && *divisor > 0,
                Op::Unary(op, _) => all_are(ty) && (is_integer || (is_float && *op == UnaryOp::Neg)),
                Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div, ..) => {
                    all_are(ty) && (is_integer || is_float)
                }
                Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..) => {
                    all_are(ty) && (is_integer || ty == Ty::BOOL)
                }
                Op::Binary(..) => all_are(ty) && is_integer,
                Op::MulAdd(..) => all_are(ty) && is_float,
                Op::Compare(..) => all_are(operands[0]) && ty == operands[0].condition(),
                Op::Select(..) => operands == [ty.condition(), ty, ty],
                Op::Cast(_) => operands[0].lanes == ty.lanes && (is_integer || is_float),
                Op::Call(function, _) => {
                    ty == lane && is_float && all_are(ty) && operands.len() == function.arity()
                }
                Op::Splat(_) => ty.is_vector() && all_are(lane),
                Op::Build(_) => ty.is_vector() && all_are(lane) && operands.len() == ty.lanes as usize,
                Op::Extract(_, at) => {
                    ty == Ty::scalar(operands[0].scalar) && operands[0].lanes > (*at).max(1)
                }
                Op::Shuffle(_, _, picks) => {
                    all_are(ty)
                        && picks.len() == ty.lanes as usize
                        && picks.iter().all(|pick| *pick < 2 * ty.lanes)
                }
                Op::DotPairs(..) | Op::Distances(..) => {
                    let scalar = if matches!(op, Op::DotPairs(..)) { Type::I16 } else { Type::U8 };
                    let fills = self.function.has_register(ty) && ty.scalar == Type::I32;
                    let narrow = Ty { scalar, lanes: ty.bytes() / scalar.bytes() };
                    fills && [narrow, narrow, ty].starts_with(&operands)
                }
                Op::Any(_) => ty == Ty::BOOL && operands[0].is_vector() && operands[0].scalar.is_signed(),
                Op::Load(address) => self.is_access(address, ty),
                Op::Fetch(_) => ty == lane && all_are(pointer),
                Op::Offset(..) => ty == pointer && operands == [pointer, Ty::INDEX],
                Op::Allocate(_) => ty == pointer && all_are(Ty::INDEX),
                Op::HasFeatures => ty == Ty::BOOL,
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fault in a function that has the values 0 to 2 as indices, and 3 as a `Bool`.
    fn fault(insts: Vec<Inst>) -> String {
        let (types, body) =
            (vec![Ty::INDEX, Ty::INDEX, Ty::INDEX, Ty::BOOL], Block { insts, yields: Vec::new() });
        Function { parameters: vec![Value(0)], types, body, ..Function::default() }.verify().unwrap_err()
    }

    #[test]
    fn broken_rules_are_found() {
        let copy = |to, from| Inst::Let(Value(to), Op::Cast(Value(from)));
        assert!(fault(vec![copy(1, 0), copy(1, 0)]).contains("defined twice"));
        assert!(fault(vec![copy(2, 1), copy(1, 0)]).contains("not visible"));
        let inner = Inst::Checked(Block { insts: vec![copy(1, 0)], yields: Vec::new() });
        assert!(fault(vec![inner, copy(2, 1)]).contains("not visible"));
        let mistyped = Inst::Let(Value(3), Op::Binary(BinaryOp::And, Value(0), Value(0)));
        assert!(fault(vec![mistyped]).contains("not well formed"));
    }
}
