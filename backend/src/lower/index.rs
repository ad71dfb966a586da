//! Bounds, conditions and subscripts, computed in 64 bits once it is shown that they fit.

use polyloom_astgen::{self as astgen, BinaryOp as IndexOp, Expr as Index};
use polyloom_presburger::{Int, PwAff, Set};
use polyloom_scop::nest::Nest;
use polyloom_scop::{BinaryOp, Comparison, Type};

use super::Lowering;
use crate::ir::{Linear, Value};
use crate::{Error, Result};

/// The bound on every index. It leaves room for sums of a few, as in `upper - lower + step`.
const MAX_MAGNITUDE: f64 = (1u64 << 60) as f64;

fn too_large() -> Error {
    Error::unsupported("a bound or subscript might not fit in 64 bits")
}

fn literal(number: &Int) -> Result<i64> {
    number.to_i64().ok_or_else(too_large)
}

impl Lowering<'_> {
    pub(super) fn set_counter(&mut self, depth: usize, value: Linear) {
        self.counters.resize(self.counters.len().max(depth + 1), Linear::default());
        self.counters[depth] = value;
    }

    fn parameter(&self, name: &str) -> Result<(Value, f64)> {
        let unknown = || Error::unsupported(format!("parameter {name} is no integer input"));
        self.parameters.get(name).copied().ok_or_else(unknown)
    }

    pub(super) fn index(&mut self, index: &Index) -> Result<Linear> {
        Ok(match index {
            Index::Int(number) => literal(number)?.into(),
            Index::Param(id) => self.parameter(id.name())?.0.into(),
            Index::Counter(counter) => self.counters[counter.0].clone(),
            Index::Neg(a) => self.index(a)? * -1,
            Index::Binary(op, a, b) => {
                let (a, b) = (self.index(a)?, self.index(b)?);
                let builder = &mut self.builder;
                match (op, b.as_constant()) {
                    (IndexOp::Add, _) => a + b,
                    (IndexOp::Sub, _) => a - b,
                    (IndexOp::Mul, _) => builder.product(a, b),
                    (IndexOp::Min, _) => builder.min(a, b),
                    (IndexOp::Max, _) => builder.max(a, b),
                    (IndexOp::Div | IndexOp::FloorDiv, Some(divisor @ 1..)) => builder.floor_div(&a, divisor),
                    (IndexOp::Rem, Some(divisor @ 1..)) => {
                        a.clone() - builder.floor_div(&a, divisor) * divisor
                    }
                    _ => return Err(Error::unsupported("an index operation of an unknown kind")),
                }
            }
            Index::Select(condition, a, b) => {
                let condition = self.condition(condition)?;
                let (a, b) = (self.index_value(a)?, self.index_value(b)?);
                self.builder.select(condition, a, b).into()
            }
            Index::Compare(..) | Index::And(..) | Index::Or(..) => {
                let condition = self.condition(index)?;
                self.builder.cast(condition, Type::I64).into()
            }
            _ => return Err(Error::unsupported("an index of an unknown kind")),
        })
    }

    pub(super) fn index_value(&mut self, index: &Index) -> Result<Value> {
        let form = self.index(index)?;
        Ok(self.builder.index(form))
    }

    pub(super) fn condition(&mut self, index: &Index) -> Result<Value> {
        let (comparison, a, b) = match index {
            Index::And(a, b) | Index::Or(a, b) => {
                let op = if matches!(index, Index::And(..)) { BinaryOp::And } else { BinaryOp::Or };
                let (a, b) = (self.condition(a)?, self.condition(b)?);
                return Ok(self.builder.binary(op, a, b));
            }
            Index::Compare(comparison, a, b) => {
                let comparison = match comparison {
                    astgen::Comparison::Eq => Comparison::Eq,
                    astgen::Comparison::Lt => Comparison::Lt,
                    astgen::Comparison::Le => Comparison::Le,
                    astgen::Comparison::Gt => Comparison::Gt,
                    astgen::Comparison::Ge => Comparison::Ge,
                    _ => Comparison::Ne,
                };
                (comparison, self.index(a)?, self.index(b)?)
            }
            _ => (Comparison::Ne, self.index(index)?, 0.into()),
        };
        Ok(self.builder.compare_indices(comparison, a, b))
    }

    /// Whether the parameters are in `set`, given that they are in `known`.
    pub(super) fn parameter_condition(&mut self, set: &Set, known: &Set) -> Result<Value> {
        let test = astgen::parameter_condition(set, known)?;
        self.magnitude(&test, &[])?;
        self.condition(&test)
    }

    pub(super) fn parameter_value(&mut self, function: &PwAff, known: &Set) -> Result<Linear> {
        let value = astgen::parameter_value(function, known)?;
        self.magnitude(&value, &[])?;
        self.index(&value)
    }

    /// A bound on `index` and on every partial sum in it, however it is regrouped.
    fn magnitude(&self, index: &Index, counters: &[f64]) -> Result<f64> {
        let parts = index.operands().map(|operand| self.magnitude(operand, counters));
        let bound = match (index, &parts.collect::<Result<Vec<_>>>()?[..]) {
            (Index::Int(number), _) => (literal(number)? as f64).abs(),
            (Index::Param(id), _) => self.parameter(id.name())?.1,
            (Index::Counter(counter), _) => counters[counter.0],
            (Index::Binary(IndexOp::Add | IndexOp::Sub, ..), [a, b]) => a + b,
            (Index::Binary(IndexOp::Mul, ..), [a, b]) => a * b,
            (Index::Binary(IndexOp::Div | IndexOp::FloorDiv, ..), [a, b]) => a / b + 2.0,
            (Index::Binary(IndexOp::Rem, ..), [a, b]) => 2.0 * (a + b),
            (_, parts) => parts.iter().copied().fold(1.0, f64::max),
        };
        if bound <= MAX_MAGNITUDE { Ok(bound) } else { Err(too_large()) }
    }

    /// Fails unless no index in `nest` can overflow, wherever it is evaluated.
    pub(super) fn check_magnitudes(&self, nest: &Nest, counters: &mut Vec<f64>) -> Result<()> {
        let indices =
            if let Nest::Call(instance) = nest { instance.indices().collect() } else { nest.controls() };
        let mut largest = 0.0;
        for index in indices {
            largest = self.magnitude(index, counters)?.max(largest);
        }
        if let Nest::Loop(scan) = nest {
            counters.resize(scan.depth + 1, 0.0);
            counters[scan.depth] = largest + 1024.0 * scan.step as f64;
        }
        nest.children().into_iter().try_for_each(|child| self.check_magnitudes(child, counters))
    }
}
