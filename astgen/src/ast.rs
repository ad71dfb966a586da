//! The loop AST: what the generator returns and what a printer reads.

use polyloom_presburger::{Id, Int};

/// The counter of the enclosing [`For`] that scans the given schedule depth.
///
/// Depths grow strictly from a loop to the loops inside it, so a depth names one enclosing loop.
/// A counter follows the order of its band member, but it may be a shifted or scaled copy of it:
/// ask a [`Site`](crate::Site) for values instead of assuming that they are the same.
///
/// ```
/// use polyloom_astgen::{Counter, Expr};
///
/// assert_eq!(Expr::Counter(Counter(2)).to_string(), "c2");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Counter(pub usize);

/// An operator on two integers. The right operand of a division or remainder is a positive literal.
///
/// ```
/// use polyloom_astgen::{BinaryOp, Expr};
///
/// let half = Expr::Binary(BinaryOp::FloorDiv, Box::new(Expr::from(-3)), Box::new(Expr::from(2)));
/// assert_eq!(half.to_string(), "floord(-3, 2)");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BinaryOp {
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The product. The left operand is a literal.
    Mul,
    /// C's `/`. The dividend is not negative or the division is exact, so any rounding will do.
    Div,
    /// C's `%`. The dividend is not negative, or the result is only compared with zero for equality.
    Rem,
    /// The quotient, rounded towards minus infinity.
    FloorDiv,
    /// The smaller operand.
    Min,
    /// The larger operand.
    Max,
}

/// A comparison of two integers.
///
/// ```
/// use polyloom_astgen::{Comparison, Expr};
///
/// let test = Expr::Compare(Comparison::Le, Box::new(Expr::from(1)), Box::new(Expr::from(2)));
/// assert_eq!(test.to_string(), "1 <= 2");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Comparison {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

/// An expression over unbounded integers, without side effects.
///
/// As in C, a condition is 1 or 0. One that always holds is `Int(1)`, one that never does is `Int(0)`.
///
/// ```
/// use polyloom_astgen::{Counter, Expr};
///
/// let negated = Expr::Neg(Box::new(Expr::Counter(Counter(0))));
/// assert_eq!(negated.to_string(), "-c0");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Expr {
    /// A literal.
    Int(Int),
    /// A parameter of the schedule.
    Param(Id),
    /// The counter of an enclosing loop.
    Counter(Counter),
    /// The negation of an integer.
    Neg(Box<Expr>),
    /// An operation on two integers.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A comparison of two integers.
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// Both conditions hold.
    And(Box<Expr>, Box<Expr>),
    /// At least one of the conditions holds.
    Or(Box<Expr>, Box<Expr>),
    /// `condition ? then : otherwise`
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
}

impl Expr {
    /// The direct subexpressions, from left to right.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        let operands = match self {
            Expr::Int(_) | Expr::Param(_) | Expr::Counter(_) => [None; 3],
            Expr::Neg(a) => [Some(a), None, None],
            Expr::Binary(_, a, b) | Expr::Compare(_, a, b) | Expr::And(a, b) | Expr::Or(a, b) => {
                [Some(a), Some(b), None]
            }
            Expr::Select(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten().map(Box::as_ref)
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Expr::Int(value.into())
    }
}

/// A statement of the generated code. `T` is the user data that the [`Hooks`](crate::Hooks) attach.
///
/// It prints as C, in the subset that `polyloom codegen` writes.
///
/// ```
/// use polyloom_astgen::{Ast, generate};
///
/// let tree = r#"{ domain: "{ S[i] : 0 <= i < 4 }" }"#.parse()?;
/// let ast = generate(&tree, &"{ : }".parse()?)?;
/// assert!(matches!(ast, Ast::For(_)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ast<T = ()> {
    /// Statements in order; none if there is nothing to run.
    Block(Vec<Ast<T>>),
    /// A loop.
    For(Box<For<T>>),
    /// A branch.
    If(Box<If<T>>),
    /// The code of the subtree under a mark node.
    Mark(Box<Mark<T>>),
    /// One instance of a statement.
    Call(Call<T>),
}

/// `for (counter = lower; counter <= upper; counter += step) body`
///
/// A band member that takes one value for each value of the outer ones gets no loop.
///
/// ```
/// use polyloom_astgen::{Ast, Expr, generate};
///
/// let tree = r#"{ domain: "{ S[i] : 0 <= i < 4 }" }"#.parse()?;
/// let Ast::For(scan) = generate(&tree, &"{ : }".parse()?)? else { unreachable!() };
/// assert_eq!((scan.lower, scan.upper), (Expr::from(0), Some(Expr::from(3))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct For<T = ()> {
    /// The counter. Its number is the schedule depth: the index, from the root, of the band member
    /// that the loop scans. Instances that a leaf leaves unordered are scanned at further depths.
    pub counter: Counter,
    /// The first value.
    pub lower: Expr,
    /// The inclusive upper bound, which does not depend on the counter; `None` if the loop never ends.
    pub upper: Option<Expr>,
    /// The increment, at least 1.
    pub step: Int,
    /// Whether the band member is marked coincident.
    pub coincident: bool,
    /// What runs in each iteration.
    pub body: Ast<T>,
}

/// `if (condition) then else otherwise`
///
/// ```
/// use polyloom_astgen::{Ast, generate};
///
/// let tree = r#"{ domain: "[n] -> { S[] : n > 0 }" }"#.parse()?;
/// let Ast::If(branch) = generate(&tree, &"{ : }".parse()?)? else { unreachable!() };
/// assert_eq!(branch.condition.to_string(), "n >= 1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct If<T = ()> {
    /// The test.
    pub condition: Expr,
    /// What runs if it holds.
    pub then: Ast<T>,
    /// What runs if it does not.
    pub otherwise: Option<Ast<T>>,
}

/// The code under a mark node. A mark appears once for each copy of its subtree.
///
/// ```
/// use polyloom_astgen::{Ast, generate};
///
/// let tree = r#"{ domain: "{ S[] }", child: { mark: "kernel" } }"#.parse()?;
/// let Ast::Mark(mark) = generate(&tree, &"{ : }".parse()?)? else { unreachable!() };
/// assert_eq!((mark.id.name(), mark.depth), ("kernel", 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark<T = ()> {
    /// The identifier of the mark node.
    pub id: Id,
    /// The number of band members above the mark. The loops that scan the first member of a band
    /// right under the mark, if any survive, are those in `body` with the counter `Counter(depth)`.
    pub depth: usize,
    /// What [`Hooks::mark`](crate::Hooks::mark) returned.
    pub data: Option<T>,
    /// The code of the subtree.
    pub body: Ast<T>,
}

/// One instance of a statement: `name(arguments)`.
///
/// ```
/// use polyloom_astgen::{Ast, Expr, generate};
///
/// let tree = r#"{ domain: "{ S[7] }" }"#.parse()?;
/// let Ast::Call(call) = generate(&tree, &"{ : }".parse()?)? else { unreachable!() };
/// assert_eq!((call.name(), &call.arguments[..]), ("S", &[Expr::from(7)][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call<T = ()> {
    /// The identifier of the statement's tuple, if it has one.
    pub statement: Option<Id>,
    /// The coordinates of the instance.
    pub arguments: Vec<Expr>,
    /// What [`Hooks::statement`](crate::Hooks::statement) returned.
    pub data: T,
}

impl<T> Call<T> {
    /// The name of the statement; empty if its tuple has none.
    pub fn name(&self) -> &str {
        self.statement.as_ref().map_or("", Id::name)
    }
}
