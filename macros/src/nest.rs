//! A nest as counted loops, assignments and requirements.
//!
//! Expressions have no effect. Whatever the source tests before it indexes, slices or iterates stands as
//! a requirement of its own, so a load needs no test.

use std::rc::Rc;

use polyloom_scop::{BinaryOp, Comparison};
use proc_macro2::Span;

use crate::refusal::{Refusal, Result, ensure};
use crate::types::{Primitive, TypeId, Types};

/// Limits on an expression, with shared parts counted for each use.
const MAX_SIZE: usize = 4000;
pub const MAX_DEPTH: usize = 160;

pub struct Nest {
    pub body: Vec<Statement>,
    pub roots: Vec<Root>,
    pub locals: Vec<TypeId>,
    pub types: Types,
    /// Pairs of a value from outside, and what it was taken to be.
    pub guesses: Vec<[Expr; 2]>,
    /// The root that receives the nest's value, if it has one.
    pub result: Option<usize>,
}

/// How the elements of a root are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Container {
    /// A number, a slice, or a slice of slices, each with an address of its own.
    Slices,
    /// A slice of arrays.
    Arrays,
    Ndarray,
}

/// A variable, a field or a constant from outside the nest.
pub struct Root {
    /// How the source names it. The result of the nest has no such path.
    pub path: Option<syn::Expr>,
    pub name: String,
    pub span: Span,
    pub element: TypeId,
    pub container: Container,
    /// The number of subscripts of an element, if that is known.
    pub rank: Option<usize>,
    /// The most dimensions that the nest has looked into.
    pub depth: usize,
    /// The extents that its type has.
    pub extents: Vec<Option<Expr>>,
    /// Whether an element is read or written.
    pub is_touched: bool,
    pub is_written: bool,
    /// Whether it can be written only if it is a `&mut`.
    pub is_reborrowed: bool,
    /// Whether its path starts from a variable, and so from no constant.
    pub is_in_variable: bool,
    /// Whether it is a number that the compiler may still be inferring a type for.
    pub is_literal: bool,
}

impl Root {
    pub fn dimensions(&self) -> usize {
        self.rank.unwrap_or(self.depth)
    }

    pub fn has_row_table(&self) -> bool {
        self.container == Container::Slices && self.dimensions() == 2
    }
}

#[derive(Clone)]
pub enum Statement {
    /// Over `start..end`, or backwards over the same values.
    For {
        counter: usize,
        start: Expr,
        end: Expr,
        is_reversed: bool,
        body: Vec<Statement>,
    },
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    /// The target is a load or a local. A definition is the first assignment in the life of a local.
    Assign {
        target: Expr,
        value: Expr,
        is_definition: bool,
    },
    /// The source computes this, and might panic in doing so.
    Evaluate(Expr),
    /// The source panics unless the first is at most the second.
    AtMost(Expr, Expr),
    /// The source panics unless `end` is at most the extent of the root in this dimension.
    Within {
        root: usize,
        dimension: usize,
        end: Expr,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Also a `bool`.
    Integer(i128),
    /// The digits, since they round differently for each type.
    Float(String),
    Counter(usize),
    Local(usize),
    /// An element of a root. The operands are its subscripts.
    Load(usize),
    /// Of a root, in a dimension.
    Extent(usize, usize),
    Neg,
    Not,
    Binary(BinaryOp),
    Wrapping(BinaryOp),
    Compare(Comparison),
    /// The first of two integers if it compares so with the second, and else the second.
    Extreme(Comparison),
    Select,
    Cast,
    /// A method whose meaning depends on the types. Normalizing replaces it.
    Method(String),
    /// A function by its name in C.
    Math(&'static str),
}

pub struct Node {
    pub kind: Kind,
    pub operands: Vec<Expr>,
    pub ty: TypeId,
    pub span: Span,
    pub size: usize,
    depth: usize,
}

#[derive(Clone)]
pub struct Expr(Rc<Node>);

impl std::ops::Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.operands == other.operands
    }
}

impl Expr {
    pub fn new(kind: Kind, operands: impl Into<Vec<Expr>>, ty: TypeId, span: Span) -> Self {
        let operands = operands.into();
        let size = operands.iter().fold(1, |size: usize, operand| size.saturating_add(operand.size));
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        Self(Rc::new(Node { kind, operands, ty, span, size, depth }))
    }

    pub fn exact(value: i128, span: Span) -> Self {
        Self::new(Kind::Integer(value), [], TypeId::EXACT, span)
    }

    /// An integer of the same type.
    pub fn like(&self, value: i128) -> Self {
        Self::new(Kind::Integer(value), [], self.ty, self.span)
    }

    /// An operation in the type of `self`.
    pub fn with(&self, kind: Kind, other: &Self) -> Self {
        Self::new(kind, [self.clone(), other.clone()], self.ty, self.span)
    }

    /// An operation on integers of any types, which cannot overflow.
    pub fn exactly(&self, kind: Kind, other: &Self) -> Self {
        Self::new(kind, [self.clone(), other.clone()], TypeId::EXACT, self.span)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.exactly(Kind::Binary(BinaryOp::Add), other)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.exactly(Kind::Binary(BinaryOp::Sub), other)
    }

    pub fn times(&self, other: &Self) -> Self {
        self.exactly(Kind::Binary(BinaryOp::Mul), other)
    }

    pub fn offset(&self, by: i128) -> Self {
        self.plus(&Self::exact(by, self.span))
    }

    pub fn cast(&self, ty: TypeId) -> Self {
        Self::new(Kind::Cast, [self.clone()], ty, self.span)
    }

    pub fn compare(&self, comparison: Comparison, other: &Self) -> Self {
        Self::new(Kind::Compare(comparison), [self.clone(), other.clone()], TypeId::BOOL, self.span)
    }

    pub fn select(&self, then: &Self, otherwise: &Self) -> Self {
        Self::new(Kind::Select, [self.clone(), then.clone(), otherwise.clone()], then.ty, self.span)
    }

    pub fn within_limits(self) -> Result<Self> {
        ensure(self.size <= MAX_SIZE && self.depth <= MAX_DEPTH, || Refusal::too_large(self.span))
            .map(|()| self)
    }

    /// The number of its parts that `test` accepts.
    pub fn count(&self, test: &impl Fn(&Self) -> bool) -> usize {
        usize::from(test(self)) + self.operands.iter().map(|operand| operand.count(test)).sum::<usize>()
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    /// Replaces each part by what `change` makes of it, operands first.
    pub fn rewrite(&self, change: &mut impl FnMut(Self) -> Result<Self>) -> Result<Self> {
        if self.operands.is_empty() {
            return change(self.clone());
        }
        let operands =
            self.operands.iter().map(|operand| operand.rewrite(change)).collect::<Result<Vec<_>>>()?;
        change(Self::new(self.kind.clone(), operands, self.ty, self.span))?.within_limits()
    }
}

impl Statement {
    /// Its own expressions, and the blocks inside it.
    pub fn parts(&self) -> (Vec<&Expr>, Vec<&[Self]>) {
        match self {
            Self::For { start, end, body, .. } => (vec![start, end], vec![body]),
            Self::If { condition, then, otherwise } => (vec![condition], vec![then, otherwise]),
            Self::Assign { target: a, value: b, .. } | Self::AtMost(a, b) => (vec![a, b], Vec::new()),
            Self::Evaluate(expr) | Self::Within { end: expr, .. } => (vec![expr], Vec::new()),
        }
    }

    pub fn parts_mut(&mut self) -> (Vec<&mut Expr>, Vec<&mut Vec<Self>>) {
        match self {
            Self::For { start, end, body, .. } => (vec![start, end], vec![body]),
            Self::If { condition, then, otherwise } => (vec![condition], vec![then, otherwise]),
            Self::Assign { target: a, value: b, .. } | Self::AtMost(a, b) => (vec![a, b], Vec::new()),
            Self::Evaluate(expr) | Self::Within { end: expr, .. } => (vec![expr], Vec::new()),
        }
    }

    /// This statement and all inside it.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.parts().1.into_iter().flatten().flat_map(Self::all)).collect()
    }

    /// What it may assign to.
    pub fn targets(&self) -> impl Iterator<Item = &Expr> {
        self.all()
            .into_iter()
            .filter_map(|it| if let Self::Assign { target, .. } = it { Some(target) } else { None })
    }

    /// Whether it can at most panic.
    pub fn only_checks(&self) -> bool {
        self.targets().next().is_none()
    }

    pub fn rewrite(&mut self, change: &mut impl FnMut(Expr) -> Result<Expr>) -> Result<()> {
        let (exprs, blocks) = self.parts_mut();
        for expr in exprs {
            *expr = expr.rewrite(change)?;
        }
        blocks.into_iter().flatten().try_for_each(|inner| inner.rewrite(change))
    }
}

impl Nest {
    pub fn type_of(&self, expr: &Expr) -> Primitive {
        self.types.get(expr.ty)
    }

    /// Whether it calls a method of floats that `core` lacks.
    pub fn calls_math(&self) -> bool {
        let mut exprs = self.body.iter().flat_map(Statement::all).flat_map(|it| it.parts().0);
        exprs.any(|expr| {
            expr.any(&|it| matches!(it.kind, Kind::Math(name) if name != "fabs" && name != "copysign"))
        })
    }

    pub fn new_local(&mut self, ty: TypeId, span: Span) -> Expr {
        self.locals.push(ty);
        Expr::new(Kind::Local(self.locals.len() - 1), [], ty, span)
    }
}
