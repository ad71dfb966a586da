//! Bundles of operations: alike ones, and mixed ones that can be made alike.

use polyloom_scop::{BinaryOp, Type};

use super::{Bundler, Lanes, used};
use crate::ir::interval::{contains, hull};
use crate::ir::{Op, Ty, Value};
use crate::passes::slp::shape::{Shape, commutes, likeness};

/// The operands of a binary operation in each lane.
type Pairs = Vec<Option<[Value; 2]>>;

impl Bundler<'_> {
    /// For each lane, its operand at this position.
    fn operands(&self, lanes: &Lanes, position: usize) -> Vec<Option<Value>> {
        lanes.iter().map(|lane| Some(self.graph.op((*lane)?)?.operands()[position])).collect()
    }

    fn binary_of(&self, value: Value) -> Option<(BinaryOp, [Value; 2])> {
        if let Op::Binary(op, a, b) = *self.graph.op(value)? { Some((op, [a, b])) } else { None }
    }

    fn likeness(&self, a: Value, b: Value, ty: Ty) -> u32 {
        likeness(a, b, self.graph, &|value| self.shape(value, ty))
    }

    pub(super) fn uniform(&mut self, shape: Shape, lanes: &Lanes, ty: Ty) -> Option<Value> {
        let own = self.ty(used(lanes).next()?).scalar;
        let first = self.operands(lanes, 0);
        let vector = match shape {
            Shape::Unary(op) => {
                let a = self.vector(&first, ty.scalar);
                self.emit(ty, Op::Unary(op, a))
            }
            Shape::Binary(op) => {
                let pairs = self.aligned_pairs(lanes, ty);
                self.binary(op, &pairs, ty)
            }
            Shape::ByConstant(BinaryOp::Shl, count) if count < i128::from(8 * ty.scalar.bytes()) => {
                self.by_constant(BinaryOp::Shl, &first, count, ty)
            }
            Shape::ByConstant(op, constant) => {
                // A type that holds the power of two is wide enough to shift by its exponent.
                let operand =
                    if matches!(op, BinaryOp::Div | BinaryOp::Rem) { constant } else { 1 << constant };
                let scalar =
                    self.narrowest(&[&first], operand).filter(|_| op != BinaryOp::Shl).unwrap_or(own);
                self.by_constant(op, &first, constant, Ty { scalar, ..ty })
            }
            Shape::Cast(from)
                if from.is_integer() && own.is_integer() && ty.scalar.bytes() <= from.bytes() =>
            {
                self.vector(&first, ty.scalar)
            }
            Shape::Cast(from) if from.is_integer() && own.is_integer() => self.vector(&first, from),
            // What a free lane holds need not fit an integer.
            Shape::Cast(from) if from.is_float() && own.is_integer() && lanes.contains(&None) => return None,
            Shape::Cast(from) => {
                let a = self.vector(&first, from);
                self.emit(Ty { scalar: own, ..ty }, Op::Cast(a))
            }
            Shape::Select(comparison, compared) => {
                let sides = [0, 1].map(|position| self.operands(&first, position));
                let narrow = compared.is_integer().then(|| self.narrowest(&[&sides[0], &sides[1]], 0));
                let [p, q] = sides.map(|side| self.vector(&side, narrow.flatten().unwrap_or(compared)));
                let mask = self.emit(self.ty(p).condition(), Op::Compare(comparison, p, q));
                let mask = self.convert(mask, ty.condition().scalar);
                let [a, b] = [1, 2].map(|position| self.vector(&self.operands(lanes, position), ty.scalar));
                self.emit(ty, Op::Select(mask, a, b))
            }
            _ => return None,
        };
        Some(self.convert(vector, ty.scalar))
    }

    /// The narrowest type that holds `also` and all these integers, if it is narrower than theirs.
    fn narrowest(&mut self, bundles: &[&Lanes], also: i128) -> Option<Type> {
        let values: Vec<_> = bundles.iter().flat_map(|lanes| used(lanes)).collect();
        let intervals = values.iter().map(|value| self.bounds.of(*value, self.graph, self.function));
        let needed = hull(intervals.flat_map(|interval| [interval.0, interval.1]).chain([also]));
        let own = self.ty(values[0]).scalar;
        let narrower = [Type::U8, Type::I8, Type::U16, Type::I16, Type::U32, Type::I32].into_iter();
        narrower
            .filter(|ty| ty.bytes() < own.bytes())
            .find(|ty| ty.range().is_some_and(|all| contains(all, needed)))
    }

    fn by_constant(&mut self, op: BinaryOp, lanes: &Lanes, constant: i128, ty: Ty) -> Value {
        let (a, constant) = (self.vector(lanes, ty.scalar), self.integer(ty.scalar, constant));
        let b = self.emit(ty, Op::Splat(constant));
        self.emit(ty, Op::Binary(op, a, b))
    }

    /// The operands of each lane, swapped where that is allowed and makes them more like the lane before.
    fn aligned_pairs(&self, lanes: &Lanes, ty: Ty) -> Pairs {
        let mut previous: Option<[Value; 2]> = None;
        let align = |lane: &Option<Value>| {
            let (op, [a, b]) = self.binary_of((*lane)?)?;
            let fit = |[p, q]: [Value; 2], a, b| self.likeness(p, a, ty) + self.likeness(q, b, ty);
            let swap = commutes(op) && previous.is_some_and(|before| fit(before, b, a) > fit(before, a, b));
            previous = Some(if swap { [b, a] } else { [a, b] });
            previous
        };
        lanes.iter().map(align).collect()
    }

    fn sides(&mut self, pairs: &Pairs, scalar: Type) -> [Value; 2] {
        [0, 1].map(|side| {
            self.vector(&pairs.iter().map(|pair| Some((*pair)?[side])).collect::<Vec<_>>(), scalar)
        })
    }

    fn binary(&mut self, op: BinaryOp, pairs: &Pairs, ty: Ty) -> Value {
        let [a, b] = self.sides(pairs, ty.scalar);
        self.emit(ty, Op::Binary(op, a, b))
    }

    /// One operation for lanes of several shapes, if there is one.
    pub(super) fn mixed(&mut self, shapes: &[Shape], lanes: &Lanes, ty: Ty) -> Option<Value> {
        if shapes.iter().all(|shape| matches!(shape, Shape::Binary(BinaryOp::Add | BinaryOp::Sub))) {
            return Some(self.add_and_subtract(lanes, ty));
        }
        shapes.iter().filter(|_| ty.scalar.is_integer()).find_map(|shape| self.padded(*shape, lanes, ty))
    }

    fn add_and_subtract(&mut self, lanes: &Lanes, ty: Ty) -> Value {
        let subtracts =
            |lane: &Option<Value>| lane.is_some_and(|s| self.shape(s, ty) == Shape::Binary(BinaryOp::Sub));
        let subtracts: Vec<bool> = lanes.iter().map(subtracts).collect();
        let [a, b] = self.sides(&self.aligned_pairs(lanes, ty), ty.scalar);
        if ty.scalar.is_float() {
            // Multiplying by one or minus one is exact, and leaves a single sum that a product can join.
            let sign = |subtracts: bool| Op::Float(f64::to_bits(if subtracts { -1.0 } else { 1.0 }));
            let signs = subtracts.into_iter().map(|s| self.emit(Ty::scalar(ty.scalar), sign(s))).collect();
            let signs = self.emit(ty, Op::Build(signs));
            let signed = self.emit(ty, Op::Binary(BinaryOp::Mul, b, signs));
            return self.emit(ty, Op::Binary(BinaryOp::Add, a, signed));
        }
        let [sums, differences] =
            [BinaryOp::Add, BinaryOp::Sub].map(|op| self.emit(ty, Op::Binary(op, a, b)));
        self.shuffle(
            sums,
            differences,
            (0..).zip(subtracts).map(|(lane, s)| Some(lane + u32::from(s) * ty.lanes)).collect(),
        )
    }

    /// Takes a lane `x` among sums for `x + 0`, and so on, if it is like an operand of theirs.
    fn padded(&mut self, shape: Shape, lanes: &Lanes, ty: Ty) -> Option<Value> {
        let (op, neutral) = match shape {
            Shape::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or | BinaryOp::Xor)) => (op, 0),
            Shape::Binary(op @ BinaryOp::Mul) => (op, 1),
            _ => return None,
        };
        let alike: Vec<_> = lanes.iter().map(|lane| lane.filter(|s| self.shape(*s, ty) == shape)).collect();
        let mut pairs = self.aligned_pairs(&alike, ty);
        let models = super::filled(pairs.iter().copied());
        let neutral = self.integer(self.ty(models[0][0]).scalar, neutral);
        for ((pair, lane), model) in pairs.iter_mut().zip(lanes).zip(models) {
            let Some(odd) = lane.filter(|_| pair.is_none()) else { continue };
            let left = self.likeness(model[0], odd, ty);
            let right = if commutes(op) { self.likeness(model[1], odd, ty) } else { 0 };
            if left.max(right) == 0 || !self.shape(odd, ty).is_bundle() {
                return None;
            }
            *pair = Some(if left >= right { [odd, neutral] } else { [neutral, odd] });
        }
        Some(self.binary(op, &pairs, ty))
    }
}
