//! From affine forms to short C expressions.

use num_integer::Integer;
use polyloom_presburger::Int;

use crate::affine::{Conjunction, Constraint, Context, Linear, Relation, Var};
use crate::code::Guard;
use crate::{BinaryOp, Comparison, Counter, Expr};

/// A printed counter is `stride * counter + offset` in terms of the scanner's counter.
#[derive(Clone)]
pub(crate) struct Spacing {
    pub stride: Int,
    pub offset: Linear,
}

/// Writes expressions for one point of the code.
#[derive(Default)]
pub(crate) struct Writer {
    pub context: Context,
    /// For each schedule depth, how the enclosing loop counts, unless it is in steps of one.
    pub spacings: Vec<Option<Spacing>>,
}

/// Multiples of expressions, and a constant.
#[derive(Default)]
struct Sum {
    terms: Vec<(Int, Expr)>,
    constant: Int,
}

pub(crate) fn binary(operator: BinaryOp, left: Expr, right: Expr) -> Expr {
    Expr::Binary(operator, Box::new(left), Box::new(right))
}

fn compare(comparison: Comparison, left: Expr, right: Expr) -> Expr {
    Expr::Compare(comparison, Box::new(left), Box::new(right))
}

pub(crate) fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    conditions.into_iter().reduce(|a, b| Expr::And(Box::new(a), Box::new(b))).unwrap_or(1.into())
}

impl Sum {
    /// Starts with something positive where there is any, to save a negation.
    fn into_expr(mut self) -> Expr {
        let product = |factor: Int, expr| {
            if factor.is_one() { expr } else { binary(BinaryOp::Mul, Expr::Int(factor), expr) }
        };
        let first = match self.terms.iter().position(|(factor, _)| factor.is_positive()) {
            None if self.terms.is_empty() || self.constant.is_positive() => {
                Expr::Int(std::mem::take(&mut self.constant))
            }
            position => match self.terms.remove(position.unwrap_or(0)) {
                (factor, expr) if factor == Int::from(-1) => Expr::Neg(Box::new(expr)),
                (factor, expr) => product(factor, expr),
            },
        };
        let append = |sum, sign: &Int, term| {
            binary(if sign.is_negative() { BinaryOp::Sub } else { BinaryOp::Add }, sum, term)
        };
        let sum = self
            .terms
            .into_iter()
            .fold(first, |sum, (factor, expr)| append(sum, &factor, product(factor.abs(), expr)));
        if self.constant.is_zero() {
            sum
        } else {
            append(sum, &self.constant, Expr::Int(self.constant.abs()))
        }
    }
}

/// About the number of tokens of `expr`, if each variable is one.
fn length(expr: &Linear) -> usize {
    let terms: usize = expr.terms.iter().map(|(_, factor)| if factor.abs().is_one() { 2 } else { 4 }).sum();
    terms + if expr.constant.is_zero() { 0 } else { 2 }
}

impl Writer {
    pub fn value(&mut self, expr: &Linear) -> Expr {
        let simplified = self.context.simplify(expr);
        let simplified = self.shortened(simplified);
        let (printed, scale) = self.in_printed_counters(&simplified);
        let mut sum = self.sum(printed);
        let common =
            sum.terms.iter().fold(scale.gcd(&sum.constant), |common, (factor, _)| common.gcd(factor));
        for factor in sum.terms.iter_mut().map(|(factor, _)| factor).chain([&mut sum.constant]) {
            *factor /= &common;
        }
        if scale == common {
            sum.into_expr()
        } else {
            binary(BinaryOp::Div, sum.into_expr(), Expr::Int(scale / common))
        }
    }

    /// `expr`, rewritten by the known equalities where that is shorter.
    fn shortened(&self, mut expr: Linear) -> Linear {
        for fact in self.context.facts().iter().rev().filter(|fact| fact.relation == Relation::Zero) {
            if let Some((var, factor)) = fact.expr.terms.last()
                && factor.is_one()
                && expr.coefficient(*var).is_some()
            {
                let (other, _) = expr.cancel(*var, &fact.expr);
                if length(&other) < length(&expr) + usize::from(fact.expr.terms.len() == 1) {
                    expr = other;
                }
            }
        }
        expr
    }

    /// The last printed counter that `bound >= 0` allows, or the first if it is a lower bound.
    pub fn bound(&mut self, bound: &Linear, depth: usize, spacing: &Spacing) -> Expr {
        let (var, Spacing { stride, offset }) = (Var::time(depth), spacing);
        let mut value = self.context.variables.bound(bound, var);
        match bound.coefficient(var) {
            // An upper bound need not be a value of the counter, which often saves a division.
            Some(factor) if factor.is_negative() && value.has_floor() && stride.is_multiple_of(factor) => {
                value = offset.clone().plus_times(&(stride / &-factor), &bound.without(var));
            }
            _ => value = offset.clone().plus_times(stride, &value),
        }
        self.value(&value)
    }

    pub fn guard(&mut self, guard: &Guard) -> Expr {
        let mut tests: Vec<_> = guard.all.iter().map(|constraint| self.condition(constraint)).collect();
        tests.extend(guard.choices.iter().map(|cases| self.choice(cases)));
        all(tests)
    }

    fn choice(&mut self, cases: &[Conjunction]) -> Expr {
        if let [a, b] = cases
            && let ([a], [b]) = (&a[..], &b[..])
            && a.is_inequality()
            && b.is_inequality()
            && a.expr.opposes(&b.expr)
            && &a.expr.constant + &b.expr.constant == Int::from(-2)
        {
            return self.comparison(&a.expr.clone().shifted(1), Comparison::Ne);
        }
        let cases = cases.iter().map(|case| all(case.iter().map(|constraint| self.condition(constraint))));
        cases.reduce(|a, b| Expr::Or(Box::new(a), Box::new(b))).unwrap_or(0.into())
    }

    fn condition(&mut self, constraint: &Constraint) -> Expr {
        let expr = &constraint.expr;
        match &constraint.relation {
            _ if expr.terms.is_empty() => i64::from(constraint.truth() == Some(true)).into(),
            Relation::Zero => self.comparison(expr, Comparison::Eq),
            Relation::MultipleOf(modulus) => self.divisibility(expr, modulus, Comparison::Eq),
            Relation::NonNegative => match self.context.variables.denied_congruence(constraint) {
                Some((expr, modulus)) => self.divisibility(&expr, &modulus, Comparison::Ne),
                None => self.comparison(expr, Comparison::Ge),
            },
        }
    }

    fn divisibility(&mut self, expr: &Linear, modulus: &Int, mut comparison: Comparison) -> Expr {
        let (printed, scale) = self.in_printed_counters(expr);
        let modulus = modulus * &scale;
        let mut printed = printed.reduced(&modulus);
        if modulus == 2 && printed.constant.is_one() {
            printed.constant = Int::ZERO;
            comparison = if comparison == Comparison::Eq { Comparison::Ne } else { Comparison::Eq };
        } else if &printed.constant * 2 > modulus {
            printed.constant -= &modulus;
        }
        let dividend = self.sum(printed).into_expr();
        compare(comparison, binary(BinaryOp::Rem, dividend, Expr::Int(modulus)), 0.into())
    }

    /// `expr` compared with zero by `Eq`, `Ne` or `Ge`, with its innermost variable on the left.
    fn comparison(&mut self, expr: &Linear, mut comparison: Comparison) -> Expr {
        let (mut printed, _) = self.in_printed_counters(&self.shortened(expr.clone()));
        if comparison == Comparison::Ge {
            printed = Constraint::non_negative(printed).expr;
        }
        let mut sum = self.sum(printed);
        let flipped = sum.terms.last().is_some_and(|(factor, _)| factor.is_negative());
        let (mut left, mut right) = (Sum::default(), Sum::default());
        for (factor, term) in sum.terms.drain(..) {
            let side = if factor.is_negative() == flipped { &mut left } else { &mut right };
            side.terms.push((factor.abs(), term));
        }
        let is_strict =
            comparison == Comparison::Ge && sum.constant == Int::from(-1) && !right.terms.is_empty();
        if !is_strict {
            right.constant = if flipped { sum.constant } else { -sum.constant };
        }
        comparison = match (comparison, flipped, is_strict) {
            (Comparison::Ge, false, true) => Comparison::Gt,
            (Comparison::Ge, true, true) => Comparison::Lt,
            (Comparison::Ge, true, false) => Comparison::Le,
            _ => comparison,
        };
        compare(comparison, left.into_expr(), right.into_expr())
    }

    /// `scale * expr` for the least positive `scale` at which each counter outside floors can stand
    /// for its printed form; and `scale`.
    fn in_printed_counters(&self, expr: &Linear) -> (Linear, Int) {
        let (mut printed, mut scale) = (expr.clone(), Int::ONE);
        for (depth, spacing) in self.spacings.iter().enumerate().rev() {
            let var = Var::time(depth);
            if let (Some(Spacing { stride, offset }), Some(factor)) = (spacing, printed.coefficient(var)) {
                let common = factor.gcd(stride);
                let (extra, factor) = (stride / &common, factor / &common);
                printed =
                    printed.without(var).times(&extra).plus_times(&factor, &Linear::from(var).minus(offset));
                scale = &scale * &extra;
            }
        }
        (printed, scale)
    }

    /// Spells out an expression in printed counters.
    fn sum(&mut self, mut printed: Linear) -> Sum {
        let mut divisions = Vec::new();
        while let Some(at) = printed.terms.iter().rposition(|(var, _)| var.is_floor()) {
            let (var, factor) = printed.terms.remove(at);
            divisions.extend(self.division(var, factor, &mut printed));
        }
        let variable = |(var, factor): &(Var, Int)| match var.level() {
            0 => (factor.clone(), Expr::Param(self.context.variables.parameters()[var.index()].clone())),
            level => (factor.clone(), Expr::Counter(Counter(level - 1))),
        };
        let terms = printed.terms.iter().map(variable).chain(divisions.into_iter().rev()).collect();
        Sum { terms, constant: printed.constant }
    }

    /// `factor` times the floor `var`, in whichever form takes over the most of `rest`; `None` if
    /// `rest` takes over all of it.
    fn division(&mut self, var: Var, mut factor: Int, rest: &mut Linear) -> Option<(Int, Expr)> {
        let floor = self.context.variables.floor_of(var).clone();
        let (mut numerator, divisor) = (floor.numerator, floor.denominator);
        if factor.is_multiple_of(&divisor) {
            // d * floor(e/d) = e - e % d, where e is not negative. For negative e, mirror it.
            let mirrored = numerator.negated().shifted(divisor.clone()).shifted(-1);
            let times = &factor / &divisor;
            for (mut dividend, times) in [(numerator.clone(), times.clone()), (mirrored, -times)] {
                let (printed, scale) = self.in_printed_counters(&dividend);
                let others = rest.clone().plus_times(&times, &printed);
                if scale.is_one() && self.context.implies(&Constraint::multiple(&dividend, &divisor)) {
                    *rest = others;
                    return None;
                }
                let saved = if times.is_unit() { 2 } else { 0 };
                if scale.is_one()
                    && length(&others) < length(rest) + saved
                    && let Some(lift) = self.lift(&dividend, &divisor)
                {
                    (*rest, dividend) = (others, printed.shifted(lift));
                    return Some((
                        -times,
                        binary(BinaryOp::Rem, self.sum(dividend).into_expr(), Expr::Int(divisor)),
                    ));
                }
            }
        }
        if factor == Int::from(-1) && rest.terms.iter().all(|(_, other)| other.is_negative()) {
            (numerator, factor) = (numerator.negated().shifted(divisor.clone()).shifted(-1), Int::ONE);
        }
        // Whole multiples of the divisor move into the numerator where that shortens the two.
        let (mut printed, scale) = self.in_printed_counters(&numerator);
        let divisor = &divisor * &scale;
        let plain = rest.terms.iter().filter(|(var, _)| !var.is_floor());
        let mut movable: Vec<_> = plain.map(|(var, own)| Linear::term(*var, own.clone())).collect();
        movable.push(rest.constant.clone().into());
        let mut moved = Linear::default();
        let is_multiple = |expr: &Linear| expr.content().gcd(&expr.constant).is_multiple_of(&factor);
        movable.retain(|term| {
            is_multiple(&self.in_scanner_counters(term)) && is_multiple(&term.times(&divisor))
        });
        for term in &movable {
            let multiple = term.map(|value| value * &divisor / &factor);
            let (longer, shorter) = (printed.clone().plus(&multiple), rest.clone().minus(term));
            if length(&longer) + length(&shorter) < length(&printed) + length(rest) {
                (printed, *rest, moved) = (longer, shorter, moved.plus(&multiple));
            }
        }
        let dividend = self.in_scanner_counters(&moved).plus_times(&scale, &numerator);
        let is_plain = self.context.is_non_negative(&dividend)
            || self.context.implies(&Constraint::multiple(&dividend, &divisor));
        let operator = if is_plain { BinaryOp::Div } else { BinaryOp::FloorDiv };
        let common = printed.content().gcd(&divisor);
        let dividend = self.sum(printed.map(|value| value.div_floor(&common))).into_expr();
        Some((
            factor,
            if common == divisor {
                dividend
            } else {
                binary(operator, dividend, Expr::Int(divisor / common))
            },
        ))
    }

    /// A small multiple of `divisor` that keeps `dividend` from being negative when it is added.
    fn lift(&mut self, dividend: &Linear, divisor: &Int) -> Option<Int> {
        /// Larger ones come from the range of a parameter's type, and could overflow that type.
        const MAX_LIFT: i64 = 1 << 10;
        let depth = self.context.greatest(&dividend.negated())?.max(Int::ZERO);
        (depth <= MAX_LIFT).then(|| Integer::div_ceil(&depth, divisor) * divisor)
    }

    fn in_scanner_counters(&self, printed: &Linear) -> Linear {
        let mut expr = Linear::from(printed.constant.clone());
        for (var, factor) in &printed.terms {
            match var.level().checked_sub(1).and_then(|depth| self.spacings.get(depth)?.as_ref()) {
                Some(Spacing { stride, offset }) => {
                    expr = expr.plus_times(factor, &Linear::term(*var, stride.clone()).plus(offset));
                }
                None => expr.add_term(*var, factor),
            }
        }
        expr
    }
}
