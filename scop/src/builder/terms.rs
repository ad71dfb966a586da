//! Expressions as the user wrote them, each with its type.

use std::fmt;

use polyloom_presburger::Id;

use super::Call;
use crate::error::{Error, Result, require};
use crate::{ArrayId, BinaryOp, Comparison, InputId, MathFunction, Type, UnaryOp};

/// Translation recurses on the caller's stack.
const MAX_DEPTH: usize = 500;
/// A term that is used twice is written out twice, so a few calls can make a huge expression.
const MAX_SIZE: usize = 100_000;

/// Public only so that sealed traits can name it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TermId(usize);

#[derive(Debug)]
pub enum Op {
    Integer(i128),
    Real(f64),
    Parameter(Id),
    Counter(String),
    Input(InputId, Type),
    Element(ArrayId, Type, Vec<TermId>),
    Unary(UnaryOp, TermId),
    Binary(BinaryOp, TermId, TermId),
    /// The first value if it compares so with the second, and else the second.
    Extreme(Comparison, TermId, TermId),
    Compare(Comparison, TermId, TermId),
    Select(TermId, TermId, TermId),
    Cast(Type, TermId),
    /// The same value, whose literals take this type.
    Ascribe(Type, TermId),
    Call(MathFunction, Vec<TermId>),
}

/// A type, or for a literal the types that its use may give it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Typed(Type),
    AnyNumber,
    AnyFloat,
}

impl Sort {
    pub fn unify(self, other: Self) -> Result<Self> {
        let adopts = |literal: Self, other: Self| match literal {
            Self::AnyNumber => other != Self::Typed(Type::Bool),
            Self::AnyFloat => other.or_default().is_float(),
            Self::Typed(_) => literal == other,
        };
        match (adopts(self, other), adopts(other, self)) {
            (true, _) => Ok(other),
            (_, true) => Ok(self),
            _ => Err(Error::new(format!("{self} and {other} do not match; convert one with `cast`"))),
        }
    }

    /// The type where no use decides.
    pub fn or_default(self) -> Type {
        match self {
            Self::Typed(ty) => ty,
            Self::AnyNumber => Type::I64,
            Self::AnyFloat => Type::F64,
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed(ty) => write!(f, "the type {ty}"),
            Self::AnyNumber => f.write_str("an integer literal"),
            Self::AnyFloat => f.write_str("a floating-point literal"),
        }
    }
}

#[derive(Debug)]
pub struct Term {
    pub op: Op,
    pub sort: Sort,
    pub call: Call,
    /// Whether it is a quasi-affine function of counters and parameters, or a condition on such.
    pub is_affine: bool,
    depth: usize,
    size: usize,
}

#[derive(Debug, Default)]
pub struct Terms(Vec<Term>);

impl Terms {
    pub fn push(&mut self, term: Term) -> TermId {
        self.0.push(term);
        TermId(self.0.len() - 1)
    }

    pub fn as_integer(&self, term: TermId) -> Option<i128> {
        if let Op::Integer(value) = self[term].op { Some(value) } else { None }
    }
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, term: TermId) -> &Term {
        &self.0[term.0]
    }
}

impl Op {
    pub fn operands(&self) -> Vec<TermId> {
        match self {
            Self::Element(.., operands) | Self::Call(_, operands) => operands.clone(),
            Self::Unary(_, a) | Self::Cast(_, a) | Self::Ascribe(_, a) => vec![*a],
            Self::Binary(_, a, b) | Self::Extreme(_, a, b) | Self::Compare(_, a, b) => vec![*a, *b],
            Self::Select(a, b, c) => vec![*a, *b, *c],
            _ => Vec::new(),
        }
    }

    fn sort(&self, terms: &Terms) -> Result<Sort> {
        use BinaryOp::{Add, And, Div, Mul, Or, Sub};
        const BOOL: Sort = Sort::Typed(Type::Bool);
        let common = |a: &TermId, b: &TermId| terms[*a].sort.unify(terms[*b].sort);
        let only = |sort: Sort, wanted: &str, fits: fn(Type) -> bool| {
            require(fits(sort.or_default()), || format!("expected {wanted}, not {sort}")).map(|()| sort)
        };
        let number = |sort| only(sort, "a number", |ty| ty != Type::Bool);
        let bits = |sort| only(sort, "an integer or a condition", |ty| !ty.is_float());
        match self {
            Self::Integer(_) => Ok(Sort::AnyNumber),
            Self::Real(_) => Ok(Sort::AnyFloat),
            Self::Parameter(_) | Self::Counter(_) => Ok(Sort::Typed(Type::I64)),
            Self::Input(_, ty) | Self::Element(_, ty, _) => Ok(Sort::Typed(*ty)),
            Self::Unary(UnaryOp::Neg, a) => number(terms[*a].sort),
            Self::Unary(UnaryOp::Not, a) => bits(terms[*a].sort),
            Self::Binary(Add | Sub | Mul | Div, a, b) | Self::Extreme(_, a, b) => number(common(a, b)?),
            Self::Binary(And | Or, a, b) => bits(common(a, b)?),
            Self::Binary(_, a, b) => only(common(a, b)?, "an integer", Type::is_integer),
            Self::Compare(_, a, b) => number(common(a, b)?).map(|_| BOOL),
            Self::Select(condition, a, b) => {
                only(terms[*condition].sort, "a condition", |ty| ty == Type::Bool).and(common(a, b))
            }
            Self::Cast(ty, _) => only(Sort::Typed(*ty), "a number", |ty| ty.is_integer() || ty.is_float()),
            Self::Ascribe(ty, a) => Sort::Typed(*ty).unify(terms[*a].sort),
            Self::Call(function, arguments) => {
                require(arguments.len() == function.arity(), || {
                    format!("`{}` takes {} arguments", function.name(), function.arity())
                })?;
                arguments.iter().try_fold(Sort::AnyFloat, |sort, argument| sort.unify(terms[*argument].sort))
            }
        }
    }

    /// Whether the result is affine if the operands are.
    fn keeps_affine(&self, sort: Sort, terms: &Terms) -> bool {
        match self {
            Self::Integer(_) | Self::Parameter(_) | Self::Counter(_) => true,
            Self::Unary(UnaryOp::Neg, _) | Self::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => true,
            Self::Binary(BinaryOp::Mul, a, b) => terms.as_integer(*a).or(terms.as_integer(*b)).is_some(),
            Self::Binary(BinaryOp::Div | BinaryOp::Rem, _, b) => terms.as_integer(*b).is_some_and(|b| b > 0),
            Self::Unary(UnaryOp::Not, _) | Self::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                sort == Sort::Typed(Type::Bool)
            }
            Self::Extreme(..) | Self::Compare(..) | Self::Select(..) => true,
            _ => false,
        }
    }
}

impl Term {
    pub fn new(op: Op, call: Call, terms: &Terms) -> Result<Self> {
        let sort = op.sort(terms)?;
        let operands: Vec<&Term> = op.operands().into_iter().map(|operand| &terms[operand]).collect();
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        let size = 1 + operands.iter().map(|operand| operand.size).sum::<usize>();
        // An extreme is written as a comparison and a selection, each with both operands.
        let size =
            if matches!(op, Op::Extreme(..)) && !sort.or_default().is_float() { 2 * size } else { size };
        require(depth <= MAX_DEPTH && size <= MAX_SIZE, || {
            format!(
                "an expression may have {MAX_SIZE} operations in {MAX_DEPTH} levels; assign a part to a variable"
            )
        })?;
        let is_affine = op.keeps_affine(sort, terms) && operands.iter().all(|operand| operand.is_affine);
        Ok(Self { op, sort, call, is_affine, depth, size })
    }
}
