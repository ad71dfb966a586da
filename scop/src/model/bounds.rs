//! Bounds on integers that depend on data, as far as their form shows them.

use polyloom_presburger::{Aff, Id, Map, PwAff, Result, Set, Space};

use super::{BinaryOp, Comparison, Expr, ExprKind, Input, UnaryOp};

/// The least and the greatest value, as functions of the instance. An end that is `None` is open.
#[derive(Clone, Default)]
pub(crate) struct Bounds(pub [Option<PwAff>; 2]);

/// Each choice looks at its operands several times.
const MAX_CHOICES: usize = 4;

impl Bounds {
    pub fn of(expr: &Expr, inputs: &[Input], instances: &Space) -> Result<Self> {
        Bounding { inputs, instances, known: Vec::new(), choices: 0 }.bounds(expr)
    }

    /// From each instance to the values between its bounds.
    pub fn values(&self, instances: &Set) -> Result<Map> {
        let line = Space::set(1);
        let mut values = Map::from_domain_and_range(instances, &Set::universe(&line))?;
        for (end, beyond) in self.0.iter().zip([Map::lex_gt_first(&line, 1)?, Map::lex_lt_first(&line, 1)?]) {
            if let Some(end) = end {
                values = values.subtract(&end.to_map()?.apply_range(&beyond)?)?;
            }
        }
        Ok(values)
    }

    fn negated(self) -> Self {
        let [low, high] = self.0.map(|end| end.map(|end| end.neg()));
        Self([high, low])
    }

    fn combined(self, other: Self, operations: [fn(&PwAff, &PwAff) -> Result<PwAff>; 2]) -> Result<Self> {
        let end = |at: usize| {
            self.0[at].as_ref().zip(other.0[at].as_ref()).map(|(a, b)| operations[at](a, b)).transpose()
        };
        Ok(Self([end(0)?, end(1)?]))
    }
}

struct Bounding<'a> {
    inputs: &'a [Input],
    instances: &'a Space,
    /// What the choices around an expression have compared: a value, which of its ends, and that end.
    known: Vec<(String, usize, PwAff)>,
    choices: usize,
}

impl Bounding<'_> {
    fn bounds(&mut self, expr: &Expr) -> Result<Bounds> {
        polyloom_presburger::tick(1)?;
        let exactly = |function: PwAff| Bounds([Some(function.clone()), Some(function)]);
        let holds_all_of = |other: &Expr| {
            expr.ty()
                .range()
                .zip(other.ty().range())
                .is_some_and(|(own, other)| own.0 <= other.0 && other.1 <= own.1)
        };
        let mut bounds = match expr.kind() {
            ExprKind::Affine(function) => exactly(function.clone()),
            ExprKind::Input(input) if expr.ty().is_integer() && self.choices > 0 => {
                exactly(Aff::param(self.instances, &Id::new(&self.inputs[input.0].name)).into())
            }
            ExprKind::Cast(from) if holds_all_of(from) => self.bounds(from)?,
            ExprKind::Unary(UnaryOp::Neg, a) if expr.ty().is_signed() => self.bounds(a)?.negated(),
            ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Sub), a, b) if expr.ty().is_signed() => {
                let (a, b) = (self.bounds(a)?, self.bounds(b)?);
                a.combined(
                    if *operator == BinaryOp::Add { b } else { b.negated() },
                    [PwAff::add, PwAff::add],
                )?
            }
            ExprKind::Select(condition, a, b) if self.choices < MAX_CHOICES => {
                self.choices += 1;
                let [a, b] = [(a, true), (b, false)].map(|(arm, holds)| self.under(condition, holds, arm));
                self.choices -= 1;
                a?.combined(b?, [PwAff::min, PwAff::max])?
            }
            _ => Bounds::default(),
        };
        let text = if self.known.is_empty() { String::new() } else { format!("{expr:?}") };
        for (_, end, limit) in self.known.iter().rev().filter(|known| known.0 == text) {
            bounds.0[*end].get_or_insert_with(|| limit.clone());
        }
        for (end, limit) in bounds.0.iter_mut().zip(expr.range().into_iter().flat_map(<[i128; 2]>::from)) {
            end.get_or_insert_with(|| Aff::from_constant(self.instances, limit).into());
        }
        Ok(bounds)
    }

    /// The bounds of an arm of a choice.
    fn under(&mut self, condition: &Expr, holds: bool, arm: &Expr) -> Result<Bounds> {
        let outer = self.known.len();
        if let ExprKind::Compare(comparison, a, b) = condition.kind()
            && a.ty().is_integer()
            && !matches!(comparison, Comparison::Eq | Comparison::Ne)
        {
            let (low, high) =
                if matches!(comparison, Comparison::Lt | Comparison::Le) == holds { (a, b) } else { (b, a) };
            let gap = i64::from(matches!(comparison, Comparison::Lt | Comparison::Gt) == holds);
            let (Bounds([least, _]), Bounds([_, most])) = (self.bounds(low)?, self.bounds(high)?);
            self.known.extend(least.map(|least| (format!("{high:?}"), 0, least.add_constant(gap))));
            self.known.extend(most.map(|most| (format!("{low:?}"), 1, most.add_constant(-gap))));
        }
        let bounds = self.bounds(arm);
        self.known.truncate(outer);
        bounds
    }
}
