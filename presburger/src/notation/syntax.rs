//! The syntax tree, with names resolved to numbers.
//!
//! Chains of one operator are lists, so the depth of a tree is bounded by the nesting of its text.

use crate::function::Comparison;
use crate::{Int, Space};

/// `[params] -> { piece; piece }`.
pub(super) struct Braces {
    pub offset: usize,
    pub params: Space,
    pub pieces: Vec<PieceSyntax>,
}

/// `[params] -> name[braces, braces]`, perhaps nested, and perhaps with `: domain`.
pub(super) struct FunctionList {
    pub range: Space,
    pub elements: Vec<Braces>,
    pub domain: Option<Braces>,
}

/// `tuple -> tuple : condition`.
pub(super) struct PieceSyntax {
    pub offset: usize,
    pub space: Space,
    /// What the tuples say about variables, in their order.
    pub definitions: Vec<Definition>,
    pub condition: Option<Node>,
    /// The most quantified variables that are in scope at once.
    pub n_bound: usize,
}

/// `variable comparison value`.
pub(super) struct Definition {
    pub var: usize,
    pub comparison: Comparison,
    pub value: Node,
}

/// An expression or a condition: the grammar does not tell them apart before a parenthesis closes.
pub(super) struct Node {
    pub offset: usize,
    pub form: Form,
}

impl Node {
    pub fn is_condition(&self) -> bool {
        use Form::{And, Compare, Exists, Not, Or, Truth};
        matches!(self.form, Truth(_) | Compare(..) | And(_) | Or(_) | Not(_) | Exists { .. })
    }
}

pub(super) enum Form {
    Number(Int),
    /// A parameter or a dimension.
    Variable(usize),
    /// A quantified variable, counted from the outermost in scope.
    Bound(usize),
    /// Operations applied from left to right.
    Chain(Box<Node>, Vec<(Operator, Node)>),
    Negate(Box<Node>),
    Floor(Box<Node>),
    Ceil(Box<Node>),
    /// Only in a polynomial.
    Power(Box<Node>, Int),
    Min(Vec<Node>),
    Max(Vec<Node>),
    /// Condition, value if it holds, value if not.
    Conditional(Box<[Node; 3]>),
    /// Values, each with the condition under which it is defined. Where several are, they add up.
    Pieces(Vec<(Node, Option<Node>)>),

    Truth(bool),
    /// Lists of expressions, each related to the next.
    Compare(Vec<Node>, Vec<(Relator, Vec<Node>)>),
    And(Vec<Node>),
    Or(Vec<Node>),
    Not(Box<Node>),
    /// The quantified variables from `first` on, each with its definition if it has one.
    Exists {
        first: usize,
        definitions: Vec<Option<Node>>,
        body: Box<Node>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
}

#[derive(Clone, Copy)]
pub(super) struct Relator {
    pub comparison: Comparison,
    /// Whether the lists are compared as tuples, rather than each element with each.
    pub lexicographic: bool,
}
