//! Statement bodies, for one instance or for the lanes of a vector.

use polyloom_astgen::Expr as Index;
use polyloom_scop::nest::{Instance, is_invariant, narrowed, slope};
use polyloom_scop::{BinaryOp, Expr, ExprKind, Type, UnaryOp};

use super::access::Evaluation;
use super::{Lanes, Lowering};
use crate::ir::{Address, Op, Ty, Value};
use crate::{Error, Result};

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

    pub(super) fn value(&mut self, expr: &Expr, evaluation: &mut Evaluation) -> Result<Value> {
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
}
