//! Indices as polynomials in counters and in values from outside.
//!
//! A polynomial is the exact value of its expression only if no operation in that overflows, which
//! `model::safety` requires wherever it relies on one.

use std::collections::BTreeMap;
use std::rc::Rc;

use polyloom_scop::{BinaryOp, Comparison, Type};

use crate::nest::{Expr, Kind, Nest};
use crate::refusal::{Refusal, Result, ensure};

const MAX_COEFFICIENT: i128 = 1 << 56;
const MAX_SIZE: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    /// The value of a root that is a number.
    Root(usize),
    /// Of a root, in a dimension.
    Extent(usize, usize),
    /// The room that a dimension of a root takes in memory, which may exceed its extent.
    Pitch(usize, usize),
    /// Stands for the distance between rows that have addresses of their own.
    RowDistance,
    Counter(usize),
    Compound(Operation, Rc<[Polynomial]>),
}

/// Conditions are polynomials too, whose value is one or zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    /// Rounded toward zero.
    Quotient,
    Min,
    Max,
    /// The second operand where the first holds, and else the third.
    Choice,
    IsZero,
    IsNonNegative,
}

/// A product of atoms, in order.
pub type Monomial = Vec<Atom>;

/// No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Polynomial(BTreeMap<Monomial, i128>);

impl Atom {
    pub fn operands(&self) -> &[Polynomial] {
        if let Self::Compound(_, operands) = self { operands } else { &[] }
    }

    pub fn is_invariant(&self) -> bool {
        !matches!(self, Self::Counter(_)) && self.operands().iter().all(Polynomial::is_invariant)
    }

    fn is_affine(&self) -> bool {
        let has_constant_divisor = match self {
            Self::Compound(Operation::Quotient, operands) => {
                operands[1].as_constant().is_some_and(|it| it > 0)
            }
            _ => true,
        };
        has_constant_divisor && self.operands().iter().all(Polynomial::is_affine)
    }
}

pub fn is_invariant(monomial: &[Atom]) -> bool {
    monomial.iter().all(Atom::is_invariant)
}

impl From<i128> for Polynomial {
    fn from(value: i128) -> Self {
        Self::from_iter([(Vec::new(), value)])
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self::from_iter([(vec![atom], 1)])
    }
}

impl FromIterator<(Monomial, i128)> for Polynomial {
    fn from_iter<T: IntoIterator<Item = (Monomial, i128)>>(terms: T) -> Self {
        let mut sum = BTreeMap::<Monomial, i128>::new();
        for (monomial, coefficient) in terms {
            let total = sum.entry(monomial).or_default();
            *total = total.saturating_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }
}

impl Polynomial {
    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.0.iter().map(|(monomial, coefficient)| (monomial, *coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.keys().flatten()
    }

    pub fn constant(&self) -> i128 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.constant())
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        self.atoms().next().filter(|atom| *self == Self::from((*atom).clone()))
    }

    pub fn is_invariant(&self) -> bool {
        self.atoms().all(Atom::is_invariant)
    }

    /// Whether it is quasi-affine in the counters, once each invariant monomial is a parameter.
    pub fn is_affine(&self) -> bool {
        self.0
            .keys()
            .all(|monomial| is_invariant(monomial) || matches!(&monomial[..], [only] if only.is_affine()))
    }

    /// Its terms with and without a counter.
    pub fn split(&self) -> (Self, Self) {
        let (fixed, varying) = self.0.clone().into_iter().partition(|(monomial, _)| is_invariant(monomial));
        (Self(varying), Self(fixed))
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.0.clone().into_iter().chain(other.0.clone()).collect()
    }

    pub fn scaled(&self, factor: i128) -> Self {
        self.times(&factor.into())
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    pub fn offset(&self, by: i128) -> Self {
        self.plus(&by.into())
    }

    pub fn times(&self, other: &Self) -> Self {
        let product = |(a, x): (&Monomial, i128), (b, y): (&Monomial, i128)| {
            let mut monomial = [&a[..], b].concat();
            monomial.sort();
            (monomial, x.saturating_mul(y))
        };
        self.terms().flat_map(|a| other.terms().map(move |b| product(a, b))).collect()
    }

    pub fn size(&self) -> usize {
        self.0.len()
            + self
                .atoms()
                .map(|atom| 1 + atom.operands().iter().map(Self::size).sum::<usize>())
                .sum::<usize>()
    }

    fn compound<const N: usize>(operation: Operation, operands: [Self; N]) -> Self {
        let difference = || operands[0].minus(&operands[1]).as_constant();
        match (operation, operands[0].as_constant()) {
            (Operation::Min | Operation::Max, _) if let Some(difference) = difference() => {
                operands[usize::from((difference > 0) == (operation == Operation::Min))].clone()
            }
            (Operation::Quotient, _) if operands[1] == 1.into() => operands[0].clone(),
            (Operation::Quotient, Some(a)) if let Some(b @ 1..) = operands[1].as_constant() => (a / b).into(),
            (Operation::Choice, Some(holds)) => operands[if holds == 0 { 2 } else { 1 }].clone(),
            (Operation::IsZero, Some(value)) => i128::from(value == 0).into(),
            (Operation::IsNonNegative, Some(value)) => i128::from(value >= 0).into(),
            _ => Atom::Compound(operation, operands.into()).into(),
        }
    }

    fn of_comparison(comparison: Comparison, a: &Self, b: &Self) -> Self {
        let at_least = |difference: Self, least: i128| {
            Self::compound(Operation::IsNonNegative, [difference.offset(-least)])
        };
        match comparison {
            Comparison::Eq => Self::compound(Operation::IsZero, [a.minus(b)]),
            Comparison::Ne => Self::of_comparison(Comparison::Eq, a, b).negated(),
            Comparison::Lt => at_least(b.minus(a), 1),
            Comparison::Le => at_least(b.minus(a), 0),
            Comparison::Gt => at_least(a.minus(b), 1),
            Comparison::Ge => at_least(a.minus(b), 0),
        }
    }

    fn negated(self) -> Self {
        Self::compound(Operation::Choice, [self, 0.into(), 1.into()])
    }

    /// The condition of a branch, if counters and sizes alone decide it, and affinely.
    pub fn of_affine_condition(expr: &Expr, nest: &Nest) -> Option<Self> {
        Self::of(expr, nest).ok().filter(Self::is_affine)
    }

    pub fn of(expr: &Expr, nest: &Nest) -> Result<Self> {
        use BinaryOp::{Add, And, Div, Mul, Or, Rem, Shl, Shr, Sub};
        polyloom_presburger::tick(1)?;
        let ty = nest.type_of(expr).ty;
        let refusal = |reason: &str, remedy: &str| {
            Err(Refusal::new(expr.span, format!("an index or a bound {reason}"), remedy))
        };
        match expr.kind {
            Kind::Local(_) => {
                return refusal(
                    "depends on a variable that the loop changes",
                    "compute it from the counters",
                );
            }
            Kind::Load(root) if nest.roots[root].is_written && expr.operands.is_empty() => {
                return refusal(
                    "depends on a variable that the loop changes",
                    "compute it from the counters",
                );
            }
            Kind::Load(_) if !expr.operands.is_empty() => {
                return refusal("depends on data", "read it outside the loops that are to be optimized");
            }
            _ if ty.is_float() => {
                return refusal("is computed from a float", "compute it with integers, or before the loop");
            }
            _ => {}
        }
        let operands =
            expr.operands.iter().map(|operand| Self::of(operand, nest)).collect::<Result<Vec<_>>>()?;
        let compound = |operation, a: &Self, b: &Self| Self::compound(operation, [a.clone(), b.clone()]);
        let choice = |a: &Self, b: &Self, c: &Self| {
            Self::compound(Operation::Choice, [a.clone(), b.clone(), c.clone()])
        };
        let power = |count: &Self| {
            count
                .as_constant()
                .filter(|it| (0..8 * i128::from(ty.bytes())).contains(it))
                .map(|it| Self::from(1 << it))
        };
        let op = if let Kind::Binary(op) | Kind::Wrapping(op) = expr.kind { Some(op) } else { None };
        let result = match (&expr.kind, op, &operands[..]) {
            (Kind::Integer(value), ..) => (*value).into(),
            (Kind::Counter(counter), ..) => Atom::Counter(*counter).into(),
            (Kind::Load(root), ..) => Atom::Root(*root).into(),
            (Kind::Extent(root, dimension), ..) => Atom::Extent(*root, *dimension).into(),
            (Kind::Compare(comparison), _, [a, b]) => Self::of_comparison(*comparison, a, b),
            (Kind::Select, _, [a, b, c]) => choice(a, b, c),
            (Kind::Not, _, [a]) if ty == Type::Bool => a.clone().negated(),
            (_, Some(And), [a, b]) if ty == Type::Bool => choice(a, b, &0.into()),
            (_, Some(Or), [a, b]) if ty == Type::Bool => choice(a, &1.into(), b),
            // Narrower types are meant to wrap around.
            (Kind::Cast, _, [a]) if ty.bytes() >= 4 || expr.operands[0].ty == crate::types::TypeId::EXACT => {
                a.clone()
            }
            (Kind::Neg, _, [a]) => a.scaled(-1),
            (Kind::Extreme(Comparison::Lt), _, [a, b]) => compound(Operation::Min, a, b),
            (Kind::Extreme(_), _, [a, b]) => compound(Operation::Max, a, b),
            (_, Some(Add), [a, b]) => a.plus(b),
            (_, Some(Sub), [a, b]) => a.minus(b),
            (_, Some(Mul), [a, b]) => a.times(b),
            (_, Some(Div), [a, b]) => compound(Operation::Quotient, a, b),
            (_, Some(Rem), [a, b]) => a.minus(&compound(Operation::Quotient, a, b).times(b)),
            (_, Some(Shl), [a, b]) if let Some(factor) = power(b) => a.times(&factor),
            (_, Some(Shr), [a, b]) if let Some(divisor) = power(b).filter(|_| !ty.is_signed()) => {
                compound(Operation::Quotient, a, &divisor)
            }
            _ => {
                return refusal(
                    "has an operation that is not affine",
                    "use `+`, `-`, `*`, `min`, `max` and `/` by a literal",
                );
            }
        };
        let is_small = result.size() <= MAX_SIZE
            && result.terms().all(|(_, it)| (-MAX_COEFFICIENT..MAX_COEFFICIENT).contains(&it));
        ensure(is_small, || {
            Refusal::new(expr.span, "an index or a bound is too large", "compute a part before the loop")
        })?;
        Ok(result)
    }
}
