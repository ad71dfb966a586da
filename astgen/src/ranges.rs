//! The values that expressions can take, so that a printer can pick types that do not overflow.

use std::collections::HashMap;

use num_integer::Integer;
use polyloom_presburger::{Aff, Int, Optimum, Set};

use crate::{BinaryOp, Counter, Expr, For, Result};

/// The integers from `min` to `max`; `None` stands for no bound.
///
/// ```
/// use polyloom_astgen::Interval;
///
/// let large = Interval { min: Some(0.into()), max: Some(5_000_000_000_i64.into()) };
/// assert!(large.fits(64) && !large.fits(32));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    /// No value is smaller.
    pub min: Option<Int>,
    /// No value is larger.
    pub max: Option<Int>,
}

/// Combines two bounds if there are both.
fn both(a: &Option<Int>, b: &Option<Int>, combine: impl Fn(Int, Int) -> Int) -> Option<Int> {
    Some(combine(a.clone()?, b.clone()?))
}

/// Combines the bounds that there are.
fn either(a: &Option<Int>, b: &Option<Int>, combine: impl Fn(Int, Int) -> Int) -> Option<Int> {
    a.iter().chain(b).cloned().reduce(combine)
}

impl Interval {
    /// Whether all values fit a two's complement integer of this many bits.
    pub fn fits(&self, bits: u32) -> bool {
        let limit = (1..bits).fold(Int::ONE, |power, _| &power + &power);
        self.min.as_ref().is_some_and(|min| *min >= -&limit)
            && self.max.as_ref().is_some_and(|max| *max < limit)
    }

    fn between(min: Int, max: Int) -> Self {
        Self { min: Some(min), max: Some(max) }
    }

    fn as_constant(&self) -> Option<&Int> {
        self.min.as_ref().filter(|_| self.min == self.max)
    }

    fn union(&self, other: &Self) -> Self {
        Self { min: both(&self.min, &other.min, Int::min), max: both(&self.max, &other.max, Int::max) }
    }

    fn plus(&self, other: &Self) -> Self {
        Self {
            min: both(&self.min, &other.min, |a, b| &a + &b),
            max: both(&self.max, &other.max, |a, b| &a + &b),
        }
    }

    /// The image under a function that never decreases.
    fn map(&self, function: impl Fn(&Int) -> Int) -> Self {
        Self { min: self.min.as_ref().map(&function), max: self.max.as_ref().map(&function) }
    }

    fn times(&self, factor: &Int) -> Self {
        let Self { min, max } = self.map(|bound| bound * factor);
        if factor.is_negative() { Self { min: max, max: min } } else { Self { min, max } }
    }

    fn apply(&self, operator: BinaryOp, other: &Self) -> Self {
        match (operator, self.as_constant(), other.as_constant().filter(|divisor| divisor.is_positive())) {
            (BinaryOp::Add, ..) => self.plus(other),
            (BinaryOp::Sub, ..) => self.plus(&other.times(&Int::from(-1))),
            (BinaryOp::Mul, Some(factor), _) => other.times(factor),
            (BinaryOp::Div, _, Some(divisor)) => self.map(|bound| bound / divisor),
            (BinaryOp::FloorDiv, _, Some(divisor)) => self.map(|bound| bound.div_floor(divisor)),
            (BinaryOp::Rem, _, Some(divisor)) => {
                let largest = divisor - &Int::ONE;
                let is_natural = self.min.as_ref().is_some_and(|min| !min.is_negative());
                Self::between(if is_natural { Int::ZERO } else { -&largest }, largest)
            }
            (BinaryOp::Min, ..) => Self {
                min: both(&self.min, &other.min, Int::min),
                max: either(&self.max, &other.max, Int::min),
            },
            (BinaryOp::Max, ..) => Self {
                min: either(&self.min, &other.min, Int::max),
                max: both(&self.max, &other.max, Int::max),
            },
            _ => Self::default(),
        }
    }
}

/// Interval arithmetic on expressions, from the bounds of the parameters and enclosing counters.
///
/// ```
/// use polyloom_astgen::{Ast, Ranges, generate};
///
/// let context = "[n] -> { : 0 <= n <= 5000000000 }".parse()?;
/// let Ast::For(scan) = generate(&r#"domain: "[n] -> { S[i] : 0 <= i < n }""#.parse()?, &context)? else {
///     unreachable!()
/// };
/// let counter = Ranges::new(&context)?.enter(&scan);
/// assert!(counter.fits(64) && !counter.fits(32));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ranges {
    parameters: HashMap<String, Interval>,
    counters: HashMap<Counter, Interval>,
}

impl Ranges {
    /// The bounds that `context` puts on each parameter, outside any loop.
    pub fn new(context: &Set) -> Result<Self> {
        let finite = |optimum| match optimum {
            Optimum::Finite(value) => Some(polyloom_presburger::Rational::to_integer(&value)),
            _ => None,
        };
        let mut parameters = HashMap::new();
        for id in context.space().param_ids() {
            let value = Aff::param(context.space(), id);
            let range =
                Interval { min: finite(context.min_val(&value)?), max: finite(context.max_val(&value)?) };
            parameters.insert(id.name().to_owned(), range);
        }
        Ok(Self { parameters, counters: HashMap::new() })
    }

    /// Records the range of the counter in the body of `scan`, in place of any earlier loop of that
    /// depth. Returns all values that the counter holds, with those that end the loop.
    pub fn enter<T>(&mut self, scan: &For<T>) -> Interval {
        let first = self.of(&scan.lower);
        let inside = Interval {
            min: first.min.clone(),
            max: scan.upper.as_ref().and_then(|upper| self.of(upper).max),
        };
        let held = first.union(&inside.map(|value| value + &scan.step));
        self.counters.insert(scan.counter, inside);
        held
    }

    /// Bounds on the value of `expr`.
    pub fn of(&self, expr: &Expr) -> Interval {
        self.visit(expr, &mut |_| ())
    }

    /// Bounds on the value of `expr` and of each of its subexpressions.
    pub fn of_all_parts(&self, expr: &Expr) -> Interval {
        let mut parts = Vec::new();
        let whole = self.visit(expr, &mut |part| parts.push(part.clone()));
        parts.iter().fold(whole, |all, part| all.union(part))
    }

    fn visit(&self, expr: &Expr, seen: &mut impl FnMut(&Interval)) -> Interval {
        let operands: Vec<_> = expr.operands().map(|operand| self.visit(operand, seen)).collect();
        let range = match expr {
            Expr::Int(value) => Interval::between(value.clone(), value.clone()),
            Expr::Param(id) => self.parameters.get(id.name()).cloned().unwrap_or_default(),
            Expr::Counter(counter) => self.counters.get(counter).cloned().unwrap_or_default(),
            Expr::Neg(_) => operands[0].times(&Int::from(-1)),
            Expr::Binary(operator, ..) => operands[0].apply(*operator, &operands[1]),
            Expr::Compare(..) | Expr::And(..) | Expr::Or(..) => Interval::between(Int::ZERO, Int::ONE),
            Expr::Select(..) => operands[1].union(&operands[2]),
        };
        seen(&range);
        range
    }
}
