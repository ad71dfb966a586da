//! The typed syntax tree. Every conversion is a node, names are resolved, integer constants are
//! folded, and positions are indices of preprocessed tokens.

use std::ops::{Index, Range};
use std::rc::Rc;

use super::pragmas::LocalFlags;
use super::types::{Record, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    And,
    Or,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Eq | Self::Ne)
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    /// The token that a message points at.
    pub token: usize,
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i128),
    /// Exactly representable in the type of the expression.
    Float(f64),
    Variable(SymbolId),
    Deref(ExprId),
    /// The member, or the part of a complex number, at a byte offset.
    Member(ExprId, u64),
    /// A lane of a vector object.
    Lane(ExprId, ExprId),
    /// `&x`, and the decay of an array.
    Address(ExprId),
    /// The value of an object.
    Load(ExprId),
    Cast(ExprId),
    Unary(Unary, ExprId),
    Binary(Binary, ExprId, ExprId),
    /// A pointer plus (`Add`) or minus (`Sub`) an integer.
    Offset(Binary, ExprId, ExprId),
    /// The elements from the second pointer to the first.
    Difference(ExprId, ExprId),
    Conditional(ExprId, ExprId, ExprId),
    /// The length that a variable-length array got from this expression, which is not evaluated again.
    Extent(ExprId),
    /// `x op= y` is `x = x op y` with `x` shared, which is the same if `x` has no side effect.
    Assign(ExprId, ExprId),
    /// `x++` or `x--`, around the assignment.
    Postfix(ExprId),
    Comma(ExprId, ExprId),
    Call(SymbolId, Vec<ExprId>),
    /// One expression for each lane.
    Vector(Vec<ExprId>),
    /// An aggregate with these values at byte offsets, and zeros elsewhere.
    List(Vec<(u64, ExprId)>),
    /// `({ ... })`
    Statements(Rc<Stmt>),
    /// Valid C that is not analysed, with a noun phrase for it.
    Unsupported(&'static str),

    // Only the normalizing passes make these.
    /// A conversion between integers that is known to keep the value.
    Exact(ExprId),
    /// A value that was moved past stores. The original runs unless they leave what it loads alone.
    Steady(ExprId),
    /// How often the body of a counted loop runs, as a `long`.
    Trips(Head),
    /// A number of iterations times a step, which is evaluated only if there are any.
    Repeated(ExprId, ExprId),
}

/// `for (counter = start; condition; counter += step)`
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub counter: SymbolId,
    pub start: ExprId,
    pub step: i64,
    pub condition: ExprId,
    /// Whether the counter would wrap around at the end of its type, and not overflow.
    pub may_wrap: bool,
}

impl ExprKind {
    pub fn operands_mut(&mut self) -> Vec<&mut ExprId> {
        use ExprKind::*;
        match self {
            Int(_) | Float(_) | Variable(_) | Extent(_) | Statements(_) | Unsupported(_) => Vec::new(),
            Deref(a) | Member(a, _) | Address(a) | Load(a) | Cast(a) | Unary(_, a) | Postfix(a) => vec![a],
            Exact(a) | Steady(a) => vec![a],
            Repeated(a, b) => vec![a, b],
            Lane(a, b)
            | Binary(_, a, b)
            | Offset(_, a, b)
            | Difference(a, b)
            | Assign(a, b)
            | Comma(a, b) => {
                vec![a, b]
            }
            Trips(head) => vec![&mut head.start, &mut head.condition],
            Conditional(a, b, c) => vec![a, b, c],
            Call(_, list) | Vector(list) => list.iter_mut().collect(),
            List(items) => items.iter_mut().map(|item| &mut item.1).collect(),
        }
    }

    pub fn operands(&self) -> Vec<ExprId> {
        self.clone().operands_mut().into_iter().map(|operand| *operand).collect()
    }
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub tokens: Range<usize>,
}

#[derive(Debug)]
pub enum StmtKind {
    Expr(ExprId),
    /// The objects that are declared, each with the assignment that initializes it.
    Declaration(Vec<(SymbolId, Option<ExprId>)>),
    /// Also the empty statement.
    Block(Vec<Stmt>),
    If(ExprId, Box<Stmt>, Option<Box<Stmt>>),
    /// Also `while`.
    For(Box<Loop>),
    Do(Box<Stmt>, ExprId),
    /// `do ... while (0);`
    Once(Box<Stmt>),
    Switch(ExprId, Box<Stmt>),
    Continue,
    Break,
    Goto(String),
    Return(Option<ExprId>),
    /// It is an item of its own in a block.
    Label(Label),
    /// A statement that is not analysed, with a noun phrase for it and the statement that it holds.
    Unsupported(&'static str, Option<Box<Stmt>>),
}

#[derive(Debug)]
pub enum Label {
    Name(String),
    /// The least and the greatest value.
    Case(ExprId, ExprId),
    Default,
}

#[derive(Debug)]
pub struct Loop {
    pub init: Stmt,
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: Stmt,
}

impl Stmt {
    pub fn children(&self) -> Vec<&Stmt> {
        match &self.kind {
            StmtKind::Block(items) => items.iter().collect(),
            StmtKind::If(_, then, otherwise) => [then].into_iter().chain(otherwise).map(|s| &**s).collect(),
            StmtKind::For(the_loop) => vec![&the_loop.body],
            StmtKind::Do(body, _)
            | StmtKind::Once(body)
            | StmtKind::Switch(_, body)
            | StmtKind::Unsupported(_, Some(body)) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::For(_) | StmtKind::Do(..))
    }

    /// The most loops inside each other, itself included.
    pub fn loop_depth(&self) -> usize {
        usize::from(self.is_loop()) + self.children().into_iter().map(Self::loop_depth).max().unwrap_or(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Parameter,
    /// Static or thread storage duration, and functions.
    Static,
    Typedef,
    Enumerator(i128),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Any use but as the target of `=`.
    Read,
    Write,
    Update,
}

#[derive(Debug)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub storage: Storage,
    /// The tokens that can name it, unless it is hidden.
    pub scope: Range<usize>,
    pub register: bool,
    /// A pointer to it may exist.
    pub escapes: bool,
    /// Another symbol, or a cleanup function, may reach the same object; or its definition may be
    /// another symbol's, or missing.
    pub aliased: bool,
    /// A pragma may read it.
    pub observed: bool,
    /// A function that is `static`, or has its body in this translation unit.
    pub user_defined: bool,
    pub never_returns: bool,
    /// Each thread has its own.
    pub is_per_thread: bool,
    pub initializer: Option<ExprId>,
    /// In the order of the text. An initializer is no use.
    pub uses: Vec<(usize, Access)>,
    /// Ranges of tokens that begin directly after a store to the whole variable, and end with its block.
    pub assigned_in: Vec<Range<usize>>,
}

impl<'a> Symbol<'a> {
    pub fn new(name: &'a str, token: usize, ty: Type, storage: Storage) -> Self {
        Self {
            name,
            ty,
            storage,
            scope: token..usize::MAX,
            register: false,
            escapes: false,
            aliased: false,
            observed: false,
            user_defined: false,
            never_returns: false,
            is_per_thread: false,
            initializer: None,
            uses: Vec::new(),
            assigned_in: Vec::new(),
        }
    }

    pub fn uses_in(&self, tokens: &Range<usize>) -> &[(usize, Access)] {
        let index = |token| self.uses.partition_point(|&(at, _)| at < token);
        &self.uses[index(tokens.start)..index(tokens.end.max(tokens.start))]
    }

    pub fn is_written_in(&self, tokens: &Range<usize>) -> bool {
        self.uses_in(tokens).iter().any(|&(_, access)| access != Access::Read)
    }

    /// Whether nothing but its name can reach it.
    pub fn is_private(&self) -> bool {
        matches!(self.storage, Storage::Automatic | Storage::Parameter) && !self.escapes
    }
}

/// A cause for leaving code alone.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub token: usize,
    pub cause: String,
    pub help: Option<&'static str>,
}

impl Obstacle {
    pub fn new(token: usize, cause: impl Into<String>) -> Self {
        Self { token, cause: cause.into(), help: None }
    }

    pub fn help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }
}

#[derive(Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub symbol: SymbolId,
    pub tokens: Range<usize>,
    /// `None` without a prototype.
    pub parameters: Option<Vec<SymbolId>>,
    pub body: Result<Stmt, Obstacle>,
    pub is_static: bool,
    /// People rely on a call of a `noinline` function to round a product.
    pub is_never_inlined: bool,
    /// What pragmas and attributes add to the flags of the file.
    pub flags: LocalFlags,
    /// An inline definition with external linkage, which may not name a `static` function.
    pub external_inline: bool,
    /// The symbols that it declares.
    pub symbols: Range<usize>,
    /// By `goto` and `switch`, in the order of their targets.
    pub jumps: Vec<Jump>,
    pub names_errno: bool,
    pub loops: Vec<Range<usize>>,
    /// The tokens at which it declares a tag or an enumeration.
    pub tags: Vec<usize>,
}

/// The tokens at which a jump may start and end.
#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub from: usize,
    pub to: usize,
}

#[derive(Debug, Default)]
pub struct Unit<'a> {
    pub exprs: Vec<Expr>,
    pub symbols: Vec<Symbol<'a>>,
    pub records: Vec<Record<'a>>,
    /// The functions whose bodies were wanted.
    pub functions: Vec<Function<'a>>,
    /// The external declarations that were skipped.
    pub skipped: Vec<(Range<usize>, Obstacle)>,
}

impl Index<ExprId> for Unit<'_> {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0]
    }
}

impl<'a> Index<SymbolId> for Unit<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        &self.symbols[id.0]
    }
}

impl Unit<'_> {
    pub fn constant(&self, id: ExprId) -> Option<i128> {
        match self[id].kind {
            ExprKind::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The variable of which an lvalue is a part.
    pub fn root_variable(&self, mut id: ExprId) -> Option<SymbolId> {
        loop {
            match self[id].kind {
                ExprKind::Variable(symbol) => return Some(symbol),
                ExprKind::Member(whole, _) | ExprKind::Lane(whole, _) => id = whole,
                _ => return None,
            }
        }
    }
}
